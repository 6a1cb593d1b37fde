"""A body whose shapes are a mean and some directions of change. A plain rigged mesh has no such directions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..body import Body, bind_pose
from ..foundation.arrays import FloatArray, IntArray
from ..foundation.errors import InputError
from ..parts import weight_on
from ..simplify import FEWEST_TRIANGLES, collapse_order, lighter, split_long_edges
from ..skeleton import BONE, BONE_NAMES, both_sides

WIDEST = 2.2  # standard deviations of a shape
LONGEST_EDGE = 0.05  # of its height; clothes and part borders need a mesh at least this fine


@dataclass(frozen=True)
class ShapedBody:
    """Standing with y up, facing +z, at any scale. Each bone's pivot follows its vertices."""

    points: FloatArray  # (vertices + bones, 3)
    directions: FloatArray  # (shapes, vertices + bones, 3), a standard deviation each
    faces: IntArray  # (faces, 3), anticlockwise from outside
    weights: FloatArray  # (vertices, bones)
    collapses: IntArray  # (N, 2), see `simplify`
    about: dict[str, Any]

    @classmethod
    def of(
        cls, meshes: FloatArray, pivots: FloatArray, faces: IntArray, weights: FloatArray, about: dict[str, Any]
    ) -> ShapedBody:
        """`meshes` and `pivots` (1 + shapes, ..., 3) are the mean's, then each direction's."""
        for bone in ("head", *both_sides("hand", "foot")):
            if not (weight_on(weights, bone) > 0.6).any():
                raise InputError(f"no part of its skin moves with the {bone.replace('_', ' ')}.")
        values = np.concatenate([meshes.swapaxes(0, 1).reshape(len(weights), -1), weights], axis=1)
        values, faces = split_long_edges(values, faces, LONGEST_EDGE * float(np.ptp(meshes[0, :, 1])))
        meshes, weights = (
            values[:, : -len(BONE_NAMES)].reshape(len(values), -1, 3).swapaxes(0, 1),
            values[:, -len(BONE_NAMES) :],
        )
        points = np.concatenate([meshes, pivots], axis=1).astype(np.float32)
        return cls(
            points[0],
            points[1:],
            faces,
            weights.astype(np.float32),
            collapse_order(meshes[0], faces, FEWEST_TRIANGLES),
            about,
        )

    def simplified(self, triangles: int) -> ShapedBody:
        kept, faces = lighter(self.faces, self.collapses, triangles)
        rows = np.r_[kept, len(self.weights) : len(self.points)]
        return replace(
            self,
            points=self.points[rows],
            directions=self.directions[:, rows],
            faces=faces,
            weights=self.weights[kept],
            collapses=self.collapses[:0],
        )

    def sample_shape(self, rng: np.random.Generator) -> FloatArray:
        return rng.normal(size=len(self.directions)).clip(-WIDEST, WIDEST)

    def build(self, height: float, shape: FloatArray | None = None) -> Body:
        points, count = self.points.astype(np.float64), len(self.weights)
        for amount, direction in zip(() if shape is None else shape, self.directions, strict=False):
            points += amount * direction
        x, _, z = points[count + BONE["pelvis"]]
        points = (points - (x, points[:count, 1].min(), z)) * height / np.ptp(points[:count, 1])
        return Body(points[:count], self.faces, self.weights, points[count:], bind_pose(points[count:]))
