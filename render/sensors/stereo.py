"""The faults of active stereo, as on a RealSense. It matches dots as structured light does, but over wider windows."""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.hashing import unit
from ...assets.foundation.jit import kernel
from ...assets.foundation.lanes import LANES, load, store, where
from .noise import HOLES, blobs, window
from .sheet import beside
from .structured_light import blur_outline, lose_readings, quantise

NEARNESS_STEP = 1.63e-3
NEARNESS_NOISE = (1.2e-3, 3.2e-3)  # 8 to 20 mm at 2.5 m
BLOB = 3.0  # times as wide as structured light's
MOST_SMEARS, UNFILLED_SHARE = 4, 0.5  # its software often smooths frames, and fills their holes
SMEARED_ABOVE = -0.67  # on noise of unit variance: three quarters of the jumps in depth


def measure(
    nearness: FloatArray, hits: IntArray, spans: IntArray, columns: int, materials: IntArray, zoom: float, key: Any
) -> None:
    noise = blobs(BLOB * zoom, nearness.shape[1]), BLOB * zoom
    blur_outline(nearness, hits, spans, columns, 1.7 * zoom, *noise, key)
    if _smear(nearness, spans, max(round(1.5 * zoom), 1), *noise, key):
        lose_readings(nearness, hits, spans, materials, zoom, *noise, key)
    quantise(nearness, spans, *noise, *NEARNESS_NOISE, NEARNESS_STEP, key)


@kernel
def _smear(nearness: FloatArray, spans: IntArray, reach: int, noise: FloatArray, blob: float, key: np.uint64) -> bool:
    """A window that straddles an edge settles between its two depths. Returns whether holes are left unfilled."""
    rows, stride = nearness.shape
    draws = window(noise, blob, rows, key, HOLES)
    for _ in range(1 + int(MOST_SMEARS * unit(key, 65))):
        before = nearness.copy()
        for row in range(rows):
            for column in range(spans[row, 0], spans[row, 1], LANES):
                near = load(before, row * stride + column)
                total = count = near * 0
                for down in range(-1, 2):
                    for across in range(-1, 2):
                        other = beside(before, row + down * reach, column + across * reach)
                        total, count = total + other, where(other > 0, count + 1, count)
                is_smeared = (near > 0) & (load(noise, draws[row] + column) > SMEARED_ABOVE)
                store(nearness, row * stride + column, where(is_smeared, total / count, near))
    return bool(unit(key, 66) < UNFILLED_SHARE)
