"""Rotations: matrices for whole clips in numpy, and quaternions (x, y, z, w) inside kernels."""

import math
from typing import Any

import numpy as np

from .foundation.arrays import FloatArray, Vector
from .foundation.jit import formula, kernel

Quaternion = tuple[float, float, float, float]
Matrix = tuple[Vector, Vector, Vector]  # its rows
NUDGE = np.array([3e-9, 5e-9, 7e-9])


def normalised(vectors: FloatArray) -> FloatArray:
    unit: FloatArray = vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-12)[..., None]
    return unit


def about(axis: int, radians: FloatArray | float) -> FloatArray:
    """(..., 3, 3): right-handed turns about x, y or z (0, 1, 2)."""
    matrices = np.zeros((*np.shape(radians), 3, 3))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = np.cos(radians)
    matrices[..., second, first] = np.sin(radians)
    matrices[..., first, second] = -matrices[..., second, first]
    return matrices


def basis(along: FloatArray, towards: FloatArray) -> FloatArray:
    """(..., 3, 3) whose columns are `along`, the part of `towards` across it, and their cross product."""
    first = normalised(along)
    third = normalised(np.cross(first, towards))
    return np.stack(np.broadcast_arrays(first, np.cross(third, first), third), axis=-1)


def aligning(axis: FloatArray, side: FloatArray, new_axis: FloatArray, new_side: FloatArray) -> FloatArray:
    """(..., 3, 3) that turns `axis` onto `new_axis`, and `side` as near to `new_side` as that allows."""
    vectors = [np.array(one, np.float64, ndmin=1, order="C") for one in (axis, side, new_axis, new_side)]
    shape = max((one.shape for one in vectors), key=len)
    return _aligning(*(one.reshape(-1, 3) for one in vectors)).reshape(*shape, 3)


@kernel
def _aligning(axes: FloatArray, sides: FloatArray, new_axes: FloatArray, new_sides: FloatArray) -> FloatArray:
    """Each has one row, or as many as the longest."""
    turns = np.empty((max(len(axes), len(sides), len(new_axes), len(new_sides)), 3, 3))
    for row in range(len(turns)):
        old = frame_of(row3(axes, min(row, len(axes) - 1)), row3(sides, min(row, len(sides) - 1)))
        new = frame_of(row3(new_axes, min(row, len(new_axes) - 1)), row3(new_sides, min(row, len(new_sides) - 1)))
        set_matrix(turns, row, product(transposed(new), old))
    return turns


def shortest_arc(start: FloatArray, end: FloatArray) -> FloatArray:
    """(..., 3, 3): the smallest turn from one direction to another."""
    # The nudge picks an axis where the two are parallel and any would do.
    axis = crossed(start, normalised(end) + NUDGE)
    return aligning(start, axis, end, axis)


def crossed(first: FloatArray, second: FloatArray) -> FloatArray:
    """np.cross, without its cost on small arrays."""
    if first.ndim == second.ndim == 1:
        return np.array(cross(first.tolist(), second.tolist()))
    return np.stack(cross(first.T, second.T)).T


def nearest_axis(direction: FloatArray) -> FloatArray:
    """(3,): x, y or z, or the opposite of one."""
    axis: FloatArray = np.eye(3)[np.abs(direction).argmax()]
    return -axis if axis @ direction < 0 else axis


def mean_rotation(turns: FloatArray) -> FloatArray:
    """(3, 3): the rotation nearest to the mean of (N, 3, 3)."""
    left, _, right = np.linalg.svd(turns.sum(axis=0))
    mean: FloatArray = left * (1, 1, np.linalg.det(left @ right)) @ right
    return mean


def to_quaternions(matrices: FloatArray) -> FloatArray:
    flat = np.ascontiguousarray(matrices, np.float64).reshape(-1, 3, 3)
    return _to_quaternions(flat).reshape(*matrices.shape[:-2], 4)


@kernel
def _to_quaternions(matrices: FloatArray) -> FloatArray:
    turns = np.empty((len(matrices), 4))
    for row in range(len(matrices)):
        set_row(turns, row, quaternion_of(matrix_at(matrices, row)))
    return turns


@formula
def cross(a: Any, b: Any) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@formula
def dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@formula
def plus(a: Any, b: Any) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@formula
def minus(a: Any, b: Any) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@formula
def scaled(a: Any, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@formula
def row3(array: Any, row: Any) -> Vector:
    """A row as a tuple, which unlike a slice costs a kernel nothing."""
    return array[row, 0], array[row, 1], array[row, 2]


@formula
def row4(array: Any, row: Any) -> Quaternion:
    return array[row, 0], array[row, 1], array[row, 2], array[row, 3]


@formula
def set_row(array: Any, row: Any, values: Any) -> None:
    for column in range(len(values)):
        array[row, column] = values[column]


@formula
def compose(a: Any, b: Any) -> Quaternion:
    """`b`, then `a`."""
    x, y, z = plus(plus(scaled(b, a[3]), scaled(a, b[3])), cross(a, b))
    return x, y, z, a[3] * b[3] - dot(a, b)


@formula
def inverse(turn: Any) -> Quaternion:
    return -turn[0], -turn[1], -turn[2], turn[3]


@formula
def rotate(turn: Any, vector: Any) -> Vector:
    half = cross(turn, plus(cross(turn, vector), scaled(vector, turn[3])))
    return plus(vector, plus(half, half))


@formula
def unit_vector(a: Any) -> Vector:
    return scaled(a, 1 / max(math.sqrt(dot(a, a)), 1e-30))


@formula
def frame_of(along: Any, towards: Any) -> Matrix:
    """The transpose of `basis`."""
    first = unit_vector(along)
    third = unit_vector(cross(first, towards))
    return first, cross(third, first), third


@formula
def matrix_at(array: Any, index: Any) -> Matrix:
    return (
        (array[index, 0, 0], array[index, 0, 1], array[index, 0, 2]),
        (array[index, 1, 0], array[index, 1, 1], array[index, 1, 2]),
        (array[index, 2, 0], array[index, 2, 1], array[index, 2, 2]),
    )


@formula
def set_matrix(array: Any, index: Any, matrix: Any) -> None:
    array[index, 0, 0], array[index, 0, 1], array[index, 0, 2] = matrix[0]
    array[index, 1, 0], array[index, 1, 1], array[index, 1, 2] = matrix[1]
    array[index, 2, 0], array[index, 2, 1], array[index, 2, 2] = matrix[2]


@formula
def transposed(m: Any) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@formula
def applied(matrix: Any, vector: Any) -> Vector:
    return dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)


@formula
def product(first: Any, second: Any) -> Matrix:
    columns = transposed(second)
    return applied(columns, first[0]), applied(columns, first[1]), applied(columns, first[2])


@formula
def quaternion_of(m: Any) -> Quaternion:
    """From its largest component, which keeps the others exact."""
    trace = m[0][0] + m[1][1] + m[2][2]
    if trace >= max(m[0][0], m[1][1], m[2][2]):
        x, y, z, w = m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1], 1 + trace
    elif m[0][0] >= max(m[1][1], m[2][2]):
        x, y, z, w = 1 - trace + 2 * m[0][0], m[1][0] + m[0][1], m[2][0] + m[0][2], m[2][1] - m[1][2]
    elif m[1][1] >= m[2][2]:
        x, y, z, w = m[1][0] + m[0][1], 1 - trace + 2 * m[1][1], m[2][1] + m[1][2], m[0][2] - m[2][0]
    else:
        x, y, z, w = m[2][0] + m[0][2], m[2][1] + m[1][2], 1 - trace + 2 * m[2][2], m[1][0] - m[0][1]
    scale = 1 / math.sqrt(x * x + y * y + z * z + w * w)
    return x * scale, y * scale, z * scale, w * scale
