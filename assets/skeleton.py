"""The canonical skeleton.

At rest it stands in a T-pose with straight limbs and palms down, y up, facing +z, its left along +x.
A pose is one rotation a bone, from that rest into the world.
"""

from dataclasses import dataclass

import numpy as np

from .foundation.arrays import FloatArray, IntArray
from .foundation.jit import kernel
from .rotations import applied, matrix_at, plus, row3, set_row

SIDES = ("left", "right")
X, Y, Z = np.eye(3)


def both_sides(*names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for side in SIDES for name in names)


def other_side(name: str) -> str:
    side, _, rest = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{rest}" if side in SIDES else name


TRUNK_BONES = ("pelvis", "waist", "ribs", "chest", "neck", "head")
ARM_BONES = ("collar", "upper_arm", "forearm", "hand")
LEG_BONES = ("thigh", "shin", "foot")
BONE_NAMES = TRUNK_BONES + both_sides(*ARM_BONES) + both_sides(*LEG_BONES)
BONE = {name: index for index, name in enumerate(BONE_NAMES)}
MIRRORED_BONES = np.array([BONE[other_side(name)] for name in BONE_NAMES])

# Parents come first, and each bone follows its parent except where a limb begins.
PARENTS = np.arange(len(BONE_NAMES)) - 1
PARENTS[[BONE[name] for name in both_sides("collar")]] = BONE["chest"]
PARENTS[[BONE[name] for name in both_sides("thigh")]] = BONE["pelvis"]

JOINT_NAMES = (
    *("head", "neck", "spine", "pelvis"),
    *both_sides("shoulder", "elbow", "wrist", "hand"),
    *both_sides("hip", "knee", "ankle", "foot"),
)
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
MIRRORED_JOINTS = np.array([JOINT[other_side(name)] for name in JOINT_NAMES])
SCORED_JOINTS = tuple(name for name in JOINT_NAMES if name not in ("spine", "pelvis", *both_sides("hip")))
# The lines of a stick figure: the trunk, then the left limbs, then the right.
JOINT_CHAINS = (
    ("head", "neck", "spine", "pelvis"),
    *(
        (root, *(f"{side}_{joint}" for joint in limb))
        for side in SIDES
        for root, limb in (
            ("neck", ("shoulder", "elbow", "wrist", "hand")),
            ("pelvis", ("hip", "knee", "ankle", "foot")),
        )
    ),
)

# A joint is the pivot of its bone, except for the centres of the head, hands and feet.
JOINT_BONES = np.array(
    [
        BONE[name]
        for name in (
            *("head", "neck", "ribs", "pelvis"),
            *both_sides("upper_arm", "forearm", "hand", "hand"),
            *both_sides("thigh", "shin", "foot", "foot"),
        )
    ]
)


@dataclass(frozen=True)
class Skeleton:
    """One person's proportions at the canonical rest, in metres."""

    offsets: FloatArray  # (bones, 3), each pivot from its parent's; the pelvis's from the floor
    joint_offsets: FloatArray  # (joints, 3), each joint from its bone's pivot

    @property
    def leg_length(self) -> float:
        return float(np.linalg.norm(self.offsets[[BONE["left_shin"], BONE["left_foot"]]], axis=1).sum())

    def pivots(self, rotations: FloatArray) -> FloatArray:
        """(N, bones, 3) from the pelvis, for rotations (N, bones, 3, 3)."""
        return self.carried(rotations, np.arange(len(PARENTS)), np.zeros((len(PARENTS), 3)))

    def carried(self, rotations: FloatArray, bones: IntArray, offsets: FloatArray) -> FloatArray:
        """(N, points, 3) from the pelvis: points that sit at `offsets` from the pivots of `bones`."""
        return _carried(np.ascontiguousarray(rotations, np.float64), self.offsets, bones, offsets)

    def joints(self, rotations: FloatArray) -> FloatArray:
        """(N, joints, 3) from the pelvis."""
        return self.carried(rotations, JOINT_BONES, self.joint_offsets)


@kernel
def _carried(rotations: FloatArray, bone_offsets: FloatArray, bones: IntArray, offsets: FloatArray) -> FloatArray:
    points, pivots = np.empty((len(rotations), len(bones), 3)), np.zeros((len(PARENTS), 3))
    turns = rotations.reshape(-1, 3, 3)
    for pose in range(len(rotations)):
        first = pose * len(PARENTS)
        for bone in range(1, len(PARENTS)):
            parent = np.uint64(PARENTS[bone])
            set_row(
                pivots,
                bone,
                plus(
                    row3(pivots, parent), applied(matrix_at(turns, np.uint64(first) + parent), row3(bone_offsets, bone))
                ),
            )
        for point in range(len(bones)):
            own = np.uint64(bones[point])
            x, y, z = plus(row3(pivots, own), applied(matrix_at(turns, np.uint64(first) + own), row3(offsets, point)))
            points[pose, point, 0], points[pose, point, 1], points[pose, point, 2] = x, y, z
    return points
