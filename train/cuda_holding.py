"""A worker's frames on a GPU. Those that do not fit stay in scratch files, and stream through on every pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..assets.foundation.arrays import Array, IntArray
from ..assets.foundation.gpu import Buffer, DeviceArray, cuda, free_memory, gpu_function, gpu_kernel, on_device
from ..assets.parts import LABELS
from ..infer.cuda_forest import leaf_below
from ..infer.feature import probe_address, probe_reading, zoom_at
from .holding import (
    FIRST_PIXEL,
    FOCAL_X,
    FOCAL_Y,
    HEIGHT,
    IMAGE_START,
    LAST_PIXEL,
    NUMBER,
    WIDTH,
    Rows,
    copy_to_scratch,
    nonzero_cells,
)
from .probes import PATTERNS, PROBES, identity_of, is_drawn

RESIDENT_SHARE, ROWS_SHARE = 0.5, 0.25  # of the device's free memory
MOST_ROWS = 1 << 26


@dataclass(frozen=True)
class DeviceRows:
    """Probe rows by node, in no order within a node."""

    starts: IntArray  # (nodes + 1,), on the host
    readings: DeviceArray
    labels: DeviceArray
    identities: DeviceArray


class CudaHolding:
    """Does what `Holding` does, for frames that other workers load and pass to `add_chunk`."""

    def __init__(self) -> None:
        free_bytes = free_memory()
        self.row_budget = min(int(ROWS_SHARE * free_bytes) // PROBES, MOST_ROWS)
        self._remaining_bytes = RESIDENT_SHARE * free_bytes
        self._resident: list[list[DeviceArray]] = []
        self._streamed: list[list[Array]] = []
        self._readings, self._labels, self._identities = Buffer(np.int8), Buffer(np.uint8), Buffer(np.uint64)

    def add_chunk(self, table: IntArray, images: IntArray, pixels: IntArray, labels: IntArray) -> None:
        """Add a chunk of frames, given as the arrays of their `Holding`."""
        if not len(labels):
            return
        arrays = table, images, pixels, labels, np.zeros(len(labels), np.int32)
        self._remaining_bytes -= sum(array.nbytes for array in arrays)
        if self._remaining_bytes >= 0:
            self._resident.append(on_device(*arrays))
        else:
            self._streamed.append(list(map(copy_to_scratch, arrays)))

    def _chunks(self, keep_routes: bool = False) -> Iterator[list[DeviceArray]]:
        yield from self._resident
        for chunk in self._streamed:
            arrays = on_device(*chunk)
            yield arrays
            if keep_routes:
                arrays[-1].copy_to_host(chunk[-1])

    def route(self, nodes: Array, frontier: int) -> IntArray:
        tree, counts = on_device(nodes, np.zeros(len(nodes), np.int64))
        for table, images, pixels, _, reached in self._chunks(keep_routes=True):
            _route[len(table), PROBES](table, images, pixels, reached, tree, counts)
        arrived: IntArray = counts.copy_to_host()
        return arrived[frontier:]

    def gather(
        self, bounds: IntArray, rates: IntArray, patterns: IntArray, key: np.uint64
    ) -> list[Rows] | list[DeviceRows]:
        """One run's rows stay on the device. Several runs' are for several workers, so they come to the host."""
        first_node, runs = int(bounds[0]), bounds - bounds[0]
        # One rate more, so that the array is never empty.
        own_rates, offsets, counts = on_device(np.r_[rates, 0], patterns, np.zeros(len(rates) + 1, np.int64))
        for table, _, _, _, reached in self._chunks():
            _count_rows[len(table), PROBES](table, reached, first_node, own_rates, key, counts)
        starts = np.r_[0, np.cumsum(counts.copy_to_host()[:-1])]
        count = max(int(starts[-1]), 1)
        rows = (
            self._readings.take(count * PROBES).reshape(count, PROBES),
            self._labels.take(count),
            self._identities.take(count),
        )
        (free,) = on_device(starts)
        for chunk in self._chunks():
            _read_rows[len(chunk[0]), PROBES](*chunk, first_node, own_rates, key, offsets, free, *rows)
        if len(runs) == 2:
            return [DeviceRows(starts, *rows)]
        readings, labels, identities = (array.copy_to_host() for array in rows)
        pieces = []
        for first, last in pairwise(runs):
            own = np.s_[starts[first] : starts[last]]
            order = np.arange(own.stop - own.start, dtype=np.int32)
            pieces.append(
                Rows(starts[first : last + 1] - own.start, order, readings[own], labels[own], identities[own])
            )
        return pieces

    def count_labels(self, nodes: Array) -> tuple[IntArray, IntArray]:
        leaves, counts = on_device(-nodes["child"], np.zeros((len(nodes) // 2 + 1) * LABELS, np.uint32))
        for _, _, _, labels, reached in self._chunks():
            _count_labels[-(-len(labels) // PROBES), PROBES](reached, labels, leaves, counts)
        return nonzero_cells(counts.copy_to_host())


# These take a block of PROBES threads for each frame.


@gpu_kernel
def _route(table: Any, images: Any, pixels: Any, reached: Any, nodes: Any, counts: Any) -> None:
    frame = table[cuda.blockIdx.x]
    image, width, height = images[frame[IMAGE_START] :], frame[WIDTH], frame[HEIGHT]
    for pixel in range(frame[FIRST_PIXEL] + cuda.threadIdx.x, frame[LAST_PIXEL], PROBES):
        x, y = pixels[pixel, 0], pixels[pixel, 1]
        at = leaf_below(nodes, 0, reached[pixel], image, width, height, x, y, frame[FOCAL_X], frame[FOCAL_Y])
        reached[pixel] = at
        cuda.atomic.add(counts, at, 1)


@gpu_function
def _is_row(frame: Any, pixel: Any, node: Any, rates: Any, key: Any) -> Any:
    return 0 <= node < len(rates) and is_drawn(identity_of(key, frame[NUMBER], pixel - frame[FIRST_PIXEL]), rates[node])


@gpu_kernel
def _count_rows(table: Any, reached: Any, first_node: int, rates: Any, key: np.uint64, counts: Any) -> None:
    frame = table[cuda.blockIdx.x]
    for pixel in range(frame[FIRST_PIXEL] + cuda.threadIdx.x, frame[LAST_PIXEL], PROBES):
        if _is_row(frame, pixel, reached[pixel] - first_node, rates, key):
            cuda.atomic.add(counts, reached[pixel] - first_node, 1)


@gpu_kernel
def _read_rows(
    table: Any,
    images: Any,
    pixels: Any,
    labels: Any,
    reached: Any,
    first_node: int,
    rates: Any,
    key: np.uint64,
    patterns: Any,
    free: Any,
    readings: Any,
    row_labels: Any,
    identities: Any,
) -> None:
    """By turns, each thread looks at a pixel, and then reads one probe of every pixel that was drawn."""
    frame, thread = table[cuda.blockIdx.x], cuda.threadIdx.x
    image, width, height = images[frame[IMAGE_START] :], frame[WIDTH], frame[HEIGHT]
    jobs = cuda.shared.array((PROBES, 7), np.int32)
    count = cuda.shared.array(1, np.int32)
    for start in range(frame[FIRST_PIXEL], frame[LAST_PIXEL], PROBES):
        if thread == 0:
            count[0] = 0
        cuda.syncthreads()
        pixel = start + thread
        if pixel < frame[LAST_PIXEL] and _is_row(frame, pixel, reached[pixel] - first_node, rates, key):
            row = cuda.atomic.add(free, reached[pixel] - first_node, 1)
            row_labels[row], identities[row] = (
                labels[pixel],
                identity_of(key, frame[NUMBER], pixel - frame[FIRST_PIXEL]),
            )
            job = jobs[cuda.atomic.add(count, 0, 1)]
            here = image[pixels[pixel, 1] * width + pixels[pixel, 0]]
            job[0], job[1], job[2], job[3], job[4] = (
                row,
                reached[pixel] % PATTERNS,
                pixels[pixel, 0],
                pixels[pixel, 1],
                here,
            )
            job[5], job[6] = zoom_at(frame[FOCAL_X], here), zoom_at(frame[FOCAL_Y], here)
        cuda.syncthreads()
        for index in range(count[0]):
            job = jobs[index]
            across, down = patterns[job[1], 0, thread], patterns[job[1], 1, thread]
            address = probe_address(job[2], job[3], across, down, job[5], job[6], width, height)
            readings[job[0], thread] = probe_reading(image[address], job[4])
        cuda.syncthreads()


@gpu_kernel
def _count_labels(reached: Any, labels: Any, leaf_of_node: Any, counts: Any) -> None:
    pixel = cuda.grid(1)
    if pixel < len(reached):
        cuda.atomic.add(counts, leaf_of_node[reached[pixel]] * LABELS + labels[pixel], 1)
