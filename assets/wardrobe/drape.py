"""How cloth hangs: it spans hollows, and falls from whatever is widest above it."""

import numpy as np

from ..foundation.arrays import BoolArray, FloatArray, IntArray
from ..foundation.jit import kernel
from ..rotations import aligning
from ..skeleton import X, Y, Z

ANGLES = np.linspace(0, 2 * np.pi, 20, endpoint=False)
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES)])
SLICES = 14


def ramp(values: FloatArray, start: float, end: float) -> FloatArray:
    """0 at `start`, rising smoothly to 1 at `end`."""
    share = np.clip((values - start) / (end - start), 0, 1)
    smooth: FloatArray = share * share * (3 - 2 * share)
    return smooth


class Tube:
    """A stack of convex rings round `points`, from `start` to `end`.

    Towards the end it narrows by at most `taper` metres a metre, and it is `ease` wider than the points.
    Angle 0 faces `front`.
    """

    def __init__(
        self, points: FloatArray, start: FloatArray, end: FloatArray, taper: float, ease: float, front: FloatArray = Z
    ) -> None:
        self.start = start
        self.length = float(np.linalg.norm(end - start))
        self.axes = aligning(X, Y, end - start, front)
        local = (points - start) @ self.axes
        stops = np.linspace(0, self.length, SLICES)
        gaps = np.abs(local[:, 0] - stops[:, None])
        # A slice is as thick as it must be to catch a whole ring of a light mesh.
        thickness = np.maximum(np.partition(gaps, 11, axis=1)[:, 11], max(0.6 * stops[1], 0.015))
        support = _furthest(local[:, 1:] @ DIRECTIONS, gaps <= thickness[:, None])
        fall = taper * stops[:, None]
        self.support = np.maximum(np.maximum.accumulate(support + fall) - fall, 0.005) + ease

    def radii(self, along: FloatArray, outwards: FloatArray) -> FloatArray:
        """The tube's radius `along` metres from its start, in the unit directions `outwards` (N, 2)."""
        place = np.clip(along / self.length, 0, 1 - 1e-9) * (SLICES - 1)
        below = place.astype(int)
        share = (place - below)[:, None]
        support = self.support[below] * (1 - share) + self.support[below + 1] * share
        radii: FloatArray = (support / np.maximum(outwards @ DIRECTIONS, 1e-3)).min(axis=1)
        return radii

    def push(self, points: FloatArray) -> FloatArray:
        """(N, 3) displacements that carry points out to the tube."""
        local = (points - self.start) @ self.axes
        distance = np.maximum(np.linalg.norm(local[:, 1:], axis=1), 1e-6)
        outwards = local[:, 1:] / distance[:, None]
        gap = np.maximum(self.radii(local[:, 0], outwards) - distance, 0)
        displacements: FloatArray = (outwards * gap[:, None]) @ self.axes[:, 1:].T
        return displacements

    def sheet(self, angles: FloatArray, extra: FloatArray) -> tuple[FloatArray, IntArray]:
        """The tube itself as a two-sided grid. `extra` (rings, angles) is added to its radius."""
        rings, columns = extra.shape
        along = np.repeat(np.linspace(0, self.length, rings), columns)
        outwards = np.tile(np.c_[np.cos(angles), np.sin(angles)], (rings, 1))
        local = np.c_[along, outwards * (self.radii(along, outwards) + extra.ravel())[:, None]]
        corner = np.arange(rings * columns).reshape(rings, columns)[:-1, :-1].reshape(-1, 1)
        faces = np.concatenate([corner + np.array([0, 1, columns + 1]), corner + np.array([0, columns + 1, columns])])
        return self.start + local @ self.axes.T, np.concatenate([faces, faces[:, ::-1]])


@kernel
def _furthest(reach: FloatArray, inside: BoolArray) -> FloatArray:
    """(slices, directions), of the points (N, directions) that are `inside` (slices, N) each."""
    furthest = np.full((len(inside), reach.shape[1]), -np.inf)
    for level in range(len(inside)):
        for point in range(len(reach)):
            for direction in range(reach.shape[1] * inside[level, point]):
                furthest[level, direction] = max(furthest[level, direction], reach[point, direction])
    return furthest


def creases(points: FloatArray, seed: int) -> FloatArray:
    """(N,) from 0 to 1: folds about a hand wide."""
    rng = np.random.default_rng(seed)
    waves = rng.normal(0, 1, (3, 6)) * np.array([[45], [28], [45]])
    return ramp(np.sin(waves.T @ points.T + rng.uniform(0, 7, (6, 1)), dtype=np.float32).sum(axis=0), -3, 3)
