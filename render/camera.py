"""Pinhole cameras: x right, y down, z forward, pixel centres at integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.errors import InputError

Intrinsics = tuple[float, float, float, float]  # fx, fy, cx, cy

KINECT_SIZE = (320, 240)
KINECT_FOCAL_LENGTH = 285.63
LARGEST_SIDE = 8192
FOCAL_LENGTHS = (10, 20_000)  # pixels: the least and the most
MILLIMETRES = 1000  # depth image units in a metre
MAX_RAY_ANGLE = 80  # degrees from the optical axis to an edge of a pinhole image
MAX_SKEW = 0.02  # as a fraction of fx
# The image size that a principal point implies, as a fraction of the actual size. Calibrated units are within 7%.
CENTRED_RANGE = (0.88, 1.12)
# Azure Kinect's narrow modes crop the sensor off centre, which puts cy at 1.15 +- 0.07.
AZURE_NARROW_SIZES = ((640, 576), (320, 288))
AZURE_NARROW_VERTICAL_RANGE = (0.88, 1.28)


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    intrinsics: Intrinsics
    position: FloatArray  # (3,), in the world
    rotation: FloatArray  # (4,), the quaternion that turns world directions into the camera's


@dataclass(frozen=True)
class Pinhole:
    """Intrinsics together with the image size that they were calibrated for.

    It is accepted wherever (fx, fy, cx, cy) is. Its principal point may be far from the centre, as after a crop.
    """

    size: tuple[int, int]  # width and height
    intrinsics: Intrinsics

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> FloatArray:
        return np.array(self.intrinsics, dtype)

    def reorient(self, roll: int, mirrored: bool) -> Pinhole:
        """Return the camera of the image after a clockwise rotation by `roll` degrees, then a flip if `mirrored`."""
        (width, height), (fx, fy, cx, cy) = self.size, self.intrinsics
        for _ in range(roll // 90):
            width, height, fx, fy, cx, cy = height, width, fy, fx, height - 1 - cy, cx
        return Pinhole((width, height), (fx, fy, width - 1 - cx if mirrored else cx, cy))


def parse_intrinsics(values: ArrayLike) -> Intrinsics:
    """Return (fx, fy, cx, cy) from those four numbers, or from a 3x3 camera matrix, flat or not, in either order."""
    array = np.asarray(values)
    if array.dtype.kind not in "uif":
        raise InputError("intrinsics must be numbers: fx, fy, cx, cy in pixels.")
    terms = array.astype(np.float64).ravel()
    if terms.size == 9:
        matrix = terms.reshape(3, 3)
        if matrix[2, :2].any():  # column-major, as MATLAB and Open3D store it
            matrix = matrix.T
        if matrix[2].tolist() != [0, 0, 1] or matrix[1, 0] or not abs(matrix[0, 1]) <= MAX_SKEW * abs(matrix[0, 0]):
            raise InputError(
                f"intrinsics {terms.tolist()} are neither [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] nor its transpose."
            )
        terms = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
    if terms.size != 4 or not np.abs(terms).max() <= FOCAL_LENGTHS[1] or min(terms[:2]) < FOCAL_LENGTHS[0]:
        raise InputError(f"intrinsics must be fx, fy, cx, cy in pixels, not {terms[:9].tolist()}.")
    fx, fy, cx, cy = terms.tolist()
    return fx, fy, cx, cy


def kinect_intrinsics(width: int, height: int) -> Intrinsics:
    """A Kinect v1's field of view, on an image of this size."""
    focal_length = KINECT_FOCAL_LENGTH * width / KINECT_SIZE[0]
    return focal_length, focal_length, (width - 1) / 2, (height - 1) / 2


def check_principal_point(intrinsics: Sequence[float] | FloatArray, width: int, height: int) -> None:
    """Refuse the intrinsics of another resolution. A crop's centre moves too, but not alike on both axes."""
    across, down = (2 * intrinsics[2] + 1) / width, (2 * intrinsics[3] + 1) / height
    if abs(across - down) < 0.06 * down and not 0.7 < down < 1.4:
        raise InputError(
            f"a principal point of ({intrinsics[2]:g}, {intrinsics[3]:g}) belongs to an image of about "
            f"{2 * intrinsics[2] + 1:.0f}x{2 * intrinsics[3] + 1:.0f}, not {width}x{height}. "
            "Scale the intrinsics to the image."
        )


def check_centred(intrinsics: Intrinsics, width: int, height: int) -> None:
    """Reject intrinsics of unknown image size whose principal point implies another resolution or aspect ratio."""
    cx, cy = intrinsics[2:]
    implied_width, implied_height = 2 * cx + 1, 2 * cy + 1
    low, high = CENTRED_RANGE
    top, bottom = AZURE_NARROW_VERTICAL_RANGE if (width, height) in AZURE_NARROW_SIZES else CENTRED_RANGE
    if low < implied_width / width < high and top < implied_height / height < bottom:
        return
    is_rotated = (implied_width - implied_height) * (width - height) < 0
    advice = "Swap fx with fy and cx with cy if the image was rotated. " if is_rotated else ""
    raise InputError(
        f"a principal point of ({cx:g}, {cy:g}) belongs to an image of about {implied_width:.0f}x{implied_height:.0f}, "
        f"not {width}x{height}. {advice}Give the intrinsics of this resolution. If the sensor is cropped, confirm "
        f"them in a camera file (--camera) that has both size = [{width}, {height}] and intrinsics."
    )


def check_field_of_view(intrinsics: Intrinsics, width: int, height: int) -> None:
    """Reject a field of view that no pinhole image has. The memory that inference needs grows with its tangent."""
    fx, fy, cx, cy = intrinsics
    angle = math.degrees(math.atan(max(max(cx, width - cx) / fx, max(cy, height - cy) / fy)))
    if angle > MAX_RAY_ANGLE:
        raise InputError(
            f"with fx = {fx:g} and fy = {fy:g}, a {width}x{height} image has a field of view of {2 * angle:.0f} "
            f"degrees, and the limit is {2 * MAX_RAY_ANGLE}. Give the focal lengths in pixels of this resolution."
        )


def project(points: FloatArray, intrinsics: Intrinsics | FloatArray) -> FloatArray:
    """(..., 2) pixel coordinates of points (..., 3) in the camera's frame."""
    intrinsics = np.asarray(intrinsics)
    pixels: FloatArray = points[..., :2] / points[..., 2:] * intrinsics[..., :2] + intrinsics[..., 2:]
    return pixels
