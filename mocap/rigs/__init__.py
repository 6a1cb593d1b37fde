"""Recognising a humanoid rig: which of a file's joints drive which canonical bones."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ...assets.rotations import crossed, nearest_axis, normalised
from ...assets.skeleton import ARM_BONES, LEG_BONES, SIDES, both_sides
from ..motion import Motion
from .maps import LIMB_BONES, RigMap, read_map, unrecognised
from .names import family_of
from .structure import Anatomy
from .upper_body import add_standing_legs, measure_arm_length

LIMBS = (ARM_BONES[1:], LEG_BONES)
# How far up the spine, from the pelvis to the neck, the middles of these canonical bones lie.
SPINE_SHARES = {"waist": 0.2, "ribs": 0.4}
STRAIGHT = 0.7  # the cosine between a standing person's legs and trunk


@dataclass(frozen=True)
class Rig:
    motion: Motion  # the one given, with any added legs, and mirrored if its axes are left-handed
    family: str
    joints: dict[str, int]  # canonical bone to source joint; a rig may lack collars
    axes: FloatArray | None  # (3, 3): the left, up and forward of the rest pose; None if that is not a person standing
    up: FloatArray | None  # (3,), if the user has said
    is_mirrored: bool
    has_added_legs: bool  # whether the file has only an upper body

    def at(self, *bones: str) -> FloatArray:
        """(frames, 3): the mean of these joints."""
        return _mean_position(self.motion, self.joints, *bones)

    @property
    def is_bone_aligned(self) -> bool:
        """Whether each limb's bones lie along an axis of their joints."""
        limbs = [[self.motion.rest_position(self.joints[f"left_{bone}"]) for bone in limb] for limb in LIMBS]
        return bool(np.abs(normalised(np.diff(limbs, axis=1))).max(axis=-1).min() > 0.99)

    @property
    def rest(self) -> str:
        if self.axes is None:
            return "bone-aligned" if self.is_bone_aligned else "posed"
        arm = self.motion.rest_position(self.joints["left_hand"]) - self.motion.rest_position(
            self.joints["left_upper_arm"]
        )
        return ("T-pose", "A-pose", "arms down")[np.digitize(-normalised(arm) @ self.axes[:, 1], (0.35, 0.94))]


def recognise(motion: Motion) -> Rig:
    rig_map = read_map(motion)
    if not rig_map.mismatch:
        return _build_rig(motion, rig_map)
    # A directory's map may be for its other clips.
    warning = f"{rig_map.mismatch} The clip was recognised without this map."
    try:
        return _build_rig(replace(motion, warnings=[*motion.warnings, warning]), rig_map)
    except InputError as error:
        raise InputError(f"{rig_map.mismatch} Without this map: {error}") from None


def _build_rig(motion: Motion, chosen: RigMap) -> Rig:
    anatomy = Anatomy(motion)
    joints = _find_limbs(motion, anatomy, chosen.joints)
    chest = _fork(motion, joints, *both_sides("upper_arm"))
    joints.setdefault("head", anatomy.head([joints[bone] for bone in LIMB_BONES if bone in joints], chest))
    if has_added_legs := "left_thigh" not in joints:
        motion, joints = add_standing_legs(motion, joints, chest)
    if is_mirrored := _is_left_handed(motion, joints):
        motion = motion.mirrored()
    axes = _rest_axes(motion, joints)
    if axes is None and not chosen.joints and _goes_on_all_fours(motion, joints):
        raise unrecognised(motion, "its skeleton stands on four legs", {}, {})
    family = family_of(motion.joints[joints["left_forearm"]].name)
    joints |= _find_trunk(motion, joints, axes is not None)
    return Rig(motion, family, joints, axes, chosen.up, is_mirrored, has_added_legs)


def _find_limbs(motion: Motion, anatomy: Anatomy, chosen: dict[str, int]) -> dict[str, int]:
    """Return the source joint of each limb bone; only those of the arms, if the hierarchy has no lower body."""
    sure: dict[str, int] = {}
    guessed: dict[str, int] = {}
    for pair, bones in zip(anatomy.limbs(), LIMBS, strict=True):
        if pair:
            limbs = map(anatomy.past_twist, pair.limbs) if bones == LIMBS[0] else pair.limbs
            found = dict(zip(both_sides(*bones), (joint for limb in limbs for joint in limb), strict=True))
            guessed |= found
            sure |= found if pair.is_sided else {}
    sure |= chosen
    required_limbs = LIMBS[:1] if _is_upper_body(motion, anatomy, guessed | sure) else LIMBS
    required = {bone for limb in required_limbs for bone in both_sides(*limb)}
    if not sure.keys() >= required:
        is_whole = guessed.keys() >= required
        reason = "its names do not say which side is left" if is_whole else "it lacks a person's arms or legs"
        raise unrecognised(motion, reason, sure, guessed, required)
    for side in SIDES:
        for upper, lower in (pair for limb in required_limbs for pair in pairwise(limb)):
            above, below = sure[f"{side}_{upper}"], sure[f"{side}_{lower}"]
            if (motion.position(below) == motion.position(above))[motion.frames // 2].all():
                names = " and ".join(repr(motion.joints[joint].name) for joint in (above, below))
                raise InputError(f"{motion.place}: {names} are in one place, so they are not the ends of a bone.")
    return sure


def _is_upper_body(motion: Motion, anatomy: Anatomy, joints: dict[str, int]) -> bool:
    """Whether `joints` has both arms and no leg, and no branch of the trunk is long enough to be an undetected leg."""
    if joints.keys() - {"head"} != set(both_sides(*LIMBS[0])):
        return False
    chest = _fork(motion, joints, *both_sides("upper_arm"))
    return anatomy.measure_lower_body(chest) < 0.6 * measure_arm_length(motion, joints)


def _mean_position(motion: Motion, joints: dict[str, int], *bones: str) -> FloatArray:
    mean: FloatArray = np.divide(sum(motion.position(joints[bone]) for bone in bones), len(bones))
    return mean


def _fork(motion: Motion, joints: dict[str, int], *bones: str) -> int:
    shared = set.intersection(*(set(motion.lineage(joints[bone])[:-1]) for bone in bones))
    if not shared:
        raise InputError(f"{motion.place}: {' and '.join(bones)} are not parts of one skeleton.")
    return max(shared)


def _straightness(motion: Motion, joints: dict[str, int]) -> FloatArray:
    """(frames,): the cosine between the trunk and the legs."""
    feet, hips, shoulders = (
        _mean_position(motion, joints, *both_sides(bone)) for bone in ("foot", "thigh", "upper_arm")
    )
    cosines: FloatArray = (normalised(shoulders - hips) * normalised(hips - feet)).sum(axis=1)
    return cosines


def _goes_on_all_fours(motion: Motion, joints: dict[str, int]) -> bool:
    """A person may sit or crawl all through a clip, but does not rest that way, and has shorter arms than legs."""
    if _straightness(motion, joints).max() > STRAIGHT:
        return False
    (shoulder, elbow, wrist), (hip, knee, ankle) = (
        [motion.rest_position(joints[f"left_{bone}"]) for bone in limb] for limb in LIMBS
    )
    arm, leg, trunk = normalised(np.array([wrist - shoulder, ankle - hip, shoulder - hip]))
    arm_length, leg_length = (
        np.linalg.norm(np.diff(limb, axis=0), axis=1).sum() for limb in ((shoulder, elbow, wrist), (hip, knee, ankle))
    )
    return bool((arm @ leg > STRAIGHT and abs(leg @ trunk) < STRAIGHT) or arm_length > 0.85 * leg_length)


def _is_left_handed(motion: Motion, joints: dict[str, int]) -> bool:
    """Whether, with its left where its names put it, both its toes and its bent knees point backwards."""
    sample = np.s_[:: max(motion.frames // 100, 1)]
    toes, knees = [], []
    left = normalised(motion.position(joints["left_thigh"])[sample] - motion.position(joints["right_thigh"])[sample])
    for side in SIDES:
        hip, knee, ankle = (motion.position(joints[f"{side}_{bone}"])[sample] for bone in LEG_BONES)
        thigh, shin = normalised(knee - hip), normalised(ankle - knee)
        knees.append((crossed(thigh, shin) * left).sum(axis=1).mean())
        if knees[-1] > 0.02:
            return False
        foot = joints[f"{side}_foot"]
        if tips := [motion.joints[child].offset for child in motion.children[foot]]:
            ahead = motion.rotation(foot)[sample] @ normalised(max(tips, key=lambda tip: tip @ tip))
            toes.append((crossed(ahead, shin) * left).sum(axis=1).mean())
    return bool(toes and max(toes) < -0.3 and np.mean(knees) < -0.03)


def _find_trunk(motion: Motion, joints: dict[str, int], rests_standing: bool) -> dict[str, int]:
    frame = 0 if rests_standing else _straightness(motion, joints).argmax()

    def standing(joint: int) -> FloatArray:
        return motion.rest_position(joint) if rests_standing else motion.position(joint)[frame]

    def between(top: int, bottom: int) -> list[int]:
        above = set(motion.lineage(top))
        return [link for link in motion.lineage(bottom)[:-1] if link not in above]

    pelvis, fork = _fork(motion, joints, *both_sides("thigh")), _fork(motion, joints, *both_sides("upper_arm"))
    # 3ds Max's Biped hangs the arms from the neck.
    is_neck = "neck" in motion.joints[fork].name.lower() and len(between(pelvis, fork)) > 0
    chest = motion.joints[fork].parent if is_neck else fork
    trunk = {"pelvis": pelvis, "chest": chest, "neck": (between(chest, joints["head"]) or [joints["head"]])[-1]}

    spine = [pelvis, *between(pelvis, chest), chest]
    shoulders = np.mean([standing(joints[bone]) for bone in both_sides("upper_arm")], axis=0)
    heights = [np.linalg.norm(standing(link) - standing(pelvis)) for link in spine]
    for bone, share in SPINE_SHARES.items():
        reach = share * np.linalg.norm(shoulders - standing(pelvis))
        trunk[bone] = [link for link, height in zip(spine, heights, strict=True) if height <= reach][-1]
    for side in SIDES:
        for collar in between(fork, joints[f"{side}_upper_arm"])[-1:]:
            trunk[f"{side}_collar"] = collar
    return trunk


def _rest_axes(motion: Motion, joints: dict[str, int]) -> FloatArray | None:
    def rest(bone: str) -> FloatArray:
        return np.array([motion.rest_position(joints[name]) for name in both_sides(bone)])

    hips, shoulders = rest("thigh"), rest("upper_arm")
    left, up = nearest_axis(hips[0] - hips[1]), nearest_axis((shoulders - hips).sum(axis=0))
    legs, arms = normalised(hips - rest("foot")), normalised(rest("hand") - shoulders)
    thighs, trunk = normalised(hips - rest("shin")), normalised((shoulders - hips).sum(axis=0))
    is_standing = left @ up == 0 and min(*legs @ up, *thighs @ up, trunk @ up) > STRAIGHT
    arms_match = (arms @ up).max() < 0.6 and (arms @ left * (1, -1)).min() > -0.2
    # A file without a bind pose rests in whatever pose it was saved in, which shows as a lack of symmetry.
    lopsided = np.abs([(one[0] - one[1]) @ np.c_[up, crossed(left, up)] for one in (arms, thighs)]).max()
    if is_standing and arms_match and lopsided < 0.15 and normalised(shoulders[0] - shoulders[1]) @ left > STRAIGHT:
        return np.stack([left, up, crossed(left, up)], axis=1)
    return None
