"""The default adult in numbers, so that motion can be read and compared without the mesh."""

import numpy as np

from .bulk import Girth, bulk_of
from .skeleton import BONE_NAMES, JOINT_NAMES, Skeleton

# Measured on the mesh; the right side mirrors the left.
_OFFSETS = {
    "pelvis": (0, 0.913, 0),
    "waist": (0, 0.082, -0.040),
    "ribs": (0, 0.069, 0.016),
    "chest": (0, 0.078, 0.002),
    "neck": (0, 0.330, 0.014),
    "head": (0, 0.104, 0.040),
    "collar": (0.024, 0.256, 0.031),
    "upper_arm": (0.152, -0.023, -0.003),
    "forearm": (0.252, 0, 0),
    "hand": (0.247, 0, 0),
    "thigh": (0.105, -0.008, -0.009),
    "shin": (0, -0.411, 0),
    "foot": (0, -0.422, 0),
}
_JOINT_OFFSETS = {"head": (0, 0.036, 0.012), "hand": (0.085, -0.019, 0.002), "foot": (0.006, -0.036, 0.064)}


def _sided(table: dict[str, tuple[float, float, float]], name: str) -> list[float]:
    x, y, z = table.get(name.removeprefix("left_").removeprefix("right_"), (0, 0, 0))
    return [-x if name.startswith("right_") else x, y, z]


REFERENCE = Skeleton(
    np.array([_sided(_OFFSETS, name) for name in BONE_NAMES]),
    np.array([_sided(_JOINT_OFFSETS, name) for name in JOINT_NAMES]),
)
SOLE = 0.04  # metres below a foot's centre
REFERENCE_GIRTH = Girth(
    trunk=np.array([(178, 113, -11), (151, 112, 57), (132, 91, 61), (146, 102, 50), (156, 116, 43)]) / 1000,
    head=0.09,
    limbs=np.array([66, 65, 54, 48, 46, 40, 33, 43, 35, 40, 31, 24]) / 1000,
)
REFERENCE_BULK = bulk_of(REFERENCE, REFERENCE_GIRTH)
