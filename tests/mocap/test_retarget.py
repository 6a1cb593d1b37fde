import numpy as np
import pytest
from depthparts.assets.rotations import normalised
from depthparts.assets.skeleton import BONE, JOINT, SIDES
from depthparts.mocap.clips import open_clip
from scipy.spatial.transform import Rotation

from .samples import bvh_text, directions, humanoid, limb_directions, positions, standing, still, wandering, write

BONES = [("upper_arm", "forearm"), ("forearm", "hand"), ("thigh", "shin"), ("shin", "foot")]


@pytest.fixture
def clip_of(tmp_path):
    return lambda *arguments, **options: open_clip(write(tmp_path / "a.bvh", bvh_text(*arguments, **options))).clip


def test_limbs_point_where_the_sources_do(clip_of):
    motion = wandering(20)
    np.testing.assert_allclose(directions(clip_of(motion)), limb_directions(positions(motion, standing(20))), atol=1e-5)


def test_the_twist_of_a_straight_limb_is_kept(clip_of):
    rotations = clip_of(still(3, LeftArm=(70, 0, 0), RightUpLeg=(0, 40, 0))).rotations[0]
    for bones, turn in ((("left_upper_arm", "left_hand"), (70, 0, 0)), (("right_thigh", "right_foot"), (0, 40, 0))):
        for bone in bones:
            np.testing.assert_allclose(
                Rotation.from_matrix(rotations[BONE[bone]]).as_rotvec(degrees=True), turn, atol=1e-3
            )


def test_an_elbow_bends_about_the_bodys_own_hinge_whichever_axis_the_rig_uses(clip_of):
    rotations = clip_of(still(3, LeftForeArm=(0, 0, 80))).rotations[0]
    elbow = Rotation.from_matrix(rotations[BONE["left_upper_arm"]].T @ rotations[BONE["left_forearm"]])
    np.testing.assert_allclose(elbow.as_rotvec(degrees=True), (0, -80, 0), atol=1e-3)


@pytest.mark.parametrize("scale", [0.01, 1 / 2.54])
@pytest.mark.parametrize("z_up", ["no", "rest and world", "world only"])
def test_units_and_up_axis_change_nothing(clip_of, scale, z_up):
    motion = wandering(10)
    expected = clip_of(motion).joints
    tip = Rotation.from_euler("x", 90 * (z_up != "no"), degrees=True)
    rest = tip if z_up == "rest and world" else Rotation.identity()
    skeleton = {name: (parent, scale * rest.apply(offset)) for name, (parent, offset) in humanoid().items()}
    turned = {name: (tip if name == "Hips" else rest) * turn * rest.inv() for name, turn in motion.items()}
    np.testing.assert_allclose(
        clip_of(turned, scale * tip.apply(standing(10)), skeleton=skeleton).joints, expected, atol=1e-3
    )


def test_the_floor_is_found_once_so_a_jump_leaves_it(clip_of):
    root = np.add(standing(40), (0, 300, 0))
    root[20:25, 1] += 41.5
    ankles = clip_of(still(40, LeftArm=(0, 0, -70)), root).joints[:, JOINT["left_ankle"], 1]
    np.testing.assert_allclose(ankles[[0, 22, 39]], [0.072, 0.072 + 0.4165, 0.072], atol=0.002)


def test_a_fall_ends_lying_on_the_floor(clip_of):
    fallen = np.r_[np.zeros(10), np.linspace(0, 1, 10), np.ones(60)][:, None]
    clip = clip_of(still(80, Hips=fallen * (-90, 0, 0)), standing(80) - (1 - np.cos(fallen * np.pi / 2)) * (0, 82, 0))
    assert clip.joints[0, JOINT["head"], 1] > 1.5
    assert 0 < clip.joints[-1, :, 1].min() < clip.joints[-1, :, 1].max() < 0.3


def test_a_calibration_pose_is_left_out_but_an_acted_one_is_kept(clip_of):
    added = {name: Rotation.concatenate([Rotation.identity(), turn]) for name, turn in wandering(10).items()}
    assert clip_of(added).frames.tolist() == list(range(1, 11))
    assert clip_of(still(10, LeftArm=np.arange(10)[:, None] * (0, 0, -6))).frames[0] == 0


@pytest.mark.parametrize(
    ("name", "family", "left_out"),
    [
        ("13/13_29.amc", "acclaim", 0),
        ("01/01_02.bvh", "motionbuilder", 1),
        ("10/10_01.bvh", "daz", 1),
        ("131/131_01.bvh", "biovision", 0),
    ],
)
def test_each_cmu_skeleton_is_retargeted_upright_with_its_limb_directions(real_data, name, family, left_out):
    opened = open_clip(real_data / "cmu" / name)
    assert (opened.rig.family, min(opened.clip.frames[0], 1)) == (family, left_out)
    ends = [
        [opened.motion.position(opened.rig.joints[f"{side}_{bone}"]) for bone in limb]
        for side in SIDES
        for limb in BONES
    ]
    expected = normalised(np.diff(ends, axis=1)[:, 0]).swapaxes(0, 1)[opened.clip.frames]
    np.testing.assert_allclose(directions(opened.clip), expected, atol=1e-5)
    assert np.median(opened.clip.joints[:, JOINT["head"], 1]) > 1.3


@pytest.mark.parametrize("take", ["05_02", "09_01", "16_15"])
def test_one_take_as_amc_and_as_bvh_gives_the_same_legs(real_data, take):
    amc, bvh = (open_clip(real_data / "rigs/twins" / f"{take}.{kind}").clip for kind in ("amc", "bvh"))
    legs = np.s_[BONE["left_thigh"] :]
    np.testing.assert_allclose(amc.rotations[bvh.frames - 1, legs], bvh.rotations[:, legs], atol=0.01)


def test_lying_low_for_most_of_a_clip_does_not_lift_the_standing_frames(clip_of):
    fallen = (np.arange(80) >= 20)[:, None]
    clip = clip_of(still(80, Hips=fallen * (-90, 0, 0), LeftArm=(0, 0, -70)), standing(80) - fallen * (0, 88, 0))
    assert clip.joints[5, JOINT["left_ankle"], 1] == pytest.approx(0.072, abs=0.002)


def test_rows_of_zeros_and_a_blend_out_of_the_calibration_pose_are_left_out(clip_of):
    lowering = np.r_[0, 25, 50, 70, 70 + 0.2 * np.arange(26)][:, None] * (0, 0, -1)
    root = standing(30)
    lowering[15:20], root[15:20] = 0, 0
    clip = clip_of(still(30, LeftArm=lowering), root)
    assert clip.frames.tolist() == [*range(3, 15), *range(20, 30)]
    np.testing.assert_allclose(clip.clearance, 0, atol=1e-6)
