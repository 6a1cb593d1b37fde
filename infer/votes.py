"""Offset votes (Girshick et al., ICCV 2011): each pixel says where every joint is, seen or hidden.

Neighbouring leaves share a cell, which keeps for each joint the commonest offset to it, and how common that was.
"""

from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import Array, BoolArray, FloatArray, IntArray
from ..assets.foundation.jit import kernel
from ..assets.skeleton import MIRRORED_JOINTS
from .forest import Survey
from .proposals import EVIDENCE, MODES, Modes, climb

OFFSET_UNIT = 0.0125  # metres
SURE = 127
MOST_VOTES = 400  # the strongest so many, for each joint
AGREEMENT = 0.2  # metres


@dataclass(frozen=True)
class Ballot:
    """One tree's votes."""

    roots: BoolArray  # (nodes,), those that the cells hang from
    cells: IntArray  # (leaves,) int32
    table: IntArray  # (cells, 4, joints) int8: x, y and z in OFFSET_UNITs, and a weight out of SURE

    @classmethod
    def of(cls, nodes: Array, roots: BoolArray, table: IntArray) -> Ballot:
        return cls(roots, cells_of(nodes, roots), table)


@kernel
def cells_of(nodes: Array, roots: BoolArray) -> IntArray:
    """Each leaf's cell, or -1 if it hangs from no root."""
    above, cells, count = np.full(len(nodes), -1, np.int32), np.empty(len(nodes) // 2 + 1, np.int32), 0
    for node in range(len(nodes)):
        if roots[node]:
            above[node], count = count, count + 1
        child = nodes[node].child
        if child > 0:
            above[child] = above[child + 1] = above[node]
        else:
            cells[-child] = above[node]
    return cells


@dataclass(frozen=True)
class Votes:
    places: FloatArray  # (N, 4, joints) float32: x, y, z, and a weight from 0 to 1
    areas: FloatArray  # (N,) float32, square metres that each stands for

    @classmethod
    def cast(cls, ballots: list[Ballot], leaves: IntArray, survey: Survey) -> Votes:
        """`leaves` (trees, views, pixels) are from `Forest.reach`. The trees that have no ballot do not vote."""
        views, joints = leaves.shape[1], ballots[0].table.shape[2]
        places = np.empty((len(ballots), *leaves.shape[1:], 4, joints), np.float32)
        for ballot, own, out in zip(ballots, leaves, places, strict=False):
            _cast(ballot.table, ballot.cells, own, survey.points, out)
        return cls(places.reshape(-1, 4, joints), np.tile(survey.areas / (len(ballots) * views), len(ballots) * views))

    def modes(self, bandwidth: FloatArray, threshold: FloatArray) -> Modes:
        return Modes(*_modes(self.places, self.areas, bandwidth, threshold))

    def reconsidered(self) -> Votes:
        """Each vote weighted by how well the rest of its cell's skeleton agrees with what most votes say.

        A cell that has left for right, or the back for the front, is wrong about many joints at once.
        """
        count = self.places.shape[2]
        first = self.modes(np.full(count, 0.1), np.full(count, 0.1))
        best = np.nan_to_num(first.evidence[..., 1], nan=-np.inf).argmax(axis=1)
        consensus = np.nan_to_num(first.surface[np.arange(count), best].T).astype(np.float32, order="C")
        shares = np.nan_to_num(np.exp(first.evidence[np.arange(count), best, 2])).astype(np.float32)
        return Votes(_reweighted(self.places, consensus, shares), self.areas)


@kernel
def _cast(table: IntArray, cells: IntArray, leaves: IntArray, points: FloatArray, out: FloatArray) -> None:
    unit, share = np.float32(OFFSET_UNIT), np.float32(1 / SURE)
    for view in range(len(leaves)):
        across = -unit if view else unit
        for pixel in range(len(points)):
            cell = np.uint32(cells[leaves[view, pixel]])
            for joint in range(table.shape[2]):
                own = np.uint32(MIRRORED_JOINTS[joint] if view else joint)
                out[view, pixel, 0, joint] = points[pixel, 0] + across * np.float32(table[cell, 0, own])
                out[view, pixel, 1, joint] = points[pixel, 1] + unit * np.float32(table[cell, 1, own])
                out[view, pixel, 2, joint] = points[pixel, 2] + unit * np.float32(table[cell, 2, own])
                out[view, pixel, 3, joint] = share * np.float32(table[cell, 3, own])


@kernel
def _reweighted(places: FloatArray, consensus: FloatArray, shares: FloatArray) -> FloatArray:
    joints, out = places.shape[2], places.copy()
    stakes, agreed = np.empty(joints, np.float32), np.empty(joints, np.float32)
    sharpness, prior = np.float32(1 / AGREEMENT**2), np.float32(0.05)
    for vote in range(len(places)):
        for joint in range(joints):
            x, y, z = (
                places[vote, 0, joint] - consensus[0, joint],
                places[vote, 1, joint] - consensus[1, joint],
                places[vote, 2, joint] - consensus[2, joint],
            )
            stakes[joint] = places[vote, 3, joint] * shares[joint]
            agreed[joint] = stakes[joint] / (np.float32(1) + (x * x + y * y + z * z) * sharpness)
        all_stakes, all_agreed = stakes.sum(), agreed.sum()
        for joint in range(joints):
            agreement = (all_agreed - agreed[joint] + prior / 2) / (all_stakes - stakes[joint] + prior)
            out[vote, 3, joint] *= agreement * agreement
    return out


@kernel
def _modes(
    places: FloatArray, areas: FloatArray, bandwidths: FloatArray, thresholds: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """A joint's threshold is a share of its strongest vote."""
    joints = places.shape[2]
    surface, evidence = np.full((joints, MODES, 3), np.nan), np.full((joints, MODES, EVIDENCE), np.nan)
    tallies = np.zeros((joints, SURE + 1), np.int32)
    for vote in range(len(places)):
        for joint in range(joints):
            tallies[joint, np.uint32(min(max(places[vote, 3, joint], 0), 1) * SURE)] += 1
    samples = np.empty((5, len(places)), np.float32)
    for joint in range(joints):
        level, count, top = SURE + 1, 0, 0
        while level > 0 and count < MOST_VOTES and level - 1 >= thresholds[joint] * top:
            level -= 1
            count += tallies[joint, level]
            top = max(top, level * (count > 0))
        count, least = 0, np.float32(max(level, 0.1) / SURE)
        for vote in range(len(places)):
            weight = places[vote, 3, joint]
            if weight >= least:
                samples[0, count], samples[1, count], samples[2, count] = (
                    places[vote, 0, joint],
                    places[vote, 1, joint],
                    places[vote, 2, joint],
                )
                samples[3, count], samples[4, count] = weight * weight * areas[vote], weight
                count += 1
        climb(samples, count, bandwidths[joint], surface[joint], evidence[joint])
    return surface, evidence
