"""A bare rigged body, before it is dressed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .foundation.arrays import FloatArray, IntArray
from .parts import weight_on
from .rotations import aligning, normalised, shortest_arc
from .simplify import vertex_areas, vertex_normals
from .skeleton import BONE, JOINT, JOINT_BONES, PARENTS, SIDES, Skeleton, X, Y, Z, both_sides

ADULT_HEIGHT = 1.72


@dataclass(frozen=True)
class Body:
    """A closed mesh standing on the floor, in metres, y up, facing +z."""

    vertices: FloatArray  # (vertices, 3)
    faces: IntArray  # (faces, 3), anticlockwise from outside
    weights: FloatArray  # (vertices, bones)
    pivots: FloatArray  # (bones, 3)
    bind: FloatArray  # (bones, 3, 3), the canonical pose that it rests in

    @cached_property
    def height(self) -> float:
        return float(self.vertices[:, 1].max())

    @property
    def size(self) -> float:
        """1 for the default adult; garment measures are multiplied by it."""
        return self.height / ADULT_HEIGHT

    @cached_property
    def normals(self) -> FloatArray:
        return vertex_normals(self.vertices, self.faces)

    @cached_property
    def on_arms(self) -> FloatArray:
        return weight_on(self.weights, *both_sides("upper_arm", "forearm", "hand"))

    @cached_property
    def joints(self) -> FloatArray:
        """(joints, 3)."""
        joints: FloatArray = self.pivots[JOINT_BONES]
        # The mouth's cavity would pull the head's centroid forward, so it takes the middle of its box.
        head = self.vertices[weight_on(self.weights, "head") > 0.6]
        joints[JOINT["head"]] = (head.min(axis=0) + head.max(axis=0)) / 2
        areas = vertex_areas(self.vertices, self.faces)
        for name in both_sides("hand", "foot"):
            joints[JOINT[name]] = np.average(self.vertices, axis=0, weights=areas * weight_on(self.weights, name))
        return joints

    def at(self, joint: str) -> FloatArray:
        point: FloatArray = self.joints[JOINT[joint]]
        return point

    @cached_property
    def skeleton(self) -> Skeleton:
        offsets = self.pivots.copy()
        offsets[1:] = np.einsum("bji,bj->bi", self.bind[PARENTS[1:]], self.pivots[1:] - self.pivots[PARENTS[1:]])
        from_pivots = self.joints - self.pivots[JOINT_BONES]
        return Skeleton(offsets, np.einsum("bji,bj->bi", self.bind[JOINT_BONES], from_pivots))


def bind_pose(pivots: FloatArray) -> FloatArray:
    """(bones, 3, 3): the canonical pose of a standing body with these pivots, its hands in line with its forearms."""
    bind = np.tile(np.eye(3), (len(pivots), 1, 1))
    for side, outwards in zip(SIDES, (X, -X), strict=True):
        arm, leg = BONE[f"{side}_upper_arm"], BONE[f"{side}_thigh"]
        bones = np.diff(pivots[arm : arm + 3], axis=0)
        canonical = np.cross(outwards, Z)
        hinge, untwisted = np.cross(*normalised(bones)), shortest_arc(outwards, bones[0]) @ canonical
        bind[arm : arm + 3] = aligning(
            outwards, canonical, bones[[0, 1, 1]], hinge if hinge @ untwisted > 0.2 else untwisted
        )
        bind[leg : leg + 2] = shortest_arc(-Y, np.diff(pivots[leg : leg + 3], axis=0))
    return bind
