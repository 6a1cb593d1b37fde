"""Augmented training examples for the finder's U-Net, from rooms."""

from collections import deque
from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import kernel
from ...assets.parts import PART_NAMES
from ...infer.segmentation import BLOCK, FOCAL_LENGTH, GROUPS, MIDDLE, CoarseView
from ...render.camera import MILLIMETRES
from ...render.frame import MOST_PEOPLE, Crop
from ...render.sensors.sheet import DEEPEST
from ..frames import Frames

MAX_WINDOW_SHAPE = (7 * BLOCK, 10 * BLOCK)  # coarse pixels of one room in an example
MAX_ZOOM = 0.12  # either way
SAMPLE_COUNT = 1024  # person pixels of an example that have offset and group targets
PASTE_HISTORY = 16  # earlier rooms that people are pasted from
PASTE_PROBABILITY = 0.4  # for a room with people; an empty room always gets some
STRETCH_PROBABILITY = 0.6  # for an empty room
REMOVE_BACKGROUND_PROBABILITY, CLIP_DEPTH_PROBABILITY = 0.03, 0.07
LABEL_GROUPS = np.array(
    [
        next((index for index, words in enumerate(GROUPS) if any(word in name for word in words.split())), 0)
        for name in PART_NAMES
    ]
)
GROUP_WEIGHTS = np.array([1.5, 0.8, 1.3, 3, 0.8, 1.6])  # in the class loss; a missed hand costs two joints


class FinderExamples(NamedTuple):
    """N windows of rooms, padded to one size, each with SAMPLE_COUNT samples of its person pixels."""

    depth: IntArray  # (N, H, W) uint16 millimetres
    person_weights: FloatArray  # (N, H, W) float16; 0 on the background
    sample_cells: IntArray  # (N, S) int16, indices into the flattened (H / 2, W / 2) output
    sample_offsets: FloatArray  # (N, S, 3) float32, metres from the pixel's surface point to its person's centre
    sample_groups: IntArray  # (N, S) uint8, indices into GROUPS
    sample_weights: FloatArray  # (N, S) float32; 0 for padding


class _Window(NamedTuple):
    """Coarse pixels of one room."""

    depth: IntArray
    labels: IntArray
    instance_ids: IntArray  # a person's number from 1, or 0
    centre_offsets: FloatArray  # (H, W, 3)


def make_finder_examples(rooms: Frames, rng: np.random.Generator) -> FinderExamples:
    """Return an example for each room, in order. That of a room without valid pixels is blank."""
    count = len(rooms)
    examples = FinderExamples(
        depth=np.zeros((count, *MAX_WINDOW_SHAPE), np.uint16),
        person_weights=np.zeros((count, *MAX_WINDOW_SHAPE), np.float16),
        sample_cells=np.zeros((count, SAMPLE_COUNT), np.int16),
        sample_offsets=np.zeros((count, SAMPLE_COUNT, 3), np.float32),
        sample_groups=np.zeros((count, SAMPLE_COUNT), np.uint8),
        sample_weights=np.zeros((count, SAMPLE_COUNT), np.float32),
    )
    history = deque[_Window](maxlen=PASTE_HISTORY)
    for index, room in enumerate(rooms):
        if not room.depth.size:
            continue
        original = _sample_window(room, rng)
        window = _augment_window(original, history, rng)
        history.append(original)
        examples.depth[index, : len(window.depth), : window.depth.shape[1]] = window.depth
        pixels, weights = _write_targets(window, rng.random(), *(array[index] for array in examples[2:]))
        examples.person_weights[index].flat[pixels] = weights
    return examples


def _sample_window(room: Crop, rng: np.random.Generator) -> _Window:
    """Zoom, crop and possibly mirror a room."""
    assert room.company
    view = CoarseView.of(room.depth.shape, room.own_intrinsics, FOCAL_LENGTH * (1 + rng.uniform(-MAX_ZOOM, MAX_ZOOM)))
    rows, columns = (
        rng.integers(max(len(lines) - limit, 0) + 1) + np.arange(min(len(lines), limit))
        for lines, limit in zip((view.rows, view.columns), MAX_WINDOW_SHAPE, strict=True)
    )
    x_sign = -1 if rng.integers(2) else 1
    columns = columns[::x_sign]
    view = CoarseView(view.rows[rows], view.columns[columns], x_sign * view.across[columns], view.down[rows])
    depth, labels, instance_ids = map(view.sample, (room.depth, room.labels, room.company.owners))
    instance_ids *= (instance_ids <= len(room.company.joints)) & (depth > 0)
    centres = room.company.joints[:, MIDDLE] * (x_sign, 1, 1)
    return _Window(depth, labels, instance_ids, _compute_offsets(depth, instance_ids, view.across, view.down, centres))


def _augment_window(original: _Window, history: Sequence[_Window], rng: np.random.Generator) -> _Window:
    window, is_empty = deepcopy(original), not original.instance_ids.any()
    if is_empty and rng.random() < STRETCH_PROBABILITY:  # gives furniture other sizes, and noise other magnitudes
        stretched = window.depth * rng.uniform(0.8, 1.5) + rng.uniform(0, 1.5) * MILLIMETRES
        window.depth[:] = np.where((window.depth > 0) & (stretched < DEEPEST), stretched, 0)
    if history and (is_empty or rng.random() < PASTE_PROBABILITY):
        _paste_people(history[int(rng.integers(len(history)))], window)
    if (draw := rng.random()) < REMOVE_BACKGROUND_PROBABILITY:
        window.depth[window.instance_ids == 0] = 0
    elif draw < REMOVE_BACKGROUND_PROBABILITY + CLIP_DEPTH_PROBABILITY:
        window.depth[window.depth > np.quantile(window.depth, rng.uniform(0.2, 0.7))] = 0
    return window


@kernel
def _compute_offsets(
    depth: IntArray, instance_ids: IntArray, ray_x: FloatArray, ray_y: FloatArray, centres: FloatArray
) -> FloatArray:
    offsets = np.zeros((*depth.shape, 3), np.float32)
    for row in range(len(depth)):
        for column in range(depth.shape[1]):
            if instance_ids[row, column]:
                centre, z = centres[instance_ids[row, column] - 1], depth[row, column] / MILLIMETRES
                offsets[row, column, 0] = centre[0] - ray_x[column] * z
                offsets[row, column, 1] = centre[1] - ray_y[row] * z
                offsets[row, column, 2] = centre[2] - z
    return offsets


@kernel
def _paste_people(source: _Window, target: _Window) -> None:
    """Copy the people of `source` into `target`, wherever they are the nearer."""
    for row in range(min(len(source.depth), len(target.depth))):
        for column in range(min(source.depth.shape[1], target.depth.shape[1])):
            if source.instance_ids[row, column] and not 0 < target.depth[row, column] < source.depth[row, column]:
                target.depth[row, column] = source.depth[row, column]
                target.labels[row, column] = source.labels[row, column]
                target.instance_ids[row, column] = source.instance_ids[row, column] + MOST_PEOPLE
                for axis in range(3):
                    target.centre_offsets[row, column, axis] = source.centre_offsets[row, column, axis]


@kernel
def _write_targets(
    window: _Window, phase: float, cells: IntArray, offsets: FloatArray, groups: IntArray, sample_weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Fill one example's sample arrays, by systematic sampling that starts at `phase` in [0, 1).

    Returns every person pixel's index in the flattened example, and its class weight.
    """
    pixels, count = np.empty(window.depth.size, np.int64), 0
    areas = np.zeros(2 * MOST_PEOPLE + 1)
    for row in range(len(window.depth)):
        for column in range(window.depth.shape[1]):
            if window.instance_ids[row, column] and window.depth[row, column]:
                pixels[count] = row * MAX_WINDOW_SHAPE[1] + column
                areas[window.instance_ids[row, column]] += 1
                count += 1
    instance_weights = (500 / (areas + 60)) ** 0.6  # a small person's pixels count for more
    class_weights = np.empty(count, np.float32)
    for index in range(count):
        row, column = divmod(pixels[index], MAX_WINDOW_SHAPE[1])
        group = LABEL_GROUPS[window.labels[row, column]]
        class_weights[index] = instance_weights[window.instance_ids[row, column]] * GROUP_WEIGHTS[group]
    stride = max(count / SAMPLE_COUNT, 1.0)
    for sample in range(min(count, SAMPLE_COUNT)):
        row, column = divmod(pixels[min(int((sample + phase) * stride), count - 1)], MAX_WINDOW_SHAPE[1])
        cells[sample] = row // 2 * (MAX_WINDOW_SHAPE[1] // 2) + column // 2
        groups[sample] = LABEL_GROUPS[window.labels[row, column]]
        sample_weights[sample] = stride * instance_weights[window.instance_ids[row, column]]
        for axis in range(3):
            offsets[sample, axis] = window.centre_offsets[row, column, axis]
    return pixels[:count], class_weights
