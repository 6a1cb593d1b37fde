"""Scoring a network on synthetic frames and on labelled photos."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from ...assets.atlas import Atlas
from ...assets.foundation.arrays import FloatArray
from ...assets.skeleton import JOINT, JOINT_NAMES, both_sides
from ...render.camera import project
from ...render.frame import Crop
from .estimator import ColourEstimator, joints_of, person_of
from .readings import Reading
from .windows import Window

LIMB_JOINTS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
TORSO = JOINT["left_shoulder"], JOINT["right_hip"]
NEAR_IN_THE_PICTURE = 0.2  # of the distance between those
NEAR_ON_THE_BODY = 0.1  # metres
Tally = Counter[str]  # sums, and under "NAME of", what they are out of


@dataclass(frozen=True)
class Examiner:
    estimator: ColourEstimator
    atlas: Atlas | None  # for frames

    def try_frames(self, crops: Iterable[Crop]) -> Tally:
        tally = Tally()
        for crop in crops:
            tally.update(self.try_frame(crop)[1])
        return tally

    def try_frame(self, crop: Crop) -> tuple[Reading, Tally]:
        """Where nobody is found, the error is that of the best guess, and all else is wrong."""
        surface = crop.channels.surface
        assert self.atlas and surface is not None
        picture, pelvis = Image.fromarray(crop.channels.pixels()), JOINT["pelvis"]
        reading = self.estimator.find(picture)
        tally = _in_the_picture(reading, project(crop.joints, crop.intrinsics), picture.size, crop.intrinsics)
        misses = joints_of(reading, crop.intrinsics) - crop.joints
        for name, error in zip(JOINT_NAMES, 1000 * np.linalg.norm(misses - misses[pelvis], axis=1), strict=True):
            for key in ("error_mm", f"error_mm {name}") if name != "pelvis" else ():
                _add(tally, key, error)
        on_person = surface[..., 0] > 0
        found = reading.surface(*picture.size)[on_person] * np.uint8(reading.is_somebody)
        gaps = np.linalg.norm(self.atlas.points(found) - self.atlas.points(surface[on_person]), axis=1)
        _add(tally, "surface_within_10cm", np.count_nonzero(gaps <= NEAR_ON_THE_BODY), len(gaps))
        return reading, tally

    def try_photo(self, picture: Image.Image, pixels: FloatArray, window: Window | None) -> Tally:
        """`pixels` (joints, 2) are NaN where not labelled. Among several people, a `window` says which is meant."""
        estimator = self.estimator
        reading = estimator.close_in(picture, *estimator.read(picture, [window])) if window else estimator.find(picture)
        return _in_the_picture(reading, pixels, picture.size, None)


def _add(tally: Any, key: str, amount: Any, out_of: int = 1) -> None:
    tally[key] += float(amount)
    tally[f"{key} of"] += out_of


def _in_the_picture(reading: Reading, pixels: FloatArray, size: tuple[int, int], lens: FloatArray | None) -> Tally:
    tally, is_found, joints = Tally(frames=1), reading.is_somebody, person_of(reading, lens, size).joints
    _add(tally, "people_found", is_found)
    limit = NEAR_IN_THE_PICTURE * np.linalg.norm(pixels[TORSO[0]] - pixels[TORSO[1]])
    for name in LIMB_JOINTS:
        if np.isfinite(gap := np.linalg.norm(joints[name].pixel - pixels[JOINT[name]])):
            for key in ("pck", f"pck {name}"):
                _add(tally, key, is_found and gap <= limit)
    return tally


def scores_of(tally: Tally) -> dict[str, Any]:
    """As JSON values. What the frames have no truth for is None."""

    def mean(key: str) -> float | None:
        return tally[key] / tally[f"{key} of"] if tally[f"{key} of"] else None

    headline = {key: mean(key) for key in ("error_mm", "surface_within_10cm", "pck", "people_found")}
    joints = {name: {key: mean(f"{key} {name}") for key in ("error_mm", "pck")} for name in JOINT_NAMES}
    return {"method": "network", "frames": tally["frames"]} | headline | {"joints": joints}
