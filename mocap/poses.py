"""Sets of poses, and the pose file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import Location, open_archive, write_archive
from ..assets.reference import REFERENCE
from ..assets.rotations import to_quaternions
from ..assets.skeleton import BONE_NAMES, JOINT_NAMES
from .posture import without_heading

VERSION = 1
SPLITS = ("train", "tune", "test")
MIXED_IN = "generated"  # the set that is mixed into the training split
HEADER_FIELDS = ("generated_share", "clips", "summary", "credits", "inputs")
GENERATED = -1  # in place of a clip's number


@dataclass(frozen=True)
class Poses:
    """Poses with their position and heading removed."""

    joints: FloatArray  # (N, joints, 3) float32, metres from the pelvis, on the default adult
    rotations: FloatArray  # (N, bones, 4) float32, canonical rest to world
    clearance: FloatArray  # (N,) float32, metres from the floor to the lowest point
    clip: IntArray  # (N,) int32, into the library's clips, or GENERATED
    frame: IntArray  # (N,) int32, in that clip's file

    @classmethod
    def of(cls, rotations: FloatArray, clearance: FloatArray, clip: int, frames: IntArray) -> Poses:
        """From rotation matrices (N, bones, 3, 3)."""
        rotations = without_heading(rotations)
        return cls(
            REFERENCE.joints(rotations).astype(np.float32),
            to_quaternions(rotations).astype(np.float32),
            clearance.astype(np.float32),
            np.full(len(frames), clip, np.int32),
            frames.astype(np.int32),
        )

    @classmethod
    def join(cls, parts: Sequence[Poses]) -> Poses:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: IntArray | slice) -> Poses:
        return Poses(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class PoseLibrary:
    """The selected poses of each split."""

    sets: dict[str, Poses]  # by split, and MIXED_IN
    odds: dict[str, FloatArray]  # by split, the chance of each pose in a frame; empty if all are as likely
    distances: FloatArray  # (training picks,), from each to the nearest earlier pick
    generated_share: float  # of training frames that take their pose from the MIXED_IN set
    clips: list[dict[str, Any]]  # each one's name, take, subject, rig, frames, glitches and splits
    summary: dict[str, Any]
    credits: list[str]
    inputs: dict[str, Any] | None = None  # all that it was made from

    def digest(self, split: str) -> str:
        """Of all here that a split's frames depend on."""
        digest = hashlib.sha256(repr(self.generated_share * (split == "train")).encode())
        for name in (split, MIXED_IN) if split == "train" else (split,):
            digest.update(self.sets[name].rotations.tobytes() + self.sets[name].clearance.tobytes())
        if self.odds:
            digest.update(self.odds[split].tobytes())
        return digest.hexdigest()

    def save(self, path: Location) -> None:
        arrays = {
            _key(name, field.name): getattr(poses, field.name)
            for name, poses in self.sets.items()
            for field in fields(Poses)
        }
        arrays |= {_key(split, "odds"): odds for split, odds in self.odds.items()}
        arrays |= {
            "distances": self.distances,
            "joint_names": np.array(JOINT_NAMES),
            "bone_names": np.array(BONE_NAMES),
        }
        header = {name: getattr(self, name) for name in HEADER_FIELDS}
        write_archive(path, "poses", VERSION, header, arrays)

    @classmethod
    def load(cls, path: Location) -> PoseLibrary:
        with open_archive(path, "poses", VERSION) as (header, arrays):
            sets = {
                name: Poses(*(arrays[_key(name, field.name)] for field in fields(Poses)))
                for name in (*SPLITS, MIXED_IN)
            }
            for name, poses in sets.items():
                shapes = poses.rotations.shape, poses.clearance.shape
                if shapes != ((len(poses), len(BONE_NAMES), 4), (len(poses),)) or not (
                    np.allclose(np.linalg.norm(poses.rotations, axis=-1), 1, atol=1e-3)
                    and np.isfinite(poses.clearance).all()
                ):
                    raise InputError(f"{path}: its {name} poses are damaged. Make it again with `depthparts poses`.")
            odds = {
                split: arrays[_key(split, "odds")].reshape(len(sets[split])) for split in SPLITS if "odds" in arrays
            }
            return cls(sets, odds, arrays["distances"], *(header[name] for name in HEADER_FIELDS))


def _key(name: str, field: str) -> str:
    return field if name == "train" else f"{name}_{field}"
