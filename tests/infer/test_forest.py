import math

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.infer.feature import fixed_focal_lengths, probe_image
from depthparts.infer.forest import NODE, descend
from depthparts.infer.model import Model
from depthparts.pipeline import Dataset


def leaf_by_the_formula(nodes, depth, intrinsics, x, y):
    """The paper's feature in plain floats."""
    here = int(depth[y, x])

    def reading(across, down):
        column = x + math.floor(int(across) * 10 * intrinsics[0] / here + 0.5)
        row = y + math.floor(int(down) * 10 * intrinsics[1] / here + 0.5)
        inside = 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]
        there = int(depth[row, column]) if inside and depth[row, column] else math.inf
        return math.floor(max(min((there - here) / 16, 63), -63) + 0.5)

    at = 0
    while (node := nodes[at])["child"] > 0:
        at = node["child"] + (reading(node["ux"], node["uy"]) - reading(node["vx"], node["vy"]) >= node["threshold"])
    return at


def test_pixels_reach_the_leaves_that_the_formula_gives():
    rng = np.random.default_rng(0)
    nodes = np.zeros(255, NODE)
    for name in ("ux", "uy", "vx", "vy", "threshold"):
        nodes[name] = rng.integers(-40, 40, 255)
    nodes["child"][:127] = np.where(rng.random(127) < 0.85, 2 * np.arange(127) + 1, 0)
    # Depths that divide the fixed-point focal lengths, so that no probe is a rounding away from the next pixel.
    depth = rng.choice([0, 1024, 1280, 1600, 2048, 2560], (40, 50)).astype(np.uint16)
    intrinsics = np.array([80.0, 120.0, 25, 20])
    pixels = np.argwhere(depth)[:, ::-1]
    reached = np.zeros(len(pixels), np.int32)
    descend(
        nodes, probe_image(depth), fixed_focal_lengths(intrinsics), (pixels + 1).astype(np.uint16, order="C"), reached
    )
    assert len(set(reached)) > 20
    assert reached.tolist() == [leaf_by_the_formula(nodes, depth, intrinsics, x, y) for x, y in pixels]


def test_a_model_survives_its_file(small_run, tmp_path):
    Model.load(small_run / "model.npz").save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == (small_run / "model.npz").read_bytes()
    assert Model.load(tmp_path / "again.npz").about["credits"] == Dataset(small_run / "train").credits


@pytest.mark.parametrize(("key", "value"), [("splits", 0), ("leaves", 200)])
def test_a_model_whose_links_lead_astray_is_refused(small_run, tmp_path, key, value):
    arrays = dict(np.load(small_run / "model.npz"))
    arrays[f"tree0_{key}"][0] = value
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=r"bad\.npz: the model file is damaged"):
        Model.load(tmp_path / "bad.npz")


def test_a_model_cut_short_is_refused(small_run, tmp_path):
    (tmp_path / "bad.npz").write_bytes((small_run / "model.npz").read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        Model.load(tmp_path / "bad.npz")
