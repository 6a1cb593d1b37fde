"""The morphable body, as baked into the cache."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from ..foundation.arrays import Array, FloatArray, IntArray
from ..foundation.files import open_archive, write_archive
from ..simplify import lighter
from ..skeleton import BONE_NAMES, both_sides

BAKE_VERSION = 2
LANDMARKS = (*BONE_NAMES, "crown", *both_sides("index", "middle", "little"))


@dataclass(frozen=True)
class BodyModel:
    """A closed mesh in an A-pose, in metres, y up, facing +z. `LANDMARKS` follow its vertices."""

    points: FloatArray  # (vertices + landmarks, 3)
    targets: FloatArray  # (targets, vertices + landmarks, 3), displacements
    target_names: Array  # (targets,)
    faces: IntArray  # (faces, 3), anticlockwise from outside
    weights: FloatArray  # (vertices, bones)
    collapses: IntArray  # (N, 2), see `simplify`
    base_vertices: IntArray  # (vertices,), each one's number in MakeHuman's base mesh
    # In the base mesh, helpers that garments are tied to follow the body's vertices. A lighter model has none.
    helper_points: FloatArray  # (helpers, 3)
    helper_targets: FloatArray  # (targets, helpers, 3)
    helper_weights: FloatArray  # (helpers, bones)

    @property
    def base_weights(self) -> FloatArray:
        return np.concatenate([self.weights, self.helper_weights])

    def save(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        write_archive(path, "body", BAKE_VERSION, {}, arrays)

    @classmethod
    def load(cls, path: Path) -> BodyModel:
        with open_archive(path, "body", BAKE_VERSION) as (_, arrays):
            return cls(**arrays)

    def simplified(self, triangles: int) -> BodyModel:
        """The same model on about so many triangles."""
        kept, faces = lighter(self.faces, self.collapses, triangles)
        rows = np.r_[kept, len(self.weights) : len(self.points)]
        return replace(
            self,
            points=self.points[rows],
            targets=np.ascontiguousarray(self.targets[:, rows]),
            faces=faces,
            weights=self.weights[kept],
            collapses=self.collapses[:0],
            base_vertices=self.base_vertices[kept],
            helper_points=self.helper_points[:0],
            helper_targets=self.helper_targets[:, :0],
            helper_weights=self.helper_weights[:0],
        )

    def morph(self, amounts: Mapping[str, float]) -> tuple[FloatArray, dict[str, FloatArray]]:
        """Vertices and landmarks with each named target applied by its amount."""
        points, count = self._morphed(self.points, self.targets, amounts), len(self.weights)
        return points[:count], dict(zip(LANDMARKS, points[count:], strict=True))

    def base_mesh(self, amounts: Mapping[str, float]) -> FloatArray:
        """The same vertices, and then the helpers."""
        return np.concatenate([self.morph(amounts)[0], self._morphed(self.helper_points, self.helper_targets, amounts)])

    def _morphed(self, points: FloatArray, targets: FloatArray, amounts: Mapping[str, float]) -> FloatArray:
        points = points.copy()
        for name, target in zip(self.target_names.tolist(), targets, strict=True):
            if amounts.get(name):
                points += np.float32(amounts[name]) * target
        return points.astype(np.float64)
