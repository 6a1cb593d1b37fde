import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.infer import CameraFile, Rectifier
from depthparts.infer.people import person_from

from ..capsule_scene import FLOOR_Y, WALL_DISTANCE, compute_rays, render_depth

DISTORTION = (0.9, 0.5, 0, 0, 0.03, 1.25, 0.75, 0.14)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("roll", [0, 90, 180, 270])
def test_a_point_at_the_edge_of_a_wide_lens_maps_back_to_its_position_and_pixel(roll, mirrored):
    camera = CameraFile((256, 200), (126, 130, 135, 95), DISTORTION, mirrored=mirrored, roll=roll)
    stored = np.zeros((200, 256), np.uint16)
    stored[59:62, 239:242] = 2000
    expected = 2 * compute_rays(camera.size, camera.intrinsics, DISTORTION)[60, 240] * (-1 if mirrored else 1, 1, 1)
    assert abs(expected[0]) > 2.2  # outside the field of a pinhole with the same intrinsics

    rectifier = Rectifier(camera)
    depth, intrinsics = rectifier.rectify_depth(stored), np.array(rectifier.pinhole)
    assert set(depth.ravel()) == {0, 2000}
    pixel = np.argwhere(depth).mean(axis=0)[::-1]
    joints = np.tile([*(2 * (pixel - intrinsics[2:]) / intrinsics[:2]), 2, 1], (20, 1))
    head = rectifier.restore_person(person_from(joints, intrinsics, depth.shape)).joints["head"]
    assert head.position == pytest.approx(expected, abs=0.02)
    assert head.pixel == pytest.approx((240, 60), abs=0.6)
    assert head.in_view


def test_roll_turns_the_image_clockwise():
    rectifier = Rectifier(CameraFile((3, 2), (100, 200, 0, 0), roll=90))
    assert rectifier.rectify_depth(np.uint16([[1, 2, 3], [4, 5, 6]])).tolist() == [[4, 1], [5, 2], [6, 3]]
    assert rectifier.pinhole.intrinsics == (200, 100, 1, 0)


def test_radial_depth_through_a_distorting_lens_gives_a_flat_wall_and_floor():
    camera = CameraFile((256, 256), (126, 126, 127.5, 127.5), DISTORTION, depth="radial")
    rays = compute_rays(camera.size, camera.intrinsics, DISTORTION)
    radial = np.nan_to_num(render_depth(rays, (99, 0, 2)) * np.linalg.norm(rays, axis=-1))
    rectifier = Rectifier(camera)
    depth = rectifier.rectify_depth(np.rint(radial).astype(np.uint16)) / 1000
    slopes = compute_rays(rectifier.pinhole.size, rectifier.pinhole.intrinsics)[..., 1]
    expected = np.minimum(WALL_DISTANCE, FLOOR_Y / np.maximum(slopes, 1e-6))
    assert np.percentile(np.abs(depth - expected)[depth > 0], 90) < 0.003


def test_a_polynomial_that_folds_back_does_not_repeat_the_image():
    rectifier = Rectifier(CameraFile((320, 240), (200, 200, 159.5, 119.5), (-0.2, 0, 0, 0)))
    stored = np.zeros((240, 320), np.uint16)
    stored[115:125, 155:165] = 2000
    assert np.ptp(np.argwhere(rectifier.rectify_depth(stored)), axis=0).tolist() == [9, 9]


def test_distortion_that_cannot_be_inverted_is_rejected():
    with pytest.raises(InputError, match="not invertible"):
        Rectifier(CameraFile((320, 240), (200, 200, 159.5, 119.5), (-9, 0, 0, 0)))


@pytest.mark.parametrize(
    ("value", "metres_per_unit", "depth_scale"),
    [
        (np.int32(2500), None, None),
        (np.float32(2.5), None, None),
        (np.uint16(12500), 0.0002, None),
        (np.uint16(250), 0.0002, 0.01),
    ],
)
def test_depth_of_any_type_and_unit_is_rectified_to_millimetres(value, metres_per_unit, depth_scale):
    camera = CameraFile((64, 48), (60, 60, 32, 24), (0.1, 0, 0, 0), metres_per_unit)
    depth = Rectifier(camera).rectify_depth(np.full((48, 64), value), depth_scale)
    assert depth.dtype == np.uint16
    assert set(depth[depth > 0]) == {2500}


def test_saturated_radial_depth_is_no_reading():
    rectifier = Rectifier(CameraFile((64, 48), (60, 60, 32, 24), depth="radial"))
    assert not rectifier.rectify_depth(np.full((48, 64), 65535, np.uint16)).any()


def test_8_bit_depth_is_rejected():
    with pytest.raises(InputError, match="8-bit"):
        Rectifier(CameraFile((64, 48), (60, 60, 32, 24))).rectify_depth(np.ones((48, 64), np.uint8))
