"""The coordinate system of an SMPL motion, which its file does not record.

AMASS has z up, AIST++ and most generators have y up, and video-based estimators use a camera's frame, with y down.
"""

from dataclasses import dataclass

import numpy as np

from ...assets.foundation.arrays import BoolArray, FloatArray
from ...assets.foundation.errors import InputError
from ...assets.rotations import normalised
from ...assets.skeleton import Y, Z
from ..floor import get_low_percentile
from ..motion import DEFAULT_FPS, Motion

MIN_UPRIGHT_COSINE = 0.8
MIN_FLAT_FOOT_COSINE = 0.9
MIN_STANDING_SHARE = 0.05
MAX_LEVEL_TILT = np.radians(10)  # a smaller mean lean is the actor's own, not the camera's
MAX_CAMERA_TILT = np.radians(65)
# Metres. `trans` omits the template's pelvis offset, which raises a y-up body by up to 0.35 m.
MIN_FLOOR_HEIGHT, MAX_FLOOR_HEIGHT_Z, MAX_FLOOR_HEIGHT_Y = -0.15, 0.25, 0.5
MIN_PELVIS_HEIGHT = 0.04  # metres, of a body that lies on the floor
MAX_PELVIS_HEIGHT = 8.0  # metres
MAX_SPEED = 13.0  # metres per second


@dataclass(frozen=True)
class BodyTrack:
    """World positions in metres, and directions, of the parts that show which way is up."""

    pelvis: FloatArray  # (frames, 3)
    neck: FloatArray  # (frames, 3)
    ankles: FloatArray  # (2, frames, 3)
    foot_normals: FloatArray  # (2, frames, 3)
    joints: FloatArray  # (joints, frames, 3)

    @classmethod
    def from_motion(cls, motion: Motion) -> BodyTrack:
        indices = {joint.name: index for index, joint in enumerate(motion.joints)}
        joints = np.array([motion.position(index) for index in indices.values()])
        ankles = [indices["L_Ankle"], indices["R_Ankle"]]
        foot_normals = np.array([motion.rotation(ankle)[..., 1] for ankle in ankles])
        return cls(joints[indices["Pelvis"]], joints[indices["Neck"]], joints[ankles], foot_normals, joints)

    def detect_upright(self, up: FloatArray) -> BoolArray:
        """(frames,): whether the trunk points along `up`."""
        is_upright: BoolArray = normalised(self.neck - self.pelvis) @ up > MIN_UPRIGHT_COSINE
        return is_upright

    def detect_standing(self, up: FloatArray) -> BoolArray:
        """(frames,): whether the trunk is upright over a flat foot."""
        is_support = ((self.pelvis - self.ankles) @ up > 0.3) & (self.foot_normals @ up > MIN_FLAT_FOOT_COSINE)
        is_standing: BoolArray = self.detect_upright(up) & is_support.any(axis=0)
        return is_standing

    def is_on_floor(self, up: FloatArray, max_height: float) -> bool:
        """Whether the body stays on the plane through the origin whose normal is `up`."""
        lowest = (self.joints @ up).min(axis=0)
        is_above = get_low_percentile(lowest) > MIN_FLOOR_HEIGHT
        is_above &= get_low_percentile(self.pelvis @ up) > MIN_PELVIS_HEIGHT
        return bool(is_above and np.median(lowest) < max_height)


def estimate_up_axis(body: BodyTrack) -> FloatArray:
    """Return the unit vector (3,) that points up in the file's coordinates."""
    is_on_z_floor = body.is_on_floor(Z, MAX_FLOOR_HEIGHT_Z)
    if is_on_z_floor and body.detect_standing(Z).any():
        return Z
    if body.is_on_floor(Y, MAX_FLOOR_HEIGHT_Y) and body.detect_standing(Y).any():
        return Y
    if is_on_z_floor:  # lying, crawling or sitting on it throughout
        return Z
    # With no floor at the origin, only the poses are evidence. Captures usually start with the actor standing.
    candidates = [Z, _remove_camera_tilt(body, Y), _remove_camera_tilt(body, -Y)]
    if standing := [up for up in candidates if body.detect_standing(up).mean() >= MIN_STANDING_SHARE]:
        return min(standing, key=lambda up: int(body.detect_standing(up).argmax()))
    return max(candidates, key=lambda up: int(body.detect_upright(up).sum()))


def _remove_camera_tilt(body: BodyTrack, axis: FloatArray) -> FloatArray:
    """Return the mean direction of the straight body if a camera's pitch turns it away from `axis`, else `axis`."""
    feet = body.ankles.mean(axis=0)
    directions = normalised(body.neck - feet)
    is_straight = np.vecdot(normalised(body.neck - body.pelvis), normalised(body.pelvis - feet)) > 0.9
    is_sample = is_straight & (directions @ axis > np.cos(MAX_CAMERA_TILT)) & (np.abs(directions[:, 0]) < 0.4)
    if is_sample.mean() < MIN_STANDING_SHARE:
        return axis
    up = normalised(np.median(directions[is_sample], axis=0))
    return up if up @ axis < np.cos(MAX_LEVEL_TILT) else axis


def check_translation_unit(motion: Motion, body: BodyTrack, up: FloatArray, key: str) -> None:
    """Raise InputError if the root translation, the array `key`, is implausible in metres."""
    if motion.frames < 2:
        return
    fps, lowest = motion.fps or DEFAULT_FPS, (body.joints @ up).min(axis=0)
    height, height_range = float(np.median(body.pelvis @ up)), float(np.ptp(np.percentile(lowest, (5, 95))))
    # Net displacement over a second, which an estimator's jitter does not add to.
    lag = int(np.clip(fps, 1, motion.frames - 1))
    speed = np.median(np.linalg.norm(body.pelvis[lag:] - body.pelvis[:-lag], axis=1)) * fps / lag
    vertical_step = np.median(np.abs(np.diff(lowest)))
    leg_step = np.median(np.linalg.norm(np.diff(body.ankles - body.pelvis, axis=1), axis=2).max(axis=0))
    if abs(height) > MAX_PELVIS_HEIGHT and height_range > 0.02:
        problem = f"the pelvis is at a height of {height:.0f} m"
    elif speed > MAX_SPEED:
        problem = f"the pelvis moves at {speed:.0f} m/s"
    elif height_range > 1.5 and vertical_step * fps > 0.5 and vertical_step > 3 * leg_step:
        problem = f"the body rises by {height_range:.1f} m without stepping"
    else:
        return
    raise InputError(
        f"{motion.path}: `{key}` is not in metres from the floor: {problem}. "
        "Divide centimetres by 100, or millimetres by 1000."
    )
