"""The faults of a time-of-flight camera, such as a Kinect v2 or an Azure Kinect.

The sizes are of the order that published evaluations of those two report. They have not been compared with real frames.
"""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.hashing import unit
from ...assets.foundation.jit import formula, kernel
from ...assets.foundation.lanes import LANES, load, store, where
from ..camera import KINECT_FOCAL_LENGTH
from .noise import AXIAL, HOLES, SIDEWAYS, UPWARDS, between, blobs, grain, window
from .structured_light import is_dark

NOISE, NOISE_GROWTH = 0.001, (0.0002, 0.0006)  # metres, and metres for each square metre of distance
MULTIPATH = 0.012  # metres, in broad patches; stray light only ever adds to a distance
STEEPEST = (3.0, 8.0)  # the tangent of the angle past which too little light returns
FLYING_SHARE = (0.1, 0.6)  # of the pixels at an edge, which fall between its two depths; the rest are lost
DARK_SHARE = 0.3  # of frames, in which hair and other dark things fade
PATCH = 8  # times as wide as structured light's blobs


def measure(
    nearness: FloatArray, hits: IntArray, spans: IntArray, columns: int, materials: IntArray, zoom: float, key: Any
) -> None:
    stride = nearness.shape[1]
    _measure(nearness, hits, spans, materials, zoom, blobs(PATCH * zoom, stride), grain(stride), key)


@kernel
def _measure(
    nearness: FloatArray,
    hits: IntArray,
    spans: IntArray,
    materials: IntArray,
    zoom: float,
    patches: FloatArray,
    grains: FloatArray,
    key: np.uint64,
) -> None:
    """A pixel reads only those to its right and below, which are still as drawn."""
    rows, stride = nearness.shape
    growth, flying = between(NOISE_GROWTH, key, 60), between(FLYING_SHARE, key, 62)
    steepest = between(STEEPEST, key, 61) / (zoom * KINECT_FOCAL_LENGTH)
    dark_above = 2 * unit(key, 63) - 1 if unit(key, 64) < DARK_SHARE else np.inf
    fading, stray = window(patches, PATCH * zoom, rows, key, HOLES), window(patches, PATCH * zoom, rows, key, AXIAL)
    fates, jitters = window(grains, 1.0, rows, key, SIDEWAYS), window(grains, 1.0, rows, key, UPWARDS)
    for row in range(rows):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            pixel, fate = row * stride + column, load(grains, fates[row] + column)
            near, right, below = load(nearness, pixel), load(nearness, pixel + 1), load(nearness, pixel + stride)
            other = where(_size(right - near) > _size(below - near), right, below)
            is_edge = (_size(other - near) > steepest * near) & (other > 0)
            is_lost = (near == 0) | (is_edge & (fate > flying))
            if dark_above < np.inf:
                is_faded = is_dark(materials, load(hits, pixel)) & (load(patches, fading[row] + column) > dark_above)
                is_lost = is_lost | is_faded
            depth = 1 / where(is_edge, near + (other - near) * fate * (0.6 / flying), near)
            jitter = (NOISE + growth * depth * depth) * 3.46 * (load(grains, jitters[row] + column) - 0.5)
            depth = depth + jitter + MULTIPATH * 0.4 * _size(load(patches, stray[row] + column))
            store(nearness, pixel, where(is_lost, 0, 1 / depth))


@formula
def _size(values: Any) -> Any:
    return max(values, 0 - values)
