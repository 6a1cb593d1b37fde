"""A body as a few dozen spheres: enough to tell whether a limb passes through it, or where the floor is."""

from dataclasses import dataclass

import numpy as np

from .body import Body
from .foundation.arrays import FloatArray, IntArray
from .parts import weight_on
from .skeleton import BONE, JOINT, PARENTS, SIDES, Skeleton

# A bone, and how far along it towards the next. Each trunk level gets two spheres side by side.
TRUNK_LEVELS = (("pelvis", -0.3), ("waist", 0.0), ("ribs", 0.5), ("chest", 0.2), ("chest", 0.45))
LEG_STOPS = (
    ("thigh", 0.3),
    ("thigh", 0.55),
    ("thigh", 0.8),
    ("shin", 0.05),
    ("shin", 0.35),
    ("shin", 0.65),
    ("shin", 0.9),
)
ARM_STOPS = (("upper_arm", 0.7), ("forearm", 0.0), ("forearm", 0.33), ("forearm", 0.66), ("forearm", 0.95))


@dataclass(frozen=True)
class Girth:
    """How thick a body is, in metres."""

    trunk: FloatArray  # (trunk levels, 3): half width, half depth, and how far the middle is before the bone
    head: float  # radius
    limbs: FloatArray  # (leg stops + arm stops,) radii


@dataclass(frozen=True)
class Bulk:
    """Spheres that ride on bones."""

    bones: IntArray  # (spheres,)
    offsets: FloatArray  # (spheres, 3), from the bone's pivot at the canonical rest
    radii: FloatArray  # (spheres,)


def measure_girth(body: Body) -> Girth:
    from scipy.spatial.distance import cdist

    trunk = []
    off_arms = body.vertices[body.on_arms < 0.2]
    for bone, share in TRUNK_LEVELS:
        level = _between(body.pivots, BONE[bone], share)
        gaps = np.abs(off_arms[:, 1] - level[1])
        x, _, z = off_arms[(gaps < 0.03 * body.size) | (gaps <= np.partition(gaps, 5)[5])].T
        trunk.append((np.ptp(x) / 2, np.ptp(z) / 2, (z.min() + z.max()) / 2 - level[2]))
    stops = np.array([_between(body.pivots, BONE[f"left_{bone}"], share) for bone, share in LEG_STOPS + ARM_STOPS])
    limbs = np.partition(cdist(stops, body.vertices), 8)[:, :8].mean(axis=1)
    head = body.vertices[weight_on(body.weights, "head") > 0.6]
    return Girth(np.array(trunk), float(np.median(np.linalg.norm(head - body.at("head"), axis=1))), limbs)


def _between(pivots: FloatArray, bone: int, share: float) -> FloatArray:
    assert PARENTS[bone + 1] == bone
    point: FloatArray = pivots[bone] + share * (pivots[bone + 1] - pivots[bone])
    return point


def bulk_of(skeleton: Skeleton, girth: Girth) -> Bulk:
    spheres = [(BONE["head"], skeleton.joint_offsets[JOINT["head"]], girth.head)]
    for (bone, share), (width, depth, ahead) in zip(TRUNK_LEVELS, girth.trunk, strict=True):
        middle = share * skeleton.offsets[BONE[bone] + 1]
        apart = max(width - depth, 0)
        spheres += [(BONE[bone], middle + np.array([x, 0, ahead]), depth) for x in (apart, -apart)]
    for side in SIDES:
        for (bone, share), radius in zip(LEG_STOPS + ARM_STOPS, girth.limbs, strict=True):
            index = BONE[f"{side}_{bone}"]
            spheres.append((index, share * skeleton.offsets[index + 1], radius))
        hand, foot = (skeleton.joint_offsets[JOINT[f"{side}_{name}"]] for name in ("hand", "foot"))
        spheres.append((BONE[f"{side}_hand"], hand, girth.limbs[-1]))
        # Heel and toes, touching the floor when the foot is flat.
        sole = skeleton.offsets[0, 1] + skeleton.offsets[BONE[f"{side}_thigh"], 1] - skeleton.leg_length
        for ahead in (-0.3, 2.2):
            spheres.append((BONE[f"{side}_foot"], np.array([foot[0], -0.6 * sole, ahead * foot[2]]), 0.4 * sole))
    bones, offsets, radii = zip(*spheres, strict=True)
    return Bulk(np.array(bones), np.array(offsets), np.array(radii))
