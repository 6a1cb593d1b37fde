import numpy as np
import pytest
from depthparts.assets.skeleton import JOINT
from depthparts.mocap.clips import open_clip

from .samples import bvh_text, standing, still, write

SECONDS = np.arange(300) / 30
FLAT = np.zeros(300)
JUMP = np.maximum(0.4 - 4.9 * (SECONDS - 5) ** 2, 0)
HOPS = np.maximum(0.3 - 4.9 * (SECONDS % 0.7 - 0.35) ** 2, 0)
STAIRS = sum(0.17 * np.clip((SECONDS - start) / 0.3, 0, 1) for start in (2, 3, 4, 5))
PLATFORM = np.interp(SECONDS, (1, 1.3, 8.5, 8.8), (0, 0.2, 0.2, 0))


def make_dips(*ranges):
    heights = np.zeros(300)
    for start, stop in ranges:
        heights[start:stop] = -0.15
    return heights


ERRORS = {
    "none": FLAT,
    "rising": 0.02 * SECONDS,
    "falling": -0.02 * SECONDS,
    "oscillating": 0.1 * np.sin(0.6 * SECONDS),
}


@pytest.fixture
def measure_clearance(tmp_path):
    def measure(heights):
        root = standing(300) + 100 * np.outer(heights, (0, 1, 0))
        return open_clip(write(tmp_path / "a.bvh", bvh_text(still(300, LeftArm=(0, 0, -70)), root))).clip.clearance

    return measure


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("heights", [FLAT, JUMP, HOPS], ids=["flat", "jump", "hops"])
def test_drift_is_removed_and_jumps_keep_their_height(measure_clearance, error, heights):
    np.testing.assert_allclose(measure_clearance(heights + ERRORS[error]), heights, atol=0.05)


@pytest.mark.parametrize("heights", [STAIRS, STAIRS[::-1], PLATFORM], ids=["up", "down", "platform"])
@pytest.mark.parametrize("floor_height", [0, -0.9, 3])
def test_stairs_and_platforms_keep_their_height(measure_clearance, heights, floor_height):
    np.testing.assert_allclose(measure_clearance(heights + floor_height), heights, atol=0.02)


@pytest.mark.parametrize(
    "error",
    [
        make_dips((100, 130)),
        make_dips((0, 8), (200, 215)),
        make_dips(*((start, start + 4) for start in range(20, 280, 25))),
    ],
    ids=["long dip", "initial dip", "repeated dips"],
)
def test_dips_do_not_lift_other_frames(measure_clearance, error):
    np.testing.assert_allclose(measure_clearance(error), 0, atol=0.01)


@pytest.mark.parametrize("ranges", [[(100, 120)], [(100, 150)], [(100, 110), (112, 125)]], ids=["20", "50", "noisy"])
def test_one_dip_to_height_zero_does_not_lift_other_frames(measure_clearance, ranges):
    np.testing.assert_allclose(measure_clearance(0.15 + make_dips(*ranges)), 0, atol=0.01)


@pytest.mark.parametrize(
    "ranges",
    [[(80, 100), (200, 220)], [(0, 20)], [(280, 300)], [(100, 170)]],
    ids=["recurring", "start", "end", "long"],
)
def test_platform_keeps_its_height_above_contacts_with_height_zero(measure_clearance, ranges):
    heights = 0.15 + make_dips(*ranges)
    np.testing.assert_allclose(measure_clearance(heights), heights, atol=0.01)


def test_a_sudden_correction_of_drift_does_not_lift_the_rest_of_the_clip(measure_clearance):
    clearance = measure_clearance(0.04 * (SECONDS % 5))
    is_like_a_landing = (SECONDS > 4) & (SECONDS < 5)
    np.testing.assert_allclose(clearance[~is_like_a_landing], 0, atol=0.02)


def test_a_crouch_without_root_translation_stays_on_the_floor(tmp_path):
    bend = np.linspace(0, 60, 60)[:, None] * (1, 0, 0)
    turns = {
        side + name: share * bend
        for side in ("Left", "Right")
        for name, share in (("UpLeg", -1), ("Leg", 2), ("Foot", -1))
    }
    joints = open_clip(write(tmp_path / "a.bvh", bvh_text(still(60, **turns)))).clip.joints
    np.testing.assert_allclose(joints[:, JOINT["left_ankle"], 1], 0.072, atol=0.005)
