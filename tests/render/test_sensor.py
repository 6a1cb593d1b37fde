import numpy as np
import pytest

from .test_raster import observe, quads

KINECT = {"lens": (285.63, 285.63, 159.5, 119.5), "size": (320, 240), "sensor": "structured_light"}


def frames(mesh, count=40):
    return np.array([observe(*mesh, **KINECT, seed=seed).depth for seed in range(count)]).astype(float)


@pytest.mark.parametrize("metres", [1.5, 2.5, 4.0])
def test_depth_steps_grow_with_the_square_of_distance(metres):
    (depth,) = frames(quads((-9, 9, 9, metres, 1)), 1)
    assert np.median(np.diff(np.unique(depth[depth > 0]))) == pytest.approx(2.87 * metres**2, rel=0.1)


def test_noise_over_time_is_as_measured_and_unbiased():
    depth = frames(quads((-9, 9, 9, 2.5, 1)))
    assert 6 < depth[depth > 0].std() < 9
    assert depth[depth > 0].mean() == pytest.approx(2500, abs=1)


def test_edges_are_ragged_by_about_half_a_pixel():
    edges = (frames(quads((-0.3, 0.3, 0.5, 2.5, 1)))[:, 80:160] > 0).argmax(axis=2)
    assert 0.4 < edges.std(axis=1).mean() < 0.85


def test_a_near_thing_casts_its_shadow_on_one_side_only():
    missing = frames(quads((-9, 9, 9, 3, 1), (-0.1, 0.1, 9, 1.5, 2))) == 0
    left, right = (missing[:, :, 125:160].sum(axis=2).mean(axis=1), missing[:, :, 160:195].sum(axis=2).mean(axis=1))
    assert np.minimum(left, right).max() < 0.5
    assert np.median(np.maximum(left, right)[np.maximum(left, right) > 1]) == pytest.approx(285.63 * 0.075 / 3, abs=1.5)


def test_most_frames_have_a_few_small_holes():
    holes = (frames(quads((-9, 9, 9, 2.5, 1)), 80)[:, 60:180, 130:190] == 0).mean(axis=(1, 2))
    assert 0.5 < (holes > 0).mean() < 0.9
    assert holes.max() < 0.02


@pytest.mark.parametrize("sensor", ["structured_light", "time_of_flight", "active_stereo"])
@pytest.mark.parametrize("size", [(16, 16), (37, 21), (320, 17), (641, 40)])
def test_a_wall_reads_its_depth_up_to_every_edge_of_any_image(sensor, size):
    lens = (0.9 * size[0], 0.9 * size[0], size[0] / 2, size[1] / 2)
    depth = np.array([observe(*quads((-9, 9, 9, 2, 1)), lens, size, sensor, seed).depth for seed in range(12)])
    assert np.abs(depth[depth > 0].astype(int) - 2000).max() < 90
    assert (depth > 0).mean(axis=0).min() > 0.5
