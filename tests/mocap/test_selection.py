import numpy as np
import pytest
from depthparts.mocap.generated import generate_poses
from depthparts.mocap.selection import select_furthest
from hypothesis import given
from hypothesis import strategies as st


def brute_force(joints, count, min_distance=0.0):
    joints = joints.astype(np.float32).astype(np.float64)
    nearest = np.full(len(joints), np.inf)
    picks, distances = [], []
    while len(picks) < count and nearest.max() >= max(min_distance**2, 1e-300):
        picks.append(int(nearest.argmax()))
        distances.append(np.sqrt(nearest.max()))
        nearest = np.minimum(nearest, ((joints - joints[picks[-1]]) ** 2).sum(axis=2).max(axis=1))
    return picks, distances


def assert_same_as_brute_force(joints, count, min_distance=0.0):
    selection = select_furthest(joints, count, min_distance)
    picks, distances = brute_force(joints, count, min_distance)
    assert selection.picks.tolist() == picks
    np.testing.assert_allclose(selection.distances, distances)
    return selection


def test_picks_are_those_of_brute_force_on_poses():
    assert_same_as_brute_force(generate_poses(3000, 0).joints, 2100)


@given(st.integers(1, 300), st.integers(1, 400), st.integers(0, 99))
def test_ties_and_repeats_go_as_in_brute_force(poses, count, seed):
    assert_same_as_brute_force(np.random.default_rng(seed).integers(0, 3, (poses, 2, 3)), count)


def test_selection_stops_at_the_minimum_distance():
    walk = np.random.default_rng(0).normal(0, 0.004, (2000, 20, 3)).cumsum(axis=0)
    selection = assert_same_as_brute_force(walk, 2000, 0.05)
    assert len(selection.picks) < 500
    assert selection.distances[-1] == pytest.approx(0.05, abs=0.002)
