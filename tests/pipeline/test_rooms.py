"""Rooms, from their frames to raw recordings."""

import json

import numpy as np
import pytest
import trimesh
from depthparts.assets.furniture import SHAPES
from depthparts.infer import PoseEstimator
from depthparts.infer.bones import REST
from depthparts.infer.tracking.bvh import bvh_text
from depthparts.mocap.readers import read_motions
from depthparts.pipeline import Dataset
from PIL import Image
from scipy.spatial.transform import Rotation

from ..commands import FIXTURES, TINY, contents, refuse, succeed


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rooms")
    options = ["--rooms", "--images=60", "--workers=0", *TINY, "--set=bodies.people=60"]
    succeed("dataset", "generate", FIXTURES / "run/poses.npz", "--out", directory, *options)
    return Dataset(directory)


@pytest.fixture(scope="module")
def occupied(fixed_model, tmp_path_factory):
    """Of a few rooms with one standing person, the one for which the model's confidence is highest."""
    directory = tmp_path_factory.mktemp("occupied")
    settings = ["rooms.people=[1,1]", "rooms.seated_share=0", "rooms.lying_share=0", "rooms.distance=[2,3.5]"]
    options = ["--rooms", "--images=16", "--workers=0", *TINY, *(f"--set={setting}" for setting in settings)]
    succeed("dataset", "generate", FIXTURES / "run/poses.npz", "--out", directory, *options)
    estimator = PoseEstimator.load(fixed_model)

    def compute_confidence(frame):
        people = estimator.predict(frame.depth, frame.intrinsics)
        return np.nansum(people[0].as_array()[:, 3]) if len(people) == len(frame.people) == 1 else 0

    return max(Dataset(directory), key=compute_confidence)


@pytest.fixture
def predict(fixed_model, occupied, tmp_path):
    def run(depth, *more):
        np.save(tmp_path / "frames.npy", depth)
        lens = [] if "--camera" in more else ["--intrinsics", ",".join(map(str, occupied.intrinsics))]
        result = succeed("predict", fixed_model, tmp_path / "frames.npy", "--json", *lens, *more)
        return [json.loads(line)["people"] for line in result.out.splitlines()]

    return run


def positions(person):
    return np.array([joint["position"] for joint in person["joints"].values()])


def test_each_persons_pixels_lie_near_their_joints_and_an_empty_room_has_no_joints(rooms):
    assert {len(frame.people) for frame in rooms} >= {0, 1, 2}
    for frame in rooms:
        assert np.isnan(frame.joints).all() == (not frame.people)
        assert ((frame.labels > 0) == (frame.instances > 0)).all()
        for number, person in enumerate(frame.people, 1):
            rows, columns = np.nonzero((frame.instances == number) & (frame.depth > 0))
            rays = np.c_[(np.c_[columns, rows] - frame.intrinsics[2:]) / frame.intrinsics[:2], np.ones(len(rows))]
            points = rays * frame.depth[rows, columns, None] / 1000
            if len(points) > 300:
                assert np.median(np.linalg.norm(points[:, None] - person.joints, axis=-1).min(axis=1)) < 0.3


def test_rooms_verify_export_and_do_not_depend_on_the_shards(rooms, generate, tmp_path):
    for name, size in (("a", 3), ("b", 6)):
        succeed(*generate(tmp_path / name, "--rooms", "--images=6", f"--set=dataset.shard_images={size}"))
    for ours, theirs in zip(Dataset(tmp_path / "a"), Dataset(tmp_path / "b"), strict=True):
        np.testing.assert_array_equal(ours.depth, theirs.depth)
    succeed("dataset", "verify", rooms.path, "--workers=0")
    succeed("dataset", "preview", tmp_path / "a", "--out", tmp_path / "a.png")
    for form in ("png", "webdataset", "coco", "itop"):
        succeed("dataset", "export", tmp_path / "a", "--format", form, "--out", tmp_path / form, "--workers=0")
        assert contents(tmp_path / form)


def test_a_raw_frame_gives_its_persons_joints_and_a_mirrored_one_the_same(predict, occupied):
    ((person,),) = predict(occupied.depth)
    assert np.median(np.linalg.norm(positions(person) - occupied.joints, axis=1)) < 0.15
    fx, fy, cx, cy = occupied.intrinsics
    lens = f"{fx},{fy},{occupied.depth.shape[1] - 1 - cx},{cy}"
    ((flipped,),) = predict(occupied.depth[:, ::-1], "--mirrored", "--intrinsics", lens)
    np.testing.assert_allclose(positions(flipped), positions(person), atol=1e-4)


@pytest.mark.parametrize("fill", [0, 3000])
def test_no_readings_or_a_bare_wall_is_nobody(predict, fill):
    assert predict(np.full((240, 320), fill, np.uint16)) == [[]]


def test_a_wrong_unit_gets_a_message(fixed_model, occupied, tmp_path):
    Image.fromarray(occupied.depth // 30).save(tmp_path / "frame.png")
    assert "scale" in refuse("predict", fixed_model, tmp_path / "frame.png", "--intrinsics=285,285,159.5,119.5")


def test_a_camera_file_undoes_radial_depth_and_gives_heights(predict, occupied, tmp_path):
    (fx, fy, cx, cy), (rows, columns) = occupied.intrinsics, np.indices(occupied.depth.shape)
    radial = occupied.depth * np.sqrt(1 + ((columns - cx) / fx) ** 2 + ((rows - cy) / fy) ** 2)
    lines = f"size = [320, 240]\nintrinsics = {[float(one) for one in occupied.intrinsics]}\n"
    (tmp_path / "ours.toml").write_text(lines + 'depth = "radial"\nmetres_per_unit = 0.0005\nheight = 2\ntilt = 30')
    ((person,),) = predict(np.rint(2 * radial).astype(np.uint16), "--camera", tmp_path / "ours.toml", "--method=votes")
    assert np.median(np.abs(positions(person) - positions(predict(occupied.depth, "--method=votes")[0][0]))) < 0.01
    _, y, z = person["joints"]["head"]["position"]
    assert person["joints"]["head"]["height"] == pytest.approx(2 - y * 3**0.5 / 2 - z / 2)


def test_a_tracked_recording_is_written_as_motion_that_we_can_read(predict, occupied, tmp_path):
    stack = np.stack([occupied.depth] * 3 + [occupied.depth * 0] + [occupied.depth] * 2)
    frames = predict(stack, "--bvh", tmp_path / "take.bvh", "--fps=15")
    assert [[person["id"] for person in people] for people in frames] == [[0], [0], [0], [], [0], [0]]
    (motion,) = read_motions(tmp_path / "take.bvh")
    assert (motion.frames, round(motion.fps)) == (6, 15)
    assert "frames" in succeed("mocap", "inspect", tmp_path / "take.bvh").out


def test_written_motion_puts_the_joints_where_they_were(tmp_path):
    joints = np.array([REST @ turn.T + (1, 2, 3) for turn in Rotation.random(5, rng=0).as_matrix()])
    (tmp_path / "take.bvh").write_text(bvh_text(joints, 30))
    (motion,) = read_motions(tmp_path / "take.bvh")
    names = [joint.name for joint in motion.joints]
    for name, joint in (("LeftHand", 6), ("RightFoot", 18), ("Head", 0), ("LeftToeBase", 15), ("RightToeBase", 19)):
        np.testing.assert_allclose(motion.position(names.index(name)) / 100, joints[:, joint], atol=1e-3)


def test_a_flat_board_is_nobody(predict):
    depth = np.zeros((240, 320), np.uint16)
    depth[40:210, 140:185] = 2500
    assert predict(depth) == [[]]


def test_a_stray_pixel_or_a_hand_over_the_lens_does_not_end_a_recording(predict, occupied):
    stray = np.zeros_like(occupied.depth)
    stray[0, 0] = 30_000
    frames = predict(np.stack([stray, occupied.depth, np.full_like(stray, 150), occupied.depth]), "--track")
    assert list(map(len, frames)) == [0, 1, 0, 1]


def test_a_unit_that_puts_most_of_a_room_out_of_range_gets_a_warning(fixed_model, tmp_path):
    np.save(tmp_path / "floor.npy", np.tile(np.linspace(20_000, 5000, 240, dtype=np.uint16)[:, None], 320))
    result = succeed("predict", fixed_model, tmp_path / "floor.npy", "--intrinsics=285,285,159.5,119.5")
    assert "Check the depth scale" in result.err


def test_a_users_prop_stands_in_rooms(generate, tmp_path):
    (tmp_path / "props").mkdir()
    trimesh.creation.cone(0.4, 1).export(tmp_path / "props/cone.stl")
    succeed(*generate(tmp_path / "rooms", "--rooms", "--images=4", f"--set=rooms.props={tmp_path / 'props'}"))
    rooms = Dataset(tmp_path / "rooms")
    assert any(len(SHAPES) in rooms.scene(index).things[:, 0] for index in range(4))
    assert "cone.stl" in " ".join(rooms.credits)


def test_a_narrow_lens_still_finds_a_place_for_its_person(tmp_path):
    narrow = ["--set=camera.width=32", "--set=camera.height=24", "--set=camera.intrinsics=[400,400,15.5,11.5]"]
    narrow += ["--set=camera.elevation=[1,1]", "--set=camera.pitch=[0,0]", "--set=rooms.people=[1,1]"]
    narrow += ["--set=rooms.seated_share=0", "--set=rooms.lying_share=0", "--set=bodies.height=[1.7,1.7]"]
    options = ["--out", tmp_path / "narrow", "--rooms", *TINY, *narrow, "--images=20", "--workers=0"]
    succeed("dataset", "generate", FIXTURES / "run/poses.npz", *options)
    assert sum(len(frame.people) for frame in Dataset(tmp_path / "narrow")) >= 15
