import numpy as np
import pytest
from depthparts.assets.reference import REFERENCE
from depthparts.assets.skeleton import BONE, JOINT, both_sides
from depthparts.mocap.generated import generate_poses, possible_poses
from depthparts.mocap.posture import lowest_point
from scipy.spatial.transform import Rotation


@pytest.fixture(scope="module")
def poses():
    return generate_poses(4000, 0)


def test_a_seed_gives_the_same_poses_and_another_gives_others(poses):
    np.testing.assert_array_equal(generate_poses(50, 0).rotations, poses.rotations[:50])
    assert not np.allclose(generate_poses(50, 1).rotations, poses.rotations[:50])


@pytest.mark.parametrize(
    ("upper", "lower", "hinge"),
    [
        ("left_upper_arm", "left_forearm", (0, -1, 0)),
        ("right_upper_arm", "right_forearm", (0, 1, 0)),
        ("left_thigh", "left_shin", (1, 0, 0)),
    ],
)
def test_elbows_and_knees_bend_one_way_only(poses, upper, lower, hinge):
    above, below = (Rotation.from_quat(poses.rotations[:, BONE[bone]]) for bone in (upper, lower))
    turns = (above.inv() * below).as_rotvec(degrees=True)
    np.testing.assert_allclose(np.cross(turns, hinge), 0, atol=0.01)
    assert 0 < (turns @ hinge).min() < (turns @ hinge).max() < 151


def test_no_hand_or_elbow_is_inside_the_trunk_or_the_head(poses):
    limbs = poses.joints[:, [JOINT[name] for name in both_sides("elbow", "wrist", "hand")]]
    for name, radius in (("head", 0.085), ("pelvis", 0.085)):
        assert np.linalg.norm(limbs - poses.joints[:, [JOINT[name]]], axis=-1).min() > radius
    chest = REFERENCE.carried(
        Rotation.from_quat(poses.rotations).as_matrix(), np.array([BONE["chest"]]), np.array([[0, 0.1, 0.05]])
    )
    assert np.linalg.norm(limbs - chest, axis=-1).min() > 0.08


@pytest.mark.parametrize(
    ("activity", "low", "high"),
    [
        ("standing", 1.55, 1.65),
        ("walking", 1.48, 1.65),
        ("sitting", 1.0, 1.4),
        ("crouching", 0.8, 1.55),
        ("bending", 0.8, 1.55),
        ("lying", 0.05, 0.4),
    ],
)
def test_each_activity_holds_the_head_at_its_height(activity, low, high):
    rotations = possible_poses(activity, 100, np.random.default_rng(0))
    heights = REFERENCE.joints(rotations)[:, JOINT["head"], 1] - lowest_point(rotations)
    assert low < np.percentile(heights, 5) < np.percentile(heights, 95) < high
