"""Choosing an image's training pixels."""

import numpy as np

from ..assets.foundation.arrays import IntArray
from ..assets.foundation.hashing import unit
from ..assets.foundation.jit import kernel
from ..assets.parts import LABELS


@kernel
def sample_pixels(
    depth: IntArray, labels: IntArray, count: int, balance: float, key: np.uint64
) -> tuple[IntArray, IntArray]:
    """Up to `count` different pixels with readings: their (x, y) in the `probe_image`, and their labels.

    A part's share of them goes with its area to the power 1 - `balance`.
    """
    rows, columns = depth.shape
    left = np.zeros(LABELS, np.int64)
    for row in range(rows):
        for column in range(columns):
            if depth[row, column]:
                left[labels[row, column]] += 1

    # Smallest parts first, so that what they cannot supply passes to the larger.
    wanted = np.zeros(LABELS, np.int64)
    weights = (left > 0) * left ** (1 - balance)
    for label in np.argsort(left, kind="mergesort"):
        if left[label]:
            share = count * weights[label] / weights.sum()
            wanted[label] = min(int(share + unit(key, label)), left[label], count)
            count -= wanted[label]
            weights[label] = 0

    pixels, chosen = np.empty((wanted.sum(), 2), np.uint16), np.empty(wanted.sum(), np.uint8)
    taken = 0
    for row in range(rows):
        for column in range(columns):
            if depth[row, column]:
                label = labels[row, column]
                if unit(key, LABELS + row * columns + column) * left[label] < wanted[label]:
                    pixels[taken, 0], pixels[taken, 1], chosen[taken] = column + 1, row + 1, label
                    wanted[label] -= 1
                    taken += 1
                left[label] -= 1
    return pixels, chosen
