"""Exact furthest-neighbour selection.

The distance between two poses is the largest distance between matching joints. Poses sit in a wide k-d tree, whose
every slot knows its bounding box and its pose that is furthest from all the picks. A new pick can bring a slot's
poses nearer only if it is nearer to the box than that pose is to its own nearest pick.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..assets.foundation.arrays import Array, FloatArray, IntArray
from ..assets.foundation.jit import formula, kernel
from ..assets.foundation.work import Advance, unobserved
from ..assets.rotations import row3

FAN = 32  # slots in a node, which are measured together in vector registers
SLACK = np.float32(1.0001)  # for float32's rounding; what passes is then measured exactly
PICKS_PER_REPORT = 2000


@dataclass(frozen=True)
class Selection:
    picks: IntArray  # (N,), in the order picked; the first is pose 0, and ties go to the lowest index
    distances: FloatArray  # (N,), from each to the nearest earlier pick; the first is infinite


class _Tree(NamedTuple):
    """The leaves come first, with a pose in each slot, and the root last. All distances are squared."""

    points: FloatArray  # (poses, joints, 3)
    lows: FloatArray  # (nodes, joints, 3, FAN)
    highs: FloatArray  # the same, but for the leaves
    children: IntArray  # (nodes,), the node under each one's first slot
    parents: IntArray  # (nodes,), the slot above each, counted through all the nodes
    owners: IntArray  # (nodes, FAN), the furthest pose under each slot
    furthest: FloatArray  # (nodes, FAN), or -1 for an empty slot


def select_furthest(
    joints: FloatArray, count: int, min_distance: float = 0.0, advance: Advance = unobserved
) -> Selection:
    """Up to `count` of the poses (N, joints, 3), none nearer than `min_distance` to another, nor equal to it."""
    joints = np.ascontiguousarray(joints, np.float32)
    if not len(joints) or not np.isfinite(joints).all():
        raise ValueError("selection needs at least one pose, and finite joints")
    # Joints that move most come first, since they settle most comparisons.
    tree = _build_tree(joints.take(np.argsort(-joints[::64].var(axis=0).sum(axis=1)), axis=1))
    picks, squares = np.empty(min(count, len(joints)), np.int64), np.empty(min(count, len(joints)))
    taken = 0
    while taken < len(picks):
        batch = np.s_[taken : taken + PICKS_PER_REPORT]
        added = _pick(tree, min_distance**2, picks[batch], squares[batch])
        taken += added
        advance(added)
        if added < PICKS_PER_REPORT:
            break
    return Selection(picks[:taken], np.sqrt(squares[:taken]))


def _build_tree(points: FloatArray) -> _Tree:
    owners = _kd_order(points.reshape(len(points), -1))
    levels: list[tuple[Array, ...]] = []
    low, high, count, first, below = points, points, len(points), 0, 0
    while not levels or count > 1:
        slots = np.minimum(np.arange(-(-count // FAN) * FAN), count - 1).reshape(-1, FAN)
        nodes, own = np.arange(len(slots)), slots if levels else owners[slots]
        lows = _in_lanes(low, own)
        highs = _in_lanes(high, own) if levels else lows
        furthest = np.where(np.arange(slots.size).reshape(slots.shape) < count, np.inf, -1)
        parents = (first + len(nodes)) * FAN + nodes
        levels.append((lows, highs if levels else highs[:0], below + nodes * FAN, parents, owners[slots], furthest))
        low, high, owners, count = lows.min(axis=-1), highs.max(axis=-1), owners[slots].min(axis=1), len(nodes)
        first, below = first + count, first
    return _Tree(points, *map(np.concatenate, zip(*levels, strict=True)))


def _in_lanes(values: FloatArray, slots: IntArray) -> FloatArray:
    return np.ascontiguousarray(values[slots].transpose(0, 2, 3, 1))


def _kd_order(coordinates: FloatArray) -> IntArray:
    """An order in which each aligned run of a power of two is halved along its widest coordinate."""
    order, size = np.arange(len(coordinates)), 1 << (len(coordinates) - 1).bit_length()
    while size > FAN:
        keys = _widest_coordinates(coordinates, order, size).reshape(-1, size)
        # The padding is infinite, so it ends up last.
        places = np.argsort(keys, axis=1) + size * np.arange(len(keys))[:, None]
        order, size = order[places.ravel()[: len(order)]], size // 2
    return order


@kernel
def _widest_coordinates(coordinates: FloatArray, order: IntArray, size: int) -> FloatArray:
    keys = np.full(-(-len(order) // size) * size, np.inf, np.float32)
    for first in range(0, len(order), size):
        own = order[first : first + size]
        sample = own[:: len(own) // 64 + 1]
        sums, squares = np.zeros(coordinates.shape[1]), np.zeros(coordinates.shape[1])
        for pose in sample:
            for axis in range(len(sums)):
                sums[axis] += coordinates[pose, axis]
                squares[axis] += coordinates[pose, axis] ** 2
        widest = np.argmax(squares * len(sample) - sums * sums)
        for place, pose in enumerate(own):
            keys[first + place] = coordinates[pose, widest]
    return keys


@kernel
def _pick(tree: _Tree, least: float, picks: IntArray, squares: FloatArray) -> int:
    """Fill `picks` while the furthest pose is `least` away."""
    points, lows, highs, children, parents, owners, furthest = tree
    leaves, root = len(lows) - len(highs), len(lows) - 1
    stack, room = np.empty(16 * FAN, np.int64), np.empty(FAN, np.float32)
    for taken in range(len(picks)):
        picks[taken], squares[taken] = _furthest_of(owners, furthest, root)
        if squares[taken] < least or squares[taken] == 0:
            return taken
        pick, stack[0], size = picks[taken], root, 1
        while size:
            node, size = stack[size - 1], size - 1
            is_leaf, has_changed = node < leaves, False
            if not _measure(
                points, pick, lows, node, lows if is_leaf else highs, node if is_leaf else node - leaves, furthest, room
            ):
                continue
            for slot in range(FAN):
                if room[slot] > 0 and not is_leaf:
                    stack[size], size = children[node] + slot, size + 1
                elif room[slot] > 0:
                    square = _exact_square(points, pick, lows, node, slot)
                    has_changed |= square < furthest[node, slot]
                    furthest[node, slot] = min(furthest[node, slot], square)
            while has_changed and node != root:
                owner, square = _furthest_of(owners, furthest, node)
                node, slot = divmod(parents[node], FAN)
                has_changed = owner != owners[node, slot] or square != furthest[node, slot]
                owners[node, slot], furthest[node, slot] = owner, square
    return len(picks)


@formula
def _measure(points: Any, pick: Any, lows: Any, node: Any, highs: Any, high: Any, furthest: Any, room: Any) -> bool:
    """Leaves `room` above 0 for the slots that the pick may bring nearer, and says whether there are any."""
    zero = np.float32(0)
    for slot in range(FAN):
        room[slot] = furthest[node, slot] * SLACK
    for joint in range(points.shape[1]):
        (x, y, z), left = row3(points[pick], joint), np.int32(0)
        for slot in range(FAN):
            a = max(lows[node, joint, 0, slot] - x, x - highs[high, joint, 0, slot], zero)
            b = max(lows[node, joint, 1, slot] - y, y - highs[high, joint, 1, slot], zero)
            c = max(lows[node, joint, 2, slot] - z, z - highs[high, joint, 2, slot], zero)
            is_near = a * a + b * b + c * c < room[slot]
            room[slot], left = room[slot] if is_near else zero, np.int32(left + is_near)
        if not left:
            return False
    return True


@formula
def _exact_square(points: Any, pick: Any, lows: Any, leaf: Any, slot: Any) -> float:
    largest = 0.0
    for joint in range(points.shape[1]):
        square = 0.0
        for axis in range(3):
            square += (np.float64(lows[leaf, joint, axis, slot]) - points[pick, joint, axis]) ** 2
        largest = max(largest, square)
    return largest


@formula
def _furthest_of(owners: Any, furthest: Any, node: Any) -> tuple[int, float]:
    owner, square = owners[node, 0], furthest[node, 0]
    for slot in range(1, FAN):
        is_further = (furthest[node, slot] > square) | ((furthest[node, slot] == square) & (owners[node, slot] < owner))
        owner, square = owners[node, slot] if is_further else owner, furthest[node, slot] if is_further else square
    return owner, square
