"""Finding the frames where a capture went wrong. Selection would prize them above all others.

Rotations are (frames, bones, 3, 3).
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..assets.foundation.arrays import BoolArray, FloatArray
from ..assets.foundation.jit import formula, kernel
from ..assets.rotations import dot, matrix_at, minus, product, row3, transposed
from ..assets.skeleton import BONE, JOINT_NAMES, both_sides
from .motion import DEFAULT_FPS

# Degrees, well past what gymnasts and dancers reach.
SPINE_TURN, NECK_TURN, ANKLE_TURN, WRIST_SWING = 135, 130, 115, 125
FOLD, KNEE_BACKWARDS, KNEE_SIDEWAYS, ELBOW_BACKWARDS, LEG_TWIST = 174, 35, 55, 55, 125

LEAST_JUMP = 0.08  # metres in one frame
ACCELERATION = 120  # metres a second squared, which a punch or a landing can reach
LONGEST_POP = 1.0  # seconds
NEIGHBOURS = np.array([-1, 1, -2, 2, -3, 3])
SHORTEST_PATH = 24  # frames; less is an animator's loop, which snaps on purpose
WATCHED = np.flatnonzero([not name.endswith(("hand", "foot")) for name in JOINT_NAMES])
BONES = len(BONE)
PELVIS, CHEST, NECK, HEAD = (BONE[name] for name in ("pelvis", "chest", "neck", "head"))
ARMS, LEGS = (tuple(BONE[name] for name in both_sides(bone)) for bone in ("upper_arm", "thigh"))


@formula
def _cos(degrees: float) -> float:
    return math.cos(degrees * math.pi / 180)


@formula
def _between(rotations: Any, frame: int, first: int, second: int) -> Any:
    """The second bone's rotation as the first sees it."""
    pose = np.uint64(frame * BONES)
    return product(
        transposed(matrix_at(rotations, pose + np.uint64(first))), matrix_at(rotations, pose + np.uint64(second))
    )


@formula
def _is_past(turn: Any, degrees: float) -> Any:
    return turn[0][0] + turn[1][1] + turn[2][2] < 1 + 2 * _cos(degrees)


@kernel
def repair_extremities(rotations: FloatArray) -> BoolArray:
    """Align each flipped neck, head, hand or foot with its parent bone, in place. Returns the frames that had any.

    Their few markers are often lost in just the tumbles and falls that are most worth keeping.
    """
    mended, flat = np.zeros(len(rotations), np.bool_), rotations.reshape(-1, 3, 3)
    for frame in range(len(rotations)):
        for bone in (NECK, HEAD):
            if _is_past(_between(flat, frame, bone - 1, bone), NECK_TURN):
                rotations[frame, bone], mended[frame] = rotations[frame, bone - 1], True
        for side in range(2):
            hand, foot = ARMS[side] + 2, LEGS[side] + 2
            if _between(flat, frame, hand - 1, hand)[0][0] < _cos(WRIST_SWING):
                rotations[frame, hand], mended[frame] = rotations[frame, hand - 1], True
            if _is_past(_between(flat, frame, foot - 1, foot), ANKLE_TURN):
                rotations[frame, foot], mended[frame] = rotations[frame, foot - 1], True
    return mended


@kernel
def impossible(rotations: FloatArray) -> BoolArray:
    """(frames,)."""
    found, flat = np.zeros(len(rotations), np.bool_), rotations.reshape(-1, 3, 3)
    for frame in range(len(rotations)):
        fault = _is_past(_between(flat, frame, PELVIS, CHEST), SPINE_TURN) | _is_past(
            _between(flat, frame, CHEST, HEAD), NECK_TURN
        )
        for side in range(2):
            elbow, knee = (
                _between(flat, frame, ARMS[side], ARMS[side] + 1),
                _between(flat, frame, LEGS[side], LEGS[side] + 1),
            )
            fault |= min(elbow[0][0], knee[1][1]) < _cos(FOLD)
            fault |= (knee[2][1] < -_cos(90 - KNEE_BACKWARDS)) | (abs(knee[0][1]) > _cos(90 - KNEE_SIDEWAYS))
            fault |= (1 - 2 * side) * elbow[2][0] < -_cos(90 - ELBOW_BACKWARDS)
            # The twist about the thigh's length is twice the angle between these two parts of its quaternion.
            # It means little for a leg lifted to the head.
            hip = _between(flat, frame, PELVIS, LEGS[side])
            sine, cosine = abs(hip[0][2] - hip[2][0]), 1 + hip[0][0] + hip[1][1] + hip[2][2]
            fault |= (sine * _cos(LEG_TWIST / 2) > cosine * _cos(90 - LEG_TWIST / 2)) & (hip[1][1] > -0.3)
        found[frame] = fault
    return found


@kernel
def _long_steps(joints: FloatArray, least: float) -> BoolArray:
    long = np.empty((len(joints) - 1, len(WATCHED)), np.bool_)
    for frame in range(len(long)):
        for place, joint in enumerate(WATCHED):
            step = minus(row3(joints[frame + 1], joint), row3(joints[frame], joint))
            long[frame, place] = dot(step, step) > least * least
    return long


def popped(joints: FloatArray, fps: float) -> BoolArray:
    """(frames,), for joints (frames, joints, 3): where one has jumped out of its path, until it jumps back.

    Real motion, however fast, is about as fast in the frames on either side.
    """
    found, seconds = np.zeros(len(joints), bool), 1 / (fps or DEFAULT_FPS)
    least = LEAST_JUMP + ACCELERATION * seconds**2
    frames, which = np.nonzero(_long_steps(joints, least / 2))
    if len(joints) < SHORTEST_PATH or not len(frames):
        return found
    steps = np.diff(joints[:, WATCHED], axis=0)
    nearby = frames[:, None] + NEIGHBOURS
    nearby = np.where((nearby < 0) | (nearby >= len(steps)), frames[:, None] - 2 * NEIGHBOURS, nearby)
    around, own = steps[nearby.clip(0, len(steps) - 1), which[:, None]], steps[frames, which]
    jumps = own - np.median(around, axis=1)
    speeds = np.linalg.norm(around, axis=2).reshape(-1, 3, 2).min(axis=1).max(axis=1)  # steady, on the faster side
    # A take-off or a landing differs from the steps on one side of it; a pop, from those on both.
    is_sudden = (
        np.linalg.norm(own[:, None] - around[:, :4], axis=2).reshape(-1, 2, 2).max(axis=1).min(axis=1) > least + speeds
    )
    is_jump = is_sudden & (np.linalg.norm(jumps, axis=1) > least + speeds)
    for joint in np.unique(which[is_jump]):
        mine = is_jump & (which == joint)
        for start, stop in _excursions(frames[mine].tolist(), jumps[mine], LONGEST_POP / seconds):
            found[start:stop] = True
    # A jump that never comes back may be a cut. Which side is at fault, if either, cannot be told.
    alone = frames[is_jump & ~found[frames] & ~found[frames + 1]]
    found[alone] = found[alone + 1] = True
    return found


def _excursions(steps: list[int], jumps: FloatArray, longest: float) -> Iterator[tuple[int, int]]:
    """The frames from each jump to the one that undoes it, for the most part."""
    index = 0
    while index < len(steps):
        away = jumps[index]
        for later in range(index + 1, bisect_right(steps, steps[index] + longest)):
            if np.linalg.norm(away + jumps[later]) < 1.1 * np.linalg.norm(away) and away @ jumps[later] < 0:
                # The way back may take two steps, as the way out did.
                is_halfway = np.linalg.norm(away + jumps[later]) > 0.35 * np.linalg.norm(away)
                later += bool(
                    is_halfway and steps[later] + 1 in steps[later + 1 : later + 2] and away @ jumps[later + 1] < 0
                )
                yield steps[index] + 1, steps[later] + 1
                index = later
                break
            away = away + jumps[later]
        index += 1
