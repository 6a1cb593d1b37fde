"""Putting any recognised rig's motion on the default adult, on the floor."""

from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import BoolArray, FloatArray, IntArray, middle
from ..assets.foundation.errors import InputError
from ..assets.reference import REFERENCE
from ..assets.rotations import basis, normalised
from ..assets.skeleton import BONE, SIDES, X, Y, Z, both_sides
from .bones import OPENING, bone_rotations
from .floor import estimate_floor, get_low_percentile
from .glitches import impossible, popped, repair_extremities
from .motion import DEFAULT_FPS
from .posture import lowest_point
from .rigs import LIMBS, Rig

TELLING_FRAMES = 40  # the first so many show how fast a clip usually moves


@dataclass(frozen=True)
class Clip:
    """Motion on the default adult, in metres, y up, with the floor at 0."""

    rotations: FloatArray  # (frames, bones, 3, 3), canonical rest to world
    joints: FloatArray  # (frames, joints, 3)
    clearance: FloatArray  # (frames,), of the body's lowest point above the floor
    frames: IntArray  # (frames,), each row's index in the source
    glitched: BoolArray  # (frames,)
    mended: int  # frames in which a flipped head, hand or foot was put right
    metres_per_unit: float  # if the actor were the default adult
    axes: FloatArray  # (3, 3), whose columns are our world's axes in the file's


def retarget(rig: Rig, keep_glitches: bool = False) -> Clip:
    motion, rotations = rig.motion, bone_rotations(rig)
    legs = np.array([[motion.position(rig.joints[f"{side}_{bone}"]) for bone in LIMBS[1]] for side in SIDES])
    scale = REFERENCE.leg_length / float(
        np.linalg.norm(np.diff(legs[:, :, motion.frames // 2], axis=1), axis=-1).sum() / 2
    )
    # Rigs put their root anywhere, so the body is placed by its hip joints.
    pelvis = scale * (legs[0, 0] + legs[1, 0]) / 2 - rotations[:, 0] @ (
        REFERENCE.offsets[BONE["left_thigh"]] * (0, 1, 1)
    )

    up = _up_axis(rig, rotations[:, 0, :, 1], scale * legs) if rig.up is None else rig.up
    across = basis(up, Y if abs(up[0]) > 0.7 else X)[:, 1]
    axes = np.stack([across, up, np.cross(across, up)], axis=1)
    if up[1] != 1:
        rotations, pelvis = axes.T @ rotations, pelvis @ axes
    mended = np.zeros(motion.frames, bool) if keep_glitches else repair_extremities(rotations)
    joints = REFERENCE.joints(rotations) + pelvis[:, None]
    frames = _find_recorded_frames(rig)
    frames = frames[_calibration_frames(rotations[frames[0]], joints[frames[:TELLING_FRAMES]]) :]
    kept = np.s_[frames[0] :] if len(frames) == motion.frames - frames[0] else frames  # a view, as a rule
    rotations, joints = rotations[kept], joints[kept]
    glitched = (impossible(rotations) | popped(joints, motion.fps)) & (not keep_glitches)

    lowest = pelvis[frames, 1] + lowest_point(rotations)
    # Without a root that moves vertically, a crouch would lift the feet.
    is_height_recorded = np.ptp(scale * rig.at("pelvis")[frames] @ up) > 1e-5 and not rig.has_added_legs
    floor = estimate_floor(joints, lowest, glitched, motion.fps or DEFAULT_FPS) if is_height_recorded else lowest
    joints[..., 1] -= floor[:, None]
    return Clip(rotations, joints, lowest - floor, frames, glitched, int(mended[frames].sum()), scale, axes)


def _find_recorded_frames(rig: Rig) -> IntArray:
    """Return the indices of the frames that are not blank, and have values for the trunk and the limbs."""
    motion = rig.motion
    is_recorded = np.ones(motion.frames, bool) if motion.blank is None or motion.blank.all() else ~motion.blank
    ends = (rig.joints[bone] for bone in ("head", *both_sides("hand", "foot")))
    for index in sorted({ancestor for end in ends for ancestor in motion.lineage(end)[:-1]}):
        if (missing := motion.joints[index].missing) is not None:
            is_recorded &= ~missing
            if not is_recorded.any():
                name = motion.joints[index].name
                raise InputError(f"{motion.place}: every frame has NaN or infinite values, for {name!r} among others.")
    return np.flatnonzero(is_recorded)


def _up_axis(rig: Rig, body_up: FloatArray, legs: FloatArray) -> FloatArray:
    """The format's, or else the rest pose's, unless the actor never stands that way but does stand along another.

    `legs` (sides, joints, frames, 3) are in metres.
    """

    def floor_along(axis: FloatArray) -> float:
        return get_low_percentile((legs[:, 2] @ axis).min(axis=0))

    def stands_along(axis: FloatArray) -> bool:
        hips_above_feet = ((legs[:, 0] - legs[:, 2]) @ axis).max(axis=0)
        return bool(np.median(body_up @ axis) > 0.85 and np.median(hips_above_feet) > 0.3)

    hint = rig.motion.up if rig.motion.up is not None or rig.axes is None else rig.axes[:, 1]
    usual = Y if hint is None else hint
    if (body_up @ usual).max() > 0.7:
        return usual
    # Someone lying down also points along an axis, but is on the usual floor and not on that axis's.
    is_adrift = floor_along(usual) < -0.3 or (hint is None and floor_along(usual) > 0.3)
    likely = [up for up in (Y, Z) if -0.1 < floor_along(up) < 0.25]
    likely += ([Y, Z, X, -Y, -Z, -X] if hint is None else [Y]) * is_adrift
    return next(filter(stands_along, likely), usual)


def _calibration_frames(first: FloatArray, joints: FloatArray) -> int:
    """How many frames of a T-pose, and of jumping or blending out of it, were put in front of the motion."""
    steps = np.linalg.norm(np.diff(joints, axis=0), axis=-1).max(axis=1, initial=0)
    if len(steps) < 2:
        return 0
    usual = middle(steps[min(OPENING, len(steps) // 2) :])
    jumps = np.flatnonzero(steps[:OPENING] > max(0.04, 4 * usual))
    limbs = [BONE[f"{side}_{bone}"] for side in SIDES for limb in LIMBS for bone in limb[:2]]
    directions = REFERENCE.offsets[np.add(limbs, 1)]
    posed = np.einsum("ji,bjk,bk->bi", first[0], first[limbs], directions)
    is_t_pose = (normalised(posed) * normalised(directions)).sum(axis=1).min() > 0.9
    return int(jumps[-1]) + 1 if is_t_pose and len(jumps) else 0
