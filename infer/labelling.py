"""A part for each pixel of a person: the forest's votes, weighted by where their skeleton puts each part."""

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import summing_kernel
from ..assets.parts import LABELS, PART
from ..assets.rotations import minus, row3
from ..assets.skeleton import JOINT, JOINT_NAMES, SIDES
from .cloud import sample_surface
from .forest import CERTAIN, Forest, find_leaves, sum_leaf_distributions
from .pooling import pool_labels

# A part's middle as shares of joints, and how many metres it reaches. "*" is its own side, and "^" the other.
_PLACES = {
    "neck": ({"neck": 0.85, "head": 0.15}, 0.07),
    "*head_upper": ({"head": 1.35, "neck": -0.35, "*shoulder": 0.08, "^shoulder": -0.08}, 0.08),
    "*head_lower": ({"head": 0.7, "neck": 0.3, "*shoulder": 0.08, "^shoulder": -0.08}, 0.08),
    "*shoulder": ({"*shoulder": 1.0}, 0.07),
    "*arm_upper": ({"*shoulder": 0.45, "*elbow": 0.55}, 0.065),
    "*elbow": ({"*elbow": 1.0}, 0.06),
    "*arm_lower": ({"*elbow": 0.5, "*wrist": 0.5}, 0.06),
    "*wrist": ({"*elbow": 0.08, "*wrist": 0.92}, 0.05),
    "*hand": ({"*hand": 1.0}, 0.06),
    "*torso_upper": ({"*shoulder": 0.45, "neck": 0.1, "spine": 0.45}, 0.13),
    "*torso_lower": ({"*hip": 0.55, "spine": 0.45}, 0.13),
    "*leg_upper": ({"*hip": 0.55, "*knee": 0.45}, 0.12),
    "*knee": ({"*knee": 1.0}, 0.08),
    "*leg_lower": ({"*knee": 0.52, "*ankle": 0.48}, 0.09),
    "*ankle": ({"*knee": 0.08, "*ankle": 0.92}, 0.065),
    "*foot": ({"*foot": 1.0}, 0.08),
}
UNPLACED = 3.0  # squared reaches: how far a part counts as being when it has no place, as the background has not
LEAST_CHANCE = 0.03  # that is added to each part's, since a leaf keeps only its likeliest


def _part_table() -> tuple[FloatArray, FloatArray]:
    shares, reaches = np.zeros((LABELS, len(JOINT_NAMES))), np.full(LABELS, np.nan)
    for side, other in (SIDES, SIDES[::-1]):
        sided = str.maketrans({"*": f"{side}_", "^": f"{other}_"})
        for part, (joints, reach) in _PLACES.items():
            reaches[PART[part.translate(sided)]] = reach
            for joint, share in joints.items():
                shares[PART[part.translate(sided)], JOINT[joint.translate(sided)]] = share
    return shares, reaches


JOINT_SHARES, REACHES = _part_table()


def label_readings(
    forest: Forest, depth: IntArray, intrinsics: FloatArray, joints: FloatArray | None = None
) -> tuple[IntArray, IntArray]:
    """For the pixels that have readings, row by row: their labels, and the forest's own votes.

    `joints` (joints, 3) are NaN where they were not found. With none, the labels are the forest's alone.
    """
    survey = sample_surface(depth, np.asarray(intrinsics, np.float64), np.inf)
    weighted = votes = sum_leaf_distributions(forest.packed, find_leaves(forest.packed, survey))
    if joints is not None:
        is_placed = np.isfinite(REACHES) & ~JOINT_SHARES[:, np.isnan(joints[:, 0])].any(axis=1)
        places = np.array([*(JOINT_SHARES @ np.nan_to_num(joints)).T, np.where(is_placed, REACHES**-2, 0)], np.float32)
        weighted = _weighted(votes, survey.points, places, np.float32(LEAST_CHANCE * CERTAIN * forest.opinions))
    return pool_labels(weighted, survey.image, survey.focal_lengths, survey.pixels), votes


def label_image(forest: Forest, depth: IntArray, intrinsics: FloatArray, joints: FloatArray | None = None) -> IntArray:
    labels = np.zeros(depth.shape, np.uint8)
    labels[depth > 0] = label_readings(forest, depth, intrinsics, joints)[0]
    return labels


@summing_kernel
def _weighted(votes: IntArray, points: FloatArray, places: FloatArray, least: np.float32) -> IntArray:
    """`places` (4, LABELS) has x, y, z, and 1 / reach^2 or 0. The tails are long, since a skeleton can be wrong."""
    weighted, weights = np.empty_like(votes), np.empty(LABELS, np.float32)
    for pixel in range(len(votes)):
        total = np.float32(1e-30)
        for label in range(LABELS):
            x, y, z = minus(row3(points, pixel), (places[0, label], places[1, label], places[2, label]))
            square = (x * x + y * y + z * z) * places[3, label] if places[3, label] else np.float32(UNPLACED)
            weights[label] = (votes[pixel, label] + least * (label > 0)) / (np.float32(2) + square) ** 4
            total += weights[label]
        for label in range(LABELS):
            weighted[pixel, label] = weights[label] * (np.float32(10_000) / total)
    return weighted
