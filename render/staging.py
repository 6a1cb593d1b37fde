"""A room's people and things as one mesh in the camera's frame."""

from dataclasses import dataclass

import numpy as np

from ..assets.figure import TEXELS, Figure
from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import kernel
from ..assets.furniture import MATERIAL, TILT, TURN, WALL, Shapes
from ..assets.parts import LABELS
from ..assets.rotations import compose, minus, rotate
from .frame import FURNITURE
from .scene import Scene


@dataclass(frozen=True)
class Stage:
    vertices: FloatArray  # (3, vertices) float32
    faces: IntArray  # (faces, 3)
    texels: IntArray  # (faces, TEXELS) uint8: the label, plus LABELS times the owner in a room
    materials: IntArray  # (faces,)
    scenery: int = 0  # so many of the first faces are a room's, and not its people's
    things: IntArray | None = None  # (scenery,), the one of the scene's things that each is of


def stage_room(scene: Scene, people: list[tuple[Figure, FloatArray]], shapes: Shapes) -> Stage:
    """`people` has each one's figure and vertices."""
    assert scene.things is not None
    vertices, faces, rows = _build(
        scene.things, shapes.vertices, shapes.faces, shapes.starts, scene.camera.position, scene.camera.rotation
    )
    owners = np.where(scene.things[:, 0] == WALL, 0, LABELS * FURNITURE).astype(np.uint8)
    texels, materials = np.repeat(owners[:, None], TEXELS, axis=1), scene.things[:, MATERIAL].astype(np.uint8)
    parts = [Stage(vertices, faces, texels.take(rows, axis=0), materials.take(rows))]
    for owner, (figure, posed) in enumerate(people, 1):
        first = sum(part.vertices.shape[1] for part in parts)
        parts.append(
            Stage(posed, figure.faces + np.int32(first), figure.texels + np.uint8(LABELS * owner), figure.materials)
        )
    return Stage(
        np.concatenate([part.vertices for part in parts], axis=1),
        np.concatenate([part.faces for part in parts]),
        np.concatenate([part.texels for part in parts]),
        np.concatenate([part.materials for part in parts]),
        len(faces),
        rows,
    )


@kernel
def _build(
    things: FloatArray, points: FloatArray, corners: IntArray, starts: IntArray, eye: FloatArray, view: FloatArray
) -> tuple[FloatArray, IntArray, IntArray]:
    """Also the row of `things` that each face is of."""
    shapes = things[:, 0].astype(np.int64)
    vertices = np.empty((3, (starts[shapes + 1, 0] - starts[shapes, 0]).sum()), np.float32)
    faces = np.empty(((starts[shapes + 1, 1] - starts[shapes, 1]).sum(), 3), np.int32)
    rows, vertex, face = np.empty(len(faces), np.int64), 0, 0
    for row, shape in enumerate(shapes):
        for own in range(starts[shape, 1], starts[shape + 1, 1]):
            for corner in range(3):
                faces[face, corner] = corners[own, corner] + vertex
            rows[face] = row
            face += 1
        thing = things[row]
        tilt = (np.sin(thing[TILT] / 2), 0.0, 0.0, np.cos(thing[TILT] / 2))
        turn = (0.0, np.sin(thing[TURN] / 2), 0.0, np.cos(thing[TURN] / 2))
        pose = compose(view, compose(turn, tilt))
        away = rotate(view, minus((eye[0], eye[1], eye[2]), (thing[1], thing[2], thing[3])))
        for own in range(starts[shape, 0], starts[shape + 1, 0]):
            point = points[own, 0] * thing[4], points[own, 1] * thing[5], points[own, 2] * thing[6]
            vertices[0, vertex], vertices[1, vertex], vertices[2, vertex] = minus(rotate(pose, point), away)
            vertex += 1
    return vertices, faces, rows
