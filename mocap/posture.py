"""Things to work out about canonical poses, whether captured or generated. Rotations are (N, bones, 3, 3)."""

from functools import cache

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.jit import kernel
from ..assets.reference import REFERENCE, REFERENCE_BULK
from ..assets.skeleton import BONE
from .motion import euler

OUTWARDS = {"left": 1.0, "right": -1.0}  # along x


def sphere_centres(rotations: FloatArray) -> FloatArray:
    """(N, spheres, 3) from the pelvis, on the default adult."""
    return REFERENCE.carried(rotations, REFERENCE_BULK.bones, REFERENCE_BULK.offsets)


def lowest_point(rotations: FloatArray) -> FloatArray:
    """(N,): its height above the pelvis, on the default adult."""
    # Height is linear in the rotations' middle rows.
    lowest: FloatArray = (
        _heights() @ rotations[:, :, 1].reshape(len(rotations), -1).T - REFERENCE_BULK.radii[:, None]
    ).min(axis=0)
    return lowest


@cache
def _heights() -> FloatArray:
    """(spheres, bones * 3)."""
    probes = np.zeros((3 * len(BONE), len(BONE), 3, 3))
    probes[:, :, 1] = np.eye(len(probes)).reshape(len(probes), -1, 3)
    return sphere_centres(probes)[..., 1].T.copy()


def heading_of(pelvis: FloatArray) -> FloatArray:
    """(N,) radians about the vertical from +z, for the pelvis's rotations (N, 3, 3)."""
    left, forward = pelvis[:, :, 0], pelvis[:, :, 2]
    # The line of the hips counts double, so that a somersault keeps its heading all the way round.
    heading: FloatArray = np.arctan2(forward[:, 0] - 2 * left[:, 2], forward[:, 2] + 2 * left[:, 0])
    return heading


def without_heading(rotations: FloatArray) -> FloatArray:
    """The poses turned about the vertical to face +z."""
    heading = heading_of(rotations[:, 0])
    return _turned(np.ascontiguousarray(rotations, np.float64), np.cos(heading), -np.sin(heading))


@kernel
def _turned(rotations: FloatArray, cosines: FloatArray, sines: FloatArray) -> FloatArray:
    turned = np.empty_like(rotations)
    for pose in range(len(rotations)):
        cosine, sine = cosines[pose], sines[pose]
        for bone in range(rotations.shape[1]):
            for column in range(3):
                x, y, z = (
                    rotations[pose, bone, 0, column],
                    rotations[pose, bone, 1, column],
                    rotations[pose, bone, 2, column],
                )
                turned[pose, bone, 0, column], turned[pose, bone, 1, column] = cosine * x + sine * z, y
                turned[pose, bone, 2, column] = cosine * z - sine * x
    return turned


def following_collar(rotations: FloatArray, side: str) -> FloatArray:
    """(N, 3, 3): a collar bone that rises and comes forward with its arm, as a real shoulder does."""
    chest = rotations[:, BONE["chest"]]
    arm = np.einsum("nji,nj->ni", chest, rotations[:, BONE[f"{side}_upper_arm"], :, 0]) * OUTWARDS[side]
    lift = 0.24 * np.maximum(np.arccos(np.clip(-arm[:, 1], -1, 1)) - 0.9, 0)
    return chest @ euler((1, 2), np.stack([-0.25 * arm[:, 2], lift], axis=1), OUTWARDS[side])
