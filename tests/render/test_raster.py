import numpy as np
import pytest
from depthparts.assets.figure import TEXELS
from depthparts.mocap.generated import generate_poses
from depthparts.render.frame import Crop
from depthparts.render.raster import rasterise
from depthparts.render.sensor import SensorSettings
from depthparts.render.skinning import pose_figure
from hypothesis import given
from hypothesis import strategies as st

from .ray_caster import cast_rays, labels_at

LENS, WIDTH, HEIGHT = (70.0, 64.0, 41.3, 29.0), 80, 60


def observe(vertices, faces, texels, lens=LENS, size=(WIDTH, HEIGHT), sensor="none", seed=0):
    settings = SensorSettings(model=sensor, floor_share=0)
    drawing = rasterise(
        np.ascontiguousarray(vertices.T, np.float32), faces.astype(np.int32), lens, *size, settings.margin(lens)
    )
    window = settings.observe(drawing, texels, np.zeros(len(faces), np.uint8), lens, np.zeros(3), seed)
    return Crop(*window, np.zeros((20, 3)), np.zeros(20, bool), lens).whole(*size)


def quads(*specs):
    """Each is (left, right, half height, depth, label), facing the camera."""
    vertices = [
        (x, y, z)
        for left, right, half, z, _ in specs
        for x, y in ((left, -half), (left, half), (right, half), (right, -half))
    ]
    faces = [np.add(face, 4 * quad) for quad in range(len(specs)) for face in ((0, 1, 2), (0, 2, 3))]
    return (
        np.array(vertices, float),
        np.array(faces),
        np.repeat([spec[4] for spec in specs], 2 * TEXELS).reshape(-1, TEXELS).astype(np.uint8),
    )


def assert_as_the_ray_caster_sees_it(vertices, faces, texels):
    vertices = vertices.astype(np.float32)
    frame = observe(vertices, faces, texels)
    depth, hit, shares, grazes = cast_rays(vertices, faces, LENS, WIDTH, HEIGHT)
    labels = labels_at(texels, hit, shares)
    assert grazes.mean() < 0.02
    np.testing.assert_allclose(frame.depth[~grazes], 1000 * depth[~grazes], atol=0.51)
    np.testing.assert_array_equal(frame.labels[~grazes], labels[~grazes])
    return frame


def test_wall_at_two_metres_reads_2000_everywhere():
    assert (observe(*quads((-9, 9, 9, 2, 1))).depth == 2000).all()


def test_touching_quads_have_no_crack_and_no_blended_label():
    # The seam runs exactly through pixel centres.
    frame = observe(*quads((-9, 0, 9, 2, 1), (0, 9, 9, 2, 31)), lens=(64.0, 64.0, 40.0, 30.0))
    assert set(frame.labels.ravel()) == {1, 31}


def test_a_quad_before_a_wall_leaves_no_depth_in_between():
    assert set(observe(*quads((-9, 9, 9, 3, 1), (-0.2, 0.2, 0.2, 1, 2))).depth.ravel()) == {1000, 3000}


def test_a_triangle_through_the_camera_plane_is_clipped():
    floor = np.array([(-3, 0.5, -2), (3, 0.4, -2), (0.1, 0.5, 9)])
    frame = assert_as_the_ray_caster_sees_it(floor, np.array([(0, 1, 2)]), np.ones((1, TEXELS), np.uint8))
    assert frame.depth[-1].all()
    assert not frame.depth[: HEIGHT // 2].any()


@given(st.integers(0, 999))
def test_any_heap_of_triangles_is_as_the_ray_caster_sees_it(seed):
    rng = np.random.default_rng(seed)
    assert_as_the_ray_caster_sees_it(
        rng.uniform((-2, -2, -1), (2, 2, 5), (36, 3)),
        np.arange(36).reshape(-1, 3),
        rng.integers(1, 32, (12, TEXELS), np.uint8),
    )


@pytest.mark.parametrize(("person", "place"), [(0, (0, 0, 2.2)), (1, (0.7, 0.3, 1.2)), (2, (0, 0.1, 0.6))])
def test_a_person_whole_or_half_out_of_view_is_as_the_ray_caster_sees_them(cast, person, place):
    figure = cast[person]
    vertices, _ = pose_figure(figure, generate_poses(3, 0).rotations[person])
    frame = assert_as_the_ray_caster_sees_it(vertices.T * (1, -1, -1) + place, figure.faces, figure.texels)
    assert (frame.depth > 0).sum() > 200


def test_a_mesh_behind_the_camera_or_out_of_view_draws_nothing():
    for spec in ((-1, 1, 1, -2, 1), (50, 51, 1, 2, 1)):
        assert not observe(*quads(spec), sensor="structured_light").depth.any()
