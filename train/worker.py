"""What each worker does for the trainer: it holds some frames, and grows some subtrees."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..assets.foundation.arrays import Array, IntArray
from ..assets.foundation.cache import cache_folder
from ..assets.foundation.hashing import key_of
from ..assets.foundation.retrying import retrying
from .frames import Frames
from .holding import Holding, Rows
from .probes import probe_patterns
from .settings import ForestSettings
from .subtrees import grow_subtrees

if TYPE_CHECKING:
    from .cuda_holding import CudaHolding

_patterns = lru_cache(maxsize=1)(probe_patterns)


class TreeWorker:
    """One tree's resident. `depth` is always that of the frontier."""

    holding: Holding | CudaHolding

    def __init__(self, settings: ForestSettings, seed: int, tree: int) -> None:
        self.settings, self._identity = settings, (seed, "tree", tree)
        self._own_rows: Any = None
        self._numbers: IntArray | None = None

    def _key(self, *names: object) -> np.uint64:
        return key_of(*self._identity, *names)

    def _patterns(self, depth: int) -> IntArray:
        return _patterns(self._key("probes", depth), self.settings.max_offset)

    def hold(self, frames: Frames, numbers: IntArray) -> float:
        """`numbers` are the frames' places among all the tree's. Returns how many rows it can take on at once."""
        if self._numbers is None or not np.array_equal(numbers, self._numbers):
            vars(self).pop("holding", None)  # first, to free its scratch
            self.holding = self._load_frames(frames, numbers)
            self._numbers = np.array(numbers)
        return self.holding.row_budget

    def _load_frames(self, frames: Frames, frame_indices: IntArray) -> Holding:
        key = self._key("pixels")
        return retrying(cache_folder("scratch"), lambda: Holding(frames, frame_indices, self.settings, key))

    def route(self, nodes: Array, frontier: int) -> IntArray:
        return self.holding.route(np.array(nodes), frontier)

    def gather(self, depth: int, bounds: IntArray, rates: IntArray, own: int) -> list[Rows | None] | None:
        """The rows for each worker, with None for its `own`, which need not travel."""
        pieces: list[Any] = self.holding.gather(
            bounds, np.array(rates), self._patterns(depth), self._key("rows", depth)
        )
        self._own_rows, pieces[own] = pieces[own], None
        return pieces if len(pieces) > 1 else None

    def grow(self, depth: int, levels: int, first_node: int, *sent: Rows | None) -> Array:
        pieces, self._own_rows = [piece or self._own_rows for piece in sent], None
        return self._grow_subtrees(
            pieces, first_node, levels, self._patterns(depth), self.settings, self._key("splits", depth)
        )

    def count_labels(self, nodes: Array) -> tuple[IntArray, IntArray]:
        return self.holding.count_labels(nodes)

    def _grow_subtrees(self, *arguments: Any) -> Array:
        return grow_subtrees(*arguments)


class CudaTreeWorker(TreeWorker):
    """Either holds frames on a GPU, or loads them for a worker that does. A loader never imports the CUDA compiler."""

    holding: CudaHolding

    def reset_holding(self) -> float:
        """Start with no frames on the GPU. Returns the maximum row count of a batch."""
        from .cuda_holding import CudaHolding

        vars(self).pop("holding", None)  # first, to free its memory
        self.holding = CudaHolding()
        return self.holding.row_budget

    def load_chunk(self, frames: Frames, frame_indices: IntArray) -> tuple[IntArray, ...]:
        """Decode `frames` and sample their pixels, for another worker's `add_chunk`."""
        chunk = self._load_frames(frames, frame_indices)
        return chunk.table, chunk.images, chunk.pixels, chunk.labels

    def add_chunk(self, arrays: tuple[IntArray, ...]) -> None:
        self.holding.add_chunk(*arrays)

    def _grow_subtrees(self, *arguments: Any) -> Array:
        from . import cuda_subtrees

        return cuda_subtrees.grow_subtrees(*arguments)
