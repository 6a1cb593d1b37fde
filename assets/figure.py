"""A person ready to be posed and drawn: one skinned, labelled mesh."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from .body import Body
from .bulk import Bulk, bulk_of, measure_girth
from .foundation.arrays import FloatArray, IntArray
from .parts import label_points
from .rotations import to_quaternions
from .skeleton import Skeleton

BONES_PER_VERTEX = 4
# Labels are a little texture on each triangle, so part borders stay smooth on a light mesh.
TEXELS_PER_SIDE = 4
TEXELS = TEXELS_PER_SIDE**2
CORNER_TEXELS = [0, TEXELS - TEXELS_PER_SIDE, TEXELS_PER_SIDE - 1]


class Material(IntEnum):
    SKIN = 0
    CLOTH = 1
    SHOE = 2
    HAIR = 3


class Wear(IntEnum):
    """What covers a vertex."""

    SKIN = 0
    TOP = 1
    BOTTOM = 2
    SHOES = 3
    HAIR = 4
    HAT = 5


MATERIAL_OF = np.array(
    [Material.SKIN, Material.CLOTH, Material.CLOTH, Material.SHOE, Material.HAIR, Material.CLOTH], np.uint8
)


@dataclass(frozen=True)
class Surface:
    """A piece of a figure, in its body's rest pose."""

    vertices: FloatArray  # (vertices, 3)
    faces: IntArray  # (faces, 3)
    weights: FloatArray  # (vertices, bones)
    texels: IntArray  # (faces, TEXELS), part labels
    wear: IntArray  # (vertices,)


@dataclass(frozen=True)
class Figure:
    """In metres, in the body's rest pose."""

    vertices: FloatArray  # (vertices, 3) float32
    faces: IntArray  # (faces, 3) int32
    vertex_bones: IntArray  # (vertices, BONES_PER_VERTEX) uint8, heaviest first
    vertex_weights: FloatArray  # (vertices, BONES_PER_VERTEX) float32
    texels: IntArray  # (faces, TEXELS) uint8
    materials: IntArray  # (faces,) uint8
    wear: IntArray  # (vertices,) uint8
    skin: IntArray  # the numbers in the body of its first so many vertices; the rest hang free
    pivots: FloatArray  # (bones, 3)
    bind: FloatArray  # (bones, 4), the canonical pose that the mesh rests in
    skeleton: Skeleton
    bulk: Bulk
    height: float  # of the bare body


def label_texels(vertices: FloatArray, faces: IntArray, weights: FloatArray, joints: FloatArray) -> IntArray:
    """(faces, TEXELS): the parts on a grid over the barycentric shares of a face's second and third corner."""
    shares = (np.indices((TEXELS_PER_SIDE, TEXELS_PER_SIDE)).reshape(2, -1).T + 0.5) / TEXELS_PER_SIDE
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    corners = np.c_[1 - shares.sum(axis=1), shares]
    corner_labels = label_points(vertices, weights, joints)[faces]
    texels = np.repeat(corner_labels[:, :1], TEXELS, axis=1)
    mixed = (corner_labels != corner_labels[:, :1]).any(axis=1)
    points, blends = (corners @ values[faces[mixed]] for values in (vertices, weights))
    labels = label_points(points.reshape(-1, 3), blends.reshape(-1, weights.shape[1]), joints)
    texels[mixed] = labels.reshape(-1, TEXELS)
    return texels


def assemble(body: Body, surfaces: list[Surface]) -> Figure:
    """The first surface is the body's own."""
    starts = np.cumsum([0, *(len(surface.vertices) for surface in surfaces)])
    weights = np.concatenate([surface.weights for surface in surfaces]).astype(np.float32)
    bones = np.argsort(-weights, axis=1, kind="stable")[:, :BONES_PER_VERTEX]
    weights = np.take_along_axis(weights, bones, axis=1)
    faces = [surface.faces + start for surface, start in zip(surfaces, starts, strict=False)]
    corners = np.concatenate(faces)
    used = np.bincount(corners.ravel(), minlength=len(weights)) > 0  # hidden skin is not worth posing
    bones, weights = bones[used], weights[used]
    wear = np.concatenate([surface.wear for surface in surfaces]).astype(np.uint8)
    return Figure(
        vertices=np.concatenate([surface.vertices for surface in surfaces])[used].astype(np.float32),
        faces=(np.cumsum(used, dtype=np.int32) - 1)[corners],
        vertex_bones=np.ascontiguousarray(bones, np.uint8),
        vertex_weights=weights / weights.sum(axis=1, keepdims=True),
        texels=np.concatenate([surface.texels for surface in surfaces]),
        materials=MATERIAL_OF[wear[corners[:, 0]]],
        wear=wear[used],
        skin=np.flatnonzero(used[: len(body.vertices)]).astype(np.int32),
        pivots=body.pivots,
        bind=to_quaternions(body.bind),
        skeleton=body.skeleton,
        bulk=bulk_of(body.skeleton, measure_girth(body)),
        height=body.height,
    )
