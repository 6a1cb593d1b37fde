import hashlib
import json
import pickle
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trimesh
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.files import file_digest
from depthparts.assets.makehuman.download import default_body_model
from depthparts.mocap.poses import PoseLibrary
from depthparts.pipeline import Dataset
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import Recipe
from depthparts.pipeline.storage.outputs import claimed_folder

from ..commands import ROOT, TINY, assert_same, contents, refuse, run_in_process, succeed


def test_frames_follow_the_conventions_by_index_and_in_order(small_run):
    dataset = pickle.loads(pickle.dumps(Dataset(small_run / "test")))
    frames = list(dataset)
    assert len(frames) == len(dataset) == 120
    for index in (0, 49, 50, np.int64(101), -1):
        assert_same(dataset[index], frames[index])
    frame = frames[17]
    assert (frame.depth.shape, frame.depth.dtype, frame.labels.dtype) == ((240, 320), np.uint16, np.uint8)
    assert (frame.joints.shape, len(dataset.joint_names), len(dataset.part_names)) == ((20, 3), 20, 32)
    assert not frame.labels[frame.depth == 0].any()
    with pytest.raises(IndexError):
        dataset[120]


def test_a_frame_rendered_again_from_what_was_stored_has_the_same_pixels(small_run):
    dataset = Dataset(small_run / "train")
    studio = Studio(
        PoseLibrary.load(small_run / "poses.npz"),
        default_body_model(),
        Recipe(**dataset.sources[0].recipe),
        dataset.split,
    )
    for index in (0, 777, 2499):
        assert_same(studio.render(dataset.scene(index)).whole(320, 240), dataset[index])


def test_the_manifest_has_hashes_the_recipe_and_credits(small_run):
    manifest = json.loads((small_run / "train/manifest.json").read_text())
    for shard in manifest["shards"]:
        assert hashlib.sha256((small_run / "train" / shard["file"]).read_bytes()).hexdigest() == shard["sha256"]
    assert manifest["sources"][0]["recipe"]["bodies"]["people"] == 60
    assert any("MakeHuman" in credit for credit in manifest["credits"])


def test_the_documented_reader_reads_a_shard(small_run):
    (code,) = re.findall(r"```python\n(import numpy.*?)```", (ROOT / "docs/formats.md").read_text(), re.DOTALL)
    names = {"path": Dataset(small_run / "test").shards[0].path}
    exec(code, names)
    frame = Dataset(small_run / "test")[0]
    np.testing.assert_array_equal(names["depth"], frame.depth)
    np.testing.assert_array_equal(names["labels"], frame.labels)
    np.testing.assert_array_equal(names["joints"], [frame.joints])


def test_a_frame_does_not_depend_on_the_count_or_the_shards_but_on_the_seed_and_split(generate, tmp_path):
    variants = {"a": [], "b": ["--images=70", "--set=dataset.shard_images=7"], "c": ["--seed=1"], "d": ["--split=tune"]}
    for name, more in variants.items():
        succeed(*generate(tmp_path / name, *more))
    first, second, *others = (Dataset(tmp_path / name) for name in variants)
    for index in range(70):
        assert_same(first[index], second[index])
    assert not any(np.array_equal(first[0].depth, other[0].depth) for other in others)


def test_extending_resuming_and_mending_all_end_in_the_same_files(generate, tmp_path):
    succeed(*generate(tmp_path / "whole"))
    folder = tmp_path / "pieces"
    succeed(*generate(folder, "--images=70"))
    assert "Rendering 90 " in succeed(*generate(folder)).err
    assert contents(folder) == contents(tmp_path / "whole")

    first, second, _ = sorted(folder.glob("*.parquet"))
    first.write_bytes(first.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{first.name}: this shard is damaged"):
        Dataset(folder)[0]
    assert "Rendering 60 " in succeed(*generate(folder)).err

    (folder / "manifest.json").unlink()
    second.unlink()
    with pytest.raises(InputError, match="unfinished"):
        Dataset(folder)
    assert "Rendering 60 " in succeed(*generate(folder)).err
    assert contents(folder) == contents(tmp_path / "whole")


def test_nothing_is_lost_unless_asked(generate, tmp_path):
    succeed(*generate(tmp_path))
    before = contents(tmp_path)
    assert "sensor.model was mix, now none" in refuse(*generate(tmp_path, "--set=sensor.model=none"))
    assert "already has 150" in refuse(*generate(tmp_path, "--images=10"))
    assert contents(tmp_path) == before
    succeed(*generate(tmp_path, "--set=sensor.model=none", "--images=60", "--overwrite"))
    assert Dataset(tmp_path)[0].depth.astype(bool).sum() == Dataset(tmp_path)[0].labels.astype(bool).sum()
    assert len(list(tmp_path.glob("*.parquet"))) == 1


def test_a_folder_of_other_files_or_in_use_is_refused(generate, small_run, tmp_path):
    with claimed_folder(tmp_path, lambda _: None):
        assert "in use" in refuse(*generate(tmp_path))
    for name in ("thesis.tex", "plan.json", "manifest.json", "run.json", "export.json"):
        (tmp_path / name).write_text('{"mine": 1}')
    for command in (
        generate(tmp_path),
        ["run", "--out", tmp_path],
        ["dataset", "export", small_run / "test", "--format=png", "--out", tmp_path],
    ):
        assert "holds other files" in refuse(*command, "--overwrite")
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}'] * 5


def test_the_size_is_estimated_and_too_much_is_refused_before_any_work(generate, tmp_path, monkeypatch):
    log = succeed(*generate(tmp_path / "a", "--images=1000", "--set=dataset.shard_images=500")).err
    estimate = float(re.search(r"2 shards to render: about (\S+) MB and \d+ s", log)[1])
    assert estimate * 1e6 == pytest.approx(sum(shard.bytes for shard in Dataset(tmp_path / "a").shards), rel=0.3)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5e6))
    assert "has 5.0 MB free, but about" in refuse(*generate(tmp_path / "b", "--images=100000"))
    before = contents(tmp_path / "a")
    assert "MB free" in refuse(*generate(tmp_path / "a", "--images=100000", "--seed=1", "--overwrite"))
    assert contents(tmp_path / "a") == before
    succeed(*generate(tmp_path / "b", "--images=10", "--set=sensor.model=none"))


def test_a_late_duplicate_or_a_shard_of_other_inputs_is_not_taken_in(generate, tmp_path):
    succeed(*generate(tmp_path / "ours"))
    succeed(*generate(tmp_path / "other", "--seed=1"))
    whole = contents(tmp_path / "ours")
    first, second, _ = sorted((tmp_path / "ours").glob("*.parquet"))
    (tmp_path / "ours/manifest.json").unlink()
    first.unlink()
    second.write_bytes(second.read_bytes()[:1000])
    for stranger in (tmp_path / "other").glob("*.parquet"):
        shutil.copy(stranger, tmp_path / "ours")
    assert "Rendering 120 " in succeed(*generate(tmp_path / "ours")).err
    assert contents(tmp_path / "ours") == whole


def test_verify_names_each_bad_shard_and_generate_rebuilds_only_those(generate, tmp_path):
    command = generate(tmp_path, "--set=dataset.shard_images=25")
    succeed(*command)
    assert "150 frames are sound" in succeed("dataset", "verify", tmp_path).out
    whole, shards = contents(tmp_path), sorted(tmp_path.glob("*.parquet"))
    shards[0].unlink()
    shards[1].write_bytes(whole[shards[1].name][:-1])
    shards[3].write_bytes(whole[shards[3].name][:500] + b"wrong" + whole[shards[3].name][505:])
    # Sound bytes that the manifest vouches for, but with the camera of another frame.
    table = pq.read_table(shards[4])
    shifted = pa.array([[285.63, 285.63, 139.5, 119.5]] * 25, table["intrinsics"].type)
    pq.write_table(table.set_column(2, "intrinsics", shifted), shards[4], row_group_size=25)
    manifest = json.loads(whole["manifest.json"])
    manifest["shards"][4] |= {"sha256": file_digest(shards[4]), "bytes": shards[4].stat().st_size}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    result = run_in_process("dataset", "verify", tmp_path, "--json")
    bad = json.loads(result.out)["bad"]
    assert (result.status, list(bad)) == (1, [shards[number].name for number in (0, 1, 3, 4)])
    for problem, words in zip(bad.values(), ("missing", "bytes, not", "SHA-256", "not on its own part"), strict=True):
        assert words in problem
    assert "Rendering 100 " in succeed(*command).err
    assert contents(tmp_path) == whole


def test_info_gives_the_spread_of_the_frames(small_run):
    info, frames = (
        json.loads(succeed("dataset", "info", small_run / "test", "--json").out),
        list(Dataset(small_run / "test")),
    )
    labels = np.array([frame.labels for frame in frames])
    assert info["parts"]["neck"] == pytest.approx((labels == 1).sum() / (labels > 0).sum())
    assert info["spread"]["distance_m"]["median"] == pytest.approx(np.median([frame.joints[3, 2] for frame in frames]))
    for name, (low, high) in {
        "heading_degrees": (-120, 120),
        "height_m": (1.1, 2.05),
        "camera_height_m": (0.8, 1.5),
    }.items():
        spread, slack = info["spread"][name], 0.1 * (high - low)
        assert low <= spread["min"] < low + slack
        assert high - slack < spread["max"] <= high
    assert all(word in succeed("dataset", "info", small_run / "test").out for word in ("MakeHuman", "mix", "wrist"))


def test_merge_joins_frames_in_order_and_can_be_trained_on(generate, small_run, tmp_path):
    a, b, both = (tmp_path / name for name in "abc")
    succeed(*generate(a, "--images=70"))
    succeed(*generate(b, "--images=30", "--set=camera.width=160", "--set=camera.height=120"))
    succeed("dataset", "merge", a, b, "--out", both)
    for ours, theirs in zip(Dataset(both), [*Dataset(a), *Dataset(b)], strict=True):
        assert_same(ours, theirs)
    assert pq.read_table(sorted(both.glob("*.parquet")))["index"].to_pylist() == list(range(100))
    succeed("dataset", "verify", both)
    succeed("dataset", "preview", both, "--frame=99", "--out", tmp_path / "last.glb")
    succeed("train", both, "--out", tmp_path / "model.npz", "--workers=0", *TINY)

    elsewhere = ["--out", tmp_path / "d"]
    assert "repeat each other" in refuse("dataset", "merge", both, a, *elsewhere)
    assert "test split" in refuse("dataset", "merge", a, small_run / "test", *elsewhere)
    assert "one of the datasets" in refuse("dataset", "merge", a, b, "--out", a, "--overwrite")
    assert "several sizes" in refuse("dataset", "export", both, "--format=itop", *elsewhere)


@pytest.mark.parametrize("suffix", ["glb", "gltf", "ply"])
def test_a_frames_points_lie_on_its_mesh_which_stands_on_the_floor(generate, tmp_path, suffix):
    succeed(*generate(tmp_path / "data", "--images=4", "--set=sensor.model=none"))
    for _ in range(2):  # its own files are replaced
        files = succeed("dataset", "preview", tmp_path / "data", "--frame=3", "--out", tmp_path / f"a.{suffix}").out
    mesh, cloud = (shape for file in files.split() for shape in trimesh.load_scene(file).geometry.values())
    assert len(cloud.vertices) == np.count_nonzero(Dataset(tmp_path / "data")[3].depth)
    assert trimesh.proximity.closest_point_naive(mesh, cloud.vertices[::100])[1].max() < 0.001
    assert mesh.bounds[0, 1] == pytest.approx(Dataset(tmp_path / "data").scene(3).people[0].position[1], abs=1e-4)


def test_a_preview_replaces_only_a_preview(small_run, tmp_path):
    preview = ["dataset", "preview", small_run / "test", "--out"]
    succeed(*preview, tmp_path / "a.png")
    sheet = (tmp_path / "a.png").read_bytes()
    succeed(*preview, tmp_path / "a.png", "--frame=5")
    assert (tmp_path / "a.png").read_bytes() != sheet
    (tmp_path / "mine.png").write_text("mine")
    assert "did not draw it" in refuse(*preview, tmp_path / "mine.png")
    assert "no frame 120" in refuse(*preview, tmp_path / "a.png", "--frame=120")
