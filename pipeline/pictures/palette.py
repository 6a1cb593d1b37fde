"""The colour of each body part, and of each side."""

from colorsys import hsv_to_rgb

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.parts import LABELS

NOT_A_PERSON = (90, 90, 90)
LEFT, RIGHT, MIDDLE = "#1fb6ff", "#ff5c5c", "#3ecf6e"  # of a stick figure

# Hues a golden angle apart keep neighbouring parts distinct; the right side is the paler.
_PARTS = [hsv_to_rgb(label * 0.382 % 1, 0.45 if label > LABELS // 2 else 0.85, 255) for label in range(1, LABELS)]
PART_COLOURS = np.array([NOT_A_PERSON, *_PARTS]).astype(np.uint8)


def normal_colours(normals: FloatArray) -> IntArray:
    """Red, green and blue are x, y and z: 1 for -1, 128 for 0 and 255 for 1."""
    return np.rint(128 + 127 * normals).astype(np.uint8)
