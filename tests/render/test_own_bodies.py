import json

import numpy as np
import pytest
from depthparts.assets.figure import label_texels
from depthparts.assets.makehuman.shape import Shape, build_body
from depthparts.assets.parts import label_points
from depthparts.pipeline import Dataset
from depthparts.render.bodies import load_body
from PIL import Image
from scipy.spatial import KDTree

from examples.extras import main as write_extras
from examples.extras import write_animated

from ..commands import TINY, refuse, succeed


@pytest.mark.parametrize("suffix", ["glb", "fbx", "blend"])
def test_the_default_body_comes_back_through_a_file_with_its_joints_and_parts(blender, body_model, tmp_path, suffix):
    ours = build_body(body_model.simplified(3000), Shape())
    mesh = {"vertices": ours.vertices * 100, "faces": ours.faces, "weights": ours.weights, "pivots": ours.pivots * 100}
    theirs = load_body(write_animated(tmp_path / f"a.{suffix}", **mesh)).build(ours.height)
    shift = theirs.at("left_hip") - ours.at("left_hip")
    assert np.linalg.norm(theirs.joints - shift - ours.joints, axis=1).max() < 0.03
    gaps, same = KDTree(theirs.vertices - shift).query(ours.vertices)
    assert gaps.max() < 1e-4
    labels = [label_points(body.vertices, body.weights, body.joints) for body in (ours, theirs)]
    assert (labels[0] == labels[1][same]).mean() > 0.97


def test_cesium_man_has_every_part(blender, real_data):
    body = load_body(real_data / "rigs/gltf/CesiumMan.glb").simplified(4000).build(1.7)
    assert len(np.unique(label_texels(body.vertices, body.faces, body.weights, body.joints))) == 31
    assert body.at("left_wrist")[0] > 0.2 and body.at("left_foot")[2] > body.at("left_ankle")[2]


def test_a_file_without_a_skin_is_refused(blender, tmp_path):
    path = write_animated(tmp_path / "bones.glb")
    assert "bones.glb: it has no mesh" in refuse("assets", "fetch", f"--set=bodies.models=['{path}']")


def test_all_three_packages_in_one_run_and_the_manifest_says_what_was_used(blender, opengl, tmp_path, monkeypatch):
    pytest.importorskip("smplx", reason="needs the smpl extra")
    monkeypatch.setattr("examples.extras.TAKES", 2)
    write_extras(tmp_path / "private")
    recipe, out = tmp_path / "private/recipe.toml", tmp_path / "out"
    mixed = [*TINY, "--set=bodies.default_weight=0.5", "--set=bodies.people=30"]
    succeed("run", recipe, "--out", out, "--workers=0", *mixed)
    assert json.loads((out / "metrics.json").read_text())["per_class_accuracy"] > 0.15
    dataset = Dataset(out / "train")
    (used,) = dataset.sources[0].assets
    assert (used["name"], used["kind"]) == ("stand_in.npz", "SMPL")
    assert "Bodies: stand_in.npz (a stand-in made from the CC0 MakeHuman model)." in dataset.credits
    for name in ("report.html", "model.npz", "train/manifest.json", "train/plan.json"):
        assert bytes(tmp_path) not in (out / name).read_bytes().replace(b"\0", b"")
    assert succeed("run", out / "recipe.toml", "--out", out, "--workers=0", "--until=train").err.count("Reusing") == 3
    succeed("dataset", "verify", out / "train")
    succeed("dataset", "preview", out / "train", "--frame=0", "--out", tmp_path / "a.glb")
    succeed("assets", "preview", "--recipe", recipe, "--count=4", "--out", tmp_path / "cast.png")
    assert len(Image.open(tmp_path / "cast.png").getcolors(99999)) > 1000
