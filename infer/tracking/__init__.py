"""Following people from frame to frame: lasting identities, and steady skeletons."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from ...assets.foundation.arrays import FloatArray
from ...assets.skeleton import JOINT, both_sides
from ..depth import as_intrinsics
from ..people import Person, person_from
from .clock import Clock
from .one_euro import OneEuro
from .skeleton_fit import BoneLengths, fit_skeleton

CORE = [JOINT[name] for name in ("head", "neck", "spine", "pelvis", *both_sides("shoulder", "hip"))]
FURTHEST, DRIFT = 0.5, 1.0  # metres that a trunk may be from where it was, and more for each second unseen
MEMORY = 2.0  # seconds
SURE = 0.5  # a joint that is less confident moves only part of the way


class _Track:
    def __init__(self, identity: int, joints: FloatArray, time: float) -> None:
        self.identity, self.time, self.lengths = identity, time, BoneLengths()
        self.place = np.where(np.isnan(joints[:, :3]), np.nanmean(joints[:, :3], axis=0), joints[:, :3])
        self._filter = OneEuro(self.place)

    def follow(self, joints: FloatArray, time: float) -> FloatArray:
        confidence = np.nan_to_num(joints[:, 3])
        seen = self.place + np.minimum(confidence / SURE, 1)[:, None] * np.nan_to_num(joints[:, :3] - self.place)
        if time > self.time:
            self.place, self.time = self._filter.step(seen, time - self.time), time
        return np.column_stack(
            [fit_skeleton(self.place, confidence, self.lengths.update(seen, confidence)), confidence]
        )


class Tracker:
    """Give it each frame's people in turn. `size` is the images' width and height."""

    def __init__(self, intrinsics: ArrayLike, size: tuple[int, int], fps: float = 30) -> None:
        self._shape, self._clock = (size[1], size[0]), Clock(fps)
        self._lens = as_intrinsics(intrinsics, self._shape)
        self._tracks: list[_Track] = []
        self._identities = count()

    def update(self, people: Sequence[Person], time: float | None = None) -> list[Person]:
        """The same people, each with an `id` and all 20 joints. `time` is in seconds; by default, a frame later."""
        from scipy.optimize import linear_sum_assignment

        now = self._clock.tick(time)
        self._tracks = [track for track in self._tracks if now - track.time <= MEMORY]
        seen = [person.as_array() for person in people]
        gaps = np.array([[_gap(track, joints) for track in self._tracks] for joints in seen]).reshape(
            len(seen), len(self._tracks)
        )
        limits = np.array([FURTHEST + DRIFT * (now - track.time) for track in self._tracks])
        pairs = zip(*linear_sum_assignment(np.minimum(gaps, FURTHEST + DRIFT * MEMORY)), strict=True)
        matched = {int(person): self._tracks[track] for person, track in pairs if gaps[person, track] <= limits[track]}
        followed = []
        for number, joints in enumerate(seen):
            if not (track := matched.get(number)):
                self._tracks.append(track := _Track(next(self._identities), joints, now))
            followed.append(person_from(track.follow(joints, now), self._lens, self._shape, track.identity))
        return followed


def _gap(track: _Track, joints: FloatArray) -> float:
    gaps = np.linalg.norm(joints[:, :3] - track.place, axis=1)
    return float(np.nanmedian(gaps[CORE] if np.isfinite(gaps[CORE]).any() else gaps))
