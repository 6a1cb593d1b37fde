"""What a prediction says of a person."""

from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.skeleton import JOINT_NAMES

NEAREST = 0.01  # metres; a joint behind the camera has no pixel of its own


@dataclass(frozen=True)
class Joint:
    position: tuple[float, float, float]  # metres, in the camera's frame
    pixel: tuple[float, float]
    confidence: float  # the chance, on synthetic frames, that it is within 10 cm; from a network, near its pixel
    in_view: bool  # whether its pixel is inside the image


@dataclass(frozen=True)
class Person:
    joints: dict[str, Joint]  # with the parts method, a joint that was not found is absent
    id: int | None = None  # from a tracker

    def as_array(self) -> FloatArray:
        """(20, 4): x, y, z and confidence, with NaN for a joint that is absent."""
        found = (self.joints.get(name) for name in JOINT_NAMES)
        return np.array([(*joint.position, joint.confidence) if joint else [np.nan] * 4 for joint in found])


def person_from(joints: FloatArray, lens: FloatArray, shape: tuple[int, ...], identity: int | None = None) -> Person:
    """The inverse of `as_array`, in an image of this `shape`."""
    (fx, fy, cx, cy), found = lens.tolist(), {}
    for name, (x, y, z, confidence) in zip(JOINT_NAMES, joints.tolist(), strict=True):
        if confidence >= 0:
            ahead = z if z > NEAREST else NEAREST
            u, v = x / ahead * fx + cx, y / ahead * fy + cy
            in_view = z > 0 and -0.5 <= u < shape[1] - 0.5 and -0.5 <= v < shape[0] - 0.5
            found[name] = Joint((x, y, z), (u, v), confidence, in_view)
    return Person(found, identity)
