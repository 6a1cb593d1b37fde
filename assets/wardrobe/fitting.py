"""A body in the course of being dressed."""

import numpy as np

from ..body import Body
from ..figure import Figure, Surface, Wear, assemble, label_texels
from ..foundation.arrays import BoolArray, FloatArray, IntArray
from ..skeleton import BONE, BONE_NAMES
from .drape import Tube


class Fitting:
    """Close garments move the body's own surface outwards, so no skin can show through them.

    What hangs free (a skirt, long hair, a brim) is a surface of its own, and the skin it hides is dropped.
    """

    def __init__(self, body: Body) -> None:
        self.body = body
        self.vertices = body.vertices.copy()
        self.wear = np.full(len(body.vertices), Wear.SKIN)
        self.hidden: BoolArray = np.zeros(len(body.vertices), bool)
        self.extras: list[Surface] = []

    def cover(self, amount: FloatArray, thickness: FloatArray | float, wear: Wear) -> None:
        """Lay a covering where `amount` (vertices,) is 1."""
        self.vertices += self.body.normals * (amount * thickness)[:, None]
        self.wear[amount > 0.5] = wear

    def drape(self, amount: FloatArray, tube: Tube) -> None:
        """Carry the surface out to a tube where `amount` (vertices,) is 1."""
        moved = amount > 0
        self.vertices[moved] += tube.push(self.vertices[moved]) * amount[moved, None]

    def add(self, vertices: FloatArray, faces: IntArray, shares: dict[str, FloatArray | float], wear: Wear) -> None:
        """Add a surface that moves with each named bone by its share."""
        weights = np.zeros((len(vertices), len(BONE_NAMES)))
        for bone, share in shares.items():
            weights[:, BONE[bone]] = share
        texels = label_texels(vertices, faces, weights, self.body.joints)
        self.extras.append(Surface(vertices, faces, weights, texels, np.full(len(vertices), wear)))

    def finish(self, texels: IntArray) -> Figure:
        """`texels` label the faces of the body."""
        shown = ~self.hidden[self.body.faces].all(axis=1)
        faces = self.body.faces[shown]
        skin = Surface(self.vertices, faces, self.body.weights, texels[shown], self.wear)
        return assemble(self.body, [skin, *self.extras])
