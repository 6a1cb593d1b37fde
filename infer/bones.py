"""The bones between the 20 joints."""

from itertools import pairwise

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.reference import REFERENCE
from ..assets.skeleton import BONE_NAMES, JOINT, JOINT_CHAINS

# (bones, 2): a parent and its child, from the pelvis outwards.
BONES = np.array(
    [(JOINT[a], JOINT[b]) for chain in (JOINT_CHAINS[0][::-1], *JOINT_CHAINS[1:]) for a, b in pairwise(chain)]
)
REST = REFERENCE.joints(np.tile(np.eye(3), (1, len(BONE_NAMES), 1, 1)))[0]


def lengths_of(joints: FloatArray) -> FloatArray:
    lengths: FloatArray = np.linalg.norm(joints[..., BONES[:, 1], :] - joints[..., BONES[:, 0], :], axis=-1)
    return lengths
