"""From a colour picture to one person's joints and surface."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ...assets.charts import CHART_NAMES
from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.files import Location
from ...assets.foundation.work import Device
from ...assets.skeleton import JOINT, JOINT_NAMES
from ..model import model_location
from ..people import Person, person_from
from .model import ColourModel
from .pictures import as_rgb
from .placing import LEAST_ZOOM, guessed_lens, lens_of, rays_of, root_of, towards_rays
from .reader import Reader
from .readings import Reading, Seen, consensus
from .windows import Window, windows_over

PLAINLY_SOMEBODY = 0.75  # a score
TURNING_MARGIN = 0.06  # how much more confident a turned look must be
LAST_LOOKS = ((0.94, 0), (0.85, 0), (0.89, 0.03), (0.9, -0.03))  # sides and diagonal shifts, as shares of a window
Picture = Image.Image | ArrayLike


class ColourEstimator:
    """Finds one person in a picture: a Pillow image, or an RGB, RGBA or grey array."""

    joint_names = JOINT_NAMES
    chart_names = CHART_NAMES

    def __init__(self, model: ColourModel, device: Device = "cpu") -> None:
        self.model, self._reader = model, Reader(model.backbone, model.size, model.weights, device)

    @classmethod
    def load(cls, path: str | PathLike[str] | Location, device: Device = "cpu") -> ColourEstimator:
        """For a model at a URL, pass `depthparts.pipeline.locate(url)`."""
        return cls(ColourModel.load(model_location(path)), device)

    def predict(self, picture: Picture, intrinsics: ArrayLike | None = None) -> list[Person]:
        """One person or none. Positions are from the pelvis, or with intrinsics (fx, fy, cx, cy), from the camera."""
        picture = as_rgb(picture)
        lens = None if intrinsics is None else lens_of(intrinsics, picture.size)
        people, _ = self.locate(picture, lens)
        return list(map(from_the_pelvis, people)) if lens is None else people

    def surface(self, picture: Picture) -> IntArray:
        """(height, width, 3) uint8: each pixel's chart (0 off the person), then U and V from 0 to 255."""
        picture = as_rgb(picture)
        reading = self.find(picture)
        return reading.surface(*picture.size) * np.uint8(reading.is_somebody)

    def locate(self, picture: Image.Image, lens: FloatArray | None) -> tuple[list[Person], Reading | None]:
        """In the camera's frame, with a guessed lens if need be."""
        reading = self.find(picture)
        return ([person_of(reading, lens, picture.size)], reading) if reading.is_somebody else ([], None)

    def find(self, picture: Image.Image) -> Reading:
        """The best, however poor. Each scale has smaller windows, and is tried only if those before leave a doubt."""
        best = None
        for windows in windows_over(*picture.size, self.model.size):
            found = self.close_in(picture, max(self.read(picture, windows), key=lambda one: one.score))
            best = found if not best or found.score > best.score + 0.1 else best
            if best.score >= PLAINLY_SOMEBODY:
                break
        assert best
        return best

    def close_in(self, picture: Image.Image, reading: Reading) -> Reading:
        """A look each way up at where they seem to be, and then several at once, whose errors partly cancel."""
        looks = self.read(picture, [next_window(reading)] * 4, range(4))
        reading = max(looks, key=lambda look: look.confidence.mean() + TURNING_MARGIN * (look.turns == 0))
        column, row, side = next_window(reading)
        windows = [Window(column + shift * side, row + shift * side, zoom * side) for zoom, shift in LAST_LOOKS]
        return consensus(self.read(picture, windows, [reading.turns] * len(windows), with_mirror=True))

    def read(
        self, picture: Image.Image, windows: Sequence[Window], turns: Sequence[int] = (), with_mirror: bool = False
    ) -> list[Reading]:
        """Each is shown after its quarter `turns` anticlockwise. `with_mirror` adds readings of their mirror images."""
        turns = turns or [0] * len(windows)
        cuts = {window: window.cut(picture, self.model.size) for window in set(windows)}
        images = np.stack([np.rot90(cuts[window], turn) for window, turn in zip(windows, turns, strict=True)])
        seen = self._reader(np.concatenate([images, images[:, :, ::-1]]) if with_mirror else images)
        unmirrored = map(Seen.with_joints_of, seen, seen[len(windows) :], strict=False)
        return [
            *map(Reading.of, windows, turns, seen, strict=False),
            *map(Reading.of, windows, turns, unmirrored, strict=False),
        ]


def next_window(reading: Reading) -> Window:
    """Round the whole person, with the joints that the last window cut off."""
    lens = np.array([*[LEAST_ZOOM * reading.window.side] * 2, *reading.window[:2]])
    joints = joints_of(reading, lens)
    column, row, side = Window.around(joints[:, :2] / np.maximum(joints[:, 2:], 0.1) * lens[:2] + lens[2:])
    return Window(column, row, min(side, 2 * reading.window.side))


def joints_of(reading: Reading, lens: FloatArray) -> FloatArray:
    """(joints, 3), in the camera's frame."""
    pose, rays = reading.positions @ reading.window.turn(lens).T, rays_of(reading.pixels, lens)
    return towards_rays(pose + root_of(pose, rays, reading.confidence), rays, reading.confidence)


def person_of(reading: Reading, lens: FloatArray | None, size: tuple[int, int]) -> Person:
    lens = guessed_lens(size, reading.window) if lens is None else lens
    return person_from(np.c_[joints_of(reading, lens), reading.confidence], lens, size[::-1])


def from_the_pelvis(person: Person) -> Person:
    """Without intrinsics, how far away they are is only a guess."""
    joints = person.as_array()[:, :3]
    places = map(tuple, (joints - joints[JOINT["pelvis"]]).tolist())
    moved = {
        name: replace(person.joints[name], position=place) for name, place in zip(JOINT_NAMES, places, strict=True)
    }
    return replace(person, joints=moved)
