"""New poses from the limbs of others. Captures pair few arm movements with each way of standing."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.hashing import Draws
from ..assets.rotations import compose, inverse
from ..assets.skeleton import ARM_BONES, BONE, MIRRORED_BONES, PARENTS, SIDES

BORROWED_SHARE = 0.6  # of a recombined pose's arms
WOBBLE = np.radians(14)  # the most that each bone is then turned about each axis


def mirror(rotations: FloatArray) -> FloatArray:
    """Quaternions (..., bones, 4)."""
    return rotations[..., MIRRORED_BONES, :] * np.array([1, -1, -1, 1], np.float32)


def recombined(rotations: FloatArray, donors: FloatArray, draws: Draws) -> FloatArray:
    """Quaternions (N, bones, 4), with arms from any of the `donors`, and every bone turned a little."""
    own, chest = rotations.copy(), BONE["chest"]
    for side in SIDES:
        arm, donor = [BONE[f"{side}_{bone}"] for bone in ARM_BONES], donors[draws.below(f"{side} donor", len(donors))]
        donor = np.where(draws.uniform(f"{side} mirror")[:, None, None] < 0.5, mirror(donor), donor)
        carried = compose(compose(own[:, [chest]].T, inverse(donor[:, [chest]].T)), donor[:, arm].T)
        is_borrowed = draws.uniform(f"{side} arm")[:, None, None] < BORROWED_SHARE
        own[:, arm] = np.where(is_borrowed, np.transpose(carried), own[:, arm])
    # A bone takes its children with it.
    turns, amounts = np.empty(own.shape), draws.uniform("wobble", 0, WOBBLE)[:, None]
    for bone, parent in enumerate(PARENTS):
        angles = np.stack([draws.uniform(f"wobble {bone} {axis}", -1, 1) for axis in range(3)], axis=1) * amounts
        turn = Rotation.from_rotvec(angles * (0.5 if bone <= chest else 1)).as_quat()
        turns[:, bone] = np.transpose(compose(turns[:, parent].T, turn.T)) if bone else turn
    return np.transpose(compose(turns.T, own.T)).astype(np.float32)
