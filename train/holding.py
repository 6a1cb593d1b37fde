"""One worker's share of a tree's training frames. They stay with it, in memory-mapped scratch files."""

import tempfile
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Any

import numpy as np

from ..assets.foundation.arrays import Array, IntArray
from ..assets.foundation.cache import cache_folder
from ..assets.foundation.hashing import mix
from ..assets.foundation.jit import formula, kernel
from ..assets.parts import LABELS
from ..infer.feature import fixed_focal_lengths, probe_image
from ..infer.forest import descend
from .frames import Frames
from .probes import PATTERNS, PROBES, identity_of, is_drawn, read_probes
from .sampling import sample_pixels
from .settings import MOST_PIXELS, ForestSettings

# The columns of the table of frames.
IMAGE_START, HEIGHT, WIDTH, FOCAL_X, FOCAL_Y, FIRST_PIXEL, LAST_PIXEL, NUMBER = range(8)


@dataclass(frozen=True)
class Rows:
    """Probe rows for a run of frontier nodes."""

    starts: IntArray  # (nodes + 1,), into `order`
    order: IntArray  # (rows,) int32, each node's rows; they lie by frame, since writing them in order is quicker
    readings: IntArray  # (rows, PROBES) int8
    labels: IntArray  # (rows,) uint8
    identities: IntArray  # (rows,) uint64


def rows_within(memory: float) -> float:
    """A row is in three places at once: where it was read, in transit, and waiting to be freed."""
    return memory / (3 * PROBES)


class Holding:
    def __init__(self, frames: Frames, numbers: IntArray, settings: ForestSettings, key: np.uint64) -> None:
        """`numbers` are the frames' places among all the tree's."""
        self.table = np.empty((len(frames), 8), np.int64)
        with _scratch() as images, _scratch() as pixels, _scratch() as labels, _scratch() as reached:
            keys = mix(key, numbers)
            for index, crop in enumerate(frames):
                image = probe_image(crop.depth)
                places, parts = sample_pixels(
                    crop.depth, crop.labels, settings.pixels_per_image, settings.balance, keys[index]
                )
                first = labels.tell()
                focal_lengths = fixed_focal_lengths(crop.intrinsics)
                self.table[index] = (
                    images.tell() // 2,
                    *image.shape,
                    *focal_lengths,
                    first,
                    first + len(parts),
                    numbers[index],
                )
                images.write(image.data)
                pixels.write(places.tobytes())
                labels.write(parts.data)
                reached.write(bytes(4 * len(parts)))
            self.images, self.labels = _mapped(images, np.uint16), _mapped(labels, np.uint8)
            self.pixels, self.reached = _mapped(pixels, np.uint16).reshape(-1, 2), _mapped(reached, np.int32)
        self._readings = np.empty((0, PROBES), np.int8)
        self.row_budget = rows_within(settings.memory_mb << 20)

    @property
    def arrays(self) -> tuple[IntArray, ...]:
        return self.table, self.images, self.pixels, self.labels, self.reached

    def route(self, nodes: Array, frontier: int) -> IntArray:
        """Take every pixel down to a leaf. Returns how many are in each node from `frontier` on."""
        return _route(self.table, self.images, self.pixels, self.reached, nodes, frontier)

    def gather(self, bounds: IntArray, rates: IntArray, patterns: IntArray, key: np.uint64) -> list[Rows]:
        """The rows of each run of nodes between `bounds`, drawn at each node's rate."""
        drawn, starts = _draw(self.table, self.reached, bounds[0], rates, key)
        if len(self._readings) < len(drawn):  # kept between batches, since fresh pages are slow
            self._readings = np.empty((len(drawn) * 9 // 8, PROBES), np.int8)
        runs = bounds - bounds[0]
        order, readings = np.empty(len(drawn), np.int32), self._readings
        labels, identities = np.empty(len(drawn), np.uint8), np.empty(len(drawn), np.uint64)
        _read_rows(self.arrays, drawn, bounds[0], runs, starts, patterns, key, (order, readings, labels, identities))
        pieces = []
        for first, last in pairwise(runs):
            own = np.s_[starts[first] : starts[last]]
            pieces.append(
                Rows(starts[first : last + 1] - own.start, order[own], readings[own], labels[own], identities[own])
            )
        return pieces

    def count_labels(self, nodes: Array) -> tuple[IntArray, IntArray]:
        """The pixels of each label in each leaf, as leaf * LABELS + label, and a count."""
        return nonzero_cells(_count_labels(self.reached, self.labels, -nodes["child"]))


def nonzero_cells(counts: IntArray) -> tuple[IntArray, IntArray]:
    cells = np.flatnonzero(counts)
    return cells, counts[cells]


def copy_to_scratch(array: Array) -> Array:
    """Return a writable copy of `array` that is mapped from a scratch file."""
    with _scratch() as stream:
        stream.write(array.data)
        return _mapped(stream, array.dtype.type).reshape(array.shape)


def _scratch() -> IO[bytes]:
    # The file has no name, so not even a killed worker leaves it behind.
    return tempfile.TemporaryFile(dir=cache_folder("scratch"), buffering=1 << 22)


def _mapped(stream: IO[bytes], dtype: type[np.generic]) -> Array:
    stream.flush()
    return np.asarray(np.memmap(stream, dtype, "r+")) if stream.tell() else np.empty(0, dtype)


@formula
def image_of(images: Any, frame: Any) -> Any:
    start = frame[IMAGE_START]
    return images[start : start + frame[HEIGHT] * frame[WIDTH]].reshape(frame[HEIGHT], frame[WIDTH])


@kernel
def _route(
    table: IntArray, images: IntArray, pixels: IntArray, reached: IntArray, nodes: Array, frontier: int
) -> IntArray:
    counts = np.zeros(len(nodes), np.int64)
    for frame in table:
        first, last = frame[FIRST_PIXEL], frame[LAST_PIXEL]
        descend(nodes, image_of(images, frame), frame[FOCAL_X : FOCAL_Y + 1], pixels[first:last], reached[first:last])
        for node in reached[first:last]:
            counts[node] += 1
    return counts[frontier:]


@kernel
def _draw(
    table: IntArray, reached: IntArray, first_node: int, rates: IntArray, key: np.uint64
) -> tuple[IntArray, IntArray]:
    """The pixels that become rows, and where each node's rows start."""
    drawn = np.empty(1 << 20, np.int64)
    starts = np.zeros(len(rates) + 1, np.int64)
    count = 0
    for frame in table:
        first, last = frame[FIRST_PIXEL], frame[LAST_PIXEL]
        if count + last - first > len(drawn):
            drawn = np.concatenate((drawn, drawn))
        # First those in the batch, without a branch to mispredict; then those drawn among them.
        end = count
        for pixel in range(first, last):
            drawn[np.uint64(end)] = pixel
            end += int(np.uint64(reached[np.uint64(pixel)] - first_node) < np.uint64(len(rates)))
        for member in drawn[count:end]:
            node = reached[member] - first_node
            if is_drawn(identity_of(key, frame[NUMBER], member - first), rates[node]):
                drawn[count] = member
                starts[node + 1] += 1
                count += 1
    return drawn[:count], np.cumsum(starts)


@kernel
def _read_rows(
    held: tuple[IntArray, ...],
    drawn: IntArray,
    first_node: int,
    runs: IntArray,
    starts: IntArray,
    patterns: IntArray,
    key: np.uint64,
    rows: tuple[IntArray, ...],
) -> None:
    """Frame by frame, so that each image is fetched from memory once."""
    table, images, pixels, labels, reached = held
    order, readings, row_labels, identities = rows
    run_of_node = np.searchsorted(runs, np.arange(runs[-1]), side="right") - 1
    run_starts = starts[runs]
    next_of_node, next_of_run = starts.copy(), run_starts.copy()
    jobs = np.empty((MOST_PIXELS, 3), np.int64)
    index = 0
    for frame in table:
        count = 0
        while index < len(drawn) and drawn[index] < frame[LAST_PIXEL]:
            pixel = drawn[index]
            node = reached[pixel] - first_node
            run = run_of_node[node]
            row = next_of_run[run]
            jobs[count, 0], jobs[count, 1], jobs[count, 2] = pixel, reached[pixel] % PATTERNS, row
            order[next_of_node[node]] = row - run_starts[run]
            row_labels[row], identities[row] = (
                labels[pixel],
                identity_of(key, frame[NUMBER], pixel - frame[FIRST_PIXEL]),
            )
            next_of_node[node] += 1
            next_of_run[run] += 1
            index, count = index + 1, count + 1
        if count:
            read_probes(image_of(images, frame), frame[FOCAL_X : FOCAL_Y + 1], pixels, patterns, jobs[:count], readings)


@kernel
def _count_labels(reached: IntArray, labels: IntArray, leaf_of_node: IntArray) -> IntArray:
    counts = np.zeros((leaf_of_node.max() + 1) * LABELS, np.uint32)
    for pixel in range(len(reached)):
        counts[leaf_of_node[reached[pixel]] * LABELS + labels[pixel]] += 1
    return counts
