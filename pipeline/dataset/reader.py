"""Opening a dataset."""

import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ...assets.charts import CHART_NAMES
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ...assets.foundation.work import Pool
from ...assets.parts import PART_NAMES
from ...assets.skeleton import JOINT_NAMES
from ...render.frame import Frame
from ...render.scene import Scene
from ...train.frames import Frames
from ..cluster.reach import check_input
from ..storage.locations import locate
from .manifest import MANIFEST, Manifest, Source, first_repeat
from .shard import GROUP_ROWS, ShardFile, ShardWith

if TYPE_CHECKING:
    import ray.data


class Dataset:
    """The frames of a finished dataset, by index or in order. It is at a path or at any fsspec URL."""

    joint_names = JOINT_NAMES
    part_names = PART_NAMES
    chart_names = CHART_NAMES

    def __init__(self, path: str | PathLike[str] | Location) -> None:
        self.path = locate(path)
        manifest = Manifest.load(self.path)
        self.split, self.credits = manifest.split, manifest.credits
        self.sources, self.shards = manifest.sources, manifest.shards
        self._firsts = [shard.first for shard in self.shards]

    @property
    def crops(self) -> Frames:
        """The frames as they are stored, cut down to their readings."""
        return Frames.of(self.shards)

    @property
    def channels(self) -> tuple[str, ...]:
        """Those of colour, normals and surface that its frames have."""
        return self.sources[0].channels

    def crops_with(self, *channels: str) -> Frames:
        if missing := [name for name in channels if name not in self.channels]:
            raise InputError(
                f"{self.path} has no {' or '.join(missing)}, which a network needs. Generate it with --recipe network."
            )
        return Frames.of([ShardWith(shard, channels) for shard in self.shards])

    def __len__(self) -> int:
        return self._firsts[-1] + self.shards[-1].frames

    def __iter__(self) -> Iterator[Frame]:
        return (frame for shard in self.shards for frame in shard.whole_frames(0, shard.frames))

    def __getitem__(self, index: SupportsIndex) -> Frame:
        shard, row = self._find(index)
        (frame,) = shard.whole_frames(row, row + 1)
        return frame

    def scene(self, index: SupportsIndex) -> Scene:
        """What the frame was rendered from: its camera's place, and its person's."""
        shard, row = self._find(index)
        return shard.scene(row)

    def source(self, index: SupportsIndex) -> Source:
        """The recipe behind a frame."""
        ends = np.cumsum([source.frames for source in self.sources])
        return self.sources[bisect_right(ends, self._find(index)[0].first)]

    def to_ray(self) -> ray.data.Dataset:
        """A row a frame, with `index` and the fields of `Frame`. Ray must be running."""
        import ray

        # Ray Data would start an instance with Ray's own defaults, which contact the outside.
        if not ray.is_initialized():
            raise InputError("call ray.init() before to_ray().")
        import ray.data

        shards = self.shards

        def decode(batch: dict[str, Any]) -> Iterator[dict[str, Any]]:
            for shard in (shards[number] for number in batch["id"]):
                for start in range(0, shard.frames, GROUP_ROWS):
                    stop = min(start + GROUP_ROWS, shard.frames)
                    columns = zip(*shard.whole_frames(start, stop), strict=True)
                    indices = {"index": shard.first + np.arange(start, stop)}
                    fields = zip(Frame._fields, map(np.stack, columns), strict=True)
                    yield indices | {name: values for name, values in fields if values.size}

        numbers = ray.data.range(len(shards), override_num_blocks=len(shards))
        frames: ray.data.Dataset = numbers.map_batches(decode, batch_size=None)
        return frames

    def check_reach(self, pool: Pool) -> None:
        check_input(pool, self.path / MANIFEST)

    def _find(self, index: SupportsIndex) -> tuple[ShardFile, int]:
        place = operator.index(index)
        if not -len(self) <= place < len(self):
            raise IndexError(f"frame {place} of a dataset of {len(self)}")
        place %= len(self)
        shard = self.shards[bisect_right(self._firsts, place) - 1]
        return shard, place - shard.first


def check_distinct(datasets: Sequence[Dataset]) -> None:
    owners = [dataset.path for dataset in datasets for _ in dataset.sources]
    if repeat := first_repeat([source for dataset in datasets for source in dataset.sources]):
        raise InputError(
            f"{owners[repeat[0]]} and {owners[repeat[1]]} repeat each other's frames. "
            "Name each dataset once, and give each its own --seed."
        )
