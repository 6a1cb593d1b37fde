"""Deciding which candidates are people, in a batch of full-scene or background-removed frames."""

from collections.abc import Generator
from functools import partial

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.errors import InputError
from ..assets.foundation.jit import kernel
from .cloud import coverage
from .finder import Clusters, CutRequest
from .model import Model
from .segmentation import Segmenter, segment_on_cpu
from .sightings import Sighting, as_candidate, examine

# A frame within both limits is treated as background-removed.
MAX_PERSON_AREA = 2.5  # square metres facing the camera; a large adult shows 1.2
MAX_VALID_FRACTION = 0.6  # of the image
# Thresholds on a sighting's mean joint confidence.
SKIP_FINDER_CONFIDENCE = 0.6  # above it, a background-removed frame does not go to the finder
MIN_CONFIDENCE = 0.3  # below it, a sighting needs the judge's acceptance, and may be merged into another
MIN_CONFIDENCE_GAIN = 0.2  # by which the finder's cut must beat a background-removed frame as a whole
TRIM_CONFIDENCE_RANGE = (0.5, 0.97)  # within it, a person is cut out again from pixels above TRIM_PROBABILITY
TRIM_PROBABILITY = 0.7
MAX_UNEXPLAINED_FRACTION = 0.3  # of a single person's pixels, by their skeleton
TOUCH_DISTANCE = 0.15  # metres between two candidates' sampled points


def find_people(
    model: Model, frames: IntArray, intrinsics: FloatArray, segmenter: Segmenter | None = None
) -> list[list[Sighting]]:
    """Return the people in each frame, the likeliest first.

    Args:
        frames: (N, H, W) uint16 millimetres.
        intrinsics: (4,) fx, fy, cx, cy.
        segmenter: runs the finder's U-Net; by default, on the CPU.
    """
    candidates = {}
    for index, ((left, top, right, bottom), valid_count, area) in enumerate(_measure_coverage(frames, intrinsics)):
        if not model.finder and area > MAX_PERSON_AREA:
            raise InputError(
                f"its readings cover {area:.1f} square metres, too much for one person, and this model was trained "
                "without rooms. Set the background to 0, and check the intrinsics and the depth scale."
            )
        if not model.finder or (area <= MAX_PERSON_AREA and valid_count <= MAX_VALID_FRACTION * frames[index].size):
            candidates[index] = as_candidate(frames[index, top:bottom, left:right].copy(), left, top)
    foregrounds = dict(zip(candidates, examine(model, list(candidates.values()), intrinsics), strict=True))
    people = [[sighting] if (sighting := foregrounds.get(index)) else [] for index in range(len(frames))]
    if not model.finder:
        return people
    search_indices = [
        index for index in range(len(frames)) if index not in foregrounds or _needs_finder(foregrounds[index])
    ]
    if search_indices:
        segmenter = segmenter or partial(segment_on_cpu, model.finder.weights)
        scenes = frames if len(search_indices) == len(frames) else frames[search_indices]
        for index, detected in zip(search_indices, _search_scenes(model, scenes, intrinsics, segmenter), strict=True):
            people[index] = _choose_cut(sighting, detected) if (sighting := foregrounds.get(index)) else detected
    return people


def _needs_finder(foreground: Sighting | None) -> bool:
    """Whether a background-removed frame has pixels that one confident skeleton does not explain."""
    return foreground is not None and not (
        foreground.confidence > SKIP_FINDER_CONFIDENCE and foreground.refined.unexplained < MAX_UNEXPLAINED_FRACTION
    )


def _choose_cut(foreground: Sighting, detected: list[Sighting]) -> list[Sighting]:
    """Choose between a background-removed frame as a whole, which is preferred, and the finder's people in it."""
    if len(detected) > 1 or (detected and detected[0].confidence > foreground.confidence + MIN_CONFIDENCE_GAIN):
        return detected
    return [foreground] if detected or (foreground.confidence >= MIN_CONFIDENCE and not foreground.is_flat) else []


def _search_scenes(
    model: Model, frames: IntArray, intrinsics: FloatArray, segmenter: Segmenter
) -> list[list[Sighting]]:
    """Run `_select_people` on every frame, and examine the cuts that they request together, step by step."""
    clusters = Clusters(segmenter, frames, intrinsics)
    requests = clusters.request_each_cluster()
    sightings: list[list[Sighting]] = [[] for _ in frames]
    for request, sighting in zip(requests, examine(model, clusters.cut_candidates(requests), intrinsics), strict=True):
        if sighting:
            sightings[request.frame_index].append(sighting)

    selections = [_select_people(index, frame_sightings) for index, frame_sightings in enumerate(sightings)]
    people: list[list[Sighting]] = [[] for _ in frames]
    cut_results: dict[int, Sighting | None] = dict.fromkeys(range(len(frames)))
    while True:
        requests = []
        for index, cut_result in cut_results.items():
            try:
                requests.append(selections[index].send(cut_result))
            except StopIteration as finished:
                people[index] = finished.value
        if not requests:
            return people
        results = examine(model, clusters.cut_candidates(requests), intrinsics)
        cut_results = {request.frame_index: result for request, result in zip(requests, results, strict=True)}


def _select_people(
    frame_index: int, sightings: list[Sighting]
) -> Generator[CutRequest, Sighting | None, list[Sighting]]:
    """Return the accepted `sightings` of a frame. Yields alternative cuts, and is sent the result for each."""
    remaining = sorted(sightings, key=lambda sighting: -sighting.odds)
    people = []
    while remaining and remaining[0].odds >= 0:
        person = remaining.pop(0)
        # An outstretched limb can be a separate cluster.
        for fragment in remaining:
            if fragment.confidence < MIN_CONFIDENCE and _are_touching(person.survey.points, fragment.survey.points):
                merged = yield CutRequest(frame_index, person.candidate.clusters + fragment.candidate.clusters)
                person = _choose_more_confident(person, merged)
        remaining = [other for other in remaining if other.candidate.clusters[0] not in person.candidate.clusters]
        # Furniture that touches a hand is classified as part of the arm, but with a lower probability.
        if TRIM_CONFIDENCE_RANGE[0] < person.confidence < TRIM_CONFIDENCE_RANGE[1]:
            trimmed = yield CutRequest(frame_index, person.candidate.clusters, TRIM_PROBABILITY)
            person = _choose_more_confident(person, trimmed)
        if person.confidence >= MIN_CONFIDENCE or not person.is_flat:  # the judge can accept a patch of floor
            people.append(person)
    return people


def _choose_more_confident(current: Sighting, alternative: Sighting | None) -> Sighting:
    return alternative if alternative and alternative.confidence > current.confidence else current


@kernel
def _measure_coverage(frames: IntArray, intrinsics: FloatArray) -> list[tuple[tuple[int, int, int, int], int, float]]:
    return [coverage(frames[index], intrinsics) for index in range(len(frames))]


@kernel
def _are_touching(points: FloatArray, others: FloatArray) -> bool:
    xs, ys, zs = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    for x, y, z in others:
        near = 0
        for point in range(len(xs)):
            near += (xs[point] - x) ** 2 + (ys[point] - y) ** 2 + (zs[point] - z) ** 2 < np.float32(TOUCH_DISTANCE**2)
        if near:
            return True
    return False
