"""Training a model on rooms, from the command line."""

import json

import pytest

from ..commands import COMMAND, TINY, spawn, succeed


@pytest.fixture(scope="module")
def rooms_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rooms") / "run"
    settings = ["dataset.images=1500", "dataset.shard_images=500", "dataset.tune_images=100", "forest.depth=15"]
    settings += ["dataset.room_images=1500", "dataset.room_tune_images=300", "dataset.room_test_images=200"]
    settings += ["poses.count=2000", "bodies.people=60", "finder.passes=4", "refiner.passes=1.5"]
    succeed("run", "--out", directory, *TINY, *(f"--set={setting}" for setting in settings), "--workers=0")
    return directory


def test_the_finder_finds_people_and_few_false_ones(rooms_run):
    scores = json.loads((rooms_run / "metrics.json").read_text())["rooms"]
    assert scores["people_found"] > 0.2  # about 0.38
    assert scores["frames_with_a_false_person"] < 0.1


def test_the_model_does_not_depend_on_the_workers(rooms_run, tmp_path):
    small = ["--set=finder.passes=0.05", "--set=refiner.passes=0.1", "--set=dataset.room_tune_images=20"]
    for workers in (0, 2):
        command = ["train", rooms_run / "rooms-train", "--out", tmp_path / f"{workers}.npz", f"--workers={workers}"]
        spawn(COMMAND, *command, *TINY, *small)
    assert (tmp_path / "0.npz").read_bytes() == (tmp_path / "2.npz").read_bytes()
