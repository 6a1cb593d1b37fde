"""FBX, glTF and `.blend` files, as Blender plays them."""

from functools import partial
from pathlib import Path

import numpy as np

from ...assets.blender.files import SUFFIXES, Armature, companions, read_armatures
from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ...assets.skeleton import Y
from ..motion import Motion, SourceJoint
from .reader import Reader


def read_animated(path: Path) -> list[Motion]:
    motions = [
        as_motion(path, armature, take.matrices, take.fps, take.name)
        for armature in read_armatures(path, "motion")
        for take in armature.takes
    ]
    if not motions:
        raise InputError(f"{path}: it has no animated armature. Export it with its skeleton and animation.")
    return motions


def as_motion(path: Path, armature: Armature, matrices: FloatArray, fps: float, take: str) -> Motion:
    """`matrices` (frames, bones, 3, 4) put each bone in the world."""

    def from_rest(bone: int) -> FloatArray:
        if bone < 0:
            return np.eye(3)[None]
        posed, rest = (
            turn / np.linalg.norm(turn, axis=-2, keepdims=True).clip(1e-20)
            for turn in (matrices[:, bone, :, :3], armature.rest[bone, :, :3])
        )
        turns: FloatArray = posed.astype(np.float64) @ rest.T
        return turns

    def turn(bone: int, parent: int) -> FloatArray:
        return from_rest(parent).mT @ from_rest(bone)

    joints = []
    for bone, (name, parent) in enumerate(zip(armature.names, armature.parents, strict=True)):
        offset, steps = (
            one[..., bone, :, 3] - one[..., parent, :, 3] * (parent >= 0) for one in (armature.rest, matrices)
        )
        moves = np.einsum("nji,nj->ni", from_rest(parent), steps)
        joints.append(SourceJoint(name, parent, offset.astype(np.float64), partial(turn, bone, parent), moves))
    return Motion(path, joints, len(matrices), fps, take=take, up=Y)


ANIMATED = Reader(SUFFIXES, read_animated, companions, needs_blender=True)
