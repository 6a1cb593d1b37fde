"""Following one person through a video, as VNect does."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ...assets.skeleton import JOINT
from ..people import Person, person_from
from ..tracking.clock import Clock
from ..tracking.one_euro import OneEuro
from ..tracking.skeleton_fit import BoneLengths, fit_skeleton
from .estimator import ColourEstimator, Picture, from_the_pelvis, next_window
from .pictures import as_rgb
from .placing import guessed_lens, lens_of, rays_of, root_of, towards_rays
from .readings import SOMEBODY, Reading
from .windows import Window

STILL_THERE = 0.75 * SOMEBODY
SEARCH_SECONDS = 0.5  # between searches at every scale, while there is nobody
MEMORY = 0.5  # seconds unseen, after which the filters start again
MOMENTUM = 0.6  # of a window's side
# The filter was made for a depth camera's millimetres. Each of these is taken at this share of its size.
POSE_SCALE, DEPTH_SCALE, PIXEL_SCALE = 0.15, 0.02, 1.0


class _Steadied:
    """One Euro filters on the pose, the pixels and the distance, then a skeleton of fixed bones fitted to all three."""

    def __init__(self) -> None:
        self._filters: dict[str, OneEuro] = {}
        self._zoom = 0.0  # so that a ray moves by windows, however far away they are

    def _filtered(self, name: str, values: FloatArray, scale: float, seconds: float) -> FloatArray:
        return self._filters.setdefault(name, OneEuro(scale * values)).step(scale * values, seconds) / scale

    def joints(self, reading: Reading, lens: FloatArray, lengths: BoneLengths, seconds: float) -> FloatArray:
        confidence, seen = reading.confidence, reading.positions @ reading.window.turn(lens).T
        bones = lengths.update(seen, confidence)
        pose = fit_skeleton(self._filtered("pose", seen, POSE_SCALE, seconds), confidence, bones)
        pose -= pose[JOINT["pelvis"]]
        self._zoom = self._zoom or PIXEL_SCALE * lens[0] / reading.window.side
        rays = self._filtered("rays", rays_of(reading.pixels, lens), self._zoom, seconds)
        root = root_of(pose, rays, confidence)
        root *= self._filtered("distance", root[None, 2:], DEPTH_SCALE, seconds)[0] / root[2]
        return fit_skeleton(towards_rays(pose + root, rays, confidence), confidence, bones)


class ColourTracker:
    """Give it each frame of a video in turn."""

    def __init__(self, estimator: ColourEstimator, intrinsics: ArrayLike | None = None, fps: float = 30) -> None:
        self._estimator, self._intrinsics, self._clock = estimator, intrinsics, Clock(fps)
        self._seen, self._searched, self._turns = -np.inf, -np.inf, 0
        self._size: tuple[int, int] | None = None
        self._window: Window | None = None
        self._lengths, self._steadied = BoneLengths(), _Steadied()

    def update(self, picture: Picture, time: float | None = None) -> list[Person]:
        """As `ColourEstimator.predict` gives, steadied. `time` is in seconds; by default, a frame later."""
        picture = as_rgb(picture)
        lens = None if self._intrinsics is None else lens_of(self._intrinsics, picture.size)
        people, _ = self.follow(picture, lens, time)
        return list(map(from_the_pelvis, people)) if lens is None else people

    def follow(
        self, picture: Image.Image, lens: FloatArray | None, time: float | None
    ) -> tuple[list[Person], Reading | None]:
        """In the camera's frame, with a guessed lens if need be."""
        self._size = self._size or picture.size
        if picture.size != self._size:
            raise InputError("its size is not the earlier frames'. Only one recording can be followed.")
        lens = guessed_lens(picture.size) if lens is None else lens
        now = self._clock.tick(time)
        if not (reading := self._look(picture, now)):
            return [], None
        seconds = min(now - self._seen, 2 * MEMORY) if now > self._seen else self._clock.period
        self._seen = now
        self._steadied = _Steadied() if seconds > MEMORY else self._steadied
        joints = self._steadied.joints(reading, lens, self._lengths, seconds)
        return [person_from(np.c_[joints, reading.confidence], lens, picture.size[::-1], 0)], reading

    def _look(self, picture: Image.Image, now: float) -> Reading | None:
        """Where they were, and failing that, everywhere."""
        last, self._window = self._window, None
        reading = self._estimator.read(picture, [last], [self._turns])[0] if last else None
        if not reading or reading.score < STILL_THERE:
            if not last and 0 < now - self._searched < SEARCH_SECONDS:
                reading = self._estimator.read(picture, [Window.whole(*picture.size)])[0]
            else:
                reading, self._searched = self._estimator.find(picture), now
            if not reading.is_somebody:
                return None
        self._turns = reading.next_turns()
        column, row, side = next_window(reading)
        self._window = Window(column, row, MOMENTUM * reading.window.side + (1 - MOMENTUM) * side)
        return reading
