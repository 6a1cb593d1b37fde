"""Files that version 0.1.0 wrote must keep opening, with the same values."""

import json
import shutil
import tomllib

import numpy as np
import pytest
from depthparts.assets.foundation.files import write_archive
from depthparts.assets.skeleton import JOINT
from depthparts.infer import PoseEstimator
from depthparts.mocap.clips import read_clip_header
from depthparts.mocap.poses import PoseLibrary
from depthparts.pipeline import Dataset
from depthparts.pipeline.recipe import load_recipe

from .commands import FIXTURES, succeed
from .fixtures.record import ARRAY_FIELDS, DATASETS, IMAGE_FIELDS, METHODS, hash_image

RUN = FIXTURES / "run"


@pytest.fixture(scope="module")
def expected():
    return dict(np.load(FIXTURES / "expected.npz"))


def assert_poses_match_file(path):
    library = PoseLibrary.load(path)
    with np.load(path) as stored:
        for split, prefix in {"train": "", "tune": "tune_", "test": "test_", "generated": "generated_"}.items():
            for field in ("joints", "rotations", "clearance", "clip", "frame"):
                np.testing.assert_array_equal(getattr(library.sets[split], field), stored[prefix + field])
        assert library.credits == json.loads(str(stored["header"]))["credits"]
    return library


def test_stored_recipe_keeps_every_value():
    loaded = load_recipe(str(RUN / "recipe.toml")).model_dump(mode="json")
    stored = tomllib.loads((RUN / "recipe.toml").read_text())
    assert (stored["seed"], stored["scene"]["distance"]) == (3, [2.5, 3.5])
    for name, value in stored.items():
        assert value == ({key: loaded[name][key] for key in value} if isinstance(value, dict) else loaded[name]), name


def test_pose_file_keeps_its_poses_and_digest():
    library = assert_poses_match_file(RUN / "poses.npz")
    assert len(library.sets["train"]) == 40
    assert library.digest("train") == json.loads((RUN / "train/plan.json").read_text())["plan"]["poses_sha256"]


def test_clip_opens_and_its_source_converts_to_the_same_poses(tmp_path):
    header = read_clip_header(FIXTURES / "clip.npz")
    assert (header["file"], header["frames"], header["unit"]) == ("clip.bvh", 12, "centimetres")
    succeed("mocap", "convert", FIXTURES / "clip.bvh", "--out", tmp_path / "clip.npz")
    with np.load(FIXTURES / "clip.npz") as stored, np.load(tmp_path / "clip.npz") as converted:
        for name in ("frame", "joint_names", "bone_names"):
            np.testing.assert_array_equal(converted[name], stored[name])
        np.testing.assert_allclose(converted["rotations"], stored["rotations"], atol=1e-3)
        # The source's root has no vertical motion, so version 0.1.0 lifted the feet, which now stay on the floor.
        shifts = converted["joints"] - stored["joints"]
        np.testing.assert_allclose(shifts, np.broadcast_to(shifts[:, :1] * (0, 1, 0), shifts.shape), atol=1e-3)
        assert -0.1 < shifts[:, 0, 1].min() <= shifts[:, 0, 1].max() < 1e-3


@pytest.mark.parametrize("name", DATASETS)
def test_dataset_keeps_every_field(expected, name):
    dataset = Dataset(RUN / name)
    assert (len(dataset), dataset.split) == (3, "train")
    for index, frame in enumerate(dataset):
        for field in IMAGE_FIELDS:
            assert hash_image(getattr(frame, field)) == expected[f"{name}/{index}/{field}"], field
        for field in ARRAY_FIELDS:
            np.testing.assert_array_equal(getattr(frame, field), expected[f"{name}/{index}/{field}"], strict=True)
    succeed("dataset", "verify", RUN / name)


def test_run_is_reused_and_extended(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    arguments = ["run", run / "recipe.toml", "--out", run, "--workers=0", "--until=dataset"]
    assert "Reusing the poses" in (log := succeed(*arguments).err)
    assert "test rooms" in log
    assert "train frames" not in log
    assert "train rooms" not in log

    succeed(*arguments, "--set=dataset.images=5")
    extended = Dataset(run / "train")
    assert len(extended) == 5
    for index, frame in enumerate(Dataset(RUN / "train")):  # the partial shard is rendered again
        np.testing.assert_allclose(extended[index].joints, frame.joints, atol=1e-4)
        assert (extended[index].labels == frame.labels).mean() > 0.999


@pytest.mark.parametrize("method", METHODS)
def test_model_predicts_the_same_joints(fixed_model, expected, method):
    estimator, person_count = PoseEstimator.load(fixed_model, method=method), 0
    for name in DATASETS:
        for index, frame in enumerate(Dataset(RUN / name)):
            people = estimator.predict(frame.depth, frame.intrinsics)
            actual = np.reshape([person.as_array() for person in people], (-1, 20, 4))
            stored = expected[f"{name}/{index}/{method}"]
            np.testing.assert_allclose(actual[..., :3], stored[..., :3], atol=1e-3, err_msg=f"{name}/{index}")
            np.testing.assert_allclose(actual[..., 3], stored[..., 3], atol=0.01, err_msg=f"{name}/{index}")
            person_count += len(people)
    assert person_count == 5


@pytest.mark.parametrize("distance_mm", [1500, 3000, 4500])
def test_fixed_model_finds_nobody_on_a_bare_wall(fixed_model, distance_mm):
    wall = np.full((240, 320), distance_mm, np.uint16)
    assert PoseEstimator.load(fixed_model).predict(wall, (285, 285, 159.5, 119.5)) == []


@pytest.mark.parametrize("backbone", ["resnet18", "resnet50"])
def test_colour_model_keeps_its_keys_and_shapes(nets, tmp_path, backbone):
    from depthparts.infer import ColourEstimator
    from depthparts.infer.colour.network import PoseNetwork

    shapes = json.loads((FIXTURES / f"colour-{backbone}.json").read_text())
    assert {key: list(array.shape) for key, array in PoseNetwork(backbone, 128).arrays().items()} == shapes
    header = {"kind": "network", "backbone": backbone, "size": 128}
    header |= {"joint_names": ColourEstimator.joint_names, "chart_names": ColourEstimator.chart_names}
    with np.load(FIXTURES / "model.npz") as forest:
        header["about"] = json.loads(str(forest["header"]))["about"]
    arrays = {key: np.full(shape, 0.01, np.float32) for key, shape in shapes.items()}
    write_archive(tmp_path / "model.npz", "model", 1, header, arrays)
    assert ColourEstimator.load(tmp_path / "model.npz").model.weights.keys() == shapes.keys()


def test_large_released_files_open(real_data):
    released = real_data / "released"
    assert len(assert_poses_match_file(released / "poses.npz").sets["train"]) > 0
    estimator = PoseEstimator.load(released / "standard.npz")
    for name, frame_count, least_found in (("people", 30, 28), ("rooms", 10, 5)):
        dataset, found_count = Dataset(released / name), 0
        assert len(dataset) == frame_count
        succeed("dataset", "verify", released / name)
        for frame in dataset:
            spines = [person.joints["spine"].position for person in estimator.predict(frame.depth, frame.intrinsics)]
            for person in frame.people:
                found_count += any(np.linalg.norm(person.joints[JOINT["spine"]] - spine) < 0.15 for spine in spines)
        assert found_count >= least_found, name
