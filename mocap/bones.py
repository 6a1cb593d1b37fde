"""The rotation of each canonical bone, from the joints of a recognised rig. All are (frames, 3, 3), in its axes.

A rig that rests standing shows how each joint sits in its bone. Otherwise that is learned from the clip.
"""

from itertools import pairwise

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.rotations import aligning, basis, crossed, mean_rotation, nearest_axis, normalised, shortest_arc
from ..assets.skeleton import BONE, BONE_NAMES, SIDES, TRUNK_BONES, X, Y, Z, both_sides
from .posture import OUTWARDS, following_collar
from .rigs import LIMBS, Rig

BENT = 0.3  # the sine of a bend that shows where a hinge lies
TELLING = 300  # frames, spread over a clip, that are enough for that
SNAP = 0.87  # the cosine within which a learned direction is taken for the joint's own axis
OPENING = 6  # frames that may be a calibration pose


def bone_rotations(rig: Rig) -> FloatArray:
    """(frames, bones, 3, 3), canonical rest to the file's world."""
    rotations = np.empty((rig.motion.frames, len(BONE_NAMES), 3, 3))
    for bone in TRUNK_BONES:
        source = rig.motion.rotation(rig.joints[bone])
        fit = _learned(rig, source, _rough_trunk(rig, bone, rotations), Y, X) if rig.axes is None else rig.axes
        rotations[:, BONE[bone]] = _times(source, fit)
    for side in SIDES:
        arm, leg = BONE[f"{side}_upper_arm"], BONE[f"{side}_thigh"]
        chest, pelvis = rotations[:, BONE["chest"]], rotations[:, BONE["pelvis"]]
        rotations[:, arm], rotations[:, arm + 1], rotations[:, arm + 2] = _limb(
            rig, side, LIMBS[0], X * OUTWARDS[side], Z, chest
        )
        rotations[:, leg], rotations[:, leg + 1], rotations[:, leg + 2] = _limb(rig, side, LIMBS[1], -Y, -Z, pelvis)
        rotations[:, BONE[f"{side}_collar"]] = _collar(rig, side, rotations)
    return rotations


def _times(turns: FloatArray, fixed: FloatArray) -> FloatArray:
    """`turns @ fixed` as one product, which is many times quicker."""
    return (turns.reshape(-1, 3) @ fixed).reshape(len(turns), 3, *fixed.shape[1:])


def _rough_trunk(rig: Rig, bone: str, rotations: FloatArray) -> FloatArray:
    if bone in ("neck", "head"):
        return rotations[:, BONE["chest"]]
    across = "upper_arm" if bone == "chest" else "thigh"
    up = rig.at(*both_sides("upper_arm")) - rig.at(*both_sides("thigh"))
    return aligning(X, Y, rig.at(f"left_{across}") - rig.at(f"right_{across}"), up)


def _learned(rig: Rig, source: FloatArray, rough: FloatArray, along: FloatArray, across: FloatArray) -> FloatArray:
    """(3, 3): how a bone sits in its joint, given that it is on average turned as `rough` is."""
    fit = mean_rotation(source.mT @ rough)
    if not rig.is_bone_aligned:
        return fit
    directions = [fit @ direction for direction in (along, across)]
    snapped = (axis if (axis := nearest_axis(one)) @ one > SNAP else one for one in directions)
    return aligning(along, across, *snapped)


def _limb(
    rig: Rig, side: str, bones: tuple[str, ...], axis: FloatArray, bend: FloatArray, trunk: FloatArray
) -> list[FloatArray]:
    """The three bones of a limb that lies along `axis` at the canonical rest and bends towards `bend`."""
    motion, is_leg = rig.motion, bones[-1] == "foot"
    sources = [rig.joints[f"{side}_{bone}"] for bone in bones]
    upper, lower, end = map(motion.rotation, sources)
    directions = [normalised(motion.position(end) - motion.position(start)) for start, end in pairwise(sources)]
    rest = normalised(np.diff([motion.rest_position(source) for source in sources], axis=0))
    some = np.s_[:: motion.frames // TELLING + 1]
    canonical_hinge = crossed(axis, bend)

    # Twist is set by the hinge of the elbow or knee. The clip's own bends show where that lies in the upper bone.
    # A limb that stays straight has only the rest pose to go by, or else is taken to be untwisted.
    if rig.axes is None:
        untwisted = trunk @ shortest_arc(axis, np.einsum("nji,nj->ni", trunk, directions[0])) @ canonical_hinge
        hinge = normalised(np.einsum("nji,nj->i", upper, untwisted))
    else:
        hinge = rig.axes @ shortest_arc(axis, rest[0] @ rig.axes) @ canonical_hinge
    bends = np.einsum("nji,nj->ni", upper[some], crossed(directions[0][some], directions[1][some]))
    bends = bends[np.linalg.norm(bends, axis=1) > BENT]
    # Rigs differ in which way an elbow faces, but a knee that bends far from its rest's way is a fault of the capture.
    usual = hinge if is_leg and rig.axes is not None else normalised(bends.sum(axis=0))
    if len(bends := bends[normalised(bends) @ usual > 0.5]):
        hinge = normalised(bends.sum(axis=0))
    hinges = _times(upper, hinge)
    lower_hinge = np.einsum("nji,nj->i", lower, hinges) if rig.axes is None else shortest_arc(rest[0], rest[1]) @ hinge
    turns = [
        aligning(axis, canonical_hinge, directions[0], hinges),
        aligning(axis, canonical_hinge, directions[1], _times(lower, lower_hinge)),
    ]
    toes = [motion.joints[child].offset for child in motion.children[sources[2]]] if is_leg else []
    toe = normalised(max(toes, key=lambda offset: offset @ offset, default=np.zeros(3)))
    if is_leg and (rig.axes is None or toe @ rest[1] > 0.95):
        fit = _learned_foot(end, turns[1], toe)
    elif rig.axes is None:
        fit = _learned(rig, end, turns[1], axis, Z)
    else:  # A hand rests in line with its forearm. A foot rests flat, but rolled by any splay of its leg.
        fit = rig.axes @ shortest_arc(axis, rest[1] @ rig.axes * ((1, 1, 0) if is_leg else 1))
    return [*turns, _times(end, fit)]


def _learned_foot(source: FloatArray, shin: FloatArray, toe: FloatArray) -> FloatArray:
    """An ankle spends its time a little flexed. Its toes give the heading, if it has any."""
    fit = mean_rotation(source.mT @ shin) @ basis(X, Y + 0.1 * Z)
    is_ahead = toe @ fit[:, 2] > 0.3
    return aligning(Y, Z, fit[:, 1], toe) if is_ahead else fit


def _collar(rig: Rig, side: str, rotations: FloatArray) -> FloatArray:
    if (joint := rig.joints.get(f"{side}_collar")) is not None:
        source, chest = rig.motion.rotation(joint), rotations[:, BONE["chest"]]
        fit = mean_rotation(source.mT @ chest) if rig.axes is None else rig.axes
        own = _times(source, fit)
        if np.abs(own[OPENING::4] - chest[OPENING::4]).max(initial=0) > 0.05:
            return own
    # Many captures, CMU's among them, leave the collar bones still, which would crush a raised arm's shoulder.
    return following_collar(rotations, side)
