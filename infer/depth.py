"""Checking a user's depth image and intrinsics, and bringing them to our conventions."""

import numpy as np
from numpy.typing import ArrayLike

from ..assets.foundation.arrays import Array, FloatArray, IntArray
from ..assets.foundation.errors import InputError
from ..render.camera import LARGEST_SIDE, MILLIMETRES, Pinhole, check_centred, check_field_of_view, parse_intrinsics

PLAUSIBLE_METRES = (0.02, 25.0)
FEWEST_READINGS = 20  # among every sixteenth pixel, to judge a unit by
SATURATED = 65535  # some drivers' mark for no reading
MIN_FLOAT_SENTINEL = 65504  # renderers mark a ray that hit nothing with float16's maximum, 1e10 or more
MAX_DISPARITY, INVALID_DISPARITY = 1090, 2047  # of libfreenect's 11-bit format: infinity, and no reading
DISPARITY_ERROR = (
    "its values are libfreenect's raw 11-bit disparity, not distances. "
    "Record with FREENECT_DEPTH_MM or FREENECT_DEPTH_REGISTERED, or convert the frames to millimetres."
)


def checked(
    depth: ArrayLike, intrinsics: ArrayLike, depth_scale: float | None = None, stacked: bool = False
) -> tuple[IntArray, FloatArray]:
    millimetres = as_millimetres(depth, depth_scale, stacked)
    return millimetres, as_intrinsics(intrinsics, millimetres.shape)


def as_millimetres(depth: ArrayLike, depth_scale: float | None = None, stacked: bool = False) -> IntArray:
    """(H, W) uint16, or if `stacked`, (N, H, W).

    Unless `depth_scale` gives metres a unit, integers are millimetres and floats are metres.
    """
    depth = np.asarray(depth)
    if depth.dtype.kind not in "uif" or depth.dtype.itemsize == 1:
        raise InputError(
            f"this is an 8-bit picture ({depth.dtype}), which has lost the distances. Save the camera's 16-bit depth."
            if depth.dtype.itemsize == 1
            else f"depth must be numbers, not {depth.dtype}."
        )
    if depth.ndim != 2 + stacked or not depth.size or max(depth.shape[-2:]) > LARGEST_SIDE:
        raise InputError(
            f"depth must be {'frames of ' * stacked}one channel of at most {LARGEST_SIDE} pixels a side, "
            f"not of shape {depth.shape}."
        )
    if depth_scale is None:
        depth_scale = 1.0 if depth.dtype.kind == "f" else 1 / MILLIMETRES
    if not 0 < depth_scale < np.inf:
        raise InputError(f"the depth scale must be a positive number of metres a unit, not {depth_scale}.")

    _check_unit(depth[:: len(depth) // 16 + 1 if stacked else 1][..., ::4, ::4], depth_scale)
    if depth.dtype == np.uint16 and depth_scale == 1 / MILLIMETRES and depth.max() < SATURATED:
        return depth if depth.flags.carray else depth.copy()
    with np.errstate(over="ignore"):
        readings = np.multiply(depth, depth_scale * MILLIMETRES, dtype=np.promote_types(depth.dtype, "f"), order="C")
    np.rint(readings, out=readings)
    readings[~(_find_readings(depth) & (readings < SATURATED))] = 0
    return np.asarray(readings, np.uint16)


def _find_readings(depth: Array) -> Array:
    """Return a mask of the values that are not a driver's or a renderer's sentinel for no reading."""
    if depth.dtype.kind == "f":
        return (depth > 0) & (depth < MIN_FLOAT_SENTINEL)
    return (depth > 0) & (depth < np.iinfo(depth.dtype).max) & np.not_equal(depth, SATURATED)


def _check_unit(sample: Array, depth_scale: float) -> None:
    """Reject a subsampled frame that is raw disparity, or whose median is implausible at `depth_scale`."""
    sample = sample[sample > 0]
    sample = sample[:: len(sample) // 500 + 1]
    sample = np.sort(sample[_find_readings(sample)])
    if len(sample) < FEWEST_READINGS:
        return
    furthest = float(sample[-1])
    if furthest == INVALID_DISPARITY or furthest * depth_scale * MILLIMETRES >= SATURATED:
        nearer = sample[: np.searchsorted(sample, sample[-1])]
        if furthest == INVALID_DISPARITY and len(nearer) >= FEWEST_READINGS and nearer[-1] <= MAX_DISPARITY:
            raise InputError(DISPARITY_ERROR)
        if len(nearer):
            sample = nearer  # a constant background, such as a renderer's far plane, says nothing about the unit
    typical = float(sample[len(sample) // 2]) * depth_scale
    if not PLAUSIBLE_METRES[0] <= typical <= PLAUSIBLE_METRES[1]:
        raise InputError(
            f"at {depth_scale:g} m a unit, its readings are about {typical:.3g} m away. "
            "Give the right depth scale (--depth-scale), in metres a unit."
        )


def as_intrinsics(intrinsics: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    """(4,) from (fx, fy, cx, cy), a 3x3 camera matrix or a `Pinhole`, for depth of this `shape`."""
    values, (height, width) = parse_intrinsics(intrinsics), shape[-2:]
    if not isinstance(intrinsics, Pinhole):
        check_centred(values, width, height)
    elif tuple(intrinsics.size) != (width, height):
        raise InputError(
            f"it is {width}x{height}, but the camera's size is {intrinsics.size[0]}x{intrinsics.size[1]}. "
            "Give the size and the intrinsics of these frames."
        )
    check_field_of_view(values, width, height)
    return np.array(values)


def distances_in(depth: IntArray) -> tuple[float, float, float] | None:
    """The nearest, middle and furthest metres but for strays, or None if there are too few readings to say."""
    sample = np.sort(depth[::4, ::4], axis=None)
    sample = sample[np.searchsorted(sample, 1) :]
    if len(sample) < FEWEST_READINGS:
        return None
    low, middle, high = sample[[len(sample) // 50, len(sample) // 2, -1 - len(sample) // 50]] / MILLIMETRES
    return low, middle, high
