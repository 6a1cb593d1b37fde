"""The One Euro filter (Casiez, Roussel and Vogel, CHI 2012): heavy smoothing at rest, and little at speed."""

import numpy as np

from ...assets.foundation.arrays import FloatArray

LEAST_CUTOFF, SPEED_CUTOFF = 0.5, 2.0  # hertz
GAIN = 30.0  # hertz more for each metre a second


def _share(cutoff: FloatArray | float, seconds: float) -> FloatArray:
    return np.asarray(1 / (1 + 1 / (2 * np.pi * cutoff * seconds)))


class OneEuro:
    """For points (N, 3)."""

    def __init__(self, start: FloatArray) -> None:
        self._place, self._velocity, self._last = start, np.zeros_like(start), start

    def step(self, seen: FloatArray, seconds: float) -> FloatArray:
        self._velocity = self._velocity + _share(SPEED_CUTOFF, seconds) * (
            (seen - self._last) / seconds - self._velocity
        )
        cutoff = LEAST_CUTOFF + GAIN * np.linalg.norm(self._velocity, axis=1, keepdims=True)
        self._place, self._last = self._place + _share(cutoff, seconds) * (seen - self._place), seen
        return self._place
