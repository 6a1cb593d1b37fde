"""Adding standing legs to a capture of the upper body."""

from dataclasses import replace

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.rotations import crossed, nearest_axis, shortest_arc
from ...assets.skeleton import ARM_BONES, LEG_BONES, SIDES, both_sides
from ..motion import Motion, SourceJoint
from .structure import ARM_TO_LEG, LEG

# In lengths of the arm, from shoulder to wrist.
TRUNK_LENGTH, MAX_TRUNK_LENGTH = 0.95, 1.4


def measure_arm_length(motion: Motion, joints: dict[str, int]) -> float:
    """Return the length from the left shoulder to the wrist, in the file's unit."""
    positions = [motion.position(joints[f"left_{bone}"])[motion.frames // 2] for bone in ARM_BONES[1:]]
    return float(np.linalg.norm(np.diff(positions, axis=0), axis=1).sum())


def add_standing_legs(motion: Motion, joints: dict[str, int], chest: int) -> tuple[Motion, dict[str, int]]:
    """Return `motion` with straight vertical legs that follow the pelvis's heading, and `joints` with their bones.

    Args:
        motion: a hierarchy with arms and no legs.
        joints: the source joint of each arm bone.
        chest: the joint from which the arms branch.
    """
    arm_length = measure_arm_length(motion, joints)
    left_shoulder, right_shoulder = (motion.position(joints[bone]) for bone in both_sides("upper_arm"))
    shoulders = (left_shoulder + right_shoulder) / 2
    distances = {
        index: float(np.linalg.norm(shoulders - motion.position(index), axis=1).mean()) / arm_length
        for index in motion.lineage(chest)
    }
    # A root on the floor is too far from the shoulders. Of coincident joints, the last has all their rotations.
    trunk = [index for index, distance in distances.items() if distance < MAX_TRUNK_LENGTH] or [chest]
    pelvis = [index for index in trunk if distances[index] > distances[trunk[0]] - 1e-3][-1]
    rotations, spine = motion.rotation(pelvis), shoulders - motion.position(pelvis)

    up = nearest_axis(np.einsum("nji,nj->i", rotations, spine))
    shoulder_axis = np.einsum("nji,nj->i", rotations, left_shoulder - right_shoulder)
    left = nearest_axis(shoulder_axis - up * (shoulder_axis @ up))
    world_up = nearest_axis((rotations @ up).sum(axis=0))
    hip_rotations = rotations.mT @ shortest_arc(rotations @ up, np.tile(world_up, (motion.frames, 1))) @ rotations

    def get_identity() -> FloatArray:
        return np.tile(np.eye(3), (motion.frames, 1, 1))

    leg_length, hip_drop = arm_length / ARM_TO_LEG, max(TRUNK_LENGTH - distances[pelvis], 0) * arm_length
    source_joints, bones = list(motion.joints), dict(joints)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        thigh, segment = len(source_joints), -up * leg_length / 2
        hip_offset = sign * left * LEG.apart * leg_length / 2 - up * hip_drop
        source_joints += [
            SourceJoint(f"added {side} thigh", pelvis, hip_offset, lambda: hip_rotations),
            SourceJoint(f"added {side} shin", thigh, segment, get_identity),
            SourceJoint(f"added {side} foot", thigh + 1, segment, get_identity),
            SourceJoint("", thigh + 2, leg_length * (0.15 * crossed(left, up) - 0.07 * up), get_identity),
        ]
        bones |= {f"{side}_{bone}": index for index, bone in enumerate(LEG_BONES, thigh)}
    warning = f"{motion.place}: the skeleton has no legs. Standing legs were added."
    return replace(motion, joints=source_joints, warnings=[*motion.warnings, warning]), bones
