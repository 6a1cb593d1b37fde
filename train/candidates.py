"""The splits that a node tries, and what each costs.

A block of candidates is BLOCK neighbouring columns of the probe matrix, less BLOCK other neighbouring columns
(or less nothing). Each takes as its threshold its own value in one random row, the block's donor. The best few
are then tried again with other thresholds. Everything is an integer, and ties go to the lowest candidate, so the
result is the same on any processor.
"""

from functools import cache
from typing import Any

import numpy as np

from ..assets.foundation.arrays import IntArray
from ..assets.foundation.hashing import mix
from ..assets.foundation.jit import formula
from ..assets.parts import LABELS
from .probes import PROBES

BLOCK = 128
MOST_ROWS = 65535
UNARY_EVERY = 4  # blocks; these compare one probe with the pixel itself
NO_PROBE = NO_DONOR = -1
USELESS = np.iinfo(np.int32).max
NUDGES = np.array([0, -1, 1, -2, 2, -3, 3, -5, 5, -8, 8, -13, 13, -21, 21, -34])  # to a finalist's threshold
FINALISTS = BLOCK // len(NUDGES)


@cache
def entropy_table() -> IntArray:
    """n log n in fixed point."""
    counts = np.arange(MOST_ROWS + 1)
    return np.asarray(np.rint(1024 * counts * np.log(np.maximum(counts, 1))), np.int32)


@formula
def sampling_rate(rows: Any, most_rows: Any) -> Any:
    return (np.int64(most_rows) << 32) // np.int64(rows)


@formula
def donates_to(bits: Any, blocks: Any) -> Any:
    """A block's donor is the row with the lowest `bits` among those that this assigns to it."""
    return np.int64(bits & np.uint64(0xFFFF)) * blocks >> 16


@formula
def candidate_columns(key: Any, block: Any, lane: Any) -> tuple[Any, Any]:
    bits = np.int64(mix(key, block) >> np.uint64(1))
    span = PROBES - BLOCK + 1
    first = (bits & 0xFFFF) % span
    second = (first + 1 + (bits >> 16 & 0xFFFF) % (span - 1)) % span
    return first + lane, NO_PROBE if block % UNARY_EVERY == UNARY_EVERY - 1 else second + lane


@formula
def feature_value(readings: Any, row: Any, first: Any, second: Any) -> Any:
    own = np.uint32(row)  # unsigned, so that nothing checks for counting from the end
    return np.int32(readings[own, np.uint32(first)]) - np.int32(readings[own, np.uint32(max(second, 0))]) * (
        second >= 0
    )


@formula
def donated_threshold(readings: Any, donor: Any, block: Any, first: Any, second: Any) -> Any:
    """The donor goes right in some blocks and left in others, so that the extremes can be split off too."""
    return 0 if donor == NO_DONOR else feature_value(readings, donor, first, second) + (block >> 2 & 1)


@formula
def nudged(threshold: Any, lane: Any) -> Any:
    return min(max(threshold + NUDGES[lane % len(NUDGES)], -127), 127)


@formula
def divided(table: Any, left: Any, size: Any) -> Any:
    """A split costs this for the whole node, less this for each label: its sides' entropies times their sizes."""
    return table[left] + table[size - left]


@formula
def node_divided(table: Any, left: Any, size: Any, least: Any) -> Any:
    return divided(table, left, size) if least <= left <= size - least else USELESS


@formula
def gains(cost: Any, unsplit: Any) -> Any:
    """By more than the table's rounding could account for."""
    return cost < unsplit - LABELS


@formula
def record_split(node: Any, pattern: Any, first: Any, second: Any, threshold: Any) -> None:
    node["ux"], node["uy"], node["threshold"], node["child"] = pattern[0, first], pattern[1, first], threshold, 1
    if second != NO_PROBE:
        node["vx"], node["vy"] = pattern[0, second], pattern[1, second]
