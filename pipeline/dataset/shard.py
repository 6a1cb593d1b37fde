"""One Parquet file of frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, file_digest
from ...render.frame import CHANNELS, Crop, Frame
from ...render.scene import Scene
from ..storage.copies import cached_shard
from .schema import CROP_COLUMNS, SCENE_COLUMNS, crops_of, scene_of

GROUP_ROWS = 25  # few, so that one frame is cheap to read
REMEDY = "Run the command that made the dataset again, to rebuild it."
DAMAGE = (ValueError, OSError, KeyError, IndexError, TypeError, pa.ArrowException)  # what reading a bad one raises


def encode_shard(groups: Iterable[pa.Table]) -> memoryview:
    groups, sink = iter(groups), pa.BufferOutputStream()
    first = next(groups)
    # The images are compressed already, and statistics of them would help nobody.
    with pq.ParquetWriter(
        sink, first.schema, compression="none", use_dictionary=False, write_statistics=["index"]
    ) as writer:
        for group in chain([first], groups):
            writer.write_table(group)
    return memoryview(sink.getvalue())


@dataclass(frozen=True)
class ShardFile:
    path: Location
    first: int  # frame, in its dataset
    frames: int
    size: tuple[int, int]  # of its images: width and height
    bytes: int
    sha256: str

    def read(self, start: int, stop: int, channels: Sequence[str] = ()) -> Iterator[Crop]:
        """With those of the `channels` that it has."""
        with self._open(is_glance=stop - start == 1) as file:
            for batch in _batches(file, start, stop, [*CROP_COLUMNS, *channels]):
                yield from crops_of(batch, self.size)

    def whole_frames(self, start: int, stop: int) -> Iterator[Frame]:
        return (crop.whole(*self.size) for crop in self.read(start, stop, CHANNELS))

    def batches(self, start: int, stop: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        with self._open(is_glance=False) as file:
            yield from _batches(file, start, stop, columns)

    def scene(self, row: int) -> Scene:
        with self._open(is_glance=True) as file:
            (batch,) = _batches(file, row, row + 1, SCENE_COLUMNS)
            return scene_of(batch.to_pylist()[0])

    @contextmanager
    def _open(self, is_glance: bool) -> Iterator[pq.ParquetFile]:
        try:
            local = self.path if isinstance(self.path, Path) else cached_shard(self.path, self.sha256)
            status = local.stat()
        except FileNotFoundError:
            raise InputError(f"{self.path}: this shard is missing. {REMEDY}") from None
        state = local, self.sha256, status.st_ctime_ns, status.st_size
        if not _is_sound(*state):
            if local is not self.path:
                local.unlink(missing_ok=True)
            raise InputError(f"{self.path}: this shard is damaged (its SHA-256 is not the manifest's). {REMEDY}")
        try:
            # Only those who jump about come back soon enough to be worth a footer's memory.
            with pq.ParquetFile(
                pa.OSFile(str(local)), metadata=_footer(*state) if is_glance else None, pre_buffer=False
            ) as file:
                yield file
        except DAMAGE as error:
            raise InputError(f"{self.path}: this shard is damaged ({error}). {REMEDY}") from None


@dataclass(frozen=True)
class ShardWith:
    """A shard whose crops come with these channels."""

    shard: ShardFile
    channels: tuple[str, ...]

    @property
    def frames(self) -> int:
        return self.shard.frames

    def read(self, start: int, stop: int) -> Iterator[Crop]:
        return self.shard.read(start, stop, self.channels)


def _batches(file: pq.ParquetFile, start: int, stop: int, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
    for group in range(start // GROUP_ROWS, -(-stop // GROUP_ROWS)):
        table = file.read_row_group(group, columns, use_threads=False)
        skip, rows = max(start - group * GROUP_ROWS, 0), min(stop - group * GROUP_ROWS, GROUP_ROWS)
        if not rows <= len(table) <= GROUP_ROWS:
            raise ValueError("it does not have the manifest's number of frames")
        yield from table.slice(skip, rows - skip).to_batches()


@lru_cache(maxsize=1 << 17)
def _is_sound(path: Path, sha256: str, changed: int, size: int) -> bool:
    """Found out once a process, or again if the file has changed."""
    return file_digest(path) == sha256


@lru_cache(maxsize=1024)
def _footer(path: Path, *_: object) -> pq.FileMetaData:
    return pq.read_metadata(path)
