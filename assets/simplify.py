"""Lighter versions of a mesh that keep a subset of its vertices, so morphs and weights still apply."""

import numpy as np

from .foundation.arrays import BoolArray, FloatArray, IntArray
from .rotations import normalised

# Long triangles may fit a resting limb well, but cannot follow it as it bends or is dressed.
LENGTH_PENALTY = 0.004
CHEAPEST_SHARE = 0.12
RIM_WEIGHT = 5  # how much more it shows when an open edge moves
FEWEST_TRIANGLES = 1000  # of a body


def _face_normals(vertices: FloatArray, faces: IntArray) -> FloatArray:
    """(faces, 3), as long as twice the face's area."""
    a, b, c = vertices[faces.T]
    return np.cross(b - a, c - a)


def vertex_normals(vertices: FloatArray, faces: IntArray) -> FloatArray:
    normals = np.repeat(_face_normals(vertices, faces), 3, axis=0)
    sums = [np.bincount(faces.ravel(), normals[:, axis], len(vertices)) for axis in range(3)]
    return normalised(np.stack(sums, axis=1))


def vertex_areas(vertices: FloatArray, faces: IntArray) -> FloatArray:
    thirds = np.linalg.norm(_face_normals(vertices, faces), axis=1) / 6
    return np.bincount(faces.ravel(), np.repeat(thirds, 3), len(vertices)).astype(np.float64)


def apply_collapses(faces: IntArray, collapses: IntArray) -> IntArray:
    """The faces left after each (vertex, into) of `collapses`, in the same vertex numbers."""
    survivor = np.arange(faces.max() + 1)
    for vertex, into in collapses[::-1]:
        survivor[vertex] = survivor[into]
    moved = survivor[faces]
    kept: IntArray = moved[(moved != np.roll(moved, 1, axis=1)).all(axis=1)]
    return kept


def lighter(faces: IntArray, collapses: IntArray, triangles: int) -> tuple[IntArray, IntArray]:
    """About so many faces: the vertices that they keep, and the faces in the numbers of those."""
    count = max(len(faces) - triangles, 0) // 2
    # A collapse on an open edge removes only one.
    while (excess := len(left := apply_collapses(faces, collapses[:count])) - triangles) > 1 and count < len(collapses):
        count += excess // 2
    kept, renumbered = np.unique(left, return_inverse=True)
    return kept, renumbered.reshape(-1, 3).astype(np.int32)


def welded(vertices: FloatArray, faces: IntArray) -> tuple[IntArray, IntArray]:
    """The same for a mesh whose vertices in one place, as along a texture's seams, are made one."""
    _, first, same = np.unique(
        np.rint(vertices / (1e-5 * np.ptp(vertices))), return_index=True, return_inverse=True, axis=0
    )
    return lighter(first[same][faces], faces[:0, :2], len(faces))


def split_long_edges(values: FloatArray, faces: IntArray, longest: float) -> tuple[FloatArray, IntArray]:
    """`values` (vertices, N) begin with the positions. Neighbouring faces split alike, so no crack opens."""
    while True:
        ends = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1)
        lengths = np.linalg.norm(values[ends[..., 0], :3] - values[ends[..., 1], :3], axis=-1)
        edges = np.unique(np.sort(ends[lengths > longest]), axis=0)
        if not len(edges):
            return values, faces
        middles = {(a, b): len(values) + index for index, (a, b) in enumerate(edges.tolist())}
        values, waiting, done = np.concatenate([values, values[edges].mean(axis=1)]), faces.tolist(), []
        while waiting:
            face = waiting.pop()
            turns = [
                (a, b, c)
                for a, b, c in (face, [*face[1:], face[0]], [face[2], *face[:2]])
                if (min(a, b), max(a, b)) in middles
            ]
            for a, b, c in sorted(turns, key=lambda turn: -np.linalg.norm(values[turn[0], :3] - values[turn[1], :3]))[
                :1
            ]:
                waiting += [[a, middles[min(a, b), max(a, b)], c], [middles[min(a, b), max(a, b)], b, c]]
            done += [face] * (not turns)
        faces = np.array(done, np.int32)


def _add_quadrics(quadrics: FloatArray, vertices: FloatArray, corners: IntArray, normals: FloatArray) -> None:
    """Of the planes through `corners` (N, k), each weighted by the length of its normal."""
    planes = np.c_[normalised(normals), -(normalised(normals) * vertices[corners[:, 0]]).sum(axis=1)]
    own = planes[:, :, None] * planes[:, None] * np.linalg.norm(normals, axis=1)[:, None, None]
    np.add.at(quadrics, corners, own[:, None])


def _half_edges(faces: IntArray) -> tuple[IntArray, BoolArray]:
    """(3 * faces, 2), and whether each is open."""
    edges = np.c_[faces.ravel(), np.roll(faces, -1, axis=1).ravel()].astype(np.int64)
    return edges, ~np.isin(edges @ (1 << 32, 1), edges @ (1, 1 << 32))


def collapse_order(vertices: FloatArray, faces: IntArray, fewest_faces: int) -> IntArray:
    """(N, 2) edge collapses, least visible first by quadric error. Open edges keep their outline."""
    vertices = vertices.astype(np.float64)
    normals, (edges, is_open) = _face_normals(vertices, faces), _half_edges(faces)
    quadrics = np.zeros((len(vertices), 4, 4))
    _add_quadrics(quadrics, vertices, faces, normals)
    rims = np.diff(vertices[edges[is_open]], axis=1)[:, 0]
    across = np.cross(rims, normalised(np.repeat(normals, 3, axis=0)[is_open]))
    _add_quadrics(quadrics, vertices, edges[is_open], RIM_WEIGHT * across * np.linalg.norm(rims, axis=1, keepdims=True))
    points = np.c_[vertices, np.ones(len(vertices))]

    order: list[IntArray] = [np.zeros((0, 2), np.int64)]
    while len(faces) > fewest_faces:
        edges, is_open = _half_edges(faces)
        # A vertex on an open edge may move only along it, either way.
        start, end = np.concatenate([edges[is_open | ~np.isin(edges[:, 0], edges[is_open])], edges[is_open, ::-1]]).T
        error = np.einsum("ni,nij,nj->n", points[end], quadrics[start] + quadrics[end], points[end])
        error += LENGTH_PENALTY * ((vertices[start] - vertices[end]) ** 2).sum(axis=1) ** 2
        edges = np.c_[start, end][np.argsort(error, kind="stable")]
        collapses = _independent_collapses(vertices, faces, edges)
        if not len(collapses):
            break
        np.add.at(quadrics, collapses[:, 1], quadrics[collapses[:, 0]])
        faces = apply_collapses(faces, collapses)
        order.append(collapses)
    return np.concatenate(order)


def _independent_collapses(vertices: FloatArray, faces: IntArray, edges: IntArray) -> IntArray:
    """Of the cheapest `edges`, those that share no face and neither pinch nor fold the surface."""
    fans: dict[int, list[tuple[int, int]]] = {}
    for a, b, c in faces.tolist():
        for vertex, opposite in ((a, (b, c)), (b, (c, a)), (c, (a, b))):
            fans.setdefault(vertex, []).append(opposite)
    chosen = []
    touched: set[int] = set()
    allowance = CHEAPEST_SHARE * len(edges)
    for vertex, into in edges.tolist():
        if allowance <= 0:
            break
        if vertex in touched or into in touched:
            allowance -= 1
            continue
        ring = {corner for pair in fans[vertex] for corner in pair}
        staying = [pair for pair in fans[vertex] if into not in pair]
        shared = ring.intersection(corner for pair in fans[into] for corner in pair)
        if len(shared) != len(fans[vertex]) - len(staying) or not staying:
            continue
        first, second = vertices[np.array(staying).T]
        before, after = normalised(np.cross(first - vertices[[vertex, into], None], second - first))
        if (before * after).sum(axis=1).min() > 0.2:
            chosen.append((vertex, into))
            touched |= ring | {vertex}
    return np.array(chosen)
