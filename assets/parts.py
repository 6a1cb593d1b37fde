"""The 31 body parts, derived from a skeleton and skin weights so that any rigged body can have them."""

import numpy as np

from .foundation.arrays import BoolArray, FloatArray, IntArray
from .skeleton import ARM_BONES, BONE, BONE_NAMES, JOINT, JOINT_NAMES, LEG_BONES, SIDES, both_sides, other_side

SIDED_PARTS = (
    *("head_upper", "head_lower", "shoulder", "arm_upper", "elbow", "arm_lower", "wrist", "hand"),
    *("torso_upper", "torso_lower", "leg_upper", "knee", "leg_lower", "ankle", "foot"),
)
PART_NAMES = ("background", "neck", *both_sides(*SIDED_PARTS))
PART = {name: label for label, name in enumerate(PART_NAMES)}
LABELS = len(PART_NAMES)
MIRRORED_PARTS = np.array([PART[other_side(name)] for name in PART_NAMES])

# Where one part of a limb gives way to the next, in bones from the limb's root.
ARM_CUTS = (0.0, 0.76, 1.22, 1.76, 2.08)
LEG_CUTS = (0.82, 1.17, 1.8, 2.06)
SHOULDER_RADIUS = 0.37  # of the upper arm's length
NECK_RADIUS = 0.2  # of the distance between the shoulders


def _parts_of(joint: str) -> tuple[str, ...]:
    if joint in PART:
        return (joint,)
    if joint.endswith("hip"):
        return joint.replace("hip", "torso_lower"), joint.replace("hip", "leg_upper")
    return {
        "head": both_sides("head_upper", "head_lower"),
        "spine": both_sides("torso_upper", "torso_lower"),
        "pelvis": both_sides("torso_lower"),
    }[joint]


# (joints, labels): the parts that lie over each joint.
JOINT_PARTS = np.array([[part in _parts_of(joint) for part in PART_NAMES] for joint in JOINT_NAMES])


def along_limb(points: FloatArray, root: FloatArray, middle: FloatArray, end: FloatArray) -> FloatArray:
    """Each point's place on a limb of two bones: 0 at `root`, 1 at `middle`, 2 at `end`."""
    upper, lower = middle - root, end - middle
    past_middle = (points - middle) @ (upper / np.linalg.norm(upper) + lower / np.linalg.norm(lower)) > 0
    return np.where(
        past_middle, 1 + (points - middle) @ lower / (lower @ lower), (points - root) @ upper / (upper @ upper)
    )


def weight_on(weights: FloatArray, *bones: str) -> FloatArray:
    """(N,): how much of each point moves with these bones."""
    total: FloatArray = weights[:, [BONE[bone] for bone in bones]].sum(axis=1)
    return total


def label_points(points: FloatArray, weights: FloatArray, joints: FloatArray) -> IntArray:
    """The part of each surface point (N, 3), from its weights (N, bones) and the joints (joints, 3).

    The body stands upright and symmetric about x = 0, facing +z; its limbs may rest in any pose.
    """
    assert weights.shape[1] == len(BONE_NAMES)
    at = {name: joints[index] for name, index in JOINT.items()}
    labels = np.zeros(len(points), np.uint8)

    def near(joint: str, radius: float | np.floating) -> BoolArray:
        inside: BoolArray = np.linalg.norm(points - at[joint], axis=1) < radius
        return inside

    for side, here in zip(SIDES, (points[:, 0] >= 0, points[:, 0] < 0), strict=True):
        upper = points[:, 1] > 0.85 * at["spine"][1] + 0.15 * at["neck"][1]
        labels[here] = np.where(upper, PART[f"{side}_torso_upper"], PART[f"{side}_torso_lower"])[here]
    span = np.linalg.norm(at["left_shoulder"] - at["right_shoulder"])
    labels[(weight_on(weights, "neck", "head") > 0.5) | near("neck", NECK_RADIUS * span)] = PART["neck"]

    for side, here in zip(SIDES, (points[:, 0] >= 0, points[:, 0] < 0), strict=True):
        head = here & (weight_on(weights, "head") > 0.6)
        upper = points[:, 1] > at["head"][1]
        labels[head] = np.where(upper, PART[f"{side}_head_upper"], PART[f"{side}_head_lower"])[head]

        shoulder, elbow, wrist = (at[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist"))
        arm = weight_on(weights, *(f"{side}_{bone}" for bone in ARM_BONES[1:])) > 0.5
        place = along_limb(points[arm], shoulder, elbow, wrist)
        labels[arm] = PART[f"{side}_shoulder"] + np.digitize(place, ARM_CUTS)
        radius = SHOULDER_RADIUS * np.linalg.norm(elbow - shoulder)
        labels[near(f"{side}_shoulder", radius) & ~head] = PART[f"{side}_shoulder"]

        hip, knee, ankle = (at[f"{side}_{name}"] for name in ("hip", "knee", "ankle"))
        place = along_limb(points, hip, knee, ankle)
        on_legs = weight_on(weights, *both_sides(*LEG_BONES)) > 0.4
        leg = here & on_legs & (place > 0.1)
        labels[leg] = PART[f"{side}_leg_upper"] + np.digitize(place[leg], LEG_CUTS)
        # The instep rises above the last cut, but is foot all the same.
        forward = points[:, 2] - ankle[2] > 1.2 * (at[f"{side}_foot"][2] - ankle[2])
        labels[leg & forward & (weight_on(weights, f"{side}_foot") > 0.7)] = PART[f"{side}_foot"]
    return labels
