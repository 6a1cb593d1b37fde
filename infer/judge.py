"""Whether what the finder has cut out is a person, by how sure it was and by how well a skeleton fits."""

from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import FloatArray
from .segmentation import GROUPS

FINDER_TRAITS = 7 + len(GROUPS)
RANKS = [0, 2, 6, 11, 16]  # of the joints whose odds count, from the surest
TRAITS = FINDER_TRAITS + len(RANKS) + 1
HIDDEN = 12


@dataclass(frozen=True)
class Judge:
    first: FloatArray  # (TRAITS + 1, HIDDEN); the last row is the bias
    second: FloatArray  # (HIDDEN + 1,)

    @classmethod
    def undecided(cls) -> Judge:
        return cls(np.zeros((TRAITS + 1, HIDDEN)), np.zeros(HIDDEN + 1))

    def log_odds(self, traits: FloatArray) -> FloatArray:
        """Of (..., TRAITS)."""
        odds: FloatArray = np.tanh(traits @ self.first[:-1] + self.first[-1]) @ self.second[:-1] + self.second[-1]
        return odds


def compute_traits(finder_traits: FloatArray, joint_logits: FloatArray, unexplained: FloatArray) -> FloatArray:
    """Return the judge's input (N, TRAITS) for N candidates.

    Args:
        finder_traits: (N, FINDER_TRAITS).
        joint_logits: (N, joints), the refiner's confidence in each joint.
        unexplained: (N,), the fraction of pixels that lie clear of the skeleton.
    """
    return np.column_stack([finder_traits, np.sort(joint_logits)[:, ::-1][:, RANKS], unexplained])
