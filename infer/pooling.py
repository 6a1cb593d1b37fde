"""From the forest's votes to one label a pixel.

Neighbouring pixels reach different leaves, so their errors differ, and pooling their votes cancels many.
"""

from typing import Any

import numpy as np

from ..assets.foundation.arrays import IntArray
from ..assets.foundation.jit import formula, kernel
from ..assets.parts import LABELS
from .feature import BACKGROUND, probe_address, probe_reading, zoom_at

REACH = 2  # a probe's offset units: the neighbours are a 3x3 grid this far apart
SAME_SURFACE = 3  # steps of depth


@formula
def pooled_label(
    votes: Any, rows: Any, image: Any, width: Any, height: Any, x: Any, y: Any, focal_lengths: Any, totals: Any
) -> Any:
    """`image` is a flat `probe_image`, and `rows` gives each of its readings' row in `votes`. `totals` is scratch."""
    here = image[y * width + x]
    zoom_x, zoom_y = zoom_at(focal_lengths[0], here), zoom_at(focal_lengths[1], here)
    for label in range(LABELS):
        totals[label] = 0
    for down in range(-REACH, REACH + 1, REACH):
        for across in range(-REACH, REACH + 1, REACH):
            address = probe_address(x, y, across, down, zoom_x, zoom_y, width, height)
            if image[address] != BACKGROUND and abs(probe_reading(image[address], here)) <= SAME_SURFACE:
                row = np.uint32(rows[address])
                for label in range(LABELS):
                    totals[label] += votes[row, label]
    best = 0
    for label in range(LABELS):
        best = label if totals[label] > totals[best] else best
    return best


@kernel
def pool_labels(votes: IntArray, image: IntArray, focal_lengths: IntArray, pixels: IntArray) -> IntArray:
    """(N,) uint8, for the `votes` (N, LABELS) of all the `pixels` that have readings in a `probe_image`."""
    height, width = image.shape
    flat, rows = image.reshape(-1), np.zeros(image.size, np.int32)
    for pixel in range(len(pixels)):
        rows[pixels[pixel, 1] * width + pixels[pixel, 0]] = pixel
    labels, totals = np.empty(len(pixels), np.uint8), np.empty(LABELS, np.uint32)
    for pixel in range(len(pixels)):
        x, y = pixels[pixel, 0], pixels[pixel, 1]
        labels[pixel] = pooled_label(votes, rows, flat, width, height, x, y, focal_lengths, totals)
    return labels
