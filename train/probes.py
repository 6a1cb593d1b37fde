"""The probe matrix: for a node, one row a pixel and one column a random offset.

Reading a probe is a jump in memory, and costs far more than trying a split. So each is read once, and
every candidate split is a difference of two columns.
"""

from typing import Any

import numpy as np

from ..assets.foundation.arrays import IntArray
from ..assets.foundation.hashing import mix, unit
from ..assets.foundation.jit import formula, kernel
from ..infer.feature import OFFSET_MILLIMETRES, probe_address, probe_reading, zoom_at
from ..render.camera import MILLIMETRES

PROBES = 256
CACHE_LINE = 32  # depths
PATTERNS = 256  # sets of offsets that a round's nodes share; few enough to stay in the processor's cache
SHORTEST = 0.015  # metres


def probe_patterns(key: np.uint64, max_offset: float) -> IntArray:
    """(PATTERNS, 2, PROBES) int8 offsets, across then down. Short ones are the commoner."""
    length, angle = unit(key, np.arange(2 * PATTERNS * PROBES)).reshape(2, PATTERNS, PROBES)
    length = (SHORTEST + (max_offset - SHORTEST) * length**2) * MILLIMETRES / OFFSET_MILLIMETRES
    offsets = np.stack([length * np.cos(2 * np.pi * angle), length * np.sin(2 * np.pi * angle)], axis=1)
    return np.asarray(np.rint(offsets), np.int8)


@formula
def identity_of(key: Any, frame: Any, slot: Any) -> Any:
    """64 random bits for a frame's `slot`-th pixel. Every choice among rows is made on these, never on their order."""
    return mix(key, (frame << 20) + slot)


@formula
def is_drawn(bits: Any, rate: Any) -> Any:
    """`rate` is out of 2^32."""
    return np.int64(bits >> np.uint64(32)) < rate


@kernel
def read_probes(
    image: IntArray, focal_lengths: IntArray, pixels: IntArray, patterns: IntArray, jobs: IntArray, readings: IntArray
) -> None:
    """For each (pixel, pattern, row) of `jobs`, fill that row of `readings`."""
    height, width = image.shape
    flat = image.reshape(-1)
    addresses, depths = np.empty(PROBES, np.uint32), np.empty(PROBES, np.uint16)
    # Asking for the image in order is much quicker than missing the cache at every probe.
    for place in range(0, len(flat) if len(jobs) * PROBES * 8 > len(flat) else 0, CACHE_LINE):
        depths[0] ^= flat[place]
    for job in range(len(jobs)):
        pixel, pattern, row = jobs[job, 0], np.uint64(jobs[job, 1]), np.uint64(jobs[job, 2])
        x, y = pixels[pixel, 0], pixels[pixel, 1]
        here = image[y, x]
        zoom_x, zoom_y = zoom_at(focal_lengths[0], here), zoom_at(focal_lengths[1], here)
        # Three loops, so that all but the jumps run in vector registers.
        for probe in range(PROBES):
            across, down = patterns[pattern, 0, probe], patterns[pattern, 1, probe]
            addresses[probe] = probe_address(x, y, across, down, zoom_x, zoom_y, width, height)
        for probe in range(PROBES):
            depths[probe] = flat[addresses[probe]]
        for probe in range(PROBES):
            readings[row, probe] = probe_reading(depths[probe], here)
