"""Posing a figure: its bones, its joints and its skin."""

from typing import Any

import numpy as np

from ..assets.figure import BONES_PER_VERTEX, Figure
from ..assets.foundation.arrays import FloatArray, IntArray, Vector
from ..assets.foundation.jit import formula, kernel
from ..assets.rotations import compose, cross, dot, inverse, minus, plus, rotate, row3, row4, scaled, set_row
from ..assets.skeleton import BONE, JOINT_BONES, PARENTS

UPPER_ARMS = (BONE["left_upper_arm"], BONE["right_upper_arm"])
ARM_LENGTH = 3  # bones
HEAD = BONE["head"]
SQUEEZE = 0.012  # metres that flesh gives way
EASING_STEPS = 6
LARGEST_STEP = 0.1  # radians


def pose_figure(figure: Figure, rotations: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Vertices (3, vertices) and joints (joints, 3) from the pelvis, for quaternions (bones, 4)."""
    motions, joints = place_bones(figure, rotations)
    return _skin(figure.vertices, figure.vertex_bones, figure.vertex_weights, motions), joints


def place_bones(figure: Figure, rotations: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each bone's motion from the mesh's rest as a dual quaternion (bones, 8), and the joints."""
    bulk, skeleton = figure.bulk, figure.skeleton
    rest = skeleton.offsets, skeleton.joint_offsets, figure.pivots, figure.bind
    return _place_bones(rotations, *rest, bulk.bones, bulk.offsets, bulk.radii)


@kernel
def _place_bones(
    pose: FloatArray,
    offsets: FloatArray,
    joint_offsets: FloatArray,
    rest_pivots: FloatArray,
    bind: FloatArray,
    sphere_bones: IntArray,
    sphere_offsets: FloatArray,
    radii: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    rotations = pose.astype(np.float64)
    pivots = np.zeros((len(PARENTS), 3))
    _chain(rotations, offsets, pivots)
    for arm in UPPER_ARMS:
        _ease_arm(arm, rotations, offsets, pivots, sphere_bones, sphere_offsets, radii)

    motions = np.empty((len(PARENTS), 8), np.float32)
    for bone in range(len(PARENTS)):
        turn = compose(row4(rotations, bone), inverse(row4(bind, bone)))
        above = row4(motions, max(PARENTS[bone], 0))
        # A quaternion and its negative are one turn; blending needs the one nearer to the parent's.
        if bone and dot(turn, above) + turn[3] * above[3] < 0:
            turn = (-turn[0], -turn[1], -turn[2], -turn[3])
        x, y, z = scaled(minus(row3(pivots, bone), rotate(turn, row3(rest_pivots, bone))), 0.5)
        set_row(motions, bone, turn + compose((x, y, z, 0.0), turn))
    joints = np.empty((len(JOINT_BONES), 3))
    _carry(rotations, pivots, JOINT_BONES, joint_offsets, joints)
    return motions, joints


@kernel
def _chain(rotations: FloatArray, offsets: FloatArray, pivots: FloatArray) -> None:
    for bone in range(1, len(PARENTS)):
        parent = PARENTS[bone]
        set_row(pivots, bone, plus(row3(pivots, parent), rotate(row4(rotations, parent), row3(offsets, bone))))


@formula
def _carry(rotations: Any, pivots: Any, bones: Any, offsets: Any, points: Any) -> None:
    for point in range(len(bones)):
        bone = bones[point]
        set_row(points, point, plus(row3(pivots, bone), rotate(row4(rotations, bone), row3(offsets, point))))


@kernel
def _ease_arm(
    arm: int,
    rotations: FloatArray,
    offsets: FloatArray,
    pivots: FloatArray,
    bones: IntArray,
    sphere_offsets: FloatArray,
    radii: FloatArray,
) -> None:
    """Swing an arm about its shoulder until it clears the body, which may be stouter than the actor's."""
    centres = np.empty((len(bones), 3))
    for _ in range(EASING_STEPS):
        _carry(rotations, pivots, bones, sphere_offsets, centres)
        deepest, torque = 0.002, (0.0, 0.0, 0.0)
        for own in range(len(bones)):
            if not arm <= bones[own] < arm + ARM_LENGTH:
                continue
            lever = minus(row3(centres, own), row3(pivots, arm))
            for other in range(len(bones)):
                if HEAD < bones[other] < UPPER_ARMS[1] + ARM_LENGTH:
                    continue
                apart = minus(row3(centres, own), row3(centres, other))
                distance = np.sqrt(dot(apart, apart)) + 1e-9
                depth = radii[own] + radii[other] - SQUEEZE - distance
                if depth > deepest:
                    deepest, torque = (depth, scaled(cross(lever, apart), depth / (distance * dot(lever, lever))))
        angle = np.sqrt(dot(torque, torque))
        if angle == 0:
            return
        x, y, z = scaled(torque, 0.5 * min(1.0, LARGEST_STEP / angle))
        swing = (x, y, z, np.sqrt(1 - x * x - y * y - z * z))
        for bone in range(arm, arm + ARM_LENGTH):
            set_row(rotations, bone, compose(swing, row4(rotations, bone)))
        _chain(rotations, offsets, pivots)


@formula
def blend_motions(motions: Any, bones: Any, weights: Any, vertex: Any, component: Any) -> Any:
    total = weights[vertex, 0] * motions[bones[vertex, 0], component]
    for slot in range(1, BONES_PER_VERTEX):
        total += weights[vertex, slot] * motions[bones[vertex, slot], component]
    return total


@formula
def move_point(turn: Any, shift: Any, point: Any) -> Vector:
    """Apply a dual quaternion that need not be of unit length."""
    spin = cross(turn, plus(cross(turn, point), scaled(point, turn[3])))
    slide = plus(minus(scaled(shift, turn[3]), scaled(turn, shift[3])), cross(turn, shift))
    return plus(point, scaled(plus(spin, slide), np.float32(2) / (dot(turn, turn) + turn[3] * turn[3])))


@kernel
def _skin(vertices: FloatArray, bones: IntArray, weights: FloatArray, motions: FloatArray) -> FloatArray:
    """Dual quaternion skinning, which unlike a linear blend keeps a twisted shoulder's volume."""
    count = len(vertices)
    # A row a component, so that the second loop runs in vector registers.
    blended = np.empty((8, count), np.float32)
    for vertex in range(count):
        for component in range(8):
            blended[component, vertex] = blend_motions(motions, bones, weights, vertex, component)
    posed = np.empty((3, count), np.float32)
    flat = vertices.reshape(-1)
    for vertex in range(count):
        turn = blended[0, vertex], blended[1, vertex], blended[2, vertex], blended[3, vertex]
        shift = blended[4, vertex], blended[5, vertex], blended[6, vertex], blended[7, vertex]
        point = flat[3 * vertex], flat[3 * vertex + 1], flat[3 * vertex + 2]
        posed[0, vertex], posed[1, vertex], posed[2, vertex] = move_point(turn, shift, point)
    return posed
