"""What lies round people: the floor that a tracker leaves by a cut-out, and what any sensor loses of a real room."""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.hashing import unit
from ...assets.foundation.jit import kernel
from ...assets.foundation.lanes import LANES, bits_of, counting, load, store, where
from ..camera import KINECT_FOCAL_LENGTH
from .noise import PATCHES, SPECKS, between, blobs, window
from .sheet import MARGIN, beside, stands_before, widen

PATCHY_SHARE, FRAYED_SHARE, SHORT_SHARE, RIM_SHARE = 0.55, 0.45, 0.4, 0.3  # of frames
PATCH = 14  # times as wide as a speckle
LOST_ABOVE = (0.4, 2.0)  # on noise of unit variance
FRAYING, JUMP = (0.5, MARGIN / 2), 0.25  # pixels at 320x240 that are lost behind an edge of so many metres
RANGE = (4.0, 9.0)  # metres
WIDEST_RIM = 0.09  # of a side; depth that is aligned to a colour camera has one


@kernel
def keep_floor(
    nearness: FloatArray, spans: IntArray, columns: int, floor: FloatArray, left: int, top: int, zoom: float, key: Any
) -> None:
    """Body trackers cut people out in blocks, and keep the floor in those that their feet touch."""
    rows, stride, block = len(nearness) - 2, nearness.shape[1], max(int((3 + 4 * unit(key, 1)) * zoom), 1)
    reach = 0.02 + 0.05 * unit(key, 2)  # how near to the floor a foot counts as touching it
    touched = np.zeros((rows // block + 1, columns // block + 3), np.bool_)
    nearly = 1 - reach * np.hypot(floor[0], floor[1]) * zoom * KINECT_FOCAL_LENGTH
    for row in range(rows):
        level = floor[0] * left + floor[1] * (row + top) + floor[2]
        for first in range(spans[row + 1, 0], spans[row + 1, 1], LANES):
            near = load(nearness, (row + 1) * stride + first)
            feet = bits_of((near > 0) & (counting(np.float32(first)) * floor[0] + level > near * nearly))
            for lane in range(LANES if feet else 0):
                if feet >> lane & 1:
                    touched[row // block, (first + lane) // block : (first + lane) // block + 3] = True
    for block_row in range(touched.shape[0]):
        for block_column in range(touched.shape[1] - 2):
            if touched[block_row, block_column + 1] and unit(key, 99 + 999 * block_row + block_column) < 0.8:
                first, last = block_column * block, min((block_column + 1) * block, columns)
                for row in range(block_row * block, min((block_row + 1) * block, rows)):
                    widen(spans, row + 1, first, last)
                    for column in range(first, last):
                        ground = floor[0] * (column + left) + floor[1] * (row + top) + floor[2]
                        nearness[row + 1, column] = nearness[row + 1, column] or max(ground, 0)


def lose_scenery(
    nearness: FloatArray, hits: IntArray, spans: IntArray, columns: int, first_person: int, zoom: float, key: Any
) -> None:
    """Dark and shiny patches, things' edges, the far end, and the rim. Hits on people start at `first_person`."""
    fine, broad = blobs(2 * zoom, nearness.shape[1]), blobs(PATCH * zoom, nearness.shape[1])
    _lose_scenery(nearness, hits, spans, columns, first_person, zoom, fine, broad, key)


@kernel
def _lose_scenery(
    nearness: FloatArray,
    hits: IntArray,
    spans: IntArray,
    columns: int,
    first_person: int,
    zoom: float,
    fine: FloatArray,
    broad: FloatArray,
    key: np.uint64,
) -> None:
    (rows, stride), before = nearness.shape, nearness.copy()
    specks, patches = window(fine, 2 * zoom, rows, key, SPECKS), window(broad, PATCH * zoom, rows, key, PATCHES)
    lost_above = between(LOST_ABOVE, key, 71) if unit(key, 70) < PATCHY_SHARE else np.inf
    faintest = 1 / between(RANGE, key, 73) if unit(key, 72) < SHORT_SHARE else 0.0
    rim = WIDEST_RIM * (unit(key, 74) < RIM_SHARE)
    top, bottom = 1 + int(unit(key, 75) * rim * rows), rows - 1 - int(unit(key, 76) * rim * rows)
    left, right = int(unit(key, 77) * rim * columns), columns - int(unit(key, 78) * rim * columns)
    fraying = zoom * between(FRAYING, key, 81) * (unit(key, 80) < FRAYED_SHARE)
    for row in range(rows):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            pixel, speck = row * stride + column, load(fine, specks[row] + column)
            near, across = load(before, pixel), counting(np.int32(column))
            is_lost = (load(broad, patches[row] + column) + 0.35 * speck > lost_above) | (near < faintest)
            for step in range(1, 3 if fraying else 0):  # the noise picks between no width, the usual, and twice that
                reach = max(int(step * fraying), 1)
                level = max(beside(before, row, column - reach), beside(before, row, column + reach))
                other = max(level, max(beside(before, row - reach, column), beside(before, row + reach, column)))
                is_lost = is_lost | (stands_before(near, other, JUMP) & (fraying * (1 + 0.8 * speck) >= reach))
            is_lost = (is_lost & (load(hits, pixel) < first_person)) | (across < left) | (across >= right)
            store(nearness, pixel, where(is_lost, 0, near) * (top <= row < bottom))
