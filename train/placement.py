"""Which worker holds which frames. A frame stays with one seat through all the trees."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..assets.foundation.arrays import IntArray
from .frames import Frames
from .settings import ForestSettings


def window_of(tree: int, total: int, settings: ForestSettings) -> tuple[int, int]:
    """A tree's first frame, and how many it takes. They wrap round at the end."""
    count = min(settings.images_per_tree or total, total)
    return tree * count % total, count


def shares_of(
    frames: Frames, settings: ForestSettings, tree: int, seats: Sequence[int], capacity: int
) -> list[tuple[Frames, IntArray]]:
    """For each seat, its frames of this tree, and their places among all the tree's."""
    total = len(frames)
    windows = [window_of(number, total, settings) for number in range(settings.trees)]
    # Between these cuts, all frames serve the same trees. So even shares of each stretch are even for every tree.
    cuts = sorted({0, total, *(edge % total for first, count in windows for edge in (first, first + count))})
    start, count = windows[tree]
    held: dict[int, list[tuple[int, int]]] = {seat: [] for seat in seats}
    for first, last in pairwise(cuts):
        if (first - start) % total < count:
            owners = np.arange(last - first) * capacity // (last - first)
            # The frames of an empty seat are shared out, and nobody else's move.
            orphans = np.flatnonzero(~np.isin(owners, seats))
            owners[orphans] = np.array(seats)[np.arange(len(orphans)) * len(seats) // max(len(orphans), 1)]
            for low, high in pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)).tolist(), len(owners)]):
                held[int(owners[low])].append((first + low, first + high))
    return [
        (
            sum((frames.between(*span) for span in spans), Frames(())),
            (np.concatenate([np.arange(0), *(np.arange(*span) for span in spans)]) - start) % total,
        )
        for spans in held.values()
    ]
