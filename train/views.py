"""The people of rooms, as the forest learns from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter

from ..assets.foundation.hashing import unit
from ..render.frame import Crop
from .frames import Frames, Shard

LEAST_SHOWN = 0.2
TOUCHING = 80  # millimetres


def _chance(crop: Crop, draw: int) -> float:
    """A random number that follows from the frame alone."""
    return float(unit(np.uint64(crop.depth.sum()), np.array([draw]))[0])


@dataclass(frozen=True)
class CutOuts:
    """One person of each room, as a finder would cut them out: less what hides them, and often with what they touch."""

    rooms: Shard
    person: int

    @property
    def frames(self) -> int:
        return self.rooms.frames

    def read(self, start: int, stop: int) -> Iterator[Crop]:
        return map(self._cut, self.rooms.read(start, stop))

    def _cut(self, room: Crop) -> Crop:
        company, reach = room.company, int(_chance(room, self.person) ** 2 * room.intrinsics[0] / 50)
        assert company
        if self.person >= len(company.joints) or company.shown[self.person] < LEAST_SHOWN:
            return Crop(
                0,
                0,
                room.depth[:0, :0].copy(),
                room.labels[:0, :0].copy(),
                room.joints * np.nan,
                room.visible & False,
                room.intrinsics,
            )
        own = company.owners == self.person + 1
        rows, columns = (np.flatnonzero(own.any(axis=axis)) for axis in (1, 0))
        top, left = max(rows[0] - reach, 0), max(columns[0] - reach, 0)
        window = np.s_[top : rows[-1] + reach + 1, left : columns[-1] + reach + 1]
        depth, own = room.depth[window], own[window]
        nearest = minimum_filter(np.where(own, depth, 65535).astype(np.int32), 2 * reach + 1) if reach else 65535
        kept = own | (np.abs(depth.astype(np.int32) - nearest) < TOUCHING)
        joints, visible = company.joints[self.person], company.visible[self.person]
        return Crop(
            room.left + left, room.top + top, depth * kept, room.labels[window] * own, joints, visible, room.intrinsics
        )


def cut_outs(rooms: Frames, person: int) -> Frames:
    return Frames(tuple((CutOuts(shard, person), start, stop) for shard, start, stop in rooms.stretches))


def interleaved(*kinds: Frames) -> Frames:
    """So that any long stretch has its share of each kind."""
    placed = [
        ((place + 0.5) / len(kind.stretches), stretch) for kind in kinds for place, stretch in enumerate(kind.stretches)
    ]
    return Frames(tuple(stretch for _, stretch in sorted(placed, key=lambda pair: pair[0])))
