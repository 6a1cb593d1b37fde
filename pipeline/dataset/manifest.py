"""What a dataset says about itself. docs/formats.md describes it."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import TypeAdapter

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, check_format, digest_of, read_json, stamp, stamped_json, write_json
from ...assets.parts import PART_NAMES
from ...assets.skeleton import JOINT_NAMES
from ...render.camera import LARGEST_SIDE
from .shard import REMEDY, ShardFile

VERSION = 1
MANIFEST = "manifest.json"  # written last
PLAN = "plan.json"  # written first: what the shards beside it are made from
SCENE_SETTINGS = ("seed", "bodies", "camera", "scene", "render", "sensor")
Split = Literal["train", "tune", "test"]


@dataclass(frozen=True)
class Source:
    """Frames 0 onwards of one recipe. A merged dataset has several, one after another."""

    frames: int
    width: int
    height: int
    intrinsics: Sequence[float]
    recipe: dict[str, Any]
    assets: list[dict[str, Any]]  # the user's bodies and garments
    inputs: dict[str, Any]  # all that a frame depends on, besides its number

    @property
    def has_rooms(self) -> bool:
        return "rooms" in self.recipe

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.recipe.get("render", {}).get("channels", ()))

    def __post_init__(self) -> None:
        if max(self.width, self.height) > LARGEST_SIDE or not self.recipe.keys() >= {
            "bodies",
            "camera",
            "scene",
            "sensor",
        }:
            raise ValueError("a source's size or recipe is not one that we write")


@dataclass(frozen=True)
class Manifest:
    split: str
    credits: list[str]
    plan: dict[str, Any]
    sources: list[Source]
    shards: list[ShardFile]

    def save(self, folder: Location) -> None:
        content = {
            "frames": sum(shard.frames for shard in self.shards),
            "split": self.split,
            "joint_names": JOINT_NAMES,
            "part_names": PART_NAMES,
            "credits": self.credits,
            "sources": list(map(asdict, self.sources)),
            "plan": self.plan,
            "shards": [
                {
                    "file": one.path.name,
                    "first": one.first,
                    "frames": one.frames,
                    "bytes": one.bytes,
                    "sha256": one.sha256,
                }
                for one in self.shards
            ],
        }
        write_json(folder / MANIFEST, stamp("dataset", VERSION) | content)

    @classmethod
    def load(cls, folder: Location) -> Manifest:
        file = folder / MANIFEST
        try:
            content = read_json(file)
        except FileNotFoundError, NotADirectoryError:
            raise InputError(f"{folder}: {_why_no_manifest(folder)}.") from None
        except InputError as error:
            raise InputError(f"{error} {REMEDY}") from None
        check_format(file, content, "dataset", VERSION)
        try:
            if (content["joint_names"], content["part_names"]) != (list(JOINT_NAMES), list(PART_NAMES)):
                raise ValueError("its joints or parts are not ours")
            sources = TypeAdapter(list[Source]).validate_python(content["sources"])
            shards = _shards(folder.absolute(), content["shards"], sources)
            split, credits = TypeAdapter(tuple[Split, list[str]]).validate_python(
                (content["split"], content["credits"])
            )
            return cls(split, credits, content["plan"], sources, shards)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            reason = " ".join(str(error).split("\n")[:3])
            raise InputError(f"{file}: the manifest is damaged ({reason}). {REMEDY}") from None


def _shards(folder: Location, entries: list[dict[str, Any]], sources: list[Source]) -> list[ShardFile]:
    shards, first, number, end = [], 0, -1, 0
    for entry in entries:
        if first == end:
            number += 1
            end += sources[number].frames
        size = sources[number].width, sources[number].height
        # Both become parts of paths.
        is_plain = "/" not in entry["file"] and re.fullmatch("[0-9a-f]{64}", entry["sha256"])
        if not is_plain or entry["first"] != first or entry["frames"] < 1:
            raise ValueError(f"its entry for {entry['file']} is out of place")
        shards.append(
            ShardFile(folder / entry["file"], first, entry["frames"], size, int(entry["bytes"]), entry["sha256"])
        )
        first += entry["frames"]
    if not 0 < first == sum(source.frames for source in sources):
        raise ValueError("its shards do not add up to its frames")
    return shards


def _why_no_manifest(folder: Location) -> str:
    if (folder / PLAN).exists():
        return "this dataset is unfinished. Run the command that made it again"
    if (folder / "train" / MANIFEST).exists():
        return "this is a run's folder. Its datasets are train/, tune/ and test/"
    return f"not a dataset: it has no {MANIFEST}" if folder.exists() else "no such folder"


def read_plan(folder: Location) -> dict[str, Any] | None:
    """None if the folder does not hold a dataset, finished or not."""
    manifest, plan = stamped_json(folder / MANIFEST, "dataset", VERSION), stamped_json(folder / PLAN, "plan", VERSION)
    own = plan or manifest
    return None if own is None else own.get("plan", {})


def write_plan(folder: Location, plan: dict[str, Any]) -> None:
    write_json(folder / PLAN, stamp("plan", VERSION) | {"plan": plan})


def first_repeat(sources: Sequence[Source]) -> tuple[int, int] | None:
    """The places of two sources that begin with the same frames."""
    seen: dict[str, int] = {}
    for place, source in enumerate(sources):
        if (earlier := seen.setdefault(digest_of(source.inputs), place)) != place:
            return earlier, place
    return None
