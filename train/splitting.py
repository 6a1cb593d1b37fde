"""Finding the candidate with the most information gain, in a few byte-wide vector instructions a row."""

from typing import Any

import numpy as np

from ..assets.foundation.arrays import IntArray
from ..assets.foundation.jit import formula, kernel
from ..assets.foundation.lanes import converted, gather, load_many, store, where
from .candidates import (
    BLOCK,
    FINALISTS,
    NO_PROBE,
    NUDGES,
    USELESS,
    candidate_columns,
    divided,
    donated_threshold,
    feature_value,
    gains,
    node_divided,
    nudged,
)

IN_A_REGISTER = 16  # int32


@kernel
def best_split(
    readings: IntArray, labels: IntArray, rows: IntArray, donors: IntArray, least: int, table: IntArray, key: np.uint64
) -> tuple[int, int, int, bool]:
    """Two columns and a threshold for these `rows`, which are sorted by label, and whether they gain anything.

    There is a block of candidates for each of `donors`. Each side keeps at least `least` rows.
    """
    columns = np.empty((len(donors), 2), np.int64)
    thresholds = np.empty((len(donors), BLOCK), np.int8)
    for block, donor in enumerate(donors):
        first, second = columns[block, 0], columns[block, 1] = candidate_columns(key, block, 0)
        for lane in range(BLOCK):
            other = second if second == NO_PROBE else second + lane
            thresholds[block, lane] = donated_threshold(readings, donor, block, first + lane, other)
    own_labels = labels[rows]
    costs, _ = _costs(readings, rows, own_labels, columns, thresholds, least, table)

    finalists, finer = np.empty((FINALISTS, 2), np.int64), np.empty((1, BLOCK), np.int8)
    for finalist in range(FINALISTS):
        best = _lowest(costs)
        costs[best] = USELESS
        finalists[finalist, 0], finalists[finalist, 1] = candidate_columns(key, best // BLOCK, best % BLOCK)
        for lane in range(finalist * len(NUDGES), (finalist + 1) * len(NUDGES)):
            finer[0, lane] = nudged(thresholds[best // BLOCK, best % BLOCK], lane)
    values = np.empty((len(rows), BLOCK), np.int8)
    for index in range(len(rows)):
        for finalist in range(FINALISTS):
            value = feature_value(readings, rows[index], finalists[finalist, 0], finalists[finalist, 1])
            for step in range(len(NUDGES)):
                values[index, finalist * len(NUDGES) + step] = value
    everything = np.arange(len(rows)).astype(np.int32)
    costs, unsplit = _costs(values, everything, own_labels, np.array([[0, NO_PROBE]]), finer, least, table)
    best = _lowest(costs)
    finalist = best // len(NUDGES)
    return finalists[finalist, 0], finalists[finalist, 1], finer[0, best], gains(costs[best], unsplit)


@kernel
def _lowest(costs: IntArray) -> int:
    """The first index of the least cost; unlike `argmin`, the pass over them all is vectorised."""
    least = costs[0]
    for index in range(len(costs)):
        least = min(least, costs[index])
    index = 0
    while costs[index] != least:
        index += 1
    return index


@kernel
def _costs(
    readings: IntArray,
    rows: IntArray,
    labels: IntArray,
    columns: IntArray,
    thresholds: IntArray,
    least: int,
    table: IntArray,
) -> tuple[IntArray, int]:
    """For each candidate, its sides' entropies times their sizes; and the same for not splitting."""
    candidates = thresholds.size
    costs, lefts = np.zeros(candidates, np.int32), np.zeros(candidates, np.int32)
    counts, both_sides = np.empty(candidates, np.int32), np.empty(len(rows) + IN_A_REGISTER, np.int32)
    unsplit = np.int64(table[len(rows)])
    start = 0
    while start < len(rows):
        stop = start + 1
        while stop < len(rows) and labels[stop] == labels[start]:
            stop += 1
        size = stop - start
        _count_left(readings, rows, start, stop, columns, thresholds, counts, lefts)
        if size > 1:  # 1 log 1 and 0 log 0 are nothing
            for left in range(size // 2 + 1):
                both_sides[left] = -divided(table, left, size)
            _add_costs(costs, counts, size, both_sides)
        unsplit -= table[size]
        start = stop
    for left in range(len(rows) // 2 + 1):
        both_sides[left] = node_divided(table, left, len(rows), least)
    _add_costs(costs, lefts, len(rows), both_sides)
    return costs, int(unsplit)


@formula
def _add_costs(costs: Any, counts: Any, size: Any, by_smaller_side: Any) -> None:
    """Most labels have few rows in a node, and then their costs fit one register."""
    first_few = load_many(by_smaller_side, 0, IN_A_REGISTER)  # those past size // 2 are never picked
    for first in range(0, len(costs), IN_A_REGISTER):
        left = load_many(counts, first, IN_A_REGISTER)
        smaller = min(left, size - left)
        own = gather(first_few, smaller) if size < 2 * IN_A_REGISTER else gather(by_smaller_side, smaller)
        store(costs, first, load_many(costs, first, IN_A_REGISTER) + own)


@formula
def _count_left(
    readings: Any, rows: Any, start: Any, stop: Any, columns: Any, thresholds: Any, counts: Any, totals: Any
) -> None:
    """How many of the rows from `start` to `stop` each candidate sends left. They are added to `totals` too."""
    for block in range(len(columns)):
        first, second, place = columns[block, 0], max(columns[block, 1], 0), block * BLOCK
        mask, limits = -np.int8(columns[block, 1] != NO_PROBE), load_many(thresholds, place, BLOCK)
        count = converted(limits * 0, np.int32)
        for part in range(start, stop, 127):  # as many as a byte can count
            tally = limits * 0
            for index in range(part, min(part + 127, stop)):
                row = rows[np.uint64(index)] * readings.shape[1]
                values = load_many(readings, row + first, BLOCK) - (load_many(readings, row + second, BLOCK) & mask)
                tally = where(values < limits, tally + 1, tally)
            count = count + converted(tally, np.int32)
        store(counts, place, count)
        store(totals, place, load_many(totals, place, BLOCK) + count)
