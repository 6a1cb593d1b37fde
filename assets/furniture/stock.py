"""The furniture of a split. A piece is built when it is first drawn, and then stands in many rooms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..foundation.arrays import FloatArray
from ..foundation.hashing import key_of
from ..imported.props import Prop
from . import SHAPES, furniture, kinds, sample_size, things

PIECES_PER_KIND = 256
PROP_ODDS = 12  # of all the user's props together


class Piece(NamedTuple):
    size: FloatArray  # (3,)
    things: FloatArray  # (things, THING), standing on the floor about the origin


class Stock:
    def __init__(self, props: Sequence[Prop], seed: int, split: str) -> None:
        self._names, self._identity = list(kinds()), (seed, split, "furniture")
        self._ends = np.cumsum([kind["odds"] for kind in kinds().values()] + [PROP_ODDS / len(props) for _ in props])
        self._props = [
            Piece(prop.size, things(shape, prop.size[None] * (0, 0.5, 0), prop.size))
            for shape, prop in enumerate(props, len(SHAPES))
        ]
        self._built: dict[tuple[str, int], Piece] = {}

    def draw(self, count: int, rng: np.random.Generator) -> list[Piece]:
        drawn, own = np.searchsorted(self._ends, rng.random(count) * self._ends[-1]).tolist(), len(self._names)
        return [self.one(self._names[kind], rng) if kind < own else self._props[kind - own] for kind in drawn]

    def one(self, kind: str, rng: np.random.Generator) -> Piece:
        name = kind, int(rng.random() * PIECES_PER_KIND)
        if name not in self._built:
            own = np.random.default_rng(key_of(*self._identity, *name))
            size = sample_size(kind, own)
            self._built[name] = Piece(size, furniture(kind, size, own))
        return self._built[name]
