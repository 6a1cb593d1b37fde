"""Random numbers that are a function of an identity, so that no order of work can change them."""

import hashlib
from typing import Any

import numpy as np

from .arrays import FloatArray, IntArray
from .jit import formula


def key_of(*names: object) -> np.uint64:
    """A 64-bit key for a tuple of seeds and names."""
    digest = hashlib.sha256("\0".join(map(str, names)).encode(errors="replace")).digest()
    return np.uint64(int.from_bytes(digest[:8], "little"))


@formula
def mix(key: Any, counter: Any) -> Any:
    """The `counter`-th output of the SplitMix64 generator seeded with `key`; arrays work too."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@formula
def unit(key: Any, counter: Any) -> Any:
    """The same, as a number in [0, 1)."""
    return np.int64(mix(key, counter) >> np.uint64(11)) * 2.0**-53


class Draws:
    """Named random draws for many identities at once. A new name leaves the others as they were."""

    def __init__(self, identities: IntArray, *names: object) -> None:
        self._identities = identities
        self._names = names

    def bits(self, name: str) -> IntArray:
        bits: IntArray = mix(key_of(*self._names, name), self._identities)
        return bits

    def uniform(self, name: str, low: float = 0.0, high: float = 1.0) -> FloatArray:
        values: FloatArray = low + (high - low) * unit(key_of(*self._names, name), self._identities)
        return values

    def below(self, name: str, count: int) -> IntArray:
        return (self.uniform(name) * count).astype(np.int64)

    def pick(self, name: str, odds: FloatArray) -> IntArray:
        """Indices into `odds`, in those proportions."""
        ends = np.cumsum(odds)
        picks: IntArray = np.searchsorted(ends[:-1], self.uniform(name) * ends[-1], side="right")
        return picks
