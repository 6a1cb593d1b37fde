"""Dense surface coordinates: a chart, U and V for each point of the reference body, and back again.

The body is cut into 14 segments, each wrapped round a capsule. U goes round the capsule and V along it.
Hands and feet are one chart each; every other segment is halved.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from .body import Body
from .charts import CHART, CHARTS, WHOLE_UV
from .foundation.arrays import Array, BoolArray, FloatArray, IntArray
from .foundation.jit import formula, kernel
from .makehuman.model import BodyModel
from .makehuman.shape import Shape, build_body
from .parts import along_limb, weight_on
from .rotations import aligning, dot, minus, row3
from .skeleton import BONE, LEG_BONES, SIDES, X, Y, Z, both_sides

VOXEL = 0.01  # metres
CELLS = 64  # along each side of a chart, on the way back
ARM_APART = 0.5  # metres more between a point on an arm and one that is not
# A capsule's row: its start, its three axes, then these.
LENGTH, CAP, LEAST, SPAN, BACK, FRONT = range(12, 18)


class Atlas:
    def __init__(self, model: BodyModel) -> None:
        self.body = body = build_body(model, Shape())
        segments, self._capsules = _segments(body)
        self._corner = body.vertices.min(axis=0) - VOXEL
        cells = ((body.vertices - self._corner) / VOXEL).astype(int)
        grid = np.full(cells.max(axis=0) + 2, -1, np.int8)
        grid[tuple(cells.T)] = segments
        self._grid = _spread(grid, grid >= 0)
        for number, capsule in enumerate(self._capsules):
            along = _lengthwise(body.vertices[segments == number], capsule)
            capsule[LEAST], capsule[SPAN] = along.min(), np.ptp(along)

    def coordinates(self, points: FloatArray) -> IntArray:
        """(N, 3) uint8: the chart, U and V of points (N, 3) on the reference body."""
        return _coordinates(np.ascontiguousarray(points, np.float32), self._grid, self._corner, self._capsules)

    def points(self, coordinates: IntArray) -> FloatArray:
        """(..., 3) on the reference body, for charts, U and V (..., 3). NaN for the background."""
        cells = coordinates[..., 1:] // ((WHOLE_UV + 1) // CELLS)
        points: FloatArray = self._inverse[coordinates[..., 0], cells[..., 0], cells[..., 1]]
        return points

    def nearest(self, points: FloatArray, on_arms: FloatArray) -> IntArray:
        """Vertices of the reference body. Only what moves with an arm lands on one, however near a skirt swings."""
        return np.asarray(self._tree.query(np.c_[points, ARM_APART * on_arms])[1])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(np.c_[self.body.vertices, ARM_APART * self.body.on_arms])

    @cached_property
    def _inverse(self) -> FloatArray:
        shares = np.random.default_rng(0).dirichlet(np.ones(3), 16)
        samples = (shares @ self.body.vertices[self.body.faces]).reshape(-1, 3)
        # The last to be written stays: a face's skin, and not the inside of its mouth.
        samples = samples[np.argsort(np.linalg.norm(samples - self.body.at("head"), axis=1))]
        charts, u, v = (self.coordinates(samples) // [1, *[(WHOLE_UV + 1) // CELLS] * 2]).T
        table = np.full((CHARTS, CELLS, CELLS, 3), np.nan, np.float32)
        table[charts, u, v] = samples
        table[1:] = [_spread(chart, np.isfinite(chart[..., 0])) for chart in table[1:]]
        return table


def _spread(values: Array, known: BoolArray) -> Array:
    """Each place takes the nearest known value."""
    spread: Array = values[tuple(distance_transform_edt(~known, return_distances=False, return_indices=True))]
    return spread


def _segments(body: Body) -> tuple[IntArray, FloatArray]:
    """Each vertex's segment, and each segment's capsule."""
    points, at = body.vertices, body.at
    segments, capsules = np.zeros(len(points), np.int8), list[FloatArray]()

    def add(inside: Any, start: FloatArray, end: FloatArray, front: FloatArray, cap: float, *charts: str) -> None:
        axes = aligning(X, Y, end - start, front).T
        axes[2] *= -1 if charts[0].startswith("right") else 1  # so that twins mirror each other
        segments[inside] = len(capsules)
        numbers = CHART[charts[0]], CHART[charts[-1]]
        capsules.append(np.r_[start, axes.ravel(), np.linalg.norm(end - start), cap, 0, 1, numbers])

    add(np.s_[:], at("neck") - 0.17 * Y + 0.02 * Z, at("pelvis") + 0.04 * Y, Z, 0.13, "torso_back", "torso_front")
    head = weight_on(body.weights, "neck", "head") > 0.6
    add(head, at("head") + 0.01 * Y, at("head") - 0.07 * Y, X, 0.09, "head_right", "head_left")
    for side, here in zip(SIDES, (points[:, 0] >= 0, points[:, 0] < 0), strict=True):
        arm = here & (body.on_arms > 0.5)
        leg = here & (weight_on(body.weights, *both_sides(*LEG_BONES)) > 0.4)
        for limb, inside, names in (
            ("arm", arm, ("shoulder", "elbow", "wrist")),
            ("leg", leg, ("hip", "knee", "ankle")),
        ):
            joints = [at(f"{side}_{name}") for name in names]
            place = along_limb(points, *joints)
            for bone, (half, first) in enumerate((("upper", 0.1 if limb == "leg" else -1), ("lower", 1))):
                front = body.bind[BONE[f"{side}_{'forearm' if bone else 'upper_arm'}"]] @ Z if limb == "arm" else Z
                name = f"{side}_{half}_{limb}"
                add(
                    inside & (place > first),
                    joints[bone],
                    joints[bone + 1],
                    front,
                    0.05,
                    f"{name}_back",
                    f"{name}_front",
                )
        wrist, hand, foot = (at(f"{side}_{name}") for name in ("wrist", "hand", "foot"))
        back_of_hand = body.bind[BONE[f"{side}_hand"]] @ Y
        add(
            weight_on(body.weights, f"{side}_hand") > 0.5,
            wrist,
            1.4 * hand - 0.4 * wrist,
            back_of_hand,
            0.03,
            f"{side}_hand",
        )
        sole = foot * (1, 0, 1) + 0.02 * Y
        add(weight_on(body.weights, f"{side}_foot") > 0.5, sole - 0.07 * Z, sole + 0.07 * Z, Y, 0.04, f"{side}_foot")
    return segments, np.array(capsules)


@formula
def _angle(y: Any, x: Any) -> Any:
    """`arctan2`, to a tenth of a degree."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-12)
    angle = ratio * (np.pi / 4 + (1 - ratio) * (0.2447 + 0.0663 * ratio))
    angle = np.pi / 2 - angle if abs(y) > abs(x) else angle
    return np.copysign(np.pi - angle if x < 0 else angle, y)


@formula
def _unwrapped(point: Any, capsule: Any) -> tuple[Any, Any, Any]:
    """Metres along a capsule's skin, and towards its front and its side."""
    away = minus(point, capsule)
    along, front = dot(away, (capsule[3], capsule[4], capsule[5])), dot(away, (capsule[6], capsule[7], capsule[8]))
    side, on_axis = dot(away, (capsule[9], capsule[10], capsule[11])), min(max(along, 0.0), capsule[LENGTH])
    return on_axis + capsule[CAP] * _angle(along - on_axis, np.sqrt(front * front + side * side)), front, side


@kernel
def _lengthwise(points: FloatArray, capsule: FloatArray) -> FloatArray:
    along = np.empty(len(points))
    for point in range(len(points)):
        along[point] = _unwrapped(row3(points, point), capsule)[0]
    return along


@kernel
def _coordinates(points: FloatArray, grid: IntArray, corner: FloatArray, capsules: FloatArray) -> IntArray:
    found = np.empty(points.shape, np.uint8)
    for point in range(len(points)):
        x, y, z = minus(row3(points, point), corner)
        capsule = capsules[
            grid[
                min(max(int(x * (1 / VOXEL)), 0), grid.shape[0] - 1),
                min(max(int(y * (1 / VOXEL)), 0), grid.shape[1] - 1),
                min(max(int(z * (1 / VOXEL)), 0), grid.shape[2] - 1),
            ]
        ]
        along, front, side = _unwrapped(row3(points, point), capsule)
        is_halved = capsule[BACK] != capsule[FRONT]
        u = 0.5 + _angle(side, abs(front) if is_halved else front) * (1 / np.pi if is_halved else 0.5 / np.pi)
        v = min(max((along - capsule[LEAST]) / capsule[SPAN], 0.0), 1.0)
        found[point, 0] = int(capsule[FRONT] if front >= 0 else capsule[BACK])
        found[point, 1], found[point, 2] = int(u * WHOLE_UV + 0.5), int(v * WHOLE_UV + 0.5)
    return found
