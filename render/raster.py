"""Drawing triangles into a depth image and an image of what was hit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..assets.figure import TEXELS, TEXELS_PER_SIDE
from ..assets.foundation.arrays import FloatArray, IntArray, Vector
from ..assets.foundation.jit import formula, kernel
from ..assets.foundation.lanes import LANES, converted, counting, load, store, truncated, where
from ..assets.rotations import cross, dot, row3
from .camera import Intrinsics

NEAR = 0.01  # metres
NOTHING = -1


@dataclass(frozen=True)
class Drawing:
    """The window of an image that a mesh covers."""

    left: int
    top: int
    nearness: FloatArray  # (rows, columns) float32, 1 / depth in metres; 0 where nothing was hit
    hits: IntArray  # (rows, columns) int32, face * TEXELS + texel, or NOTHING


def rasterise(
    vertices: FloatArray, faces: IntArray, intrinsics: Intrinsics, width: int, height: int, margin: int = 0
) -> Drawing:
    """Draw the front of each face. `vertices` (3, N) float32 are in the camera's frame.

    The window reaches `margin` pixels past the mesh, as far as the image allows.
    """
    return Drawing(*_rasterise(vertices, faces, intrinsics, width, height, margin))


@formula
def to_screen(x: Any, y: Any, z: Any, intrinsics: Any) -> Vector:
    """Homogeneous pixel coordinates."""
    fx, fy, cx, cy = intrinsics
    return fx * x + cx * z, fy * y + cy * z, np.float64(z)


@formula
def face_edges(screen: Any, faces: Any, face: Any) -> tuple[tuple[Vector, Vector, Vector], Any]:
    """Cross products of a face's homogeneous corners, and their volume: positive if the camera sees its front."""
    a = row3(screen, np.uint32(faces[face, 0]))
    b = row3(screen, np.uint32(faces[face, 1]))
    c = row3(screen, np.uint32(faces[face, 2]))
    edges = cross(c, b), cross(a, c), cross(b, a)
    return edges, dot(a, edges[0])


@formula
def corner_shares(edges: Any, column: Any, row: Any) -> Vector:
    """How much of each corner the ray through a pixel meets, unnormalised; all >= 0 inside the triangle.

    Homogeneous `edges` need no clipping, and a shared edge gives
    its two triangles exactly opposite values, so no pixel falls between them.
    """
    first, second, third = edges
    return (
        first[0] * column + (first[1] * row + first[2]),
        second[0] * column + (second[1] * row + second[2]),
        third[0] * column + (third[1] * row + third[2]),
    )


@formula
def texel_at(shares: Any, total: Any) -> Any:
    scale = (TEXELS_PER_SIDE - 1e-6) / total
    return truncated(shares[1] * scale) * TEXELS_PER_SIDE + truncated(shares[2] * scale)


@formula
def vertex_bounds(point: Any, width: Any, height: Any) -> tuple[Any, Any, Any, Any]:
    """The first column and row at or after a point on the screen, then the last at or before it."""
    x, y, z = point
    if not z > NEAR:  # a triangle that reaches behind the camera may cover any pixel
        return 0, 0, width - 1, height - 1
    column, row = min(max(x / z, -1.0), width), min(max(y / z, -1.0), height)
    right, bottom = min(np.int64(math.floor(column)), width - 1), min(np.int64(math.floor(row)), height - 1)
    return max(np.int64(math.ceil(column)), 0), max(np.int64(math.ceil(row)), 0), right, bottom


@formula
def window_of(
    left: Any, top: Any, right: Any, bottom: Any, margin: Any, width: Any, height: Any
) -> tuple[int, int, int, int]:
    """The left, top, columns and rows of a box with its margin."""
    left, top = max(left - margin, 0), max(top - margin, 0)
    return left, top, max(min(right + margin + 1, width) - left, 0), max(min(bottom + margin + 1, height) - top, 0)


@formula
def face_box(screen: Any, bounds: Any, faces: Any, face: Any) -> tuple[int, int, int, int, bool]:
    """A face's first column and row, its last, and whether it is turned to the camera and may cover a pixel."""
    i, j, k = np.uint32(faces[face, 0]), np.uint32(faces[face, 1]), np.uint32(faces[face, 2])
    left, top = min(bounds[i, 0], bounds[j, 0], bounds[k, 0]), min(bounds[i, 1], bounds[j, 1], bounds[k, 1])
    right, bottom = max(bounds[i, 2], bounds[j, 2], bounds[k, 2]), max(bounds[i, 3], bounds[j, 3], bounds[k, 3])
    ahead = (screen[i, 2] > NEAR) | (screen[j, 2] > NEAR) | (screen[k, 2] > NEAR)
    return (
        left,
        top,
        right,
        bottom,
        (face_edges(screen, faces, face)[1] > 0) & ahead & (left <= right) & (top <= bottom),
    )


@kernel
def _rasterise(
    vertices: FloatArray, faces: IntArray, intrinsics: Intrinsics, width: int, height: int, margin: int
) -> tuple[int, int, FloatArray, IntArray]:
    count = vertices.shape[1]
    screen, bounds = np.empty((count, 3)), np.empty((count, 4), np.int32)
    left, top, right, bottom = width, height, -1, -1
    for vertex in range(count):
        point = to_screen(vertices[0, vertex], vertices[1, vertex], vertices[2, vertex], intrinsics)
        box = vertex_bounds(point, width, height)
        screen[vertex, 0], screen[vertex, 1], screen[vertex, 2] = point
        bounds[vertex, 0], bounds[vertex, 1], bounds[vertex, 2], bounds[vertex, 3] = box
        left, top, right, bottom = min(left, box[0]), min(top, box[1]), max(right, box[2]), max(bottom, box[3])
    left, top, columns, rows = window_of(left, top, right, bottom, margin, width, height)
    # Lanes may run past the last pixel, and write back what they read there.
    nearness = np.zeros(rows * columns + LANES, np.float32)
    hits = np.full(len(nearness), NOTHING, np.int32)

    kept = _sift(screen, bounds, faces)
    for index in range(len(kept)):
        face, first_column, last_column = kept[index, 0], kept[index, 1], kept[index, 3]
        edges, volume = face_edges(screen, faces, face)
        per_volume, is_wide = 1 / volume, last_column - first_column >= 3 * LANES
        for row in range(kept[index, 2], kept[index, 4] + 1):
            column, last = _span(edges, row, first_column, last_column) if is_wide else (first_column, last_column)
            while column <= last:
                across, pixel = counting(np.float64(column)), (row - top) * columns + column - left
                shares = corner_shares(edges, across, row)
                total = shares[0] + shares[1] + shares[2]
                near, before = converted(total * per_volume, np.float32), load(nearness, pixel)
                is_inside = (min(min(shares[0], shares[1]), shares[2]) >= 0) & (across <= last)
                is_drawn = is_inside & (before < near) & (near < 1 / NEAR)
                store(nearness, pixel, where(is_drawn, near, before))
                store(hits, pixel, where(is_drawn, face * TEXELS + texel_at(shares, total), load(hits, pixel)))
                column += LANES
    return left, top, nearness[:-LANES].reshape(rows, columns), hits[:-LANES].reshape(rows, columns)


@formula
def _span(edges: Any, row: Any, first: Any, last: Any) -> tuple[Any, Any]:
    """Columns outside which a triangle covers nothing of this row, with one to spare against rounding."""
    low, high = float(first), float(last)
    for edge in edges:
        crossing = -(edge[1] * row + edge[2]) / edge[0]
        if edge[0] > 0:
            low = max(low, min(crossing - 1, last + 1))
        elif edge[0] < 0:
            high = min(high, max(crossing + 1, -1))
    return np.int32(low), np.int32(high)


@kernel
def _sift(screen: FloatArray, bounds: IntArray, faces: IntArray) -> IntArray:
    """(N, 5): the faces to draw, each with its box. It has no branch, since which way a face is turned is random."""
    kept = np.empty((len(faces), 5), np.int32)
    count = 0
    for face in range(len(faces)):
        left, top, right, bottom, is_seen = face_box(screen, bounds, faces, face)
        kept[count, 0], kept[count, 1], kept[count, 2], kept[count, 3], kept[count, 4] = face, left, top, right, bottom
        count += is_seen
    return kept[:count]
