"""The way down the trees on a GPU: a thread a pixel, and many frames a launch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.gpu import Buffer, DeviceArray, cuda, gpu_count, gpu_function, gpu_kernel, on_device
from ..assets.parts import LABELS, MIRRORED_PARTS
from .feature import BACKGROUND, fixed_focal_lengths, probe_address, probe_reading, zoom_at
from .forest import PARTS_PER_LEAF, Forest
from .pooling import pooled_label

THREADS = 128
PIXELS_PER_LAUNCH = 1 << 24


@gpu_function
def leaf_below(
    nodes: Any, root: Any, at: Any, image: Any, width: Any, height: Any, x: Any, y: Any, focal_x: Any, focal_y: Any
) -> Any:
    """Where a pixel of a flat `probe_image` ends up from node `at`, of the tree that starts at `root` in `nodes`."""
    here = image[y * width + x]
    zoom_x, zoom_y = zoom_at(focal_x, here), zoom_at(focal_y, here)
    while nodes[root + at]["child"] > 0:
        node = nodes[root + at]
        first = probe_reading(image[probe_address(x, y, node["ux"], node["uy"], zoom_x, zoom_y, width, height)], here)
        second = probe_reading(image[probe_address(x, y, node["vx"], node["vy"], zoom_x, zoom_y, width, height)], here)
        at = node["child"] + (first - second >= node["threshold"])
    return at


class CudaForest:
    """Gives exactly what its `Forest` gives. Frames are (N, H, W) uint16, from one camera."""

    def __init__(self, forest: Forest) -> None:
        gpu_count()
        packed = forest.packed
        offsets = np.column_stack([packed.node_offsets, packed.leaf_offsets])[:-1]
        self._trees = (*on_device(packed.nodes, packed.leaves, offsets), packed.view_count)
        self._images, self._places, self._labels = Buffer(np.uint16), Buffer(np.int32), Buffer(np.uint8)
        self._votes, self._rows = Buffer(np.uint16), Buffer(np.int32)

    def label(self, depth: IntArray, intrinsics: FloatArray) -> IntArray:
        """(N, H, W) uint8."""
        labels = np.empty(depth.shape, np.uint8)
        for batch in _batches(depth):
            view, places, found, count = self._upload(depth[batch], intrinsics)
            if count:
                votes, rows = self._vote(view, places[:count]), self._rows.take(view[0].size)
                _number[-(-count // THREADS), THREADS](places[:count], view[1], view[2], rows)
                _pool[-(-count // THREADS), THREADS](votes, rows, *view, places[:count], found)
            found.copy_to_host(labels[batch].reshape(-1))
        return labels

    def _vote(self, view: tuple[Any, ...], places: DeviceArray) -> DeviceArray:
        votes = self._votes.take(len(places) * LABELS).reshape(len(places), LABELS)
        _vote[-(-len(places) // THREADS), THREADS](*self._trees, *view, places, votes)
        return votes

    def _upload(self, depth: IntArray, intrinsics: FloatArray) -> tuple[tuple[Any, ...], Any, Any, int]:
        """What kernels need of the frames, the places with readings, blank labels, and the count of places."""
        frames, height, width = depth.shape
        images = self._images.take(frames * (height + 2) * (width + 2))
        places, labels = self._places.take(depth.size), self._labels.take(depth.size)
        flat, count = on_device(depth.reshape(-1), np.zeros(1, np.int32))
        _pad[frames, THREADS](flat, width, height, images, labels, places, count)
        return (
            (images, width, height, tuple(fixed_focal_lengths(intrinsics).tolist())),
            places,
            labels,
            int(count.copy_to_host()[0]),
        )


def _batches(depth: IntArray) -> Iterator[slice]:
    step = max(PIXELS_PER_LAUNCH // depth[0].size, 1)
    return (slice(first, first + step) for first in range(0, len(depth), step))


@gpu_kernel
def _pad(depth: Any, width: int, height: int, images: Any, labels: Any, places: Any, count: Any) -> None:
    """A block a frame: make its `probe_image`, and list its readings together, so that no thread is idle later."""
    frame, padded = cuda.blockIdx.x, (width + 2) * (height + 2)
    cursor = cuda.shared.array(1, np.int32)
    if cuda.threadIdx.x == 0:
        cursor[0] = 0
    cuda.syncthreads()
    readings = 0
    for cell in range(cuda.threadIdx.x, padded, THREADS):
        row, column = cell // (width + 2) - 1, cell % (width + 2) - 1
        value = 0
        if 0 <= row < height and 0 <= column < width:
            place = (frame * height + row) * width + column
            value, labels[place] = depth[place], 0
        images[frame * padded + cell] = value if value else BACKGROUND
        readings += 1 if value else 0
    cuda.atomic.add(cursor, 0, readings)
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        cursor[0] = cuda.atomic.add(count, 0, cursor[0])
    cuda.syncthreads()
    for place in range(frame * height * width + cuda.threadIdx.x, (frame + 1) * height * width, THREADS):
        if depth[place]:
            places[cuda.atomic.add(cursor, 0, 1)] = place


@gpu_function
def _locate(place: Any, width: Any, height: Any) -> Any:
    """Where a place's `probe_image` starts, and its x and y in it."""
    return place // (width * height) * (width + 2) * (height + 2), place % width + 1, place // width % height + 1


@gpu_kernel
def _vote(
    nodes: Any,
    leaves: Any,
    starts: Any,
    views: int,
    images: Any,
    width: int,
    height: int,
    focal_lengths: Any,
    places: Any,
    votes: Any,
) -> None:
    pixel, own = cuda.grid(1), cuda.local.array(LABELS, np.uint16)
    if pixel >= len(places):
        return
    start, x, y = _locate(places[pixel], width, height)
    for label in range(LABELS):
        own[label] = 0
    for tree in range(len(starts)):
        root = starts[tree, 0]
        for mirrored in range(views):
            focal_x = -focal_lengths[0] if mirrored else focal_lengths[0]
            at = leaf_below(nodes, root, 0, images[start:], width + 2, height + 2, x, y, focal_x, focal_lengths[1])
            leaf = starts[tree, 1] - nodes[root + at]["child"]
            for rank in range(PARTS_PER_LEAF):
                part = leaves[leaf, 0, rank]
                own[MIRRORED_PARTS[part] if mirrored else part] += leaves[leaf, 1, rank]
    for label in range(LABELS):
        votes[pixel, label] = own[label]


@gpu_kernel
def _number(places: Any, width: int, height: int, rows: Any) -> None:
    pixel = cuda.grid(1)
    if pixel < len(places):
        start, x, y = _locate(places[pixel], width, height)
        rows[start + y * (width + 2) + x] = pixel


@gpu_kernel
def _pool(
    votes: Any, rows: Any, images: Any, width: int, height: int, focal_lengths: Any, places: Any, labels: Any
) -> None:
    totals = cuda.local.array(LABELS, np.uint32)
    pixel = cuda.grid(1)
    if pixel < len(places):
        start, x, y = _locate(places[pixel], width, height)
        labels[places[pixel]] = pooled_label(
            votes, rows[start:], images[start:], width + 2, height + 2, x, y, focal_lengths, totals
        )
