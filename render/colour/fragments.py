"""What lies under each pixel of a drawing: its normal, and its place on the reference body."""

from typing import NamedTuple

import numpy as np

from ...assets.coat import Coat
from ...assets.figure import TEXELS
from ...assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ...assets.foundation.jit import kernel
from ...assets.rotations import cross, dot, minus, plus, row3, scaled, set_row
from ..camera import Intrinsics
from ..raster import corner_shares, face_edges, to_screen
from ..renderer import Drawn
from ..staging import Stage


class Fragments(NamedTuple):
    """The pixels that something covers, row by row."""

    pixels: IntArray  # (N, 2) int32: the row and column in the whole image
    faces: IntArray  # (N,) int32
    normals: FloatArray  # (N, 3) float32, in the camera's frame
    points: FloatArray  # (N, 3) float32: on the reference body, or of a room's things, in the camera's frame
    wear: IntArray  # (N,) uint8


def stage_coat(stage: Stage, coats: list[Coat]) -> Coat:
    """From those of its people."""
    if not stage.scenery:
        return coats[0]
    count = stage.vertices.shape[1] - sum(len(coat.points) for coat in coats)
    room = Coat(stage.vertices.T[:count], np.zeros(count, np.uint8), np.zeros(stage.scenery, bool))
    return Coat(*map(np.concatenate, zip(*(vars(coat).values() for coat in (room, *coats)), strict=True)))


def fragments_of(drawn: Drawn, coat: Coat, lens: Intrinsics) -> Fragments:
    drawing, stage = drawn.drawing, drawn.posed.stage
    mesh = stage.vertices, stage.faces, np.ascontiguousarray(coat.points), coat.wear, coat.is_outer
    return Fragments(*_interpolate(drawing.hits, drawing.left, drawing.top, lens, stage.scenery, *mesh))


@kernel
def _interpolate(
    hits: IntArray,
    left: int,
    top: int,
    lens: Intrinsics,
    scenery: int,
    vertices: FloatArray,
    faces: IntArray,
    places: FloatArray,
    covering: IntArray,
    is_outer: BoolArray,
) -> tuple[IntArray, IntArray, FloatArray, FloatArray, IntArray]:
    corners, screen = np.ascontiguousarray(vertices.T), np.empty(places.shape)
    smooth, flat = np.zeros(places.shape, np.float32), np.empty(faces.shape, np.float32)
    for face in range(len(faces)):
        a = row3(corners, faces[face, 0])
        normal = cross(minus(row3(corners, faces[face, 1]), a), minus(row3(corners, faces[face, 2]), a))
        set_row(flat, face, normal)
        for corner in range(3 * is_outer[face]):
            set_row(smooth, faces[face, corner], plus(row3(smooth, faces[face, corner]), normal))
    for vertex in range(len(corners)):
        set_row(screen, vertex, to_screen(corners[vertex, 0], corners[vertex, 1], corners[vertex, 2], lens))
        normal = row3(smooth, vertex)
        set_row(smooth, vertex, scaled(normal, 1 / np.sqrt(dot(normal, normal) + np.float32(1e-30))))

    count = np.count_nonzero(hits >= 0)
    pixels, seen, wear = np.empty((count, 2), np.int32), np.empty(count, np.int32), np.empty(count, np.uint8)
    normals, points, index = np.empty((count, 3), np.float32), np.empty((count, 3), np.float32), 0
    for row in range(hits.shape[0]):
        for column in range(hits.shape[1]):
            if hits[row, column] < 0:
                continue
            face = hits[row, column] // TEXELS
            i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
            u, v, w = corner_shares(face_edges(screen, faces, face)[0], column + left, row + top)
            u, v, w = max(u, 0.0), max(v, 0.0), max(w, 0.0)  # another back end may round an edge otherwise
            whole = 1 / (u + v + w + 1e-30)
            shares = np.float32(u * whole), np.float32(v * whole), np.float32(w * whole)
            for axis in range(3):
                points[index, axis] = dot(shares, (places[i, axis], places[j, axis], places[k, axis]))
                normals[index, axis] = dot(shares, (smooth[i, axis], smooth[j, axis], smooth[k, axis]))
            normal = row3(normals, index)
            if face < scenery or dot(normal, normal) < 1e-6:
                normal = row3(flat, face)
            outwards = np.copysign(1 / np.sqrt(dot(normal, normal)), dot(normal, row3(flat, face)))
            set_row(normals, index, scaled(normal, outwards))
            # Two corners that agree outvote the third, so a hem runs straight between the middles of edges.
            u += v * (covering[i] == covering[j]) + w * (covering[i] == covering[k])
            v += w * (covering[j] == covering[k])
            wear[index] = covering[i if u >= max(v, w) else j if v >= w else k]
            pixels[index, 0], pixels[index, 1], seen[index] = row + top, column + left, face
            index += 1
    return pixels, seen, normals, points, wear
