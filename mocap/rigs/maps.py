"""The small TOML file with which a user settles what a rig leaves open."""

import json
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError, nearest
from ...assets.skeleton import ARM_BONES, LEG_BONES, both_sides
from ..motion import Motion

LIMB_BONES = both_sides(*ARM_BONES[1:]) + both_sides(*LEG_BONES)
AXES = {
    f"{sign}{name}": axis * (-1 if sign else 1)
    for sign in ("", "-")
    for name, axis in zip("xyz", np.eye(3), strict=True)
}
# By the joints that users know, not the bones that turn about them.
KEYS = dict(zip(both_sides("shoulder", "elbow", "wrist") + both_sides("hip", "knee", "ankle"), LIMB_BONES, strict=True))
KEYS["head"] = "head"
DIRECTORY_MAP = "rig.toml"


@dataclass(frozen=True)
class RigMap:
    joints: dict[str, int] = field(default_factory=dict)  # by bone
    up: FloatArray | None = None
    mismatch: str = ""  # why a directory's map, which is then empty, does not apply to this clip


def find_map(clip: Path) -> Path | None:
    return next(
        (path for name in (f"{clip.stem}.rig.toml", DIRECTORY_MAP) if (path := clip.with_name(name)).is_file()), None
    )


def read_map(motion: Motion) -> RigMap:
    if not (path := find_map(motion.path)):
        return RigMap()
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8 ({error}).") from None
    named = {joint.name: index for index, joint in enumerate(motion.joints) if joint.name}
    indices = {name.rpartition(":")[2]: index for name, index in named.items()} | named  # with or without a namespace
    for key, value in entries.items():
        _require(path, key, [*KEYS, "up"], f"{key} is not a key of a rig map")
        if key == "up":
            _require(path, str(value), list(AXES), f"up = {value!r} is not an axis")
    up = entries.pop("up", None)
    for key, value in entries.items():
        try:
            _require(path, str(value), list(indices), f"{key} = {value!r}, but {motion.path.name} has no such joint")
        except InputError as error:
            if path.name != DIRECTORY_MAP:
                raise
            return RigMap(mismatch=str(error))
    return RigMap({KEYS[key]: indices[str(name)] for key, name in entries.items()}, AXES.get(up))


def _require(path: Path, word: str, valid: list[str], problem: str) -> None:
    if word not in valid:
        raise InputError(f"{path}: {problem}. Did you mean {nearest(word, valid)}?")


def unrecognised(
    motion: Motion, reason: str, sure: dict[str, int], guessed: dict[str, int], required: Collection[str] = LIMB_BONES
) -> InputError:
    missing = [key for key, bone in KEYS.items() if bone not in sure and bone in required]
    names = {key: motion.joints[guessed[KEYS[key]]].name if KEYS[key] in guessed else "..." for key in missing}
    lines = "".join(f"\n  {key} = {json.dumps(name, ensure_ascii=False)}" for key, name in names.items())
    return InputError(
        f"{motion.place}: {reason}. Joints not found: {', '.join(missing)}. If it is a person, map them in a file "
        f"rig.toml beside it{', after checking the sides of this guess' * bool(guessed.keys() - sure.keys())}:{lines}"
    )
