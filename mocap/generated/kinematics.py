"""Turning the ranges of `activities.toml` into bone rotations."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.reference import REFERENCE
from ...assets.rotations import about, aligning, normalised, shortest_arc
from ...assets.skeleton import BONE, BONE_NAMES, SIDES, X, Y, Z
from ..posture import OUTWARDS, following_collar

ANKLE_HEIGHT = 0.072
KNEE_BEND = np.radians([2, 150])
ANKLE_BEND = np.radians([-35, 45])
SYMMETRIC_SHARE = 0.25
SPINE_SHARES = {"waist": 0.3, "ribs": 0.62, "chest": 1.0}


@cache
def tables() -> dict[str, Any]:
    return tomllib.loads(files("depthparts.mocap.generated").joinpath("activities.toml").read_text())


def draw_poses(activity: str, count: int, rng: np.random.Generator) -> FloatArray:
    """(count, bones, 3, 3) within joint limits; limbs may still cross."""
    ranges = tables()["defaults"] | tables()["activities"][activity]
    drawn = {name: rng.uniform(span[0], span[1], count) for name, span in ranges.items() if isinstance(span, list)}
    lean, curl, twist, tilt = (np.radians(drawn[name]) for name in ("lean", "curl", "twist", "tilt"))

    def wobble(degrees: float) -> FloatArray:
        return np.radians(rng.triangular(-degrees, 0, degrees, count))

    rotations = np.empty((count, len(BONE_NAMES), 3, 3))
    pelvis = rotations[:, 0] = about(1, 0.4 * twist + wobble(10)) @ about(0, lean) @ about(2, wobble(5))
    for bone, share in SPINE_SHARES.items():
        rotations[:, BONE[bone]] = (
            pelvis @ about(0, share * curl) @ about(2, share * tilt) @ about(1, 0.8 * share * twist)
        )
    chest = rotations[:, BONE["chest"]]
    look, nod, cock = wobble(50), wobble(25) - 0.3 * np.clip(lean + curl, -1, 1.5) + 0.05, wobble(12)
    for bone, share in (("neck", 0.5), ("head", 1.0)):
        rotations[:, BONE[bone]] = chest @ about(1, share * look) @ about(0, share * nod) @ about(2, share * cock)

    left, right = (_draw_gestures(ranges["arms"], count, rng) for _ in SIDES)
    alike = rng.random((count, 1)) < SYMMETRIC_SHARE
    right = np.where(alike, 0.93 * left + 0.07 * right, right)
    lifted = rng.choice([-1, 1], count)
    for side, gestures in zip(SIDES, (left, right), strict=True):
        outwards = OUTWARDS[side]
        mirror = np.diag([outwards, 1, 1])
        arm, leg = BONE[f"{side}_upper_arm"], BONE[f"{side}_thigh"]
        wrist = about(0, wobble(75)) @ about(2, wobble(40)) @ about(1, wobble(15))
        rotations[:, arm : arm + 3] = chest[:, None] @ mirror @ _left_arm(gestures, wrist) @ mirror
        rotations[:, BONE[f"{side}_collar"]] = following_collar(rotations, side) @ about(2, wobble(8))

        lift = np.maximum(drawn["lift"], 0) * (lifted == outwards)
        ankle = np.c_[drawn["apart"] * outwards, ANKLE_HEIGHT + lift, drawn["ahead"] + outwards * drawn["stride"]]
        ankle += rng.normal(0, 0.015, (count, 3)) * (1, 0, 1)
        hip = Y * drawn["hips"][:, None] + pelvis @ REFERENCE.offsets[leg]
        rotations[:, leg : leg + 3] = _leg(ankle - hip, outwards * (0.15 + wobble(20)), lift)

    if "roll" in drawn:
        # People lie on their back, front or side, and seldom in between.
        roll = np.round(drawn["roll"] / 90) * np.pi / 2 + wobble(15)
        rotations = (about(0, -np.pi / 2) @ about(1, roll))[:, None] @ rotations
    return rotations


def _draw_gestures(odds: dict[str, float], count: int, rng: np.random.Generator) -> FloatArray:
    """(count, 5): the aim, the bend and the swivel."""
    gestures = [tables()["gestures"][name] for name in odds]
    spans = np.array([[*gesture["aim"], gesture["bend"], gesture["swivel"]] for gesture in gestures])
    chosen = spans[rng.choice(len(odds), count, p=np.divide(list(odds.values()), sum(odds.values())))]
    return rng.uniform(chosen[..., 0], chosen[..., 1])


def _bent_limb(
    aim: FloatArray, pole: FloatArray, bend: FloatArray, axis: FloatArray, rest_pole: FloatArray
) -> list[FloatArray]:
    """Two bones of about equal length that end along `aim`, with the joint between them towards `pole`."""
    along, across = np.cos(bend / 2)[:, None] * aim, np.sin(bend / 2)[:, None] * pole
    hinge, rest_hinge = np.cross(pole, aim), np.cross(rest_pole, axis)
    return [aligning(axis, rest_hinge, direction, hinge) for direction in (along + across, along - across)]


def _left_arm(gestures: FloatArray, wrist: FloatArray) -> FloatArray:
    """(count, 3 bones, 3, 3) in the chest's frame."""
    aim = normalised(gestures[:, :3])
    bend, swivel = np.radians(gestures[:, 3:].T)
    pole = shortest_arc(Z, aim) @ about(2, swivel) @ -Y
    upper, lower = _bent_limb(aim, pole, bend, X, -Z)
    return np.stack([upper, lower, lower @ wrist], axis=1)


def _leg(reach: FloatArray, turn_out: FloatArray, lift: FloatArray) -> FloatArray:
    """(count, 3 bones, 3, 3) for an ankle at `reach` from the hip."""
    aim = normalised(reach)
    bend = 2 * np.arccos(np.minimum(np.linalg.norm(reach, axis=1) / REFERENCE.leg_length, 1))
    facing = about(1, turn_out)
    thigh, shin = _bent_limb(aim, shortest_arc(-Y, aim) @ facing @ Z, np.clip(bend, *KNEE_BEND), -Y, Z)
    # A planted foot is flat as far as the ankle allows; a lifted one droops.
    shin_pitch = np.arctan2(shin[:, 2, 1], shin[:, 1, 1])
    pitch = np.clip(np.minimum(4 * lift, 0.6), shin_pitch + ANKLE_BEND[0], shin_pitch + ANKLE_BEND[1])
    return np.stack([thigh, shin, facing @ about(0, pitch)], axis=1)
