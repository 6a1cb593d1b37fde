"""Motion as a file has it, before anything is known about its skeleton."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ..assets.foundation.jit import kernel
from ..assets.rotations import applied, matrix_at, plus, product, row3, set_matrix, set_row

FLIP = np.array([-1.0, 1, 1])
DEFAULT_FPS = 30  # assumed where a file has no frame rate


@dataclass(frozen=True)
class SourceJoint:
    """A joint in the file's own units and axes."""

    name: str  # empty for the mere end of a bone
    parent: int  # -1 for a root; parents come first
    offset: FloatArray  # (3,), from the parent at rest
    turn: Callable[[], FloatArray]  # gives (frames, 3, 3), from its rest, as its parent sees it
    translation: FloatArray | None = None  # (frames, 3), in place of the offset
    missing: BoolArray | None = None  # (frames,): where the file's values were not finite, and were filled in


def euler(axes: tuple[int, ...], angles: FloatArray, unit: float = 1.0) -> FloatArray:
    """(..., 3, 3) from angles (..., axes) in units of so many radians, outermost first."""
    rows = angles.reshape(math.prod(angles.shape[:-1]), len(axes))
    radians = np.multiply(rows.T, unit, dtype=np.float32, order="C")  # numpy has vector code for these
    return _euler(np.array(axes, np.int64), np.cos(radians), np.sin(radians)).reshape(*angles.shape[:-1], 3, 3)


@kernel
def _euler(axes: IntArray, cosines: FloatArray, sines: FloatArray) -> FloatArray:
    count = cosines.shape[1]
    entries = np.zeros((9, count), np.float32)  # a row for each, so that the loops run in vector registers
    entries[0] = entries[4] = entries[8] = 1
    for column in range(len(axes)):
        cosine, sine = cosines[column], sines[column]
        for row in range(0, 9, 3):
            first, second = entries[row + (axes[column] + 1) % 3], entries[row + (axes[column] + 2) % 3]
            for frame in range(count):
                a, b = first[frame], second[frame]
                first[frame], second[frame] = a * cosine[frame] + b * sine[frame], b * cosine[frame] - a * sine[frame]
    turns = np.empty((count, 9))
    for frame in range(count):
        for entry in range(9):
            turns[frame, entry] = entries[entry, frame]
    return turns


@dataclass(frozen=True)
class Motion:
    """Works out a joint's place in the world when it is first asked for, so fingers cost nothing."""

    path: Path
    joints: list[SourceJoint]
    frames: int
    fps: float  # 0 if the file does not say
    warnings: list[str] = field(default_factory=list)
    take: str = ""  # its name, in a format that can hold several
    up: FloatArray | None = None  # (3,), if the format says
    blank: BoolArray | None = None  # (frames,): rows of zeros, which converters write where they lost the actor

    @property
    def place(self) -> str:
        """For messages."""
        return f"{self.path}, {self.take!r}" if self.take else str(self.path)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.joints]
        for index, joint in enumerate(self.joints):
            if joint.parent >= 0:
                children[joint.parent].append(index)
        return children

    def lineage(self, index: int) -> list[int]:
        """The joints from the root down to this one."""
        return self._lineages[index]

    @cached_property
    def _lineages(self) -> list[list[int]]:
        lineages: list[list[int]] = [[] for _ in range(len(self.joints) + 1)]
        for index, joint in enumerate(self.joints):
            lineages[index] = [*lineages[joint.parent], index]
        return lineages

    def rest_position(self, index: int) -> FloatArray:
        position: FloatArray = self._rest[index]
        return position

    def rotation(self, index: int) -> FloatArray:
        """(frames, 3, 3), from the rest pose to the world."""
        return self._place(index)[0]

    def position(self, index: int) -> FloatArray:
        """(frames, 3)."""
        return self._place(index)[1]

    def mirrored(self) -> Motion:
        """With x turned round."""

        def flipped(joint: SourceJoint) -> SourceJoint:
            moves = None if joint.translation is None else joint.translation * FLIP
            return replace(
                joint, offset=joint.offset * FLIP, turn=lambda: joint.turn() * np.outer(FLIP, FLIP), translation=moves
            )

        return replace(self, joints=list(map(flipped, self.joints)))

    @cached_property
    def _rest(self) -> FloatArray:
        places = np.zeros((len(self.joints) + 1, 3))
        for index, joint in enumerate(self.joints):
            places[index] = places[joint.parent] + joint.offset
        return places

    @cached_property
    def _placed(self) -> dict[int, tuple[FloatArray, FloatArray]]:
        return {-1: (np.tile(np.eye(3), (self.frames, 1, 1)), np.zeros((self.frames, 3)))}

    def _place(self, index: int) -> tuple[FloatArray, FloatArray]:
        for link in () if index in self._placed else self.lineage(index):
            if link not in self._placed:
                joint = self.joints[link]
                steps = joint.offset[None] if joint.translation is None else joint.translation
                local = (np.ascontiguousarray(values, np.float64) for values in (joint.turn(), steps))
                self._placed[link] = _carry(*self._placed[joint.parent], *local)
        return self._placed[index]


@kernel
def _carry(
    above: FloatArray, origins: FloatArray, turns: FloatArray, steps: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """A joint's rotations and positions from its parent's. `steps` has a row for each frame, or one for all."""
    assert len(turns) == len(above)
    rotations, positions = np.empty_like(above), np.empty_like(origins)
    for frame in range(len(above)):
        turn, step = matrix_at(turns, frame), row3(steps, min(frame, len(steps) - 1))
        set_row(positions, frame, plus(row3(origins, frame), applied(matrix_at(above, frame), step)))
        set_matrix(rotations, frame, product(matrix_at(above, frame), turn))
    return rotations, positions
