import json

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.infer import CameraFile, Pinhole
from depthparts.infer.depth import as_intrinsics

QVGA = "size = [320, 240]\nintrinsics = [280, 281, 160, 120]\n"


@pytest.fixture
def load_camera(tmp_path):
    def load(text):
        (tmp_path / "camera.toml").write_text(text)
        return CameraFile.load(tmp_path / "camera.toml")

    return load


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_matrix_is_read_in_either_order_flat_or_not(load_camera, is_transposed, is_flat):
    matrix = np.array([[280, 0.2, 160], [0, 281, 120], [0, 0, 1]])
    matrix = matrix.T if is_transposed else matrix
    values = (matrix.ravel() if is_flat else matrix).tolist()
    assert load_camera(f"size = [320, 240]\nintrinsics = {values}").intrinsics == (280, 281, 160, 120)
    assert as_intrinsics(values, (240, 320)).tolist() == [280, 281, 160, 120]


def test_distortion_is_read_as_opencv_prints_it(load_camera):
    expected = CameraFile((320, 240), (280, 281, 160, 120), (0.1, 0, 0, 0))
    assert load_camera(QVGA + "distortion = [[0.1, 0, 0, 0]]") == expected


def test_words_are_case_insensitive(load_camera):
    camera = load_camera('preset = "Azure"\ndepth = "RADIAL"\nsensor = "Active_Stereo"')
    assert (camera.size, camera.depth, camera.sensor) == ((640, 576), "radial", "active_stereo")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('preset = "kinect2"\nhieght = 2', "Did you mean height"),
        ('preset = "zed"', "kinect1, xtion, astra, kinect2, azure, realsense"),
        ('preset = "azure"\ndistortion = [0.9, 0.5, 0.03, 1.25, 0.75, 0.14, 0, 0]', "tangential"),
        ('preset = "kinect2"\ndistortion = [0.09, -0.27, 0.096, 0, 0]', "tangential"),
        ('preset = "realsense"\nsize = [640, 480]', "848x480, not 640x480"),
        ('preset = "xtion"\nintrinsics = [425, 425, 423.5, 239.5]', "848x480, not 640x480"),
        ("size = [320, 240]\nintrinsics = [[280, 0, 160], [0, 281, 120], [160, 120, 1]]", "nor its transpose"),
        ("size = [320, 240]\nintrinsics = [280, 281, 0, 0]", "principal point"),
        (QVGA + "roll = 45", "roll must be 0, 90, 180 or 270"),
        (QVGA + 'roll = "0"', "not the string '0'. The value must be unquoted"),
        (QVGA + 'height = "2"', "not the string '2'. The value must be unquoted"),
        ('{"width": 320}', "A camera file is TOML"),
        ("image_width: 320", "A camera file is TOML"),
        (QVGA + 'mirrored = "no"', "mirrored must be true or false"),
    ],
)
def test_an_invalid_camera_file_is_rejected_with_the_cause(load_camera, text, message):
    with pytest.raises(InputError, match=message):
        load_camera(text)


@pytest.mark.parametrize(
    ("centre", "size"),
    [
        ((319.5, 330), (1280, 720)),
        ((423.5, 239.5), (640, 480)),
        ((319.5, 239.5), (848, 480)),
        ((319.5, 239.5), (512, 424)),
        ((255.5, 205.5), (640, 480)),
        ((319.5, 239.5), (640, 576)),
        ((319.5, 239.5), (640, 360)),
        ((319.5, 239.5), (480, 640)),
    ],
)
def test_intrinsics_of_another_resolution_are_rejected_unless_the_size_is_confirmed(centre, size):
    with pytest.raises(InputError, match=f"not {size[0]}x{size[1]}.*camera file"):
        as_intrinsics((500, 500, *centre), size[::-1])
    assert as_intrinsics(Pinhole(size, (500, 500, *centre)), size[::-1]).tolist() == [500, 500, *centre]


@pytest.mark.parametrize(
    ("centre", "size"),
    [((333, 349), (640, 576)), ((166, 174), (320, 288)), ((243, 198), (512, 424)), ((609.6, 172.9), (1242, 375))],
)
def test_the_principal_points_of_real_units_are_accepted(centre, size):
    assert as_intrinsics((500, 500, *centre), size[::-1]).tolist() == [500, 500, *centre]


def test_a_field_of_view_that_would_exhaust_memory_is_rejected():
    with pytest.raises(InputError, match="field of view of 176 degrees"):
        as_intrinsics((140, 140, 4095.5, 4095.5), (8192, 8192))


def test_the_azure_preset_is_close_to_two_real_units():
    for centre in ((321, 328), (333, 349)):
        assert np.abs(np.subtract(CameraFile.load("azure").intrinsics[2:], centre)).max() < 12


def test_the_azure_preset_has_a_real_units_distortion(real_data):
    calibration = json.loads((real_data / "recordings/azure_calibration.json").read_text())
    terms = calibration["CalibrationInformation"]["Cameras"][0]["Intrinsics"]["ModelParameters"]
    k1, k2, k3, k4, k5, k6, _, _, p2, p1 = terms[4:]
    assert CameraFile.load("azure").distortion == pytest.approx((k1, k2, p1, p2, k3, k4, k5, k6), abs=1e-3)
