"""The depth feature, f = d(x + u / d(x)) - d(x + v / d(x)), in integers so that it is the same everywhere.

Offsets are lengths in the scene, so one model serves every focal length. A probe reads the depth relative
to its pixel, in steps of 16 mm up to about a metre; background and the outside of the image are that far.
"""

from typing import Any

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import formula, kernel

OFFSET_MILLIMETRES = 10  # the unit of a probe's offset
FRACTION_BITS = 12  # of a pixel's zoom
LARGEST_ZOOM = 1 << 23  # keeps offset x zoom within 32 bits
STEP_BITS = 4
FAR = 63  # the largest reading; the difference of two fits a byte
BACKGROUND = 65535


@formula
def fixed_focal_lengths(intrinsics: FloatArray) -> IntArray:
    """(2,): divided by a depth in millimetres, they give pixels per unit of offset, in fixed point."""
    return np.rint(np.asarray(intrinsics[:2], np.float64) * (OFFSET_MILLIMETRES << FRACTION_BITS)).astype(np.int64)


@kernel
def probe_image(depth: IntArray) -> IntArray:
    """A depth image as probes read it: with a border, and BACKGROUND for no reading."""
    rows, columns = depth.shape
    image = np.full((rows + 2, columns + 2), BACKGROUND, np.uint16)
    for row in range(rows):
        for column in range(columns):
            image[row + 1, column + 1] = depth[row, column] if depth[row, column] else BACKGROUND
    return image


@formula
def zoom_at(focal_length: Any, depth: Any) -> Any:
    # As exact as integer division at these sizes, and it vectorises.
    return np.int32(min(max(np.float64(focal_length) / np.float64(depth), -LARGEST_ZOOM), LARGEST_ZOOM))


@formula
def probe_coordinate(start: Any, offset: Any, zoom: Any, size: Any) -> Any:
    """A row or column, held to the border. The casts keep vector lanes narrow."""
    shift = np.int32(np.int32(offset * zoom + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS)
    return min(max(np.int32(start + shift), np.int32(0)), np.int32(size - 1))


@formula
def probe_address(x: Any, y: Any, across: Any, down: Any, zoom_x: Any, zoom_y: Any, width: Any, height: Any) -> Any:
    return np.uint32(probe_coordinate(y, down, zoom_y, height) * width + probe_coordinate(x, across, zoom_x, width))


@formula
def probe_reading(there: Any, here: Any) -> Any:
    steps = np.int32(np.int32(np.int32(there) - np.int32(here) + (1 << (STEP_BITS - 1))) >> STEP_BITS)
    return np.int8(min(max(steps, np.int32(-FAR)), np.int32(FAR)))
