"""Growing a few levels below each frontier node, from the rows that every worker sent for it."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..assets.foundation.arrays import Array, IntArray
from ..assets.foundation.hashing import mix
from ..assets.foundation.jit import kernel
from ..assets.parts import LABELS
from ..infer.forest import NODE
from .candidates import NO_DONOR, donates_to, entropy_table, feature_value, record_split, sampling_rate
from .holding import Rows
from .probes import PATTERNS, PROBES, is_drawn
from .settings import ForestSettings
from .splitting import best_split

CHUNK_ROWS = 4096  # merged at a time, to stay in the processor's cache


def grow_subtrees(
    pieces: Sequence[Rows], first_node: int, levels: int, patterns: IntArray, settings: ForestSettings, key: np.uint64
) -> Array:
    """(nodes, 2^levels) NODE, each subtree as a heap from place 1, with `child` 1 where it splits."""
    subtrees = np.zeros((len(pieces[0].starts) - 1, 1 << levels), NODE)
    for first, starts, readings, labels, identities in merged(pieces, CHUNK_ROWS):
        _grow(
            starts,
            readings,
            labels,
            identities,
            first_node + first,
            patterns,
            settings.search,
            entropy_table(),
            key,
            subtrees[first:],
        )
    return subtrees


def merged(pieces: Sequence[Rows], chunk_rows: int) -> Iterator[tuple[int, IntArray, IntArray, IntArray, IntArray]]:
    """A few nodes at a time: the first's place, where each one's rows start, and readings, labels and identities."""
    starts = np.sum([piece.starts for piece in pieces], axis=0)
    capacity = min(chunk_rows + np.diff(starts).max(initial=0), starts[-1])
    together = np.empty((capacity, PROBES), np.int8), np.empty(capacity, np.uint8), np.empty(capacity, np.uint64)
    first = 0
    while first < len(starts) - 1:
        last = min(int(np.searchsorted(starts, starts[first] + chunk_rows)), len(starts) - 1)
        free = starts[first:last] - starts[first]
        for piece in pieces:
            sent = piece.starts[first : last + 1], piece.order, piece.readings, piece.labels, piece.identities
            _merge(tuple(map(_read_only, sent)), free, together)
        yield first, starts[first : last + 1] - starts[first], *together
        first = last


def _read_only(array: Array) -> Array:
    """As arrays from another process are; numba would compile a kernel twice for the two kinds."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _merge(sent: tuple[IntArray, ...], free: IntArray, together: tuple[IntArray, ...]) -> None:
    starts, order, readings, labels, identities = sent
    all_readings, all_labels, all_identities = together
    for node in range(len(free)):
        for row in range(starts[node], starts[node + 1]):
            place, source = np.uint64(free[node]), np.uint64(order[row])
            for probe in range(PROBES):
                all_readings[place, probe] = readings[source, probe]
            all_labels[place], all_identities[place] = labels[source], identities[source]
            free[node] += 1


@kernel
def _grow(
    starts: IntArray,
    readings: IntArray,
    labels: IntArray,
    identities: IntArray,
    first_node: int,
    patterns: IntArray,
    search: tuple[int, int, int],
    table: IntArray,
    key: np.uint64,
    subtrees: Array,
) -> None:
    blocks, most_rows, least = search
    places = subtrees.shape[1]
    spans = np.empty((2 * places, 2), np.int64)  # of each place's rows
    for index in range(len(starts) - 1):
        rows = _by_label(labels, starts[index], starts[index + 1])
        spare = np.empty_like(rows)
        spans[:] = 0
        spans[1, 1] = len(rows)
        for place in range(1, places):
            start, stop = spans[place]
            if stop - start < 2 * least or labels[rows[start]] == labels[rows[stop - 1]]:
                continue
            node_key = mix(key, (first_node + index) * places + place)
            sample, donors = _sample(rows[start:stop], identities, most_rows, blocks, node_key)
            first, second, threshold, is_gain = best_split(readings, labels, sample, donors, least, table, node_key)
            if not is_gain:
                continue
            record_split(subtrees[index, place], patterns[(first_node + index) % PATTERNS], first, second, threshold)

            middle, rights = start, 0
            for row in rows[start:stop]:
                goes_left = feature_value(readings, row, first, second) < threshold
                rows[middle], spare[rights] = row, row
                middle, rights = middle + goes_left, rights + (not goes_left)
            for right in range(rights):
                rows[middle + right] = spare[right]
            spans[2 * place, 0], spans[2 * place, 1] = start, middle
            spans[2 * place + 1, 0], spans[2 * place + 1, 1] = middle, stop


@kernel
def _sample(
    rows: IntArray, identities: IntArray, most_rows: int, blocks: int, key: np.uint64
) -> tuple[IntArray, IntArray]:
    """About `most_rows` of the rows, and each block's donor."""
    sample, count = np.empty_like(rows), 0
    donors, lowest = np.full(blocks, NO_DONOR), np.full(blocks, ~np.uint64(0))
    rate = sampling_rate(len(rows), most_rows)
    for row in rows:
        bits = mix(key, identities[row])
        sample[count] = row
        count += is_drawn(bits, rate)
        block = donates_to(bits, blocks)
        if bits < lowest[block]:
            donors[block], lowest[block] = row, bits
    return sample[:count], donors


@kernel
def _by_label(labels: IntArray, start: int, stop: int) -> IntArray:
    """The rows from `start` to `stop`, stably sorted by label."""
    free = np.zeros(LABELS + 1, np.int64)
    for row in range(start, stop):
        free[labels[row] + 1] += 1
    free = np.cumsum(free)
    rows = np.empty(stop - start, np.int32)
    for row in range(start, stop):
        rows[free[labels[row]]] = row
        free[labels[row]] += 1
    return rows
