import numpy as np
from depthparts.assets.foundation.hashing import Draws
from depthparts.assets.skeleton import BONE
from depthparts.mocap import recombination
from depthparts.mocap.generated import generate_poses
from scipy.spatial.transform import Rotation


def arm_in_chest(pose, side):
    return Rotation.from_quat(pose[BONE["chest"]]).inv() * Rotation.from_quat(pose[BONE[f"{side}_forearm"]])


def test_a_borrowed_arm_sits_on_its_new_chest_as_on_its_old_and_the_legs_stay(monkeypatch):
    monkeypatch.setattr(recombination, "WOBBLE", 0)
    poses = generate_poses(41, 0).rotations
    mixed = recombination.recombined(poses[1:], poses[:1], Draws(np.arange(40), 0))
    np.testing.assert_allclose(mixed[:, BONE["left_thigh"] :], poses[1:, BONE["left_thigh"] :], atol=1e-6)
    sources = set()
    for new, old in zip(mixed, poses[1:], strict=True):
        options = [arm_in_chest(one, "left") for one in (old, poses[0], recombination.mirror(poses[0]))]
        gaps = [(one.inv() * arm_in_chest(new, "left")).magnitude() for one in options]
        assert min(gaps) < 1e-3
        sources.add(np.argmin(gaps))
    assert sources == {0, 1, 2}
