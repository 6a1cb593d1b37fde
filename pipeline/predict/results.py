"""What is found in a frame, and how it is told in the terms of the user's own image."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...infer import CameraFile, Joint, Person


@dataclass(frozen=True)
class Viewing:
    """What the user has said of their frames."""

    intrinsics: Sequence[float] | None = None
    depth_scale: float | None = None
    camera: CameraFile | None = None
    is_mirrored: bool = False
    roll: int = 0  # with `is_mirrored`, equal to the camera's if there is one

    def unmirrored(self, lens: FloatArray, width: int) -> FloatArray:
        """The intrinsics, once a mirrored image is put right."""
        return np.array([*lens[:2], width - 1 - lens[2], lens[3]]) if self.is_mirrored else lens


@dataclass(frozen=True)
class Found:
    """In an ideal camera's image, upright and not mirrored."""

    source: Path
    frame: int
    people: Sequence[Person]
    size: tuple[int, int]  # width and height
    time: float | None = field(default=None, kw_only=True)  # seconds into a video

    def restore_people(self, viewing: Viewing) -> list[Person]:
        """Return `people` in the real camera's frame, with the pixels of the user's own image."""
        if not viewing.is_mirrored:
            return list(self.people)

        def flip_pixel(joint: Joint) -> Joint:
            return replace(joint, pixel=(self.size[0] - 1 - joint.pixel[0], joint.pixel[1]))

        return [
            replace(person, joints={name: flip_pixel(joint) for name, joint in person.joints.items()})
            for person in self.people
        ]


Each = TypeVar("Each", bound=Found)


def as_record(found: Found, viewing: Viewing) -> dict[str, Any]:
    """Pixels are those of the user's own image."""
    people, camera = [], viewing.camera
    for upright, person in zip(found.people, found.restore_people(viewing), strict=True):
        joints = {name: asdict(joint) for name, joint in person.joints.items()}
        if camera and camera.is_mounted:
            for name, joint in upright.joints.items():
                joints[name]["height"] = float(camera.in_room(np.array(joint.position))[1])
        people.append({"joints": joints} if person.id is None else {"id": person.id, "joints": joints})
    when = {} if found.time is None else {"time": found.time}
    return {"source": str(found.source), "frame": found.frame, **when, "people": people}
