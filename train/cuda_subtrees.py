"""Growing subtrees on a GPU: a block of threads for each frontier node, and a thread for each lane of candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..assets.foundation.arrays import Array, IntArray
from ..assets.foundation.gpu import cuda, gpu_function, gpu_kernel, on_device
from ..assets.foundation.hashing import mix
from ..assets.parts import LABELS
from ..infer.forest import NODE
from .candidates import (
    BLOCK,
    FINALISTS,
    NO_DONOR,
    NUDGES,
    USELESS,
    candidate_columns,
    divided,
    donated_threshold,
    donates_to,
    entropy_table,
    feature_value,
    gains,
    node_divided,
    nudged,
    record_split,
    sampling_rate,
)
from .cuda_holding import MOST_ROWS, DeviceRows
from .probes import PATTERNS, is_drawn
from .settings import MOST_CANDIDATES, MOST_LEVELS, ForestSettings
from .subtrees import merged

BLOCKS = 4096  # of threads; each takes the next node when it is free
MOST_DONORS, MOST_SPANS = MOST_CANDIDATES // BLOCK, 2 << MOST_LEVELS
STEPS = len(NUDGES)
NO_BITS, NO_CANDIDATE = np.iinfo(np.uint64).max, np.iinfo(np.int64).max


def grow_subtrees(
    pieces: Sequence[Any], first_node: int, levels: int, patterns: IntArray, settings: ForestSettings, key: np.uint64
) -> Array:
    """Does what the CPU's `grow_subtrees` does, and also takes `DeviceRows`."""
    if isinstance(own := pieces[0], DeviceRows):
        batches: Any = [(0, own.starts, own.readings, own.labels, own.identities)]
    else:
        batches = (
            (first, starts, *on_device(*rows)) for first, starts, *rows in merged(pieces, MOST_ROWS) if starts[-1]
        )
    subtrees = np.zeros((len(own.starts) - 1, 1 << levels), NODE)
    for first, starts, *rows in batches:
        if not starts[-1]:
            continue
        grown = subtrees[first : first + len(starts) - 1]
        largest_first = np.argsort(-np.diff(starts))
        inputs = on_device(starts, largest_first, np.zeros(1, np.int32), patterns, entropy_table())
        blocks = min(len(grown), BLOCKS)
        scratch = [
            cuda.device_array(shape, np.int32) for shape in ((2, starts[-1]), (blocks, settings.search[0] * BLOCK))
        ]
        (result,) = on_device(grown.reshape(-1))  # numba-cuda-mlir 0.7 indexes records on one axis only
        _grow[blocks, BLOCK](*inputs, *rows, first_node + first, settings.search, key, *scratch, result)
        result.copy_to_host(grown.reshape(-1))
    return subtrees


@gpu_kernel
def _grow(
    starts: Any,
    queue: Any,
    taken: Any,
    patterns: Any,
    table: Any,
    readings: Any,
    labels: Any,
    identities: Any,
    first_node: int,
    search: tuple[int, int, int],
    key: np.uint64,
    lists: Any,
    costs: Any,
    subtrees: Any,
) -> None:
    blocks, most_rows, least = search
    lane, places = cuda.threadIdx.x, len(subtrees) // len(queue)
    spans = cuda.shared.array((MOST_SPANS, 2), np.int32)
    turn = cuda.shared.array(1, np.int32)
    donors = cuda.shared.array(MOST_DONORS, np.int32)
    totals = cuda.shared.array(LABELS, np.int32)
    # Scratch for the device functions: numba-cuda-mlir 0.7 cannot link one that declares shared memory itself.
    min_hashes = cuda.shared.array(MOST_DONORS, np.uint64)
    label_cursors = cuda.shared.array(LABELS, np.int32)
    finalists = cuda.shared.array((FINALISTS, 3), np.int32)
    lowest_cost = cuda.shared.array(1, np.int64)
    side_counts = cuda.shared.array(2, np.int32)
    while True:
        cuda.syncthreads()
        if lane == 0:
            turn[0] = cuda.atomic.add(taken, 0, 1)
        for place in range(lane, 2 * places, BLOCK):
            spans[place, 0], spans[place, 1] = 0, 0
        cuda.syncthreads()
        if turn[0] >= len(queue):
            return
        index = queue[turn[0]]
        for row in range(starts[index] + lane, starts[index + 1], BLOCK):
            lists[0, row] = row
        if lane == 0:
            spans[1, 0], spans[1, 1] = starts[index], starts[index + 1]
        for place in range(1, places):
            cuda.syncthreads()
            start, stop = spans[place, 0], spans[place, 1]
            if stop - start < 2 * least:
                continue
            rows, spare = lists[0][start:stop], lists[1][start:stop]
            node_key = mix(key, (first_node + index) * places + place)
            count = _sample(
                rows, labels, identities, most_rows, blocks, node_key, spare, donors, totals, min_hashes, label_cursors
            )
            first, second, threshold, is_gain = _best_split(
                readings,
                spare[:count],
                totals,
                donors[:blocks],
                least,
                table,
                node_key,
                costs[cuda.blockIdx.x],
                finalists,
                lowest_cost,
            )
            if is_gain:
                middle = start + _partition(readings, rows, spare, first, second, threshold, side_counts)
                if lane == 0:
                    pattern = patterns[(first_node + index) % PATTERNS]
                    record_split(subtrees[index * places + place], pattern, first, second, threshold)
                    spans[2 * place, 0], spans[2 * place, 1] = start, middle
                    spans[2 * place + 1, 0], spans[2 * place + 1, 1] = middle, stop


@gpu_function
def _sample(
    rows: Any,
    labels: Any,
    identities: Any,
    most_rows: Any,
    blocks: Any,
    key: Any,
    sample: Any,
    donors: Any,
    totals: Any,
    min_hashes: Any,
    label_cursors: Any,
) -> Any:
    """Fill `sample` by label, `donors`, and the sample's `totals` of each label. Returns its size."""
    lane, rate = cuda.threadIdx.x, sampling_rate(len(rows), most_rows)
    for block in range(lane, blocks, BLOCK):
        donors[block], min_hashes[block] = NO_DONOR, NO_BITS
    if lane < LABELS:
        totals[lane] = 0
    cuda.syncthreads()
    for index in range(lane, len(rows), BLOCK):
        bits = mix(key, identities[rows[index]])
        cuda.atomic.min(min_hashes, donates_to(bits, blocks), bits)
        if is_drawn(bits, rate):
            cuda.atomic.add(totals, labels[rows[index]], 1)
    cuda.syncthreads()
    count = 0
    for label in range(LABELS):
        if label == lane:
            label_cursors[label] = count
        count += totals[label]
    cuda.syncthreads()
    for index in range(lane, len(rows), BLOCK):
        bits = mix(key, identities[rows[index]])
        if bits == min_hashes[donates_to(bits, blocks)]:
            donors[donates_to(bits, blocks)] = rows[index]
        if is_drawn(bits, rate):
            sample[cuda.atomic.add(label_cursors, labels[rows[index]], 1)] = rows[index]
    cuda.syncthreads()
    return count


@gpu_function
def _cost(
    readings: Any, sample: Any, totals: Any, first: Any, second: Any, threshold: Any, least: Any, table: Any
) -> Any:
    cost, lefts, start = np.int64(0), 0, 0
    for label in range(LABELS):
        if totals[label]:
            left = 0
            for index in range(start, start + totals[label]):
                left += feature_value(readings, np.uint32(sample[np.uint32(index)]), first, second) < threshold
            cost, lefts, start = (
                cost - np.int64(divided(table, left, totals[label])),
                lefts + left,
                start + totals[label],
            )
    return cost + node_divided(table, lefts, len(sample), least)


@gpu_function
def _lowest(costs: Any, best: Any) -> Any:
    """The first index of the least cost. Every thread has written its own lanes, and gets the answer."""
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        best[0] = NO_CANDIDATE
    cuda.syncthreads()
    own: Any = NO_CANDIDATE
    for index in range(cuda.threadIdx.x, len(costs), BLOCK):
        own = min(own, np.int64(costs[index]) * MOST_CANDIDATES + index)
    if own < best[0]:
        cuda.atomic.min(best, 0, own)
    cuda.syncthreads()
    return best[0] % MOST_CANDIDATES


@gpu_function
def _best_split(
    readings: Any,
    sample: Any,
    totals: Any,
    donors: Any,
    least: Any,
    table: Any,
    key: Any,
    costs: Any,
    finalists: Any,
    lowest_cost: Any,
) -> Any:
    lane = cuda.threadIdx.x
    for block in range(len(donors)):
        first, second = candidate_columns(key, block, lane)
        threshold = donated_threshold(readings, donors[block], block, first, second)
        costs[block * BLOCK + lane] = _cost(readings, sample, totals, first, second, threshold, least, table)
    for finalist in range(FINALISTS):
        best = _lowest(costs, lowest_cost)
        if lane == best % BLOCK:
            costs[best] = USELESS
            first, second = candidate_columns(key, best // BLOCK, lane)
            finalists[finalist, 0], finalists[finalist, 1] = first, second
            finalists[finalist, 2] = donated_threshold(readings, donors[best // BLOCK], best // BLOCK, first, second)
    cuda.syncthreads()
    own = finalists[lane // STEPS]
    costs[lane] = _cost(readings, sample, totals, own[0], own[1], nudged(own[2], lane), least, table)
    best = _lowest(costs[:BLOCK], lowest_cost)
    unsplit = np.int64(table[len(sample)])
    for label in range(LABELS):
        unsplit -= table[totals[label]]
    winner = finalists[best // STEPS]
    return winner[0], winner[1], nudged(winner[2], best), gains(costs[best], unsplit)


@gpu_function
def _partition(readings: Any, rows: Any, spare: Any, first: Any, second: Any, threshold: Any, side_counts: Any) -> Any:
    """Put the rows that go left first, and return how many they are."""
    if cuda.threadIdx.x < 2:
        side_counts[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for index in range(cuda.threadIdx.x, len(rows), BLOCK):
        if feature_value(readings, rows[index], first, second) < threshold:
            spare[cuda.atomic.add(side_counts, 0, 1)] = rows[index]
        else:
            spare[len(rows) - 1 - cuda.atomic.add(side_counts, 1, 1)] = rows[index]
    cuda.syncthreads()
    for index in range(cuda.threadIdx.x, len(rows), BLOCK):
        rows[index] = spare[index]
    return side_counts[0]
