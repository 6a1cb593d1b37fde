"""Decision trees, and the way down them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..assets.foundation.arrays import Array, BoolArray, FloatArray, IntArray
from ..assets.foundation.jit import kernel
from ..assets.parts import LABELS, MIRRORED_PARTS
from .feature import probe_address, probe_reading, zoom_at

# A pixel goes to `child` if reading(u) - reading(v) < threshold, and otherwise to `child + 1`.
# Children come after their parent. In leaf n, `child` is -n.
TEST_FIELDS = ("ux", "uy", "vx", "vy", "threshold")
NODE = np.dtype([*((name, np.int8) for name in TEST_FIELDS), ("child", np.int32)], align=True)
PARTS_PER_LEAF = 5
CERTAIN = 255
MOST_TREES = 64  # their votes fit 16 bits


class Survey(NamedTuple):
    """Some pixels of a depth image, ready to go down the trees."""

    image: IntArray  # a `probe_image`
    focal_lengths: IntArray  # (2,), fixed point
    pixels: IntArray  # (N, 2) uint16: x and y in that image
    points: FloatArray  # (N, 3) float32, metres, in the camera's frame
    areas: FloatArray  # (N,) float32, square metres that each stands for


@dataclass(frozen=True)
class Tree:
    nodes: Array  # (nodes,) NODE; the root is first
    leaves: IntArray  # (leaves, 2, PARTS_PER_LEAF) uint8: the likeliest labels, and their chances out of CERTAIN


class PackedForest(NamedTuple):
    """All trees in two arrays, so that a kernel has one signature for any number of trees."""

    nodes: Array
    leaves: IntArray
    node_offsets: IntArray  # (trees + 1,): where each tree starts in `nodes`
    leaf_offsets: IntArray  # (trees + 1,): where each tree starts in `leaves`
    view_count: int  # 2 if the trees also classify the mirror image, otherwise 1


@dataclass(frozen=True)
class Forest:
    trees: list[Tree]
    # If its training frames were as likely as their mirror images, each tree gives a second opinion for
    # nothing: it is asked about the mirror image too.
    symmetric: bool

    @property
    def opinions(self) -> int:
        return len(self.trees) * (1 + self.symmetric)

    @cached_property
    def packed(self) -> PackedForest:
        return PackedForest(
            nodes=np.concatenate([tree.nodes for tree in self.trees], dtype=NODE),
            leaves=np.concatenate([tree.leaves for tree in self.trees]),
            node_offsets=np.cumsum([0, *(len(tree.nodes) for tree in self.trees)]),
            leaf_offsets=np.cumsum([0, *(len(tree.leaves) for tree in self.trees)]),
            view_count=2 if self.symmetric else 1,
        )

    def chances(self, votes: IntArray) -> FloatArray:
        """The mean distribution."""
        return np.multiply(votes, 1 / (CERTAIN * self.opinions), dtype=np.float32)


def link(splits: BoolArray) -> IntArray:
    """Each node's `child`, given which nodes split: nodes lie level by level, so nothing else is needed."""
    before = np.cumsum(splits, dtype=np.int32) - splits
    return np.where(splits, 1 + 2 * before, before - np.arange(len(splits), dtype=np.int32))


@kernel
def descend(nodes: Array, image: IntArray, focal_lengths: IntArray, pixels: IntArray, reached: IntArray) -> None:
    """Move each pixel (x, y) on from the node that it has `reached` to a leaf."""
    height, width = image.shape
    flat = image.reshape(-1)
    count = len(pixels)
    # All pixels take a step together, in short loops: those that jump in memory have many jumps under way at
    # once, and the arithmetic runs in vector registers.
    state = np.empty((7, count), np.int32)
    which, at, xs, ys, here, zoom_x, zoom_y = (state[0], state[1], state[2], state[3], state[4], state[5], state[6])
    for pixel in range(count):
        which[pixel], at[pixel], xs[pixel], ys[pixel] = (pixel, reached[pixel], pixels[pixel, 0], pixels[pixel, 1])
        here[pixel] = image[pixels[pixel, 1], pixels[pixel, 0]]
    for pixel in range(count):
        zoom_x[pixel], zoom_y[pixel] = (zoom_at(focal_lengths[0], here[pixel]), zoom_at(focal_lengths[1], here[pixel]))
    tests, child = np.empty((5, count), np.int8), np.empty(count, np.int32)
    first, second = np.empty(count, np.uint32), np.empty(count, np.uint32)
    while count:
        moving = 0
        for slot in range(count):  # with no store in this loop, more nodes are on their way from memory at once
            moving += nodes[np.uint32(at[slot])].child > 0
        for slot in range(count):
            node = nodes[np.uint32(at[slot])]
            tests[0, slot], tests[1, slot], tests[2, slot], tests[3, slot] = (node.ux, node.uy, node.vx, node.vy)
            tests[4, slot], child[slot] = node.threshold, node.child
        for slot in range(count if moving else 0):
            x, y, across, down = xs[slot], ys[slot], zoom_x[slot], zoom_y[slot]
            first[slot] = probe_address(x, y, tests[0, slot], tests[1, slot], across, down, width, height)
            second[slot] = probe_address(x, y, tests[2, slot], tests[3, slot], across, down, width, height)
        for slot in range(count if moving else 0):
            first[slot], second[slot] = flat[first[slot]], flat[second[slot]]
        for slot in range(count):
            value = np.int8(probe_reading(first[slot], here[slot]) - probe_reading(second[slot], here[slot]))
            at[slot] = child[slot] + (value >= tests[4, slot]) if child[slot] > 0 else at[slot]
        if 2 * moving <= count:  # worth setting aside those that have arrived
            moving = 0
            for slot in range(count):
                reached[which[slot]] = at[slot]
                for row in range(7):
                    state[row, moving] = state[row, slot]
                moving += child[slot] > 0
            count = moving


@kernel
def find_leaves(forest: PackedForest, survey: Survey) -> IntArray:
    """Return the leaf index of each pixel, as (trees, views, pixels) int32. The second view is the mirror image."""
    leaves = np.zeros((len(forest.node_offsets) - 1, forest.view_count, len(survey.pixels)), np.int32)
    for tree in range(len(leaves)):
        nodes = forest.nodes[forest.node_offsets[tree] : forest.node_offsets[tree + 1]]
        focal_lengths = survey.focal_lengths.copy()
        for view in range(forest.view_count):
            reached = leaves[tree, view]
            descend(nodes, survey.image, focal_lengths, survey.pixels, reached)
            for pixel in range(len(reached)):
                reached[pixel] = -nodes[reached[pixel]].child
            focal_lengths[0] *= -1
    return leaves


@kernel
def sum_leaf_distributions(forest: PackedForest, leaves: IntArray) -> IntArray:
    """Return the sum of the label distributions in the result of `find_leaves`, as (pixels, LABELS) uint16."""
    votes = np.zeros((leaves.shape[2], LABELS), np.uint16)
    for tree in range(len(leaves)):
        distributions = forest.leaves[forest.leaf_offsets[tree] :]
        for view in range(forest.view_count):
            for pixel, leaf in enumerate(leaves[tree, view]):
                for rank in range(PARTS_PER_LEAF):
                    label = distributions[leaf, 0, rank]
                    votes[pixel, MIRRORED_PARTS[label] if view else label] += distributions[leaf, 1, rank]
    return votes
