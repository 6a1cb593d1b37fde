"""`predict` on ray-cast frames from real camera set-ups, and the files that it writes."""

import json

import cv2
import numpy as np
import pytest
from depthparts.infer import CameraFile
from depthparts.infer.colour.model import ColourModel
from depthparts.mocap.readers import read_motions

from ..capsule_scene import HEAD, INTRINSICS, compute_rays, render_depth
from ..commands import refuse, succeed

INTRINSICS_OPTION = "--intrinsics=" + ",".join(map(str, INTRINSICS))


@pytest.fixture(scope="module")
def depth():
    return render_depth(compute_rays())


@pytest.fixture
def build_command(fixed_model, tmp_path):
    def build(frames, *options, camera=None):
        np.save(tmp_path / "frames.npy", frames)
        if camera:
            (tmp_path / "camera.toml").write_text(camera)
            options = (*options, "--camera", tmp_path / "camera.toml")
        return ["predict", fixed_model, tmp_path / "frames.npy", "--json", *options]

    return build


def predict_joints(command):
    (person,) = json.loads(succeed(*command).out)["people"]
    return person["joints"]


@pytest.mark.parametrize(
    ("roll", "position"), [(90, (-0.55, 0, 2.5)), (180, (0, 0.55, 2.5)), (270, (0.55, 0, 2.5))], ids=str
)
def test_a_rolled_camera_gives_positions_in_its_own_frame_and_true_heights(build_command, depth, roll, position):
    stored = np.rot90(depth, roll // 90)
    height, width = stored.shape
    intrinsics = [285, 285, (width - 1) / 2, (height - 1) / 2]
    camera = f"size = [{width}, {height}]\nintrinsics = {intrinsics}\nroll = {roll}\nheight = 1.1\ntilt = 0"
    head = predict_joints(build_command(stored, camera=camera))["head"]
    assert head["position"] == pytest.approx(position, abs=0.08)
    assert head["height"] == pytest.approx(1.65, abs=0.08)
    assert head["pixel"] == pytest.approx(np.divide(position[:2], 2.5) * 285 + intrinsics[2:], abs=9)
    by_option = predict_joints(build_command(stored, f"--intrinsics={intrinsics}", f"--roll={roll}"))["head"]
    assert by_option["position"] == head["position"]


@pytest.mark.parametrize("preset", ["kinect1", "kinect2", "xtion", "astra"])
def test_a_preset_whose_drivers_differ_requires_the_mirroring(build_command, preset):
    frame = np.zeros(CameraFile.load(preset).size[::-1], np.uint16)
    assert "--mirrored or --no-mirrored" in refuse(*build_command(frame, "--camera", preset))
    assert json.loads(succeed(*build_command(frame, "--camera", preset, "--no-mirrored")).out)["people"] == []


def test_a_mirrored_camera_file_gives_the_real_sides(build_command):
    frame = render_depth(compute_rays(), HEAD + np.array([0.4, 0, 0]))
    camera = f"size = [320, 240]\nintrinsics = {list(INTRINSICS)}\nmirrored = true"
    mirrored = predict_joints(build_command(frame[:, ::-1], camera=camera))
    assert mirrored["head"]["position"] == pytest.approx((0.4, -0.55, 2.5), abs=0.08)
    for name, joint in predict_joints(build_command(frame, "--no-mirrored", camera=camera)).items():
        assert mirrored[name]["position"] == joint["position"]
        assert mirrored[name]["pixel"] == pytest.approx((319 - joint["pixel"][0], joint["pixel"][1]))


def test_a_person_at_the_edge_of_a_120_degree_lens_is_found(build_command):
    intrinsics, distortion = [252, 252, 255.5, 255.5], [0.9, 0.5, 0, 0, 0.03, 1.25, 0.75, 0.14]
    frame = render_depth(compute_rays((512, 512), intrinsics, distortion), (2.3, -0.55, 1.8))
    camera = f"size = [512, 512]\nintrinsics = {intrinsics}\ndistortion = {distortion}"
    people = json.loads(succeed(*build_command(frame, camera=camera)).out)["people"]
    assert people[0]["joints"]["head"]["position"] == pytest.approx((2.3, -0.55, 1.8), abs=0.15)


def test_the_azure_preset_fits_a_real_units_raw_frame(build_command):
    distortion = [4.7247, 3.2092, 0, 0, 0.1706, 5.0559, 4.7758, 0.8865]
    frame = render_depth(compute_rays((640, 576), (503.8, 503.7, 321, 328.5), distortion), (1.2, -0.55, 2.5))
    head = predict_joints(build_command(frame, "--camera=azure"))["head"]
    assert np.linalg.norm(np.subtract(head["position"], (1.2, -0.55, 2.5))) < 0.1


def test_a_cropped_sensor_needs_a_camera_file(build_command, depth):
    intrinsics = [285, 285, 89.5, 119.5]
    assert "not 250x240" in refuse(*build_command(depth[:, 70:], f"--intrinsics={intrinsics}"))
    command = build_command(depth[:, 70:], "--track", camera=f"size = [250, 240]\nintrinsics = {intrinsics}")
    assert predict_joints(command)["head"]["position"] == pytest.approx(HEAD, abs=0.08)


def test_raw_disparity_is_rejected(build_command, depth):
    disparity = np.rint((3.33095 - 1000 / depth) / 0.0030711).astype(np.uint16)
    assert "11-bit disparity" in refuse(*build_command(disparity, INTRINSICS_OPTION))


@pytest.mark.parametrize("scale", [1 / 256, 0.00025])
def test_a_wrong_unit_gets_a_warning_that_names_the_scale(build_command, scale):
    frame = np.minimum(render_depth(compute_rays(), (0, -0.7, 2.1)), 2700)
    command = build_command(np.rint(frame / 1000 / scale).astype(np.uint16), INTRINSICS_OPTION)
    assert f"--depth-scale {scale:g}" in succeed(*command).err
    assert succeed(*command, f"--depth-scale={scale}").err == ""


def test_the_frames_before_a_truncated_one_are_written_as_bvh(fixed_model, depth, tmp_path):
    for index in range(4):
        cv2.imwrite(path := tmp_path / f"{index}.png", depth)
    path.write_bytes(path.read_bytes()[:500])
    assert "3.png" in refuse("predict", fixed_model, tmp_path, INTRINSICS_OPTION, "--bvh", tmp_path / "take.bvh")
    assert read_motions(tmp_path / "take.bvh")[0].frames == 3


def test_overwrite_removes_the_files_of_people_who_are_gone_and_no_others(build_command, depth, tmp_path):
    for name in ("take.bvh", "take-person1.bvh", "take-personal.bvh", "take-person1.txt"):
        (tmp_path / name).write_text("earlier")
    command = build_command([depth] * 2, INTRINSICS_OPTION, "--bvh", tmp_path / "take.bvh")
    assert "--overwrite" in refuse(*command)
    succeed(*command, "--overwrite")
    assert {path.name for path in tmp_path.glob("take*")} == {"take.bvh", "take-personal.bvh", "take-person1.txt"}
    assert read_motions(tmp_path / "take.bvh")[0].frames == 2


def test_bvh_never_replaces_an_input(build_command, depth, tmp_path):
    (capture := tmp_path / "take.bvh").write_text("capture")
    command = build_command(depth, capture, INTRINSICS_OPTION, "--bvh", capture, "--overwrite")
    assert "would replace the input" in refuse(*command)
    assert capture.read_text() == "capture"


@pytest.mark.parametrize(("source", "picture"), [(".", "."), (".", "seen.png"), ("0.png", ".")])
def test_pictures_are_not_written_into_an_input_directory(fixed_model, depth, tmp_path, source, picture):
    cv2.imwrite(tmp_path / "0.png", depth)
    message = refuse("predict", fixed_model, tmp_path / source, INTRINSICS_OPTION, "--picture", tmp_path / picture)
    assert "input directory" in message
    assert [path.name for path in tmp_path.iterdir()] == ["0.png"]


@pytest.mark.parametrize("option", ["--roll=90", "--camera=azure"])
def test_a_colour_network_rejects_camera_settings_that_it_would_ignore(tmp_path, option):
    ColourModel("resnet18", 64, {}, {"trained_for": [], "credits": [], "inputs": {}}).save(tmp_path / "model.npz")
    assert "is for depth frames" in refuse("predict", tmp_path / "model.npz", tmp_path / "a.jpg", option)
