"""The distributed trainer. All the workers grow one tree at a time, a few levels a round.

In a round each worker routes its own pixels to the frontier, reads probes for a sample of them, and sends each
node's rows to the worker that grows that node's subtree. Images never move, and the driver sees only counts
and splits.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, pairwise

import numpy as np

from ..assets.foundation.arrays import Array, IntArray
from ..assets.foundation.errors import InputError
from ..assets.foundation.work import (
    MAX_GPU_PRODUCERS,
    Advance,
    Pool,
    Result,
    Ticket,
    WorkerLost,
    retry_on_worker_loss,
    unobserved,
)
from ..assets.parts import LABELS
from ..infer.forest import CERTAIN, NODE, PARTS_PER_LEAF, Tree, link
from .checkpoint import Checkpoint, Growth
from .frames import Frames
from .holding import rows_within
from .placement import shares_of, window_of
from .settings import ForestSettings
from .worker import CudaTreeWorker, TreeWorker

# Every worker sends rows to every other, so the driver's bookkeeping grows as the square of this.
MOST_WORKERS = 128
CHUNK_FRAMES = 2000  # that a worker loads at once for a GPU


def train_forest(
    frames: Frames,
    settings: ForestSettings,
    seed: int,
    pool: Pool,
    advance: Advance = unobserved,
    checkpoint: Checkpoint | None = None,
) -> list[Tree]:
    """`advance` is told of trees, in fractions."""
    all_workers, pool, trees = pool, pool.narrowed(MOST_WORKERS), []
    for number in range(settings.trees):
        tree = checkpoint.load(number) if checkpoint else Growth()
        if isinstance(tree, Tree):
            advance(1)
        else:
            pool.install(CudaTreeWorker if pool.device == "cuda" else TreeWorker, settings, seed, number)
            for tree in _Grower(frames, settings, number, pool, all_workers, advance).stages(tree):  # noqa: B020
                if checkpoint:
                    checkpoint.save(number, tree)
            pool.install(None)
        assert isinstance(tree, Tree)
        trees.append(tree)
    return trees


class _Grower:
    """Of one tree."""

    def __init__(
        self, frames: Frames, settings: ForestSettings, number: int, pool: Pool, all_workers: Pool, advance: Advance
    ) -> None:
        """`pool` grows it. If those are GPU workers, the rest of `all_workers` load its frames."""
        self.all_workers = all_workers
        self.frames, self.settings, self.number, self.pool, self.advance = frames, settings, number, pool, advance
        self._budget: int | None = None  # rows that a worker can take on at once, when all hold their frames
        self._reported = 0.0

    def stages(self, growth: Growth) -> Iterator[Growth | Tree]:
        """The tree after each further round, and last with its leaves."""
        settings = self.settings
        # The short round comes first, where rounds are cheap.
        depths = sorted(range(settings.depth, 0, -settings.levels_per_round))
        pixels = window_of(self.number, len(self.frames), settings)[1] * settings.pixels_per_image
        efforts = np.minimum(pixels, 2.0 ** np.array(depths) * settings.rows_per_node)
        for deeper, (before, after) in zip(depths, pairwise([0, *np.cumsum(efforts) / efforts.sum()]), strict=True):
            if deeper > growth.depth and growth.frontier < len(growth.nodes):
                growth = self._despite_losses(partial(self._deepen, growth, deeper, before, after))
                yield growth
            self._report(after)
        yield self._despite_losses(partial(self._finish, growth))

    def _report(self, share: float) -> None:
        """Work that is done again does not count twice."""
        self.advance(max(share - self._reported, 0))
        self._reported = max(share, self._reported)

    def _despite_losses(self, step: Callable[[], Result]) -> Result:
        def attempt_step() -> Result:
            self._budget = self._budget or self._hand_out()
            try:
                return step()
            except WorkerLost:
                self._budget = None  # the frames are handed out again
                raise

        return retry_on_worker_loss(self.pool, attempt_step)

    def _hand_out(self) -> int:
        pool = self.pool
        shares = shares_of(self.frames, self.settings, self.number, pool.seats, pool.capacity)
        if pool.device == "cuda":
            budgets = list(pool.on_every_worker(CudaTreeWorker.reset_holding))
            _load_onto_gpus(pool, self.all_workers, shares)
        else:
            loading = [pool.submit(worker, TreeWorker.hold, *share)[0] for worker, share in enumerate(shares)]
            budgets = list(map(pool.fetch, loading))
        budget = min(budgets)
        return int(budget if pool.size == 1 else min(budget, rows_within(pool.spare_memory)))

    def _route(self, growth: Growth) -> IntArray:
        """How many pixels each frontier node has."""
        pixels = np.zeros(len(growth.nodes) - growth.frontier, np.int64)
        for own in self.pool.on_every_worker(TreeWorker.route, growth.nodes, growth.frontier):
            pixels += own
        return pixels

    def _deepen(self, growth: Growth, deeper: int, before: float, after: float) -> Growth:
        """The round takes the progress from `before` to `after`."""
        pixels = self._route(growth)
        if not pixels.any():
            raise InputError("the training frames are all empty. Is the person in the camera's view?")
        assert self._budget
        levels, subtrees, done = deeper - growth.depth, [], 0
        for batch in _grow_round(self.pool, self.settings, self._budget, growth.depth, levels, growth.frontier, pixels):
            subtrees.append(batch)
            done += len(batch)
            self._report(before + (after - before) * done / len(pixels))
        return Growth(*graft(growth.nodes, growth.frontier, np.concatenate(subtrees, dtype=NODE)), deeper)

    def _finish(self, growth: Growth) -> Tree:
        self._route(growth)
        return _fill_leaves(self.pool, growth.nodes, self.settings.balance)


def _load_onto_gpus(gpu_workers: Pool, all_workers: Pool, shares: list[tuple[Frames, IntArray]]) -> None:
    """Give each GPU worker its share of frames. The other workers decode them, in parallel."""
    all_workers.regroup()
    loaders = [index for index, seat in enumerate(all_workers.seats) if seat not in gpu_workers.seats]
    loaders = loaders[: MAX_GPU_PRODUCERS * gpu_workers.size] or list(range(all_workers.size))

    def submit_chunks() -> Iterator[Ticket]:
        next_loader = cycle(loaders)
        for start in range(0, max(len(frames) for frames, _ in shares), CHUNK_FRAMES):
            for worker, (frames, frame_indices) in enumerate(shares):
                chunk = frames.between(start, start + CHUNK_FRAMES), frame_indices[start : start + CHUNK_FRAMES]
                (arrays,) = all_workers.submit(next(next_loader), CudaTreeWorker.load_chunk, *chunk)
                yield from gpu_workers.submit(worker, CudaTreeWorker.add_chunk, arrays)

    list(gpu_workers.fetch_ahead(submit_chunks(), 2 * len(loaders)))


def _grow_round(
    pool: Pool, settings: ForestSettings, budget: int, depth: int, levels: int, frontier: int, pixels: IntArray
) -> Iterator[Array]:
    """The subtrees of the frontier, in order, in batches that give a worker about `budget` rows."""
    rows = np.minimum(pixels, settings.rows_per_node << (levels - 1)) * (pixels >= 2 * settings.min_leaf_pixels)
    rates = (rows << 32) // np.maximum(pixels, 1)
    runs = -(-max(rows.sum(), 1) // (budget * pool.size)) * pool.size
    # Runs of nodes with about as many rows in each; a batch is one run for each worker.
    bounds = np.r_[np.searchsorted(np.cumsum(rows) - rows, np.arange(runs) * rows.sum() // runs), len(rows)]
    for first in range(0, runs, pool.size):
        batch = bounds[first : first + pool.size + 1]
        sent = [
            pool.submit(
                worker,
                TreeWorker.gather,
                depth,
                frontier + batch,
                rates[batch[0] : batch[-1]],
                worker,
                results=pool.size,
            )
            for worker in range(pool.size)
        ]
        grown = [
            pool.submit(
                worker, TreeWorker.grow, depth, levels, frontier + int(batch[worker]), *(rows[worker] for rows in sent)
            )
            for worker in range(pool.size)
        ]
        del sent
        for (ticket,) in grown:
            yield pool.fetch(ticket)


def graft(nodes: Array, frontier: int, subtrees: Array) -> tuple[Array, int]:
    """The tree with a heap of splits under each frontier node, laid out level by level, and its new frontier."""
    grown = [nodes[:frontier]]
    owners, places = np.arange(len(subtrees)), np.ones(len(subtrees), np.int64)
    for _ in range(subtrees.shape[1].bit_length() - 1):
        grown.append(subtrees[owners, places])
        splits = grown[-1]["child"] > 0
        owners, places = np.repeat(owners[splits], 2), (2 * places[splits, None] + (0, 1)).ravel()
    nodes = np.concatenate([*grown, np.zeros(len(owners), NODE)], dtype=NODE)
    nodes["child"] = link(nodes["child"] > 0)
    return nodes, len(nodes) - len(owners)


def _fill_leaves(pool: Pool, nodes: Array, balance: float) -> Tree:
    """Splits were chosen on samples, but a leaf's distribution counts every pixel."""
    counts = np.zeros((len(nodes) // 2 + 1, LABELS), np.uint32)
    for cells, amounts in pool.on_every_worker(TreeWorker.count_labels, nodes):
        counts.reshape(-1)[cells] += amounts
    # Small parts cannot always supply their share of an image's pixels; weights make up for it.
    drawn = np.maximum(counts[:, 1:].sum(axis=0), 1)
    weighted = counts * np.r_[1, (drawn.mean() / drawn) ** balance].astype(np.float32)
    leaves = np.empty((len(counts), 2, PARTS_PER_LEAF), np.uint8)
    totals = weighted.sum(axis=1)
    for rank in range(PARTS_PER_LEAF):
        cell = np.arange(len(counts)), weighted.argmax(axis=1)
        leaves[:, 0, rank], leaves[:, 1, rank] = cell[1], np.rint(CERTAIN * (weighted[cell] / totals))
        weighted[cell] = 0
    return Tree(nodes, leaves)
