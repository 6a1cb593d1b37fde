"""A run's recipe.toml describes the outputs beside it, and keeps the user's comments."""

import json
import shutil
import tomllib
from unittest.mock import patch

import pytest
from depthparts.infer.model import Model
from depthparts.pipeline import Dataset, locate

from ..commands import TINY, refuse, run_in_process, succeed

SETTINGS = [*TINY, "--set=dataset.images=20", "--set=dataset.tune_images=5", "--set=dataset.test_images=5"]


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    succeed("run", "--out", directory, "--workers=0", "--until=evaluate", *SETTINGS)
    path = directory / "recipe.toml"
    path.write_text("# Ward 3\n" + path.read_text().replace("\ndepth = 8\n", "\ndepth = 8  # deeper overfits\n"))
    return directory


@pytest.fixture
def run_directory(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def run_again(directory, *options):
    return succeed("run", "--out", directory, "--workers=0", *SETTINGS, *options)


def read_recipe(directory):
    return tomllib.loads((directory / "recipe.toml").read_bytes().decode())


def list_names(directory):
    return {path.name for path in directory.glob("[!.]*")}


@pytest.mark.parametrize(
    "options",
    [
        ["--until=poses", "--set=forest.depth=20"],
        ["--until=poses", "--set=scene.distance=[2,3]", "--overwrite"],
        ["--until=dataset", "--set=refiner.passes=2"],
    ],
)
def test_settings_of_a_stage_that_did_not_run_are_not_stored(finished_run, run_directory, options):
    run_again(run_directory, *options)
    assert (run_directory / "recipe.toml").read_text() == (finished_run / "recipe.toml").read_text()
    assert list_names(run_directory) == list_names(finished_run)


def test_settings_of_a_stage_without_output_are_stored(run_directory):
    (run_directory / "model.npz").unlink()
    run_again(run_directory, "--until=poses", "--set=forest.depth=20", "--set=dataset.images=99")
    recipe = read_recipe(run_directory)
    assert (recipe["forest"]["depth"], recipe["dataset"]["images"]) == (20, 20)


def test_retraining_changes_only_the_value_and_keeps_comments(run_directory):
    expected = (run_directory / "recipe.toml").read_text().replace("depth = 8  # deeper", "depth = 3  # deeper")
    run_again(run_directory, "--until=train", "--set=forest.depth=3")
    assert (run_directory / "recipe.toml").read_text() == expected
    assert Model.load(run_directory / "model.npz").about["inputs"]["forest"]["depth"] == 3


def test_interrupted_retraining_leaves_no_output_of_the_old_settings(run_directory):
    with patch("depthparts.pipeline.stages.run.make_model", side_effect=KeyboardInterrupt):
        result = run_in_process("run", "--out", run_directory, "--workers=0", *SETTINGS, "--set=forest.depth=3")
    assert result.status == 130
    assert read_recipe(run_directory)["forest"]["depth"] == 3
    assert list_names(run_directory) & {"model.npz", "model-1.npz", "metrics.json"} == {"model-1.npz"}


def test_model_of_a_smaller_dataset_is_renamed(finished_run, run_directory):
    run_again(run_directory, "--until=dataset", "--set=dataset.images=25")
    assert read_recipe(run_directory)["dataset"]["images"] == len(Dataset(run_directory / "train")) == 25
    assert (run_directory / "model-1.npz").read_bytes() == (finished_run / "model.npz").read_bytes()
    assert not (run_directory / "model.npz").exists()


@pytest.mark.parametrize("is_remote", [False, True])
def test_outputs_of_replaced_poses_are_renamed(finished_run, run_directory, tmp_path, is_remote):
    if is_remote:
        run_directory = locate(f"memory://{tmp_path.name}")
        for path in finished_run.rglob("*.*"):
            (run_directory / str(path.relative_to(finished_run))).write_bytes(path.read_bytes())
    run_again(run_directory, "--until=poses", "--seed=5", "--overwrite")
    assert read_recipe(run_directory)["seed"] == 5
    renamed = {"train-1", "tune-1", "test-1", "model-1.npz"}
    assert list_names(run_directory) == {"recipe.toml", "run.json", "poses.npz", *renamed}
    assert json.loads((run_directory / "train-1/plan.json").read_bytes())["plan"]["seed"] == 0
    succeed("dataset", "verify", run_directory / "train-1")


def test_partial_recipe_is_completed_around_its_comments(run_directory):
    (run_directory / "recipe.toml").write_text("# Ward 3\nforest.depth = 5  # deeper overfits\nmisspelt = 1\n")
    run_again(run_directory, "--until=train")
    assert (run_directory / "recipe.toml").read_text().startswith("# Ward 3\nforest.depth = 8  # deeper overfits\n")
    log = succeed("run", run_directory / "recipe.toml", "--out", run_directory, "--workers=0", "--until=train").err
    assert log.count("Reusing") == 3


def test_invalid_stored_recipe_is_not_overwritten(run_directory):
    (run_directory / "recipe.toml").write_text("# my notes\ndepth =")
    assert "recipe.toml: not valid TOML" in refuse("run", "--out", run_directory, "--workers=0", *SETTINGS)
    assert (run_directory / "recipe.toml").read_text() == "# my notes\ndepth ="
