import json
import re

import numpy as np
from depthparts.infer.model import Model
from PIL import Image

from ..commands import TINY, refuse, succeed
from ..mocap.samples import acting, bvh_text, wandering, write


def test_a_run_leaves_its_files_and_a_model_that_has_learned(small_run):
    names = {path.name for path in small_run.iterdir()}
    assert names >= {"recipe.toml", "poses.npz", "train", "test", "model.npz", "metrics.json", "report.html"}
    metrics = json.loads((small_run / "metrics.json").read_text())
    assert metrics["mAP"] > 0.45
    assert metrics["per_class_accuracy"] > 0.3
    assert json.loads(succeed("evaluate", small_run / "model.npz", small_run / "test", "--json").out) == metrics


def test_a_small_model_finds_joints_in_real_frames(small_run, real_data):
    files = [real_data / f"kinect/frames/s{subject}.npz" for subject in (1, 3)]
    assert json.loads(succeed("evaluate", small_run / "model.npz", *files, "--json").out)["within_10cm"] > 0.75


def test_a_new_forest_reuses_the_data_and_keeps_the_old_model(tmp_path):
    run = ["run", "--out", tmp_path, "--workers=0", *TINY]
    succeed(*run, "--until=dataset")
    assert not (tmp_path / "model.npz").exists()
    assert "Rendering" not in succeed(*run, "--until=train").err
    first = (tmp_path / "model.npz").read_bytes()
    assert "Growing" not in succeed(*run, "--until=train", "--set=forest.memory_mb=5").err
    log = succeed(*run, "--until=train", "--set=forest.depth=3").err
    assert "Growing" in log
    assert "Rendering" not in log
    assert (tmp_path / "model-1.npz").read_bytes() == first
    assert len(Model.load(tmp_path / "model.npz").forest.trees[0].leaves) == 8

    recipe = (tmp_path / "recipe.toml").read_text()
    assert "scene.distance was" in refuse(*run, "--set=scene.distance=[2,3]")
    assert (tmp_path / "recipe.toml").read_text() == recipe


def test_a_run_on_mocap_reports_names_as_text_and_shares_no_paths(tmp_path):
    write(tmp_path / "private/<script>alert(1)&.bvh", bvh_text(wandering(100)))
    out = tmp_path / "out"
    succeed("run", "--out", out, "--mocap", tmp_path / "private", "--workers=0", *TINY)
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;alert(1)&amp;.bvh" in page
    assert "<script" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert all(
        title in page for title in ("Training frames", "Pose coverage", "left_wrist", "Predictions", "Time per stage")
    )
    for name in ("report.html", "poses.npz", "model.npz", "train/manifest.json"):
        assert bytes(tmp_path) not in (out / name).read_bytes().replace(b"\0", b"")
    assert "Reading" not in succeed("run", out / "recipe.toml", "--out", out, "--workers=0", "--until=poses").err


def test_the_stages_one_at_a_time(tmp_path):
    clip = write(tmp_path / "walk.bvh", bvh_text(acting(100)).replace("Frames: 100", "Frames: 99"))
    inspected = succeed("mocap", "inspect", tmp_path, "--json")
    assert json.loads(inspected.out)["bones"]["left_forearm"] == "LeftForeArm"
    assert "warning:" in inspected.err
    assert "motionbuilder" in succeed("mocap", "inspect", clip).out
    succeed("mocap", "convert", clip, "--out", tmp_path / "clip.npz")
    converted = np.load(tmp_path / "clip.npz")
    assert (converted["joints"].shape, converted["frame"][-1]) == ((100, 20, 3), 99)

    poses, data, model = tmp_path / "poses.npz", tmp_path / "data", tmp_path / "model.npz"
    assert (
        "20 training poses, of which 20 are 5 cm apart"
        in succeed("poses", clip, "--out", poses, "--count=20", "--workers=0").out
    )
    succeed("dataset", "generate", poses, "--out", data, "--images=40", *TINY, "--workers=0")
    assert json.loads(succeed("dataset", "info", data, "--json").out)["frames"] == 40
    succeed("dataset", "preview", data, "--out", tmp_path / "sheet.png")
    assert len(Image.open(tmp_path / "sheet.png").getcolors(9999)) > 100
    assert "on 36 frames" in succeed("train", data, "--out", model, *TINY, "--workers=0").err
    assert "--overwrite" in refuse("train", data, "--out", model, *TINY, "--seed=1", "--workers=0")
    assert "not a depthparts model" in refuse("train", data, "--out", poses, *TINY, "--workers=0")
    assert "not a depthparts clip" in refuse("mocap", "convert", clip, "--out", model)


def test_a_test_split_is_not_trained_on(small_run, tmp_path):
    assert "test split" in refuse("train", small_run / "test", "--out", tmp_path / "m.npz", "--workers=0")


def test_a_runs_own_recipe_runs_again_and_a_new_credit_costs_no_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "clips/a.bvh", bvh_text(wandering(100)))
    succeed("run", "--out=out", "--mocap=clips", "--workers=0", "--until=train", *TINY)
    log = succeed("run", "out/recipe.toml", "--out=out", "--workers=0", "--until=train", "--set=poses.credit=ours").err
    assert log.count("Reusing") == 3
    assert "Mocap: ours" in Model.load(tmp_path / "out/model.npz").about["credits"]


def test_new_data_takes_the_old_scores_away(tmp_path):
    run = ["run", "--out", tmp_path, "--workers=0", *TINY]
    succeed(*run, "--until=evaluate")
    succeed(*run, "--until=dataset", "--set=sensor.model=none", "--overwrite")
    assert not (tmp_path / "metrics.json").exists()


def test_mistakes_are_caught_before_the_work_and_harm_nothing(small_run, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "Growing" not in refuse("train", small_run / "train", "--out", tmp_path / "file/m.npz", "--workers=0")
    assert "repeat" in refuse("train", small_run / "train", small_run / "train", "--out", tmp_path / "m.npz")
    assert ".png" in refuse("dataset", "preview", small_run / "train", "--out", tmp_path / "file")
    assert (tmp_path / "file").read_text() == "mine"
