import numpy as np
import pytest
from depthparts.assets.foundation.hashing import Draws
from depthparts.assets.skeleton import BONE, JOINT
from depthparts.mocap.athletics import athletic
from depthparts.mocap.generated import generate_poses
from depthparts.mocap.poses import GENERATED, Poses
from scipy.spatial.transform import Rotation

COUNT = 1000


@pytest.fixture(scope="module")
def poses():
    before = generate_poses(COUNT, 0)
    after = athletic(before.rotations, Draws(np.arange(COUNT), 0))
    return before, Poses.of(matrices(after), np.zeros(COUNT), GENERATED, np.arange(COUNT))


def matrices(rotations):
    return Rotation.from_quat(rotations.reshape(-1, 4)).as_matrix().reshape(COUNT, -1, 3, 3)


def from_the_pelvis(poses, *names):
    joints = poses.joints[:, [JOINT[name] for name in names]] - poses.joints[:, [JOINT["pelvis"]]]
    return (joints @ matrices(poses.rotations)[:, BONE["pelvis"]]).transpose(1, 0, 2)


def test_the_upper_body_is_tipped_as_one_and_at_times_right_over(poses):
    before, after = (from_the_pelvis(one, "head", "left_hand", "right_hand") for one in poses)
    np.testing.assert_allclose(after, before, atol=1e-4)
    heights = poses[1].joints[..., 1]
    assert 0.1 < np.mean(heights[:, JOINT["head"]] < heights[:, JOINT["pelvis"]]) < 0.3


@pytest.mark.parametrize(("side", "outwards"), [("left", 1), ("right", -1)])
def test_legs_kick_forwards_and_outwards_and_knees_bend_backwards(poses, side, outwards):
    hip, knee, ankle = from_the_pelvis(poses[1], *(f"{side}_{name}" for name in ("hip", "knee", "ankle")))
    thigh = (knee - hip) / np.linalg.norm(knee - hip, axis=1, keepdims=True)
    assert np.mean(ankle[:, 1] > hip[:, 1]) > 0.04
    assert np.percentile(outwards * thigh[:, 0], 95) > 0.6
    assert np.percentile(outwards * thigh[:, 0], 5) > -0.3
    assert thigh[:, 2].min() > -0.85
    bones = matrices(poses[1].rotations)
    knee_axis = (bones[:, BONE["pelvis"]].mT @ bones[:, BONE[f"{side}_thigh"]])[..., 0]
    assert (np.einsum("ni,ni->n", np.cross(thigh, ankle - knee), knee_axis) > -0.03).all()
