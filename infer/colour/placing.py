"""Putting a pose where its joints fall on their pixels."""

import numpy as np
from numpy.typing import ArrayLike

from ...assets.foundation.arrays import FloatArray
from ..depth import as_intrinsics
from .windows import Window

NEAREST = 0.3  # metres, of a pelvis
DOUBTFUL, SURE = 0.05, 0.45  # between these confidences, a joint's pixel gains its say
PIXELS_SAY = 0.5  # at most: its errors and the location map's partly cancel
LEAST_ZOOM = 2.5  # of a guessed lens, in sides of a person's window: an adult is then at least 5 m away


def lens_of(intrinsics: ArrayLike, size: tuple[int, int]) -> FloatArray:
    """Checked against a picture of this width and height."""
    return as_intrinsics(intrinsics, size[::-1])


def guessed_lens(size: tuple[int, int], window: Window | None = None) -> FloatArray:
    """It sees 53 degrees along the longer side. A photo that one `window` fills was more likely zoomed or cropped."""
    focal_length = max(*size, LEAST_ZOOM * window.side if window else 0)
    return np.array([focal_length, focal_length, (size[0] - 1) / 2, (size[1] - 1) / 2], float)


def rays_of(pixels: FloatArray, lens: FloatArray) -> FloatArray:
    """(joints, 3), at a depth of 1."""
    return np.column_stack([(pixels - lens[2:]) / lens[:2], np.ones(len(pixels))])


def root_of(pose: FloatArray, rays: FloatArray, confidence: FloatArray) -> FloatArray:
    """(3,): the shift that brings `pose` (joints, 3) nearest to its rays."""
    weights = confidence**2 + 1e-6
    weights = weights / weights.sum()
    # For a shift t, across = ray * t_z - t_xy. The ratio of spreads, unlike a regression, is not shrunk by noise.
    across, seen = pose[:, :2] - rays[:, :2] * pose[:, 2:], rays[:, :2]
    spread, seen_spread = (weights @ ((one - weights @ one) ** 2).sum(axis=1) for one in (across, seen))
    depth = max(np.sqrt(spread / (seen_spread + 1e-12)), NEAREST)
    root: FloatArray = np.r_[weights @ (depth * seen - across), depth]
    return root


def towards_rays(joints: FloatArray, rays: FloatArray, confidence: FloatArray) -> FloatArray:
    """Each keeps its depth, and goes part of the way, if its heatmap is sure."""
    share = PIXELS_SAY * np.clip((confidence - DOUBTFUL) / (SURE - DOUBTFUL), 0, 1)[:, None]
    moved: FloatArray = joints + share * (rays * joints[:, 2:] - joints)
    return moved
