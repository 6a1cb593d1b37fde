"""SMPL, SMPL-H and SMPL-X bodies from the user's own licensed files, through the smplx package."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from ..foundation.errors import missing_extra
from ..skeleton import BONE, BONE_NAMES
from .shaped import ShapedBody
from .smpl_files import HAND_MEANS, KINDS, read_model_file

SHAPES = 10  # the others change a body by less than a depth camera can see
LICENCE = "the Max Planck Society's model licence: non-commercial, unless you hold another"
_SIDED = {"collar": 13, "upper_arm": 16, "forearm": 18, "hand": 20, "thigh": 1, "shin": 4, "foot": 7}
JOINT_OF = {"pelvis": 0, "waist": 3, "ribs": 6, "chest": 9, "neck": 12, "head": 15}
JOINT_OF |= {
    f"{side}_{bone}": left + step for step, side in enumerate(("left", "right")) for bone, left in _SIDED.items()
}
# Radians. The model is baked halfway to where arms usually are, with its corrections for that pose.
LOWERED, BENT = 0.8, 0.5


def bake_smpl(path: Path) -> ShapedBody:
    arrays = read_model_file(path)
    try:
        import smplx
        import torch
    except ImportError:
        raise missing_extra("a SMPL body", "smpl") from None

    shapes, joints = min(arrays["shapedirs"].shape[2], SHAPES), arrays["weights"].shape[1]
    # The three models differ only past the wrists and the head, so the plainest class serves for all.
    with redirect_stdout(io.StringIO()):
        model = smplx.SMPL(str(path), data_struct=smplx.utils.Struct(**arrays), num_betas=shapes, dtype=torch.float64)
    pose = np.zeros((joints, 3))
    for side, sign in (("left", -1), ("right", 1)):
        pose[JOINT_OF[f"{side}_upper_arm"], 2], pose[JOINT_OF[f"{side}_forearm"], 1] = sign * LOWERED, sign * BENT
    if joints > 24 and arrays.keys() >= set(HAND_MEANS):
        pose[-30:] = np.concatenate([arrays[name] for name in HAND_MEANS]).reshape(30, 3)
    betas = torch.tensor(np.eye(1 + shapes, shapes, -1))
    parts = model.v_template, model.shapedirs, model.posedirs, model.J_regressor, model.parents, model.lbs_weights
    meshes, pivots = (
        one.numpy() for one in smplx.lbs.lbs(betas, torch.tensor(pose).ravel().repeat(len(betas), 1), *parts)
    )
    meshes[1:], pivots[1:] = meshes[1:] - meshes[0], pivots[1:] - pivots[0]

    bones = {joint: BONE[bone] for bone, joint in JOINT_OF.items()}
    weights = np.zeros((meshes.shape[1], len(BONE_NAMES)))
    for joint, parent in enumerate(model.parents.tolist()):
        weights[:, bones.setdefault(joint, bones.get(parent, 0))] += arrays["weights"][:, joint]
    about = {"kind": KINDS[joints], "licence": LICENCE, "is_bare": True}
    return ShapedBody.of(
        meshes, pivots[:, [JOINT_OF[bone] for bone in BONE_NAMES]], model.faces.astype(np.int32), weights, about
    )
