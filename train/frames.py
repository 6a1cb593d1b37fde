"""What the trainer is handed: frames in shards that any worker can read for itself."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Protocol

from ..render.frame import Crop


class Shard(Protocol):
    """Small enough to send: it says where its frames are, and does not hold them."""

    @property
    def frames(self) -> int: ...

    def read(self, start: int, stop: int) -> Iterator[Crop]: ...


@dataclass(frozen=True)
class Frames:
    """A sequence of frames, as stretches (shard, start, stop)."""

    stretches: tuple[tuple[Shard, int, int], ...]

    @classmethod
    def of(cls, shards: Sequence[Shard]) -> Frames:
        return cls(tuple((shard, 0, shard.frames) for shard in shards))

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((stop - start for _, start, stop in self.stretches), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Crop]:
        for shard, start, stop in self.stretches:
            yield from shard.read(start, stop)

    def __add__(self, other: Frames) -> Frames:
        return Frames(self.stretches + other.stretches)

    def between(self, first: int, last: int) -> Frames:
        """Frames `first` up to but not including `last`."""
        stretches = []
        for number in range(max(bisect_right(self._starts, first) - 1, 0), len(self.stretches)):
            (shard, start, stop), before = self.stretches[number], self._starts[number]
            low, high = start + max(first - before, 0), min(start + last - before, stop)
            if before >= last:
                break
            if low < high:
                stretches.append((shard, low, high))
        return Frames(tuple(stretches))

    def round_from(self, first: int, count: int) -> Frames:
        """So many frames, starting again after the last."""
        first %= len(self)
        laps = range(0, first + count, len(self))
        return sum((self.between(max(first - lap, 0), first + count - lap) for lap in laps), Frames(()))

    def in_batches(self, size: int) -> list[Frames]:
        return [self.between(first, first + size) for first in range(0, len(self), size)]
