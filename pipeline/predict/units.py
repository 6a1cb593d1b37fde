"""Diagnosing a wrong depth unit, when a plausible-looking frame gives no confident person."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import Array, IntArray
from ...assets.foundation.errors import InputError
from ...infer import Person, Rectifier
from ...infer.depth import DISPARITY_ERROR, INVALID_DISPARITY, MAX_DISPARITY, as_millimetres, distances_in
from ...infer.model import Model
from ...infer.search import find_people

# Metres per unit: millimetres, KITTI, RealSense L515, TUM, Kinect v1 with player bits, RealSense D405, centimetres.
COMMON_SCALES = (0.001, 1 / 256, 0.00025, 0.0002, 0.000125, 0.0001, 0.01)
PLAUSIBLE_MEDIAN_METRES = (1.0, 8.0)  # a scale is tried only if it puts the median reading in this range
MIN_CONFIDENCE = 0.6  # mean over the joints, for a person to count as evidence of a unit
MIN_CONFIDENCE_GAIN = 0.3  # over the unit in use
# Kinect v1: 1 / metres = slope * disparity + intercept.
DISPARITY_SLOPE, DISPARITY_INTERCEPT = -0.0030711, 3.33095
MIN_DISPARITY = 300  # about 0.4 m, nearer than which the sensor gives no reading

log = logging.getLogger(__name__)


def diagnose_unit(model: Model, source: Path, raw: Array, rectifier: Rectifier, people: Sequence[Person]) -> bool:
    """Return whether `raw` (H, W) shows its unit: one of `people` is confident, or someone is under another unit.

    A wrong scale is logged as a warning. Raw disparity raises `InputError`, since no scale corrects it.
    """
    current_confidence = max((float(np.nan_to_num(person.as_array()[:, 3]).mean()) for person in people), default=0)
    if current_confidence >= MIN_CONFIDENCE:
        return True
    confidences: dict[float | None, float] = {}
    for scale, depth in _convert_to_common_units(raw):
        distances = distances_in(depth)
        if not distances or not PLAUSIBLE_MEDIAN_METRES[0] <= distances[1] <= PLAUSIBLE_MEDIAN_METRES[1]:
            continue
        with suppress(InputError):  # a model without a detector rejects a frame that covers too large an area
            rectified = rectifier.rectify_millimetres(depth)
            (sightings,) = find_people(model, rectified[None], np.array(rectifier.pinhole))
            confidences[scale] = max((sighting.confidence for sighting in sightings), default=0)
    best_scale = max(confidences, key=confidences.__getitem__, default=None)
    if confidences.get(best_scale, 0) < max(MIN_CONFIDENCE, current_confidence + MIN_CONFIDENCE_GAIN):
        return False
    if best_scale is None:
        raise InputError(f"{source}: {DISPARITY_ERROR}")
    log.warning(
        "%s: nobody is found with confidence, but someone is with --depth-scale %g. Check the unit.", source, best_scale
    )
    return True


def _convert_to_common_units(raw: Array) -> Iterator[tuple[float | None, IntArray]]:
    """Yield each scale with the millimetres that it gives. The scale of disparity is None."""
    for scale in COMMON_SCALES:
        with suppress(InputError):
            yield scale, as_millimetres(raw, scale)
    is_reading = (raw > 0) & (raw != INVALID_DISPARITY)
    if is_reading.any() and raw[is_reading].min() >= MIN_DISPARITY and raw[is_reading].max() <= MAX_DISPARITY:
        with suppress(InputError):
            yield None, as_millimetres(is_reading / (DISPARITY_SLOPE * raw + DISPARITY_INTERCEPT))
