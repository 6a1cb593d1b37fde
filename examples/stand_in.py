"""A stand-in for a licensed SMPL file: the default body, in SMPL's layout. It holds nothing of SMPL's."""

import numpy as np
from depthparts.assets.imported.smpl import JOINT_OF
from depthparts.assets.makehuman.download import default_body_model
from depthparts.assets.makehuman.shape import build_body, sample_shape
from depthparts.assets.skeleton import BONE, BONE_NAMES

BODY_PARENTS = [-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19]
FINGERS = [wrist if knuckle % 3 == 0 else None for wrist in (20, 21) for knuckle in range(15)]
# What follows the body's joints, by the model's number of joints. None is the joint before.
OTHER_PARENTS = {24: [20, 21], 52: FINGERS, 55: [15, 15, 15, *FINGERS]}


def in_t_pose(body):
    """Its vertices and then its pivots."""
    pivots = body.skeleton.pivots(np.tile(np.eye(3), (1, len(BONE_NAMES), 1, 1)))[0]
    moved = np.einsum("bji,vbj->vbi", body.bind, body.vertices[:, None] - body.pivots) + pivots
    return np.r_[np.einsum("vb,vbi->vi", body.weights, moved), pivots]


def stand_in(joints=24, shapes=10):
    """The arrays of a model file."""
    model, rng = default_body_model().simplified(13_776), np.random.default_rng(0)
    people = np.array([in_t_pose(build_body(model, sample_shape(1.72, rng))) for _ in range(24)])
    mean, count = people.mean(axis=0), len(model.weights)
    _, spreads, directions = np.linalg.svd((people - mean).reshape(len(people), -1), full_matrices=False)
    shapedirs = np.zeros((count, 3, shapes))
    shapedirs[..., :10] = (directions[:10].T * spreads[:10] / len(people) ** 0.5).reshape(-1, 3, 10)[:count]

    parents = BODY_PARENTS + [
        joint - 1 if parent is None else parent for joint, parent in enumerate(OTHER_PARENTS[joints], 22)
    ]
    regressor, weights = np.zeros((joints, count)), np.zeros((count, joints))
    bones = {joint: BONE[bone] for bone, joint in JOINT_OF.items()}
    for joint, parent in enumerate(parents):
        if joint not in bones:
            regressor[joint] = regressor[parent]
            continue
        pivot, weights[:, joint] = mean[count + bones[joint]], model.weights[:, bones[joint]]
        near = np.argsort(np.linalg.norm(mean[:count] - pivot, axis=1))[:80]
        regressor[joint, near] = np.linalg.lstsq(np.c_[mean[near], np.ones(80)].T, np.r_[pivot, 1])[0]
    return {
        "v_template": mean[:count],
        "shapedirs": shapedirs,
        "posedirs": rng.normal(0, 1e-4, (count, 3, 9 * (joints - 1))),
        "J_regressor": regressor,
        "weights": weights,
        "kintree_table": np.array([parents, range(joints)]).astype(np.uint32),
        "f": model.faces.astype(np.uint32),
    }
