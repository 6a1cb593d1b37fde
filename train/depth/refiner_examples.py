"""Training examples for the refiner: people as the forest sees them, and objects that are not people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ...assets.foundation.jit import summing_kernel
from ...infer.cloud import POINTS, sample_surface
from ...infer.clues import (
    JOINTS,
    Subject,
    SubjectBatch,
    mirrored,
    mirrored_joints,
    write_depth_clues,
    write_point_clues,
    write_unexplained,
)
from ...infer.finder import Candidate, find_candidates
from ...infer.forest import Forest, find_leaves, sum_leaf_distributions
from ...infer.metrics import match
from ...infer.network import Weights
from ...infer.refinement import first_guess, make_subject
from ...infer.sightings import as_candidate
from ...render.camera import MILLIMETRES
from ...render.frame import Crop
from ..frames import Frames
from ..views import LEAST_SHOWN

MIN_POINT_COUNT = 10
FALSE_CANDIDATE_PROBABILITY = 0.3  # that a candidate without person pixels becomes a negative example
BACKGROUND_PATCH_PROBABILITY = 0.15  # that a room also gives a random patch as one


class RefinerExamples(NamedTuple):
    subjects: SubjectBatch
    first_guesses: FloatArray  # (N, joints, 4)
    targets: FloatArray  # (N, joints, 3) float32 metres; 0 where `is_person` is false
    is_person: BoolArray  # (N,)


class _Example(NamedTuple):
    subject: Subject
    target: FloatArray | None


def make_refiner_examples(
    frames: Frames, forest: Forest, finder_weights: Weights | None, rng: np.random.Generator
) -> RefinerExamples | None:
    """Return the examples of `frames`, or None if they have none. Rooms need `finder_weights`."""
    examples = []
    for crop in frames:
        for candidate, joints in _iterate_candidates(crop, finder_weights, rng):
            intrinsics = crop.own_intrinsics - (0.0, 0.0, candidate.left, candidate.top)
            samples = sample_surface(candidate.depth, intrinsics, POINTS)
            if len(samples.pixels) < MIN_POINT_COUNT:
                continue
            votes = sum_leaf_distributions(forest.packed, find_leaves(forest.packed, samples))
            subject = make_subject(forest.packed, samples, votes, intrinsics)
            examples.append(_Example(subject, joints))
            if forest.symmetric and joints is not None:
                examples.append(_Example(mirrored(subject), mirrored_joints(joints)))
    if not examples:
        return None
    no_target = np.zeros((JOINTS, 3))
    return RefinerExamples(
        subjects=stack_subjects([example.subject for example in examples]),
        first_guesses=np.array([first_guess(example.subject) for example in examples]),
        targets=np.array([no_target if example.target is None else example.target for example in examples], np.float32),
        is_person=np.array([example.target is not None for example in examples]),
    )


def stack_subjects(subjects: Sequence[Subject]) -> SubjectBatch:
    """Return `subjects` as a batch. One that is a mirror image shares the previous one's image."""
    point_counts = np.array([len(subject.areas) for subject in subjects])
    count, capacity = len(subjects), point_counts.max()
    points, areas = np.zeros((count, 3, capacity), np.float32), np.zeros((count, capacity), np.float32)
    chances, image_layouts = np.zeros((count, JOINTS, capacity), np.uint8), np.empty((count, 3), np.int64)
    images, image_end = [], 0
    for index, (subject, point_count) in enumerate(zip(subjects, point_counts.tolist(), strict=True)):
        points[index, :, :point_count] = subject.points
        areas[index, :point_count] = subject.areas
        chances[index, :, :point_count] = subject.chances
        is_mirror_image = subject.lens[0] < 0
        if not is_mirror_image:
            images.append(subject.image.ravel())
            image_end += subject.image.size
        image_layouts[index] = image_end - subject.image.size, *subject.image.shape
    modes, intrinsics = (
        np.array([subject.modes for subject in subjects]),
        np.array([subject.lens for subject in subjects]),
    )
    return SubjectBatch(points, areas, chances, modes, point_counts, np.concatenate(images), image_layouts, intrinsics)


@summing_kernel
def write_batch_clues(subjects: SubjectBatch, indices: IntArray, guesses: FloatArray, clues: FloatArray) -> None:
    """Fill `clues` (B, CLUES) as `describe` does, for the subjects at `indices` (B,) and `guesses` (B, joints, 4)."""
    points, areas, chances, modes, point_counts, images, image_layouts, intrinsics = subjects
    scores = np.empty(areas.shape[1], np.float32)
    for row, index in enumerate(indices):
        count, guess = point_counts[index], guesses[row]
        write_unexplained(points[index], guess, 0, count, scores)
        write_point_clues(
            points[index], areas[index], chances[index], modes[index], count, scores, guess, 0, JOINTS, clues[row]
        )
        offset, height, width = image_layouts[index]
        write_depth_clues(images[offset:], height, width, intrinsics[index], guess, 0, JOINTS, clues[row])


def _iterate_candidates(
    crop: Crop, finder_weights: Weights | None, rng: np.random.Generator
) -> Iterator[tuple[Candidate, FloatArray | None]]:
    """Yield each candidate with its true joints, or None for an object. Those of a room are cut out by the finder."""
    if not (company := crop.company):
        yield as_candidate(crop.depth), crop.joints
        return
    if not crop.depth.size:
        return
    assert finder_weights
    candidates = find_candidates(finder_weights, crop.depth, crop.own_intrinsics)
    for candidate, person in zip(candidates, match(candidates, company), strict=True):
        if person is not None and company.shown[person] >= LEAST_SHOWN:
            yield candidate, company.joints[person]
        elif (
            rng.random() < FALSE_CANDIDATE_PROBABILITY and not crop.labels[candidate.window][candidate.depth > 0].any()
        ):
            yield candidate, None
    if rng.random() < BACKGROUND_PATCH_PROBABILITY:
        yield _sample_background_patch(crop, rng), None


def _sample_background_patch(room: Crop, rng: np.random.Generator) -> Candidate:
    """Return a piece of wall or furniture of about a person's size, as is left when a frame is clipped in depth."""
    row, column = (int(rng.integers(side)) for side in room.depth.shape)
    depth = max(int(room.depth[row, column]), 1)
    half_sizes = rng.uniform((0.15, 0.3), (0.5, 0.95)) * room.intrinsics[:2] * MILLIMETRES / depth
    half_width, half_height = half_sizes.astype(int).tolist()
    top, left = max(row - half_height, 0), max(column - half_width, 0)
    window = np.s_[top : row + half_height + 1, left : column + half_width + 1]
    is_kept = (np.abs(room.depth[window].astype(np.int32) - depth) < rng.uniform(100, 600)) & (room.labels[window] == 0)
    return as_candidate(room.depth[window] * is_kept, left, top)
