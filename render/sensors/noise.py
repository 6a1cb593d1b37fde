"""Noise that is made once. Each fault of a frame reads its own window of it, in place."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.hashing import unit
from ...assets.foundation.jit import formula, kernel

SIZE = 256  # of the tile
SHIFTS = 2048  # pixels: the furthest along a row that a window starts
SIDEWAYS, UPWARDS, SWELLING, HOLES, AXIAL, SPECKS, PATCHES = range(7)  # the faults


def blobs(zoom: float, columns: int) -> FloatArray:
    """Of unit variance, a few times `zoom` pixels wide, for windows of so many columns."""
    return _stretched(True, zoom, max(columns, 511).bit_length())


def grain(columns: int) -> FloatArray:
    """Even from 0 to 1, and new at each pixel."""
    return _stretched(False, 1.0, max(columns, 511).bit_length())


@lru_cache(maxsize=16)
def _stretched(is_smooth: bool, zoom: float, bits: int) -> FloatArray:
    across = np.arange(min(int(SIZE * zoom) + 1, SHIFTS) + 2**bits) / zoom
    return np.ascontiguousarray(_tile(is_smooth)[:, across.astype(int) % SIZE], np.float32)


@cache
def _tile(is_smooth: bool) -> FloatArray:
    from scipy.ndimage import gaussian_filter

    white: FloatArray = unit(np.uint64(0), np.arange(SIZE**2)).reshape(SIZE, SIZE)
    smooth: FloatArray = gaussian_filter(white - 0.5, 1.3, mode="wrap") + 0.12 * (white - 0.5)
    return smooth / smooth.std() if is_smooth else white


@kernel
def window(noise: FloatArray, zoom: float, rows: int, key: np.uint64, fault: int) -> IntArray:
    """(rows,): where each row of a fault's window starts in the flattened noise."""
    left, top = int(min(SIZE * zoom, SHIFTS) * unit(key, 20 + fault)), int(SIZE * unit(key, 40 + fault))
    starts, per_row = np.empty(rows, np.int64), 1 / zoom
    for row in range(rows):
        starts[row] = ((top + int(row * per_row)) & (SIZE - 1)) * noise.shape[1] + left
    return starts


@formula
def between(span: Any, key: Any, draw: Any) -> Any:
    return span[0] + (span[1] - span[0]) * unit(key, draw)
