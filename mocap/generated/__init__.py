"""Built-in poses, for when there is no mocap. They are generated, never captured."""

import numpy as np

from ...assets.foundation.arrays import BoolArray, FloatArray
from ...assets.foundation.hashing import key_of
from ...assets.reference import REFERENCE_BULK
from ...assets.skeleton import ARM_BONES, BONE, BONE_NAMES, LEG_BONES
from ..poses import GENERATED, Poses
from ..posture import sphere_centres
from .kinematics import draw_poses, tables

BATCH = 2000
SQUEEZE = 0.025  # metres that flesh gives way
FLOATING = 0.1  # metres; someone lying with the trunk higher than this is propped on a limb


def generate_poses(count: int, seed: int, stream: str = "train") -> Poses:
    """`count` poses. Fewer are the start of more, and each stream has its own."""
    activities = tables()["activities"]
    total = sum(activity["odds"] for activity in activities.values())
    batches = []
    for batch in range(-(-count // BATCH)):
        rng = np.random.default_rng(key_of(seed, "poses", stream, batch))
        drawn = [
            possible_poses(name, -(-BATCH * activity["odds"] // total), rng) for name, activity in activities.items()
        ]
        rotations = rng.permutation(np.concatenate(drawn))[:BATCH]
        batches.append(Poses.of(rotations, np.zeros(BATCH), GENERATED, batch * BATCH + np.arange(BATCH)))
    return Poses.join(batches)[:count]


def possible_poses(activity: str, count: int, rng: np.random.Generator) -> FloatArray:
    """(count, bones, 3, 3) of one activity, with no limb through the body."""
    kept: list[FloatArray] = []
    while sum(map(len, kept)) < count:
        rotations = draw_poses(activity, count + 20, rng)
        centres = sphere_centres(rotations)
        possible = ~_passes_through_itself(centres)
        if "roll" in tables()["activities"][activity]:
            heights = centres[..., 1] - REFERENCE_BULK.radii
            possible &= heights[:, REFERENCE_BULK.bones < BONE["neck"]].min(axis=1) - heights.min(axis=1) < FLOATING
        kept.append(rotations[possible])
    return np.concatenate(kept)[:count]


def _passes_through_itself(centres: FloatArray) -> BoolArray:
    def limb_of(name: str) -> str:
        side, _, bone = name.partition("_")
        return f"{side} arm" if bone in ARM_BONES else f"{side} leg" if bone in LEG_BONES else "trunk"

    names = np.array(BONE_NAMES)[REFERENCE_BULK.bones]
    limbs = np.array([limb_of(name) for name in names])
    first, second = np.nonzero(np.triu(limbs[:, None] != limbs))
    # Thighs are rooted in the hips, so those always overlap.
    free = ~(np.isin(names[first], ("pelvis", "waist")) & np.char.endswith(names[second], "thigh"))
    first, second = first[free], second[free]
    centres = centres.astype(np.float32)
    apart = centres[:, first] - centres[:, second]
    touching = REFERENCE_BULK.radii[first] + REFERENCE_BULK.radii[second] - SQUEEZE
    return np.asarray((np.einsum("npi,npi->np", apart, apart) < touching**2).any(axis=1))
