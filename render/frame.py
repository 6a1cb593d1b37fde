"""Rendered frames: whole, or cropped to their readings."""

import io
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..assets.foundation.arrays import Array, BoolArray, FloatArray, IntArray

MOST_PEOPLE = 4
FURNITURE = MOST_PEOPLE + 1  # among a room's owners, after 0 for its walls and floor, and its people

CHANNELS = ("colour", "normals", "surface")
UNIT_NORMAL = 127


class Posture(IntEnum):
    FREE = 0  # whatever the pose library has
    SEATED = 1
    LYING = 2


class TruePerson(NamedTuple):
    joints: FloatArray  # (20, 3)
    visible: BoolArray  # (20,)
    mask: BoolArray  # (height, width)


class Frame(NamedTuple):
    """A named tuple of arrays that have one size, so that PyTorch's default collation batches it."""

    depth: IntArray  # (height, width) uint16, millimetres along the optical axis, 0 for no reading
    labels: IntArray  # (height, width) uint8, indices into the part names, 0 for not a person
    joints: FloatArray  # (20, 3), metres, in the camera's frame: the first person's, or NaN
    visible: BoolArray  # (20,), whether the joint's pixel shows a part that lies over it
    intrinsics: FloatArray  # (4,): fx, fy, cx, cy
    instances: IntArray  # (height, width) uint8: 1 on the first person, 2 on the second, and 0 on nobody
    all_joints: FloatArray  # (MOST_PEOPLE, 20, 3), NaN past the last person
    all_visible: BoolArray  # (MOST_PEOPLE, 20)
    # A channel that the dataset does not have is (0, 0, 3).
    colour: IntArray  # (height, width, 3) uint8, RGB
    normals: FloatArray  # (height, width, 3) float32, of unit length in the camera's frame, or 0 where nothing is
    surface: IntArray  # (height, width, 3) uint8: the chart (0 on nobody), then U and V from 0 to 255

    @property
    def channels(self) -> dict[str, Array]:
        """Those of colour, normals and surface that it has."""
        return {name: image for name in CHANNELS if (image := getattr(self, name)).size}

    @property
    def images(self) -> dict[str, Array]:
        return {"depth": self.depth, "labels": self.labels, "instances": self.instances} | self.channels

    @property
    def people(self) -> list[TruePerson]:
        if self.depth.ndim != 2:
            raise ValueError("`people` needs one frame, not a batch. Use `frame.people for frame in batch.unbatch()`.")
        present = np.flatnonzero(np.isfinite(self.all_joints[:, 0, 0]))
        return [TruePerson(self.all_joints[one], self.all_visible[one], self.instances == one + 1) for one in present]

    def unbatch(self) -> list[Frame]:
        """Split a `DataLoader` batch, whose fields are CPU tensors with a leading batch axis, into NumPy frames."""
        return [Frame(*fields) for fields in zip(*map(np.asarray, self), strict=True)]


@dataclass(frozen=True)
class Company:
    """Everyone in a room."""

    owners: IntArray  # (rows, columns) uint8: a person's number from 1, FURNITURE or 0
    joints: FloatArray  # (people, 20, 3)
    visible: BoolArray  # (people, 20)
    shown: FloatArray  # (people,), the share of each one's outline that is in view and not hidden
    postures: IntArray  # (people,)


@dataclass(frozen=True)
class Channels:
    """The images besides depth and labels, as they are stored. They cover the whole frame."""

    colour: bytes | None = None  # a JPEG, as from a camera
    normals: IntArray | None = None  # (height, width, 3) int8, UNIT_NORMAL long
    surface: IntArray | None = None

    def pixels(self) -> IntArray:
        """Of the colour."""
        from PIL import Image

        assert self.colour
        return np.array(Image.open(io.BytesIO(self.colour), formats=["JPEG"]))

    def unpacked(self) -> tuple[IntArray, FloatArray, IntArray]:
        absent = np.zeros((0, 0, 3), np.uint8)
        normals = (absent if self.normals is None else self.normals) * np.float32(1 / UNIT_NORMAL)
        return self.pixels() if self.colour else absent, normals, absent if self.surface is None else self.surface


@dataclass(frozen=True)
class Crop:
    """The part of a frame that has any readings."""

    left: int
    top: int
    depth: IntArray  # (rows, columns) uint16
    labels: IntArray  # (rows, columns) uint8
    joints: FloatArray  # of the first person
    visible: BoolArray
    intrinsics: FloatArray  # of the whole frame
    company: Company | None = None  # only of a room
    channels: Channels = Channels()

    @classmethod
    def of_room(
        cls, left: int, top: int, depth: IntArray, labels: IntArray, intrinsics: FloatArray, company: Company
    ) -> Crop:
        joints, visible = _padded(company.joints, company.visible)
        return cls(left, top, depth, labels, joints[0], visible[0], intrinsics, company)

    @property
    def own_intrinsics(self) -> FloatArray:
        """Those of the crop, taken as an image by itself."""
        return np.subtract(self.intrinsics, (0, 0, self.left, self.top))

    def whole(self, width: int, height: int) -> Frame:
        depth, labels, instances = (np.zeros((height, width), dtype) for dtype in (np.uint16, np.uint8, np.uint8))
        rows, columns = self.depth.shape
        window, company = np.s_[self.top : self.top + rows, self.left : self.left + columns], self.company
        depth[window], labels[window] = self.depth, self.labels
        instances[window] = (self.labels > 0) * company.owners if company else self.labels > 0
        everyone = (
            _padded(company.joints, company.visible) if company else _padded(self.joints[None], self.visible[None])
        )
        more: tuple[Array, Array, Array] = self.channels.unpacked()
        return Frame(depth, labels, self.joints, self.visible, self.intrinsics, instances, *everyone, *more)


def _padded(joints: FloatArray, visible: BoolArray) -> tuple[FloatArray, BoolArray]:
    all_joints = np.full((MOST_PEOPLE, *joints.shape[1:]), np.nan, np.float32)
    all_visible = np.zeros(all_joints.shape[:2], bool)
    all_joints[: len(joints)], all_visible[: len(joints)] = joints, visible
    return all_joints, all_visible
