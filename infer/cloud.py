"""A depth image as a cloud of points, each with its chance of being each part."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import formula, kernel
from ..render.camera import MILLIMETRES
from .feature import fixed_focal_lengths, probe_image
from .forest import Survey
from .proposals import Modes, part_modes

POINTS = 420.0  # of a person, about, that are used to find joints


@dataclass(frozen=True)
class PartCloud:
    points: FloatArray  # (N, 3) float32, metres, in the camera's frame
    areas: FloatArray  # (N,) float32, square metres that each point stands for
    chances: FloatArray  # (N, LABELS) float32

    def modes(self, bandwidth: FloatArray, threshold: FloatArray) -> Modes:
        return Modes(*part_modes(self.points, self.areas, np.ascontiguousarray(self.chances.T), bandwidth, threshold))


@kernel
def coverage(depth: IntArray, intrinsics: FloatArray) -> tuple[tuple[int, int, int, int], int, float]:
    """The left, top, right and bottom of the readings, their number, and their square metres facing the camera."""
    in_row, in_column = np.zeros(len(depth), np.uint16), np.zeros(depth.shape[1], np.uint16)
    squares = 0
    for row in range(len(depth)):
        count, own = np.uint16(0), np.uint32(0)
        for column in range(len(in_column)):
            steps = np.uint32(min(depth[row, column] >> 5, 700))  # coarse enough for 32 bits
            in_column[column] |= depth[row, column]
            count, own = np.uint16(count + (depth[row, column] > 0)), np.uint32(own + steps * steps)
        in_row[row], squares = count, squares + int(own)
    (left, right), (top, bottom) = _extent(in_column), _extent(in_row)
    return (
        (left, top, right, bottom),
        int(in_row.sum()),
        squares * (32 / MILLIMETRES) ** 2 / (intrinsics[0] * intrinsics[1]),
    )


@kernel
def sample_surface(depth: IntArray, intrinsics: FloatArray, target_count: float) -> Survey:
    """Sample about `target_count` valid pixels of `depth` (H, W), in uint16 millimetres, on a regular grid."""
    fx, fy, cx, cy = intrinsics
    rows, columns = depth.shape
    readings = int(np.count_nonzero(depth))
    step = max(np.sqrt(readings / target_count), 1.0)
    chosen_rows, chosen_columns = _grid(rows, cy, step), _grid(columns, cx, step)
    room = min(readings, len(chosen_rows) * len(chosen_columns))
    pixels, points, areas = np.empty((room, 2), np.uint16), np.empty((room, 3), np.float32), np.empty(room, np.float32)
    count = 0
    for row in chosen_rows:
        for column in chosen_columns:
            if depth[row, column]:
                z = depth[row, column] / MILLIMETRES
                pixels[count, 0], pixels[count, 1] = column + 1, row + 1
                points[count, 0], points[count, 1], points[count, 2] = ((column - cx) / fx * z, (row - cy) / fy * z, z)
                areas[count] = (step * z) ** 2 / (fx * fy)
                count += 1
    return Survey(probe_image(depth), fixed_focal_lengths(intrinsics), pixels[:count], points[:count], areas[:count])


@formula
def _grid(size: int, centre: float, step: float) -> Any:
    """Rows or columns `step` apart. They count from the principal point, so that cropping changes nothing."""
    cells = np.floor((np.arange(-1, size) - np.floor(centre)) / step)
    return np.flatnonzero(cells[1:] != cells[:-1])


@kernel
def _extent(values: IntArray) -> tuple[int, int]:
    """From the first value that is not 0 to just past the last."""
    start, stop = 0, len(values)
    while stop and not values[stop - 1]:
        stop -= 1
    while start < stop and not values[start]:
        start += 1
    return start, stop
