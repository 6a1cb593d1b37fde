"""Kicks, leaps and tumbles made from everyday poses. Few libraries of motion have them, and many photos do."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.hashing import Draws
from ..assets.rotations import about
from ..assets.skeleton import BONE, SIDES
from .posture import OUTWARDS

# Shares of the poses: each leg is swung or not by itself.
SWUNG, STRAIGHT_KNEE, TUMBLING = 0.7, 0.45, 0.3
# Degrees.
HIP_FORWARDS, HIP_OUTWARDS, HIP_TURN = (-40, 115), (-5, 70), (-15, 35)
KNEE, POINTED_FOOT = (0, 135), (-15, 50)
LEAN = 55  # the most, short of a tumble
SLIGHT_BEND = 0.15  # of the usual, in a knee that is held straight


def athletic(rotations: FloatArray, draws: Draws) -> FloatArray:
    """Quaternions (N, bones, 4), with legs swung far at random, and the whole body tipped."""
    matrices = Rotation.from_quat(rotations.reshape(-1, 4)).as_matrix().reshape(*rotations.shape[:2], 3, 3)
    for side in SIDES:
        is_swung, thigh = draws.uniform(f"{side} swung") < SWUNG, BONE[f"{side}_thigh"]
        legs = matrices[:, [BONE["pelvis"]]] @ _swung_leg(side, draws)
        matrices[is_swung, thigh : thigh + 3] = legs[is_swung]
    towards = about(1, draws.uniform("tipped towards", 0, 2 * np.pi))
    angle = np.radians(draws.uniform("tipped") * np.where(draws.uniform("tumbling") < TUMBLING, 180, LEAN))
    matrices = (towards @ about(0, angle) @ towards.mT)[:, None] @ matrices
    return Rotation.from_matrix(matrices.reshape(-1, 3, 3)).as_quat().reshape(rotations.shape).astype(np.float32)


def _swung_leg(side: str, draws: Draws) -> FloatArray:
    """(N, 3 bones, 3, 3) in the pelvis's frame."""

    def angle(name: str, degrees: tuple[int, int]) -> FloatArray:
        return np.radians(draws.uniform(f"{side} {name}", *degrees))

    outwards = OUTWARDS[side] * angle("outwards", HIP_OUTWARDS) * np.sqrt(draws.uniform(f"{side} spread"))
    thigh = about(0, -angle("forwards", HIP_FORWARDS)) @ about(2, outwards)
    thigh = thigh @ about(1, OUTWARDS[side] * angle("turn", HIP_TURN))
    bend = np.where(draws.uniform(f"{side} straight") < STRAIGHT_KNEE, SLIGHT_BEND, 1)
    shin = thigh @ about(0, angle("knee", KNEE) * bend)
    return np.stack([thigh, shin, shin @ about(0, angle("foot", POINTED_FOOT))], axis=1)
