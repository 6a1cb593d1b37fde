"""What the forest and the depth image say about a guessed skeleton, as a network's input."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import formula, kernel, summing_kernel
from ..assets.skeleton import JOINT_NAMES, MIRRORED_JOINTS
from ..render.camera import MILLIMETRES
from .bones import BONES

JOINTS = len(JOINT_NAMES)
MODES_SHOWN = 2
# Metres from a joint, across and down, at which the depth image is read.
PROBES = np.array(
    [(0, 0)]
    + [
        (far * np.cos(turn), far * np.sin(turn))
        for far, count in ((0.05, 4), (0.11, 8), (0.2, 8))
        for turn in np.arange(count) * 2 * np.pi / count
    ],
    np.float32,
)
# Samples round each probe, since outlines are ragged.
TAPS = np.array([(0.02, 0.008), (-0.008, 0.02), (-0.02, -0.008), (0.008, -0.02)])
PARENT_OF = np.arange(JOINTS)
PARENT_OF[BONES[:, 1]] = BONES[:, 0]
# How far the flesh reaches from each bone, by the joint that it ends in.
_STOUT = {"spine": 0.2, "neck": 0.2, "head": 0.1, "shoulder": 0.1, "hip": 0.1, "knee": 0.1}
GIRTHS = np.array([_STOUT.get(JOINT_NAMES[end].rpartition("_")[2], 0.06) for end in BONES[:, 1]], np.float32)
# Where each kind of a joint's clues starts. Before the depths, they come in fours: the guess, six pulls, and the modes.
PULLS, PEAKS, DEPTHS = 4, 4 * 7, 4 * (7 + MODES_SHOWN)
PER_JOINT = DEPTHS + len(PROBES) + 1
CLUES = JOINTS * PER_JOINT + 3


class Subject(NamedTuple):
    """One person's pixels, and what the forest made of them."""

    points: FloatArray  # (3, N) float32
    areas: FloatArray  # (N,) float32
    chances: IntArray  # (joints, N) uint8, of lying over each joint
    modes: FloatArray  # (joints, MODES_SHOWN, 4) float32: the densest, with a strength that is 0 where there is none
    image: IntArray  # a `probe_image`
    lens: FloatArray


class SubjectBatch(NamedTuple):
    """N subjects in dense arrays, with their points padded to P. The arrays may be on a GPU."""

    points: FloatArray  # (N, 3, P)
    areas: FloatArray  # (N, P)
    chances: IntArray  # (N, joints, P)
    modes: FloatArray  # (N, joints, MODES_SHOWN, 4)
    point_counts: IntArray  # (N,)
    images: IntArray  # flat; a subject and its mirror image share one image
    image_layouts: IntArray  # (N, 3): offset into `images`, height and width
    intrinsics: FloatArray  # (N, 4)


@kernel
def mirrored(subject: Subject) -> Subject:
    """As a symmetric forest would have seen its mirror image. The image is shared, and read backwards."""
    points, areas, chances, modes, image, lens = subject
    points, chances, modes, lens = points.copy(), chances[MIRRORED_JOINTS], modes[MIRRORED_JOINTS], lens.copy()
    for point in range(len(areas)):
        points[0, point] *= -1
    for joint in range(JOINTS):
        for mode in range(MODES_SHOWN):
            modes[joint, mode, 0] *= -1
    lens[0] *= -1
    return Subject(points, areas, chances, modes, image, lens)


@kernel
def mirrored_joints(joints: FloatArray) -> FloatArray:
    """Of (joints, 3 or more)."""
    other: FloatArray = joints[MIRRORED_JOINTS]
    for joint in range(JOINTS):
        other[joint, 0] *= -1
    return other


@formula
def _levelled(value: Any, scale: Any) -> Any:
    return np.float32(1.5) * value / (abs(value) + np.float32(scale))


@formula
def _pulled(sums: Any, weight: Any, square: Any, reach: Any, x: Any, y: Any, z: Any) -> Any:
    near = max(np.float32(1) - square * np.float32(1 / (3 * reach * reach)), np.float32(0))
    weight *= near * near
    return sums[0] + weight * x, sums[1] + weight * y, sums[2] + weight * z, sums[3] + weight


@formula
def _record(clues: Any, place: Any, sums: Any, reach: Any) -> None:
    """Which way some points pull, and how much of them there is."""
    scale = 2 / (reach * (sums[3] + 5e-4 * reach))
    clues[place], clues[place + 1], clues[place + 2] = sums[0] * scale, sums[1] * scale, sums[2] * scale
    clues[place + 3] = 0.6 * math.log(np.float32(sums[3] / (reach * reach) + 0.003)) + 1.5


@formula
def write_unexplained(points: Any, guess: Any, start: Any, stop: Any, scores: Any) -> None:
    """Score points `start` to `stop`: from 0 on the skeleton `guess` (joints, 3 or more) to 1 well clear of it."""
    for point in range(start, stop):
        scores[point] = math.inf
    for bone in range(len(BONES)):
        parent, child = BONES[bone, 0], BONES[bone, 1]
        a, b, c = guess[parent, 0], guess[parent, 1], guess[parent, 2]
        u, v, w = guess[child, 0] - a, guess[child, 1] - b, guess[child, 2] - c
        per_length = np.float32(1 / (u * u + v * v + w * w + 1e-6))
        per_girth = np.float32(1 / (GIRTHS[bone] * GIRTHS[bone]))
        for point in range(start, stop):
            x, y, z = points[0, point] - a, points[1, point] - b, points[2, point] - c
            along = min(max((x * u + y * v + z * w) * per_length, np.float32(0)), np.float32(1))
            x, y, z = x - along * u, y - along * v, z - along * w
            scores[point] = min(scores[point], (x * x + y * y + z * z) * per_girth)
    for point in range(start, stop):
        scores[point] = min(max(scores[point] * np.float32(0.4) - np.float32(0.3), np.float32(0)), np.float32(1))


@summing_kernel
def unexplained(points: FloatArray, guess: FloatArray) -> FloatArray:
    """Return the `write_unexplained` scores (N,) of `points` (3, N)."""
    scores = np.empty(points.shape[1], np.float32)
    write_unexplained(points, guess, 0, len(scores), scores)
    return scores


@summing_kernel
def describe(subject: Subject, guess: FloatArray, clues: FloatArray) -> None:
    """Fill `clues` (CLUES,), for a `guess` (joints, 4) of places and log odds."""
    points, areas, chances, modes, image, intrinsics = subject
    scores = unexplained(points, guess)
    write_point_clues(points, areas, chances, modes, len(areas), scores, guess, 0, JOINTS, clues)
    write_depth_clues(image.reshape(-1), image.shape[0], image.shape[1], intrinsics, guess, 0, JOINTS, clues)


@formula
def write_point_clues(
    points: Any,
    areas: Any,
    chances: Any,
    modes: Any,
    point_count: Any,
    unexplained_scores: Any,
    guess: Any,
    first_joint: Any,
    last_joint: Any,
    clues: Any,
) -> None:
    """Write the clues that come from a `Subject`'s points, for joints `first_joint` up to `last_joint`."""
    zero = np.float32(0)
    mean_x = mean_y = mean_z = zero
    for point in range(point_count):
        mean_x, mean_y, mean_z = mean_x + points[0, point], mean_y + points[1, point], mean_z + points[2, point]
    mean_x, mean_y, mean_z = mean_x / point_count, mean_y / point_count, mean_z / point_count
    if first_joint == 0:
        clues[CLUES - 3], clues[CLUES - 2] = 3 * mean_x / mean_z, 3 * mean_y / mean_z
        clues[CLUES - 1] = 2 * math.log(mean_z / 3)
    for joint in range(first_joint, last_joint):
        offset, opposite_joint = joint * PER_JOINT, MIRRORED_JOINTS[joint]
        a, b, c = guess[joint, 0], guess[joint, 1], guess[joint, 2]
        clues[offset], clues[offset + 1], clues[offset + 2] = 3 * (a - mean_x), 3 * (b - mean_y), 3 * (c - mean_z)
        clues[offset + 3] = 0.4 * guess[joint, 3]
        for mode in range(MODES_SHOWN):
            strength = modes[joint, mode, 3]
            clues[offset + PEAKS + 4 * mode + 3] = strength
            for axis in range(3):
                to_mode = modes[joint, mode, axis] - guess[joint, axis] if strength > 0 else zero
                clues[offset + PEAKS + 4 * mode + axis] = 4 * to_mode

        near = wide = opposite = touching = around = missed = (zero, zero, zero, zero)
        for point in range(point_count):
            x, y, z = points[0, point] - a, points[1, point] - b, points[2, point] - c
            square, area = x * x + y * y + z * z, areas[point] * np.float32(1 / 255)
            weight = area * np.float32(chances[joint, point])
            opposite_weight = area * np.float32(chances[opposite_joint, point])
            near, wide = _pulled(near, weight, square, 0.07, x, y, z), _pulled(wide, weight, square, 0.2, x, y, z)
            opposite = _pulled(opposite, opposite_weight, square, 0.12, x, y, z)
            touching = _pulled(touching, area * np.float32(80), square, 0.06, x, y, z)
            around = _pulled(around, area * np.float32(80), square, 0.13, x, y, z)
            missed_weight = unexplained_scores[point] * (weight + opposite_weight + area * np.float32(25))
            missed = _pulled(missed, missed_weight, square, 0.3, x, y, z)
        _record(clues, offset + PULLS, near, 0.07)
        _record(clues, offset + PULLS + 4, wide, 0.2)
        _record(clues, offset + PULLS + 8, opposite, 0.12)
        _record(clues, offset + PULLS + 12, touching, 0.06)
        _record(clues, offset + PULLS + 16, around, 0.13)
        _record(clues, offset + PULLS + 20, missed, 0.3)


@formula
def write_depth_clues(
    image: Any, height: Any, width: Any, intrinsics: Any, guess: Any, first_joint: Any, last_joint: Any, clues: Any
) -> None:
    """Write the clues that come from a `Subject`'s flattened image, for joints `first_joint` up to `last_joint`."""
    for joint in range(first_joint, last_joint):
        offset, parent = joint * PER_JOINT + DEPTHS, PARENT_OF[joint]
        x, y, z = guess[joint, 0], guess[joint, 1], guess[joint, 2]
        for probe in range(len(PROBES)):
            clues[offset + probe] = _behind(
                image, height, width, intrinsics, x + PROBES[probe, 0], y + PROBES[probe, 1], z
            )
        clues[offset + len(PROBES)] = _behind(
            image,
            height,
            width,
            intrinsics,
            (x + guess[parent, 0]) / 2,
            (y + guess[parent, 1]) / 2,
            (z + guess[parent, 2]) / 2,
        )


@formula
def _behind(image: Any, height: Any, width: Any, intrinsics: Any, x: Any, y: Any, z: Any) -> Any:
    """How far the surface that is seen at a point lies behind it."""
    zoom = 1 / max(np.float64(z), 0.2)
    total = np.float32(0)
    for tap in range(len(TAPS)):
        # Clamped as integers, so that a non-finite guess cannot index outside the image.
        column = min(max(np.int64((x + TAPS[tap, 0]) * zoom * intrinsics[0] + intrinsics[2] + 1.5), 0), width - 1)
        row = min(max(np.int64((y + TAPS[tap, 1]) * zoom * intrinsics[1] + intrinsics[3] + 1.5), 0), height - 1)
        total += _levelled(np.float32(image[row * width + column]) * np.float32(1 / MILLIMETRES) - np.float32(z), 0.12)
    return total / len(TAPS)
