"""What an export format is, and how its work is shared out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...assets.foundation.files import Location
from ...assets.foundation.work import Advance, Pool, Result
from ...render.frame import Frame
from ..cluster.reach import require_folder
from ..dataset.reader import Dataset
from ..dataset.shard import ShardFile

MARK = "export.json"
Numbered = Iterator[tuple[int, Frame]]


@dataclass(frozen=True)
class Format:
    write: Callable[[Dataset, Location, Pool, Advance], None]
    files: dict[str, str]  # for each sub-folder, a pattern of the names that it writes there
    file_count: Callable[[Dataset], int]
    extra_bytes: int  # that a frame takes, about, beyond its size in a shard
    needs_one_size: bool = False
    revision: int = 1  # increases when the files' contents change, so that an earlier export is not reused


def by_shard(
    work: Callable[[Location, Numbered], Result], dataset: Dataset, folder: Location, pool: Pool, advance: Advance
) -> Iterator[Result]:
    """`work(folder, frames)` for each shard, on the workers, in order."""
    jobs = ((work, folder, shard) for shard in dataset.shards)
    for shard, result in zip(dataset.shards, pool.map(_on_shard, jobs), strict=True):
        yield result
        advance(shard.frames)


def _on_shard(_: object, job: tuple[Callable[[Location, Numbered], Any], Location, ShardFile]) -> Any:
    work, folder, shard = job
    require_folder(folder / MARK)
    return work(folder, enumerate(shard.whole_frames(0, shard.frames), shard.first))
