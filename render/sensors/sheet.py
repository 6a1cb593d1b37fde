"""A drawing laid out for the sensors' loops, which take eight pixels at a time and skip what is empty.

A sheet is a drawing's `nearness` and `hits` with an empty row above and below and empty columns on the right, so that
a pixel's neighbours can be read unchecked. Its `spans` (rows, 2) have, for each row, the first column that a fault can
reach and the one after the last. Its `columns` are the drawing's.
"""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import formula, kernel
from ...assets.foundation.lanes import LANES, bits_of, converted, gather, load, store, truncated, where
from ..camera import MILLIMETRES
from ..raster import NOTHING

DEEPEST = 65535
MARGIN = 6  # pixels at 320x240; no fault may reach further


@kernel
def lay_out(drawn: FloatArray, drawn_hits: IntArray, margin: int) -> tuple[FloatArray, IntArray, IntArray]:
    """Nearness, hits and spans, for faults that reach `margin` pixels."""
    rows, columns = drawn.shape
    stride = (columns + margin) // LANES * LANES + 2 * LANES
    nearness, hits = np.empty((rows + 2, stride), np.float32), np.empty((rows + 2, stride), np.int32)
    nearness.reshape(-1)[:], hits.reshape(-1)[:] = 0, NOTHING
    spans = np.zeros((rows + 2, 2), np.int64)
    spans[:, 0] = stride
    for row in range(rows):
        start, first, last = (row + 1) * stride, stride, -stride
        for column in range(0, columns - LANES + 1, LANES):
            store(nearness, start + column, load(drawn, row * columns + column))
            store(hits, start + column, load(drawn_hits, row * columns + column))
        for column in range(columns - columns % LANES, columns):
            nearness[row + 1, column], hits[row + 1, column] = drawn[row, column], drawn_hits[row, column]
        for column in range(0, columns, LANES):
            is_drawn = bits_of(load(nearness, start + column) > 0) != 0
            first, last = min(first, column if is_drawn else stride), column + LANES if is_drawn else last
        for near_row in range(max(row - margin, 0), min(row + margin + 1, rows)):
            widen(spans, near_row + 1, max(first - margin, 0), min(last + margin, columns))
    return nearness, hits, spans


@formula
def widen(spans: Any, row: Any, first: Any, last: Any) -> None:
    spans[row, 0], spans[row, 1] = min(spans[row, 0], first), max(spans[row, 1], last)


@formula
def row_start(sheet: Any, row: Any) -> Any:
    """Its place in the flattened sheet. Rows past the drawing are empty."""
    return min(max(row, 0), len(sheet) - 1) * sheet.shape[1]


@formula
def beside(sheet: Any, row: Any, column: Any) -> Any:
    """Eight pixels from here, which may be outside the drawing by as much as the margin."""
    return load(sheet, max(row_start(sheet, row) + column, 0))


@formula
def stands_before(near: Any, other: Any, metres: Any) -> Any:
    """Whether `other` is nearer than `near` by more than this. Anything is, where there is no reading."""
    return other - near > metres * near * other


@kernel
def develop(
    nearness: FloatArray, hits: IntArray, spans: IntArray, texels: IntArray
) -> tuple[int, int, IntArray, IntArray]:
    """The left and top of the readings, and millimetres and labels trimmed to them."""
    stride = nearness.shape[1]
    left, top, right, bottom = stride, len(spans), 0, 0
    for row in range(len(spans)):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            found = bits_of(_millimetres(load(nearness, row * stride + column)) > 0)
            left, right = min(left, column + _FIRST_LANE[found]), max(right, column + _LAST_LANE[found] + 1)
            top, bottom = min(top, row if found else top), row + 1 if found else bottom
    if not bottom:
        left, top, right, bottom = 0, 1, 0, 1
    rows, columns = bottom - top, right - left
    depth, labels = np.zeros(rows * columns + LANES, np.uint16), np.zeros(rows * columns + LANES, np.uint8)
    for row in range(top, bottom):
        # Lanes past the last column have no readings, and the next row is written after them.
        for column in range(max(spans[row, 0], left), min(spans[row, 1], right), LANES):
            readings, hit = _millimetres(load(nearness, row * stride + column)), load(hits, row * stride + column)
            pixel = (row - top) * columns + column - left
            store(depth, pixel, converted(readings, np.uint16))
            store(labels, pixel, where((readings > 0) & (hit > NOTHING), gather(texels, max(hit, 0)), 0))
    return left, top - 1, depth[:-LANES].reshape(rows, columns), labels[:-LANES].reshape(rows, columns)


# Of each pattern of eight bits; for none, a place that no minimum or maximum takes.
_FIRST_LANE = np.array([1 << 20, *((bits & -bits).bit_length() - 1 for bits in range(1, 256))], np.int32)
_LAST_LANE = np.array([-(1 << 20), *(bits.bit_length() - 1 for bits in range(1, 256))], np.int32)


@formula
def _millimetres(near: Any) -> Any:
    distance = MILLIMETRES / near + 0.5
    return truncated(where((distance > 0) & (distance < DEEPEST), distance, 0))
