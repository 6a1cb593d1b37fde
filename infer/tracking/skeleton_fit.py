"""A skeleton of fixed bone lengths, as near to the joints as it can be."""

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import kernel
from ...assets.skeleton import JOINT, JOINT_NAMES, other_side
from ..bones import BONES, REST, lengths_of

TWINS = np.array([BONES[:, 1].tolist().index(JOINT[other_side(JOINT_NAMES[child])]) for child in BONES[:, 1]])
MEASURING = 30  # frames, after which the lengths are fixed
USUAL_WEIGHT = 0.3  # of the default adult's proportions, in frames
ROUNDS = 12


class BoneLengths:
    """The same on both sides."""

    def __init__(self) -> None:
        self._frames, self._totals, self._weights = 0, np.zeros(len(BONES)), np.zeros(len(BONES))

    def update(self, joints: FloatArray, confidence: FloatArray) -> FloatArray:
        if self._frames < MEASURING:
            weights = confidence[BONES].prod(axis=1) ** 2 + 1e-6
            totals = weights * lengths_of(joints)
            self._totals, self._weights = (
                self._totals + totals + totals[TWINS],
                self._weights + weights + weights[TWINS],
            )
            self._frames += 1
        usual = lengths_of(REST)
        size = self._totals.sum() / (self._weights * usual).sum()
        lengths: FloatArray = (self._totals + USUAL_WEIGHT * size * usual) / (self._weights + USUAL_WEIGHT)
        return lengths


def fit_skeleton(joints: FloatArray, confidence: FloatArray, lengths: FloatArray) -> FloatArray:
    """(joints, 3) with exactly these `lengths`. The less confident a joint, the more it gives way."""
    return _fit(np.array(joints, np.float64), 1 / (0.05 + confidence), lengths, BONES)


@kernel
def _fit(joints: FloatArray, looseness: FloatArray, lengths: FloatArray, bones: IntArray) -> FloatArray:
    for turn in range(ROUNDS + 1):
        for bone in range(len(bones)):
            parent, child = bones[bone]
            along = joints[child] - joints[parent] + 1e-9
            excess = along * (1 - lengths[bone] / np.sqrt((along * along).sum()))
            # In the last round only children move, which leaves every length exact.
            share = 1.0 if turn == ROUNDS else looseness[child] / (looseness[child] + looseness[parent])
            joints[child] -= share * excess
            joints[parent] += (1 - share) * excess
    return joints
