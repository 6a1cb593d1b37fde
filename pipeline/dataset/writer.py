"""Filling a dataset's folder with shards, from wherever an earlier run left off."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, digest_of, write_whole
from ...assets.foundation.work import InProcessPool, Pool
from ..cluster.reach import check_output, require_folder
from ..progress import progress
from ..storage.outputs import can_reuse, claimed_folder
from ..storage.room import check_room
from .manifest import MANIFEST, PLAN, Manifest, Source, read_plan, write_plan
from .shard import ShardFile

SHARD_NAME = re.compile(r"shard-(\d+)-(\d+)-[0-9a-f]{12}\.parquet")


@dataclass(frozen=True)
class Slot:
    """A shard that a dataset is to have."""

    folder: Location
    plan_digest: str
    indices: range
    size: tuple[int, int]  # of its images

    def describe(self, data: bytes | memoryview) -> ShardFile:
        """The name vouches for the bytes and the plan. So a shard is its own record, and nothing overwrites it."""
        sha256 = hashlib.sha256(data).hexdigest()
        tag = digest_of([self.plan_digest, self.indices[0], sha256])[:12]
        name = f"shard-{self.indices[0]:08d}-{self.indices[-1]:08d}-{tag}.parquet"
        return ShardFile(self.folder / name, self.indices[0], len(self.indices), self.size, len(data), sha256)

    def fill(self, data: bytes | memoryview) -> ShardFile:
        require_folder(self.folder / PLAN)
        shard = self.describe(data)
        write_whole(shard.path, data)
        return shard


class DatasetWriter:
    """Nothing in the folder changes before `fill`."""

    def __init__(self, folder: Location, plan: dict[str, Any], pool: Pool) -> None:
        self.folder, self.plan, self.pool = folder.absolute(), plan, pool
        self.is_stale = False  # whether what the folder holds is of another plan, and must go
        self._plan_digest = digest_of(plan)
        self._shards: dict[Slot, ShardFile] = {}

    def slot(self, indices: range, size: tuple[int, int]) -> Slot:
        return Slot(self.folder, self._plan_digest, indices, size)

    def files(self) -> dict[Location, range]:
        named = ((path, SHARD_NAME.fullmatch(path.name)) for path in self.folder.glob("shard-*"))
        return {path: range(int(match[1]), int(match[2]) + 1) for path, match in named if match}

    def missing(self, slots: list[Slot]) -> list[Slot]:
        """Takes in the sound shards that are there."""
        wanted = {} if self.is_stale else {slot.indices: slot for slot in slots}
        files = sorted(self.files().items(), key=lambda item: item[0].name)
        jobs = [(wanted[indices], path) for path, indices in files if indices in wanted]
        # A disk is read sooner than workers start.
        readers = InProcessPool() if isinstance(self.folder, Path) or not jobs else self.pool
        self._shards = {slot: shard for (slot, _), shard in zip(jobs, readers.map(_adopt, jobs), strict=True) if shard}
        return [slot for slot in slots if slot not in self._shards]

    def fill(self, task: str, make: Callable[[Any, Any], ShardFile], jobs: dict[Slot, Any], size: float) -> None:
        """Have the workers `make` each job's shard, which take about `size` bytes in all."""
        to_go = self.files() if self.is_stale else {}
        check_room(self.folder, size, to_go)
        for path in (self.folder / MANIFEST, *to_go) if self.is_stale else ():
            path.unlink(missing_ok=True)
        write_plan(self.folder, self.plan)
        with progress(task, sum(len(slot.indices) for slot in jobs)) as advance:
            for slot, shard in zip(jobs, self.pool.map(make, jobs.values()), strict=True):
                self._shards[slot] = shard
                advance(shard.frames)

    def finish(self, split: str, credits: list[str], sources: list[Source]) -> None:
        shards = sorted(self._shards.values(), key=lambda shard: shard.first)
        write_plan(self.folder, self.plan)
        Manifest(split, credits, self.plan, sources, shards).save(self.folder)
        for path in self.files().keys() - {shard.path for shard in shards}:
            path.unlink(missing_ok=True)


def _adopt(_: object, job: tuple[Slot, Location]) -> ShardFile | None:
    slot, path = job
    shard = slot.describe(path.read_bytes())
    return shard if shard.path.name == path.name else None


@contextmanager
def dataset_writer(
    folder: Location, plan: dict[str, Any], frames: int, pool: Pool, overwrite: bool
) -> Iterator[DatasetWriter]:
    """Holds the folder. Shards of another plan, or past so many `frames`, take `overwrite` to lose."""
    with claimed_folder(folder, read_plan) as old:
        writer = DatasetWriter(folder, plan, pool)
        had = max((indices.stop for indices in writer.files().values()), default=0)
        if old is not None:
            writer.is_stale = not can_reuse(folder, old, plan, overwrite or not had)
        if had > frames and not overwrite:
            raise InputError(
                f"{folder} already has {had:,} frames, counting any of an unfinished run. "
                f"To cut it to {frames:,}, pass --overwrite."
            )
        check_output(pool, writer.folder)
        yield writer
