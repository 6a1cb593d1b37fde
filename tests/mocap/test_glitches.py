import numpy as np
import pytest
from depthparts.assets.skeleton import BONE
from depthparts.mocap.clips import open_clip
from scipy.spatial.transform import Rotation

from .samples import acting, bvh_text, standing, still, write


@pytest.fixture
def clip_of(tmp_path):
    return lambda *arguments: open_clip(write(tmp_path / "a.bvh", bvh_text(*arguments))).clip


def disturbed(motion, joint, frames, degrees):
    turns = np.zeros((len(motion[joint]), 3))
    turns[frames] = degrees
    return motion | {joint: motion[joint] * Rotation.from_euler("xyz", turns, degrees=True)}


@pytest.mark.parametrize("frames", [[50], [50, 51], range(40, 60), [10, 30, 33]])
@pytest.mark.parametrize(
    ("joint", "degrees"), [("LeftArm", (0, 0, 70)), ("RightUpLeg", (-50, 0, 0)), ("Spine", (0, 0, 45))]
)
def test_just_the_frames_of_a_pop_are_found(clip_of, joint, degrees, frames):
    clip = clip_of(disturbed(acting(100), joint, frames, degrees))
    assert clip.glitched[frames].all()
    assert clip.glitched.sum() <= len(frames) + 2 * (len(frames) == 3)  # two pops close together may be taken for one


def test_a_pop_of_the_whole_body_or_in_the_last_frame_is_found(clip_of):
    root = standing(100)
    root[[20, 99], 1] += 80
    clip = clip_of(acting(100), root)
    assert clip.frames[clip.glitched].tolist() == [20, 98, 99]


@pytest.mark.parametrize(
    ("joint", "degrees"),
    [("LeftLeg", (-110, 0, 0)), ("RightLeg", (0, 0, 90)), ("Spine1", (0, 175, 0)), ("LeftUpLeg", (0, 175, 0))],
)
def test_an_impossible_joint_is_found_however_slowly_it_got_there(clip_of, joint, degrees):
    there = np.interp(np.arange(300), (100, 140, 180, 220), (0, 1, 1, 0))[:, None]
    glitched = clip_of(disturbed(acting(300), joint, np.s_[:], there * degrees)).glitched
    assert glitched[140:180].all()
    assert not glitched[np.r_[:105, 215:300]].any()


def test_a_flipped_foot_is_put_right_and_its_frames_are_kept(clip_of):
    clip = clip_of(disturbed(acting(100), "LeftFoot", range(40, 60), (170, 0, 0)))
    assert (clip.mended, clip.glitched.sum()) == (20, 0)
    np.testing.assert_array_equal(clip.rotations[50, BONE["left_foot"]], clip.rotations[50, BONE["left_shin"]])


@pytest.mark.parametrize("joint", ["Neck", "Head"])
@pytest.mark.parametrize("frames", [range(40, 60), range(100)])
def test_a_flipped_head_is_repaired_and_its_frames_are_kept(clip_of, joint, frames):
    motion = disturbed(acting(100), "Neck", np.s_[:], (0, 0, -50 * (joint == "Head")))
    expected = clip_of(motion).joints
    clip = clip_of(disturbed(motion, joint, frames, (0, 0, 175)))
    assert (clip.mended, clip.glitched.sum()) == (len(frames), 0)
    np.testing.assert_allclose(clip.joints, expected, atol=0.05)


def test_a_head_and_neck_that_exceed_the_limit_together_are_a_glitch(clip_of):
    assert clip_of(still(5, Neck=(0, 80, 0), Head=(0, 80, 0))).glitched.all()


def test_a_fast_flip_and_a_hard_fall_survive(clip_of):
    seconds = np.arange(90) / 30
    flight, fall = np.clip((seconds - 0.5) / 0.6, 0, 1), np.clip((seconds - 2) / 0.45, 0, 1) ** 2
    tuck = np.sin(np.pi * flight)[:, None]
    motion = still(
        90,
        Hips=(-360 * flight - 90 * fall)[:, None] * (1, 0, 0),
        LeftUpLeg=tuck * (-120, 0, 0),
        LeftLeg=tuck * (130, 0, 0),
    )
    root = standing(90) + (180 * flight * (1 - flight) - 82 * (1 - np.cos(np.pi / 2 * fall)))[:, None] * (0, 1, 0)
    assert not clip_of(motion, root).glitched.any()


@pytest.mark.parametrize(
    "name", ["cmu/backflip/backflip.amc", "cmu/49/49_08.bvh", "rigs/mocopi/jump.bvh", "rigs/odd/16_01.bvh"]
)
def test_real_flips_cartwheels_and_jumps_survive(real_data, name):
    assert open_clip(real_data / name).clip.glitched.mean() < 0.02
