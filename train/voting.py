"""Teaching grown trees their offset votes, from a sample of pixels."""

from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import Array, BoolArray, FloatArray, IntArray
from ..assets.foundation.hashing import key_of, mix
from ..assets.foundation.jit import kernel
from ..assets.foundation.work import Advance, Pool
from ..assets.skeleton import JOINT_NAMES, MIRRORED_JOINTS
from ..infer.feature import fixed_focal_lengths, probe_image
from ..infer.forest import Forest, Survey, find_leaves
from ..infer.votes import OFFSET_UNIT, SURE, Ballot, cells_of
from ..render.camera import MILLIMETRES
from .frames import Frames
from .sampling import sample_pixels

BATCH = 500  # frames
CELL_PIXELS = 150  # sampled for each cell, about
MOST_PIXELS = 256  # that a cell's votes are taken from
SEEDS, STEPS, BANDWIDTH = 10, 3, 0.06  # of the mean shift; metres
DOUBT = 6  # pixels; a cell with few is trusted less


@dataclass(frozen=True)
class _Sample:
    leaves: IntArray  # (trees, views, pixels) int32
    points: FloatArray  # (pixels, 3) float32
    bodies: IntArray  # (pixels,) int32, into `joints`
    joints: FloatArray  # (people, joints, 3) float32


def learn_votes(
    forest: Forest, frames: Frames, cells: int, balance: float, seed: int, pool: Pool, advance: Advance
) -> list[Ballot]:
    """For each tree, about so many `cells`. `advance` is told of a total of 1."""
    pixels = -(-cells * CELL_PIXELS // (len(frames) * (1 + forest.symmetric)))
    pool.share(forest)
    jobs = [
        (batch, key_of(seed, "votes", number), pixels, balance) for number, batch in enumerate(frames.in_batches(BATCH))
    ]
    parts = []
    for part in pool.map(_sample, jobs):
        parts.append(part)
        advance(0.5 / len(jobs))
    firsts = np.cumsum([0, *(len(part.joints) for part in parts)])
    bodies = np.concatenate([part.bodies + first for part, first in zip(parts, firsts, strict=False)], dtype=np.int32)
    points, truth = (np.concatenate([getattr(part, name) for part in parts]) for name in ("points", "joints"))
    leaves = (np.concatenate([part.leaves[tree] for part in parts], axis=1) for tree in range(len(forest.trees)))
    ballots = []
    for ballot in pool.map(
        _fit, ((tree, _Sample(own, points, bodies, truth), cells) for tree, own in enumerate(leaves))
    ):
        ballots.append(ballot)
        advance(0.5 / len(forest.trees))
    pool.install(None)
    return ballots


def _sample(forest: Forest, job: tuple[Frames, np.uint64, int, float]) -> _Sample:
    frames, key, count, balance = job
    leaves: list[IntArray] = [np.empty((len(forest.trees), 1 + forest.symmetric, 0), np.int32)]
    points = [np.empty((0, 3), np.float32)]
    bodies, truth, keys = (
        [np.empty(0, np.int32)],
        [np.empty((0, len(JOINT_NAMES), 3), np.float32)],
        mix(key, np.arange(len(frames))),
    )
    for crop, own_key in zip(frames, keys, strict=True):
        pixels, _ = sample_pixels(crop.depth * (crop.labels > 0), crop.labels, count, balance, own_key)
        if len(pixels):
            places, lens = (pixels[:, 1] - 1, pixels[:, 0] - 1), crop.own_intrinsics
            rays = np.c_[(np.c_[places[::-1]] - lens[2:]) / lens[:2], np.ones(len(pixels))]
            points.append((rays * crop.depth[places][:, None] / MILLIMETRES).astype(np.float32))
            survey = Survey(
                probe_image(crop.depth), fixed_focal_lengths(lens), pixels, points[-1], points[-1][:, 0].copy()
            )
            leaves.append(find_leaves(forest.packed, survey))
            bodies.append(np.full(len(pixels), len(truth) - 1, np.int32))
            truth.append(crop.joints[None])
    return _Sample(
        np.concatenate(leaves, axis=2), np.concatenate(points), np.concatenate(bodies), np.concatenate(truth)
    )


def _fit(forest: Forest, job: tuple[int, _Sample, int]) -> Ballot:
    tree, sample, wanted = job
    nodes, leaves = forest.trees[tree].nodes, sample.leaves.ravel()
    sizes = _sizes(nodes, np.bincount(leaves, minlength=len(nodes) // 2 + 1))
    # A cell for each split that is kept, and one more.
    splitting = np.sort(sizes[nodes["child"] > 0])[::-1]
    roots = _roots(nodes, sizes, max(splitting[wanted - 1] if len(splitting) >= wanted else 0, 2 * DOUBT))
    cells = cells_of(nodes, roots)[leaves]
    order, starts = np.argsort(cells, kind="stable"), np.r_[0, np.cumsum(np.bincount(cells, minlength=roots.sum()))]
    table = _table(starts, order, np.array(sample.points), np.array(sample.bodies), np.array(sample.joints))
    return Ballot.of(nodes, roots, table)


@kernel
def _sizes(nodes: Array, leaf_sizes: IntArray) -> IntArray:
    sizes = np.empty(len(nodes), np.int64)
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node].child
        sizes[node] = sizes[child] + sizes[child + 1] if child > 0 else leaf_sizes[-child]
    return sizes


@kernel
def _roots(nodes: Array, sizes: IntArray, largest: int) -> BoolArray:
    """The highest nodes that have at most so many pixels, or are leaves."""
    reached, roots = np.zeros(len(nodes), np.bool_), np.zeros(len(nodes), np.bool_)
    reached[0] = True
    for node in range(len(nodes)):
        child = nodes[node].child
        if reached[node] and child > 0 and sizes[node] > largest:
            reached[child] = reached[child + 1] = True
        else:
            roots[node] = reached[node]
    return roots


@kernel
def _table(starts: IntArray, order: IntArray, points: FloatArray, bodies: IntArray, joints: FloatArray) -> IntArray:
    """Samples past the number of `points` are of the mirror image. The loops run over joints, in vector registers."""
    count, sharpness = joints.shape[1], np.float32(1 / (2 * BANDWIDTH) ** 2)
    table = np.zeros((len(starts) - 1, 4, count), np.int8)
    offsets = np.empty((MOST_PIXELS, 3, count), np.float32)
    at, best, sums = (
        np.empty((3, count), np.float32),
        np.empty((4, count), np.float32),
        np.empty((4, count), np.float32),
    )
    for cell in range(len(table)):
        size = min(starts[cell + 1] - starts[cell], MOST_PIXELS)
        for slot in range(size):
            is_mirrored, pixel = divmod(
                order[starts[cell] + slot * (starts[cell + 1] - starts[cell]) // size], len(points)
            )
            for joint in range(count):
                for axis in range(3):
                    offset = (
                        joints[bodies[pixel], MIRRORED_JOINTS[joint] if is_mirrored else joint, axis]
                        - points[pixel, axis]
                    )
                    offsets[slot, axis, joint] = -offset if is_mirrored and axis == 0 else offset
        best[:] = 0
        # Try some of the offsets themselves, then climb from the best.
        for attempt in range((SEEDS + STEPS) * (size > 0)):
            at[:] = offsets[attempt * size // SEEDS] if attempt < SEEDS else best[:3]
            sums[:] = 0
            for slot in range(size):
                for joint in range(count):
                    x, y, z = (
                        offsets[slot, 0, joint] - at[0, joint],
                        offsets[slot, 1, joint] - at[1, joint],
                        offsets[slot, 2, joint] - at[2, joint],
                    )
                    near = max(np.float32(1) - (x * x + y * y + z * z) * sharpness, np.float32(0))
                    sums[0, joint] += near * x
                    sums[1, joint] += near * y
                    sums[2, joint] += near * z
                    sums[3, joint] += near
            for joint in range(count):
                if sums[3, joint] > (best[3, joint] if attempt < SEEDS else 0):
                    for axis in range(3):
                        best[axis, joint] = at[axis, joint] + sums[axis, joint] / sums[3, joint]
                    best[3, joint] = sums[3, joint]
        for joint in range(count):
            for axis in range(3):
                table[cell, axis, joint] = min(max(np.rint(best[axis, joint] / OFFSET_UNIT), -127), 127)
            table[cell, 3, joint] = np.rint(SURE * max(best[3, joint] - 1, 0) / (size + DOUBT))
    return table
