"""Finding people in a raw frame, and cutting each one out.

A network says which pixels of a coarse copy are of people, and each of those votes for its person's middle. A cluster
of votes is a candidate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ..assets.foundation.jit import kernel
from ..assets.foundation.lanes import LANES, converted, load, store, where
from ..render.camera import MILLIMETRES
from .judge import FINDER_TRAITS, Judge
from .network import Weights
from .proposals import EVIDENCE, climb
from .segmentation import DOUBT, GROUP, GROUPS, ODDS, USUAL_DOUBT, WAY, CoarseView, Segmenter, segment_on_cpu

INITIAL_CLUSTER_CAPACITY, MAX_CLUSTERS = 8, 64  # of one frame
MOST_VOTERS = 1500
BANDWIDTH, APART, STRAY = 0.14, 0.25, 0.7  # metres: of the votes, between two middles, and from a vote to its middle
POSSIBLE = 0.45  # the least chance at which a pixel is taken for a person's
LEAST_DENSITY = 1e-3
ONE_SURFACE, ONE_MORE_PER = 80, 70_000  # millimetres between neighbours, and one more for so many of depth squared
# What is known of such a pixel: where it votes, how much, its chance, its area, and its chance of each group of parts.
WEIGHT, CHANCE, AREA, SHARES = 3, 4, 5, 6
GROUP_COUNT = len(GROUPS)


@dataclass(frozen=True)
class Candidate:
    left: int
    top: int
    depth: IntArray  # its own readings, in a window of the frame
    traits: FloatArray  # (FINDER_TRAITS,), for the judge
    clusters: tuple[int, ...] = ()  # that it was cut from

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.depth.shape[0], self.left : self.left + self.depth.shape[1]]


@dataclass(frozen=True)
class Finder:
    weights: Weights
    judge: Judge


class CutRequest(NamedTuple):
    """Selects the pixels of some clusters of one frame."""

    frame_index: int  # into the `Clusters`' frames
    clusters: tuple[int, ...]
    min_probability: float = 0.0  # of being a person's pixel


class Clusters:
    """The coarse pixels that may be of people, grouped by the centre that they vote for, in a batch of frames."""

    def __init__(self, segmenter: Segmenter, frames: IntArray, intrinsics: FloatArray) -> None:
        """`frames` are (N, H, W) uint16 millimetres, from one camera."""
        self._frames, self._view = frames, CoarseView.of(frames.shape[1:], intrinsics)
        self._coarse = self._view.sample(frames)
        pixel_area = frames.size / (self._coarse.size * intrinsics[0] * intrinsics[1])
        self._cluster_ids, self._probabilities, self._traits, self._cluster_counts = _cluster_frames(
            segmenter(self._coarse), self._coarse, self._view.across, self._view.down, pixel_area
        )

    def request_each_cluster(self) -> list[CutRequest]:
        """Return a request for each cluster, frame by frame, the densest of a frame first."""
        counts = self._cluster_counts.tolist()
        return [CutRequest(index, (cluster,)) for index, count in enumerate(counts) for cluster in range(count)]

    def cut_candidates(self, requests: Sequence[CutRequest]) -> list[Candidate]:
        """Cut out each request's pixels at full resolution. A candidate has the traits of its first cluster."""
        is_selected = np.zeros((len(requests), MAX_CLUSTERS), bool)
        for row, request in enumerate(requests):
            for cluster in request.clusters:
                is_selected[row, cluster] = True
        windows = _cut_windows(
            self._frames,
            self._coarse,
            self._view.rows,
            self._view.columns,
            self._cluster_ids,
            self._probabilities,
            np.array([request.frame_index for request in requests], np.int64),
            is_selected,
            np.array([request.min_probability for request in requests], np.float32),
        )
        return [
            Candidate(*window, self._traits[request.frame_index, request.clusters[0]], request.clusters)
            for window, request in zip(windows, requests, strict=True)
        ]


def find_candidates(weights: Weights, depth: IntArray, intrinsics: FloatArray) -> list[Candidate]:
    """Return a candidate for each non-empty cluster of one frame (H, W), the densest first."""
    clusters = Clusters(partial(segment_on_cpu, weights), depth[None], intrinsics)
    candidates = clusters.cut_candidates(clusters.request_each_cluster())
    return [candidate for candidate in candidates if candidate.depth.size]


@kernel
def _cluster_frames(
    outputs: FloatArray, coarse: IntArray, across: FloatArray, down: FloatArray, pixel_area: float
) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
    """Return each coarse pixel's cluster (or -1) and person probability, and each frame's traits and cluster count."""
    frame_count, height, width = coarse.shape
    cluster_ids = np.full((frame_count, height * width), -1, np.int8)
    probabilities = np.zeros((frame_count, height * width), np.float32)
    traits, cluster_counts = np.zeros((frame_count, MAX_CLUSTERS, FINDER_TRAITS)), np.zeros(frame_count, np.int64)
    for index in range(frame_count):
        pixels, voters = _voters(outputs[index], coarse[index], across, down, pixel_area)
        # The search for modes takes time in proportion to its capacity, so only a crowded frame gets a large one.
        capacity = INITIAL_CLUSTER_CAPACITY
        while True:
            centres, densities = _middles(voters, capacity)
            if 2 * len(centres) <= capacity or capacity == MAX_CLUSTERS:
                break
            capacity *= 2
        voter_clusters = _grouped(voters, centres, densities, traits[index])
        cluster_counts[index] = len(centres)
        for voter, pixel in enumerate(pixels):
            cluster_ids[index, pixel], probabilities[index, pixel] = voter_clusters[voter], voters[voter, CHANCE]
    return cluster_ids, probabilities, traits, cluster_counts


@kernel
def _cut_windows(
    frames: IntArray,
    coarse: IntArray,
    rows: IntArray,
    columns: IntArray,
    cluster_ids: IntArray,
    probabilities: FloatArray,
    frame_indices: IntArray,
    is_selected: BoolArray,
    min_probabilities: FloatArray,
) -> list[tuple[int, int, IntArray]]:
    """Return the left, top and depth of each request's window, which is empty if it selects no pixel."""
    windows, pixels = [], np.empty(cluster_ids.shape[1], np.int64)
    for request, index in enumerate(frame_indices):
        count = 0
        for pixel, cluster in enumerate(cluster_ids[index]):
            if (
                cluster >= 0
                and is_selected[request, cluster]
                and probabilities[index, pixel] > min_probabilities[request]
            ):
                pixels[count] = pixel
                count += 1
        if count:
            windows.append(_cut(frames[index], coarse[index], rows, columns, pixels[:count]))
        else:
            windows.append((0, 0, np.empty((0, 0), np.uint16)))
    return windows


@kernel
def _voters(
    output: FloatArray, depth: IntArray, across: FloatArray, down: FloatArray, pixel_area: float
) -> tuple[IntArray, FloatArray]:
    """The coarse pixels that may be of people, and a column for each."""
    pixels, voters = np.empty(depth.size, np.int64), np.empty((depth.size, SHARES + GROUP_COUNT), np.float32)
    count, least = 0, np.log(POSSIBLE / (1 - POSSIBLE))
    for row in range(len(depth)):
        for column in range(depth.shape[1]):
            odds = output[row // 2, column // 2, ODDS + row % 2 * 2 + column % 2]
            if odds > least and depth[row, column]:
                cell, own, z = output[row // 2, column // 2], voters[count], depth[row, column] / MILLIMETRES
                for axis, ray in enumerate((across[column], down[row], 1.0)):
                    own[axis] = ray * z + cell[WAY + axis]
                own[CHANCE], own[AREA] = 1 / (1 + np.exp(-odds)), pixel_area * z * z
                own[WEIGHT] = own[CHANCE] * own[AREA] / (1 + (USUAL_DOUBT * np.exp(cell[DOUBT]) / BANDWIDTH) ** 2)
                for group in range(GROUP_COUNT):
                    own[SHARES + group] = 1 / (1 + np.exp(-cell[GROUP + group]))
                pixels[count], count = row * depth.shape[1] + column, count + 1
    return pixels[:count], voters[:count]


@kernel
def _middles(voters: FloatArray, capacity: int) -> tuple[FloatArray, FloatArray]:
    """At most `capacity` clusters of votes and their densities, the densest first."""
    thinning = len(voters) // MOST_VOTERS + 1
    samples = np.ascontiguousarray(voters[::thinning, : CHANCE + 1].T)
    samples[CHANCE] = samples[WEIGHT] / voters[::thinning, AREA]  # so that climbs start from the surest votes
    modes, evidence = np.zeros((2 * capacity, 3)), np.full((2 * capacity, EVIDENCE), -np.inf)
    climb(samples, samples.shape[1], BANDWIDTH, modes, evidence)
    middles, densities, count = np.empty((capacity, 3)), np.empty(capacity), 0
    for _ in range(len(modes)):
        mode = np.argmax(evidence[:, 1])
        density, evidence[mode, 1] = thinning * np.exp(evidence[mode, 1]), -np.inf
        is_kept = density > LEAST_DENSITY and count < capacity
        for other in range(count):
            # A weak cluster beside a strong one is that person's stray votes.
            reach = APART + (STRAY - APART) * max(1 - 4 * density / densities[other], 0)
            is_kept &= ((middles[other] - modes[mode]) ** 2).sum() > reach**2
        if is_kept:
            middles[count], densities[count], count = modes[mode], density, count + 1
    return middles[:count], densities[:count]


@kernel
def _grouped(voters: FloatArray, middles: FloatArray, densities: FloatArray, traits: FloatArray) -> IntArray:
    """Return each voter's nearest middle or -1, and fill the `traits` row of each middle that has a voter."""
    owners, sums = np.full(len(voters), -1, np.int8), np.zeros((len(middles), voters.shape[1]))
    surest = np.zeros(len(middles))
    for voter, own in enumerate(voters):
        least = STRAY**2
        for middle in range(len(middles)):
            gap = (
                (own[0] - middles[middle, 0]) ** 2
                + (own[1] - middles[middle, 1]) ** 2
                + (own[2] - middles[middle, 2]) ** 2
            )
            if gap < least:
                least, owners[voter] = gap, middle
        if owners[voter] >= 0:
            total, surest[owners[voter]] = sums[owners[voter]], max(surest[owners[voter]], own[CHANCE])
            total[WEIGHT], total[AREA] = total[WEIGHT] + own[WEIGHT], total[AREA] + own[AREA]
            total[CHANCE] += own[AREA] * own[CHANCE]
            for group in range(SHARES, len(own)):
                total[group] += own[AREA] * own[CHANCE] * own[group] ** 2
    for middle, total in enumerate(sums):
        if total[AREA]:
            crowding = 0.0  # by stronger ones, of which it may be a piece
            for other in range(middle):
                crowding = max(crowding, np.exp(-2 * ((middles[other] - middles[middle]) ** 2).sum()))
            chance, doubt = total[CHANCE] / total[AREA], np.log(1.0001 - surest[middle])
            sizes = np.log(total[AREA]), np.log(total[WEIGHT]), np.log(densities[middle])
            distance = np.log(max(middles[middle, 2], 0.1))
            traits[middle, :-GROUP_COUNT] = chance, doubt, crowding, sizes[0], sizes[1], sizes[2], distance
            traits[middle, -GROUP_COUNT:] = np.log(total[SHARES:] + 1e-3)
    return owners


@kernel
def _cut(
    depth: IntArray, coarse: IntArray, rows: IntArray, columns: IntArray, pixels: IntArray
) -> tuple[int, int, IntArray]:
    """A window's left, top and readings. A pixel goes with the nearest in depth of the coarse ones round it."""
    ys, xs, is_others = pixels // len(columns), pixels % len(columns), np.ones(coarse.shape, np.int32)
    for pixel in range(len(pixels)):
        is_others[ys[pixel], xs[pixel]] = 0
    top = int(rows[ys[0] - 1]) + 1 if ys[0] else 0
    bottom = int(rows[ys[-1] + 1]) if ys[-1] + 1 < len(rows) else len(depth)
    left = int(columns[xs.min() - 1]) + 1 if xs.min() else 0
    right = int(columns[xs.max() + 1]) if xs.max() + 1 < len(columns) else depth.shape[1]
    width = right - left
    coarse_columns = np.maximum(np.searchsorted(columns, np.arange(left, right), side="right") - 1, 0)
    # A row of each corner's readings, doubled, plus 1 for another's. So the least gap also tells whose it is.
    corners, cut = np.empty((4, width + LANES), np.int32), np.zeros((bottom - top) * width + LANES, np.uint16)
    line = np.zeros(width + LANES, np.uint16)  # lanes past the width have no reading, whatever their corners hold
    for above in range(max(ys[0] - 1, 0), ys[-1] + 1):
        below = min(above + 1, len(rows) - 1)
        for corner in range(4):
            side = np.uint32(below if corner & 2 else above)
            for place in range(width):
                column = np.uint32(min(coarse_columns[place] + (corner & 1), len(columns) - 1))
                corners[corner, place] = 2 * coarse[side, column] + is_others[side, column]
        for row in range(max(rows[above] if above else 0, top), rows[below] if below > above else bottom):
            readings = depth[row, left:right]
            for place in range(width):
                line[place] = readings[place]
            for place in range(0, width, LANES):
                here = converted(load(line, place), np.int32)
                least = 2 * (ONE_SURFACE + (here // 8) * (here // 8) // (ONE_MORE_PER // 64)) + 1
                for corner in range(4):
                    other = load(corners, corner * corners.shape[1] + place)
                    least = min(least, 2 * max(other // 2 - here, here - other // 2) + (other & 1))
                store(cut, (row - top) * width + place, converted(where((least & 1) == 0, here, 0), np.uint16))
    return left, top, cut[:-LANES].reshape(bottom - top, width)
