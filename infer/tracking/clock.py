"""When each frame of a recording was taken."""

import math

from ...assets.foundation.errors import InputError


class Clock:
    def __init__(self, fps: float) -> None:
        if not 0 < fps < math.inf:
            raise InputError(f"the frame rate must be a positive number, not {fps}.")
        self.period, self._now = 1 / fps, -1 / fps

    def tick(self, time: float | None) -> float:
        """Seconds. A frame with no time follows the last at the frame rate."""
        self._now = self._now + self.period if time is None else time
        return self._now
