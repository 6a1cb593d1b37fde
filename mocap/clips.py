"""The takes of one motion file, read, recognised and retargeted; and the clip file."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..assets.foundation.errors import InputError, nearest
from ..assets.foundation.files import Location, open_archive, write_archive
from ..assets.rotations import to_quaternions
from ..assets.skeleton import BONE_NAMES, JOINT_NAMES
from .motion import Motion
from .posture import heading_of
from .readers import hash_source, read_motions
from .retarget import Clip, retarget
from .rigs import Rig, recognise

VERSION = 1
UNITS = {"metres": 1, "decimetres": 0.1, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254, "feet": 0.3048}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenClip:
    rig: Rig
    clip: Clip

    @classmethod
    def of(cls, motion: Motion, keep_glitches: bool = False) -> OpenClip:
        rig = recognise(motion)
        return cls(rig, retarget(rig, keep_glitches))

    @property
    def motion(self) -> Motion:
        return self.rig.motion

    def facts(self) -> dict[str, Any]:
        """What was understood, as JSON values."""
        motion, clip = self.motion, self.clip
        (heading,) = heading_of(clip.rotations[:1, 0])
        units = [name for name, metres in UNITS.items() if abs(math.log(clip.metres_per_unit / metres)) < 0.3]
        return {
            "file": str(motion.path),
            "take": motion.take,
            "rig": self.rig.family,
            "rest": self.rig.rest,
            "frames": motion.frames,
            "left_out": motion.frames - len(clip.frames) + int(clip.glitched.sum()),
            "glitches": clip.frames[clip.glitched].tolist(),
            "mended": clip.mended,
            "fps": motion.fps,
            "up": _axis_name(clip.axes[:, 1]),
            "facing": _axis_name(clip.axes @ (np.sin(heading), 0, np.cos(heading))),
            "left_handed": self.rig.is_mirrored,
            "unit": units[0] if units else "its own",
            "metres_per_unit": clip.metres_per_unit,
            "clearance": float(clip.clearance.max()),
            "bones": {bone: motion.joints[joint].name for bone, joint in self.rig.joints.items()},
        }

    def describe_inputs(self) -> dict[str, str]:
        """Return what identifies the take, whatever its file is named."""
        return {"clip_sha256": hash_source(self.motion.path), "take": self.motion.take}

    def save(self, path: Location, keep_glitches: bool) -> int:
        """Returns how many frames it holds."""
        clip = self.clip
        kept = np.flatnonzero(~clip.glitched | keep_glitches)
        arrays = {
            "joints": clip.joints[kept].astype(np.float32),
            "joint_names": np.array(JOINT_NAMES),
            "frame": clip.frames[kept],
            "rotations": to_quaternions(clip.rotations[kept]).astype(np.float32),
            "bone_names": np.array(BONE_NAMES),
        }
        header = self.facts() | {"file": self.motion.path.name, "inputs": self.describe_inputs()}
        write_archive(path, "clip", VERSION, header, arrays)
        return len(kept)


def _axis_name(direction: Any) -> str:
    axis = int(np.abs(direction).argmax())
    return "-" * bool(direction[axis] < 0) + "xyz"[axis]


def open_clip(path: Path, take: str | None = None) -> OpenClip:
    """The take of this name, or else the first."""
    motions = read_motions(path)
    names = [motion.take for motion in motions]
    if take is not None and take not in names:
        meant = nearest(take, names)
        raise InputError(
            f"{path} has no take {take!r}. " + (f"Did you mean {meant!r}?" if meant else "Leave --take out.")
        )
    if take is None and len(motions) > 1:
        log.warning(
            "%s has %d takes; this is %r. --take names another, and `mocap inspect` lists them.",
            path,
            len(names),
            names[0],
        )
    opened = OpenClip.of(motions[0 if take is None else names.index(take)])
    for warning in opened.motion.warnings:
        log.warning(warning)
    return opened


def read_clip_header(path: Location) -> dict[str, Any]:
    with open_archive(path, "clip", VERSION) as (header, _):
        return header
