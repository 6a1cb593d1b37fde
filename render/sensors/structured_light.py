"""The faults of a Kinect v1. Its functions change a sheet in place."""

from typing import Any

import numpy as np

from ...assets.figure import TEXELS, Material
from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.hashing import unit
from ...assets.foundation.jit import formula, kernel
from ...assets.foundation.lanes import (
    LANES,
    converted,
    counting,
    gather,
    largest,
    load,
    running_max,
    store,
    truncated,
    where,
)
from ..camera import KINECT_FOCAL_LENGTH
from ..raster import NOTHING
from .noise import AXIAL, HOLES, SIDEWAYS, SWELLING, UPWARDS, between, blobs, window
from .sheet import beside, stands_before

# A Kinect v1 measures disparity, which is proportional to nearness (1 / depth), so its errors are even there.
NEARNESS_STEP = 2.87e-3  # a depth step of 2.87 mm x z^2
NEARNESS_NOISE = (0.5e-3, 1.1e-3)  # with the steps, 6 to 9 mm at 2 to 3 m
RAGGEDNESS = (0.2, 0.55)  # pixels at 320x240
BASELINE = 0.075  # metres from the camera to the projector, whose light casts the shadows
SHADOW_SHARE, HOLE_SHARE, LOST_HAIR_SHARE = 0.6, 0.8, 0.4
DEPTH_JUMP = 0.04  # metres; nearer than this, two pixels are one surface
HAIR = int(Material.HAIR)
# Thresholds on noise of unit variance; each frame draws its own from the range.
SWELLS_ABOVE, HOLES_ABOVE, HAIR_LOST_ABOVE = (-1.2, 1.2), (2.3, 3.0), (-1.5, 1.5)


def measure(
    nearness: FloatArray, hits: IntArray, spans: IntArray, columns: int, materials: IntArray, zoom: float, key: Any
) -> None:
    """`zoom` is the focal length over a 320x240 Kinect's."""
    noise = blobs(zoom, nearness.shape[1])
    blur_outline(nearness, hits, spans, columns, zoom, noise, zoom, key)
    lose_readings(nearness, hits, spans, materials, zoom, noise, zoom, key)
    quantise(nearness, spans, noise, zoom, *NEARNESS_NOISE, NEARNESS_STEP, key)


@kernel
def blur_outline(
    nearness: FloatArray,
    hits: IntArray,
    spans: IntArray,
    columns: int,
    zoom: float,
    noise: FloatArray,
    blob: float,
    key: np.uint64,
) -> None:
    """Depth comes from matching a window of dots, which locks on to the nearer surface and wanders a little.

    That fattens limbs, fills narrow gaps and makes edges ragged.
    """
    (rows, stride), reach = nearness.shape, max(int(zoom + 0.5), 1)
    swelling, raggedness = between(SWELLS_ABOVE, key, 5), zoom * between(RAGGEDNESS, key, 3)
    swollen, swollen_hits, swells = nearness.copy(), hits.copy(), window(noise, blob, rows, key, SWELLING)
    for row in range(rows):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            pixel, may_swell = row * stride + column, load(noise, swells[row] + column) > swelling
            near, hit = load(nearness, pixel), load(hits, pixel)
            near, hit = _spread_over(near, hit, nearness, hits, row, column - reach, may_swell)
            near, hit = _spread_over(near, hit, nearness, hits, row, column + reach, may_swell)
            near, hit = _spread_over(near, hit, nearness, hits, row - reach, column, may_swell)
            near, hit = _spread_over(near, hit, nearness, hits, row + reach, column, may_swell)
            store(swollen, pixel, near)
            store(swollen_hits, pixel, hit)

    sideways, upwards = window(noise, blob, rows, key, SIDEWAYS), window(noise, blob, rows, key, UPWARDS)
    for row in range(rows):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            across = counting(np.float32(column))
            x = truncated(across + 0.5 + raggedness * load(noise, sideways[row] + column))
            y = truncated(row + 0.5 + 0.7 * raggedness * load(noise, upwards[row] + column))
            sources = min(max(y, 1), rows - 2) * stride + min(max(x, 0), columns - 1)
            store(nearness, row * stride + column, where(across < spans[row, 1], gather(swollen, sources), 0))
            store(hits, row * stride + column, gather(swollen_hits, sources))


@formula
def _spread_over(near: Any, hit: Any, nearness: Any, hits: Any, row: Any, column: Any, may_swell: Any) -> Any:
    other = beside(nearness, row, column)
    spreads = stands_before(near, other, DEPTH_JUMP) & may_swell
    return where(spreads, other, near), where(spreads, beside(hits, row, column), hit)


@kernel
def lose_readings(
    nearness: FloatArray,
    hits: IntArray,
    spans: IntArray,
    materials: IntArray,
    zoom: float,
    noise: FloatArray,
    blob: float,
    key: np.uint64,
) -> None:
    """Shadows, dark hair and stray holes."""
    rows, stride = nearness.shape
    if unit(key, 10) < SHADOW_SHARE:
        _cast_shadows(nearness, spans, zoom, unit(key, 11) < 0.5)  # frames may have been mirrored
    hole_above = between(HOLES_ABOVE, key, 6) if unit(key, 7) < HOLE_SHARE else np.inf
    hair_lost_above = between(HAIR_LOST_ABOVE, key, 8) if unit(key, 9) < LOST_HAIR_SHARE else np.inf
    holes = window(noise, blob, rows, key, HOLES)
    for row in range(rows):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            pixel, draw = row * stride + column, load(noise, holes[row] + column)
            is_lost = draw > hole_above
            if hair_lost_above < np.inf:
                is_lost = is_lost | (is_dark(materials, load(hits, pixel)) & (draw > hair_lost_above))
            store(nearness, pixel, where(is_lost, 0, load(nearness, pixel)))


@formula
def is_dark(materials: Any, hit: Any) -> Any:
    return (hit > NOTHING) & (gather(materials, max(hit, 0) // TEXELS) == HAIR)


@kernel
def _cast_shadows(nearness: FloatArray, spans: IntArray, zoom: float, leftwards: bool) -> None:
    shift, slack = np.float32(zoom * KINECT_FOCAL_LENGTH * BASELINE), np.float32(0.3 * zoom)
    stride, step = nearness.shape[1], -1 if leftwards else 1
    for row in range(len(spans)):
        blocks = (spans[row, 1] - spans[row, 0] + LANES - 1) // LANES
        lit_to = np.float32(-stride)  # the furthest that the projector's light has got along the row
        for block in range(blocks):
            column = spans[row, 0] + LANES * (blocks - 1 - block if leftwards else block)
            near = load(nearness, row * stride + column)
            beams = counting(np.float32(column)) * step + shift * near
            reached = max(running_max(beams, leftwards), lit_to)
            store(nearness, row * stride + column, where(beams >= reached - slack, near, 0))
            lit_to = max(lit_to, largest(beams))


@kernel
def quantise(
    nearness: FloatArray,
    spans: IntArray,
    noise: FloatArray,
    blob: float,
    least_spread: float,
    most_spread: float,
    step: float,
    key: np.uint64,
) -> None:
    (rows, stride), spread, phase = nearness.shape, between((least_spread, most_spread), key, 4), unit(key, 12)
    axial = window(noise, blob, rows, key, AXIAL)
    for row in range(rows):
        for column in range(spans[row, 0], spans[row, 1], LANES):
            near = load(nearness, row * stride + column)
            steps = truncated((near + spread * load(noise, axial[row] + column)) * (1 / step) + phase)
            store(
                nearness,
                row * stride + column,
                where(near > 0, (converted(steps, np.float32) + (0.5 - phase)) * step, 0),
            )
