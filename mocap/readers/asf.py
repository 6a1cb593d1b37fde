"""Acclaim skeleton files."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ...assets.rotations import normalised
from ..motion import euler
from .text import MOST_JOINTS, line_error, parse_numbers, read_lines

DEGREES_OF_FREEDOM = ("rx", "ry", "rz", "tx", "ty", "tz", "l")


@dataclass
class AsfBone:
    name: str = "root"
    parent: int = -1
    direction: FloatArray = field(default_factory=lambda: np.zeros(3))
    length: float = 0.0
    frame: FloatArray = field(default_factory=lambda: np.eye(3))  # the axes that its angles are about
    freedoms: tuple[str, ...] = ()  # in the order that a frame lists them, which is the order they apply in


@dataclass(frozen=True)
class Asf:
    bones: list[AsfBone]  # parents first
    degrees: bool


def find_asf(amc: Path) -> Path:
    """The skeleton of a clip: of its own name, else its subject's (13.asf for 13_01.amc), else the only one."""
    skeletons = {
        path.stem.lower(): path for path in sorted(amc.parent.glob("*.[aA][sS][fF]")) if not path.name.startswith(".")
    }
    wanted = list(dict.fromkeys([amc.stem, amc.stem.rpartition("_")[0] or amc.stem, amc.stem.partition("_")[0]]))
    for stem in wanted:
        if stem.lower() in skeletons:
            return skeletons[stem.lower()]
    # One numbered subject's skeleton is the wrong one for another's clip.
    others = [path for stem, path in skeletons.items() if not (stem.isdigit() and wanted[-1].isdigit())]
    if len(others) == 1:
        return others[0]
    looked_for = " and ".join(f"{stem}.asf" for stem in wanted)
    if others:
        names = " or ".join(path.name for path in others[:5])
        raise InputError(f"{amc}: looked for {looked_for}; {names} could be meant. Rename the right one.")
    raise InputError(f"{amc}: its skeleton is missing. Looked for {looked_for} in the same folder.")


def read_asf(path: Path) -> Asf:
    bones, links = [AsfBone()], []
    section, degrees = "", True
    for number, line in enumerate(read_lines(path)):
        keyword, *words = line.partition("#")[0].lower().split() or [""]
        bone = bones[0] if section == ":root" else bones[-1]
        if keyword.startswith(":"):
            section = keyword
        elif (section, keyword) == (":units", "angle"):
            degrees = words != ["rad"]
        elif (section, keyword) in ((":root", "order"), (":bonedata", "dof")):
            if not set(words) <= set(DEGREES_OF_FREEDOM):
                raise line_error(path, number, f"degrees of freedom are {', '.join(DEGREES_OF_FREEDOM)}.")
            bone.freedoms = tuple(words)
        elif section == ":hierarchy" and words:
            links.append((number, keyword, words))
        elif (section, keyword) == (":bonedata", "begin"):
            bones.append(AsfBone(name=""))
            if len(bones) > MOST_JOINTS:
                raise line_error(path, number, f"more than the limit of {MOST_JOINTS} bones.")
        elif section == ":bonedata":
            _read_property(path, number, bone, keyword, words, degrees)
    if not links:
        raise InputError(f"{path}: no :hierarchy section. Is the file cut short?")
    return Asf(_parents_first(path, bones, links), degrees)


def _read_property(path: Path, number: int, bone: AsfBone, keyword: str, words: list[str], degrees: bool) -> None:
    if keyword == "name":
        bone.name = " ".join(words)
    elif keyword == "direction":
        bone.direction = normalised(parse_numbers(path, number, words, 3))
    elif keyword == "length":
        bone.length = float(parse_numbers(path, number, words, 1)[0])
    elif keyword == "axis":
        angles = parse_numbers(path, number, words[:3], 3)
        order = words[3] if len(words) > 3 else "xyz"
        if sorted(order) != ["x", "y", "z"]:
            raise line_error(path, number, f"{order[:40]!r} is not an order of axes such as XYZ.")
        axes = tuple("xyz".index(letter) for letter in reversed(order))
        bone.frame = euler(axes, (np.radians(angles) if degrees else angles)[list(axes)])


def _parents_first(path: Path, bones: list[AsfBone], links: list[tuple[int, str, list[str]]]) -> list[AsfBone]:
    unplaced = {bone.name: bone for bone in bones[1:]}
    children: dict[str, list[tuple[int, str]]] = {}
    for number, parent, names in links:
        children.setdefault(parent, []).extend((number, name) for name in names)
    ordered = bones[:1]
    for index, parent_bone in enumerate(ordered):
        for number, name in children.get(parent_bone.name, []):
            if name not in unplaced:
                raise line_error(path, number, f"bone {name!r} is not in :bonedata, or has two parents.")
            ordered.append(unplaced.pop(name))
            ordered[-1].parent = index
    if unplaced:
        raise InputError(f"{path}: :hierarchy does not join {', '.join(unplaced)} to the root. Is it cut short?")
    return ordered
