"""Seeded properties: shards give back what went in, and damage gives an error or the truth, never anything else."""

import json
import shutil
from contextlib import suppress

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.files import read_arrays
from depthparts.infer.model import Model
from depthparts.mocap.poses import PoseLibrary
from depthparts.pipeline import Dataset
from depthparts.pipeline.dataset.schema import to_table
from depthparts.pipeline.dataset.shard import GROUP_ROWS, encode_shard
from depthparts.pipeline.dataset.writer import Slot
from depthparts.render.camera import Camera
from depthparts.render.frame import Crop
from depthparts.render.scene import Placement, Scene
from hypothesis import given, settings
from hypothesis import strategies as st

from ..commands import assert_same, refuse


def random_frame(rng, size):
    def floats(*shape):
        return rng.normal(size=shape).astype(np.float32)

    width, height = (rng.integers(side + 1) for side in size)
    lens = tuple(rng.uniform(10, 2000, 4).tolist())
    depth, labels = (
        rng.integers(65536, size=(height, width), dtype=np.uint16),
        rng.integers(32, size=(height, width), dtype=np.uint8),
    )
    crop = Crop(
        rng.integers(size[0] - width + 1),
        rng.integers(size[1] - height + 1),
        depth,
        labels,
        floats(20, 3),
        floats(20) > 0,
        np.array(lens),
    )
    person = Placement(0, int(rng.integers(-9, 9)), bool(rng.integers(2)), floats(20, 4), floats(3))
    return Scene(Camera(*size, lens, floats(3), floats(4)), (person,), int(rng.integers(2**64, dtype=np.uint64))), crop


@given(st.integers(0, 99), st.integers(1, 80), st.tuples(st.integers(1, 40), st.integers(1, 40)), st.data())
def test_any_stretch_of_a_shard_reads_back_as_it_was_written(tmp_path_factory, seed, count, size, data):
    rng = np.random.default_rng(seed)
    scenes, crops = zip(*(random_frame(rng, size) for _ in range(count)), strict=True)
    groups = (np.s_[first : first + GROUP_ROWS] for first in range(0, count, GROUP_ROWS))
    content = encode_shard(to_table(range(count)[rows], scenes[rows], crops[rows], np.ones(1)) for rows in groups)
    shard = Slot(tmp_path_factory.mktemp("shard"), "", range(count), size).describe(content)
    shard.path.write_bytes(content)
    start = data.draw(st.integers(0, count - 1))
    stop = data.draw(st.integers(start + 1, count))
    for read, written in zip(shard.read(start, stop), crops[start:stop], strict=True):
        assert_same(read.whole(*size), written.whole(*size))
    scene = shard.scene(start)
    assert scene.noise_seed == scenes[start].noise_seed
    assert_same(vars(scene.people[0]).values(), vars(scenes[start].people[0]).values())


def damaged(content, data):
    """Most of a file is pixels or leaves, so its two ends get their share."""
    near = data.draw(st.sampled_from([200, 1500, len(content)]))
    place = data.draw(st.integers(-near, near - 1)) % len(content)
    if data.draw(st.booleans()):
        return content[:place]
    return content[:place] + bytes([content[place] ^ data.draw(st.integers(1, 255))]) + content[place + 1 :]


@pytest.mark.parametrize(("name", "load"), [("model.npz", Model.load), ("poses.npz", PoseLibrary.load)])
@settings(max_examples=150)
@given(st.data())
def test_a_damaged_model_or_pose_file_is_refused_or_unchanged(small_run, name, load, data):
    path = small_run.parent / name
    path.write_bytes(damaged((small_run / name).read_bytes(), data))
    with suppress(InputError):
        load(path)
        whole = read_arrays(small_run / name)
        for key, array in read_arrays(path).items():
            np.testing.assert_array_equal(array, whole.get(key, array))


@given(st.data())
def test_a_damaged_shard_is_refused(small_run, data):
    folder = shutil.copytree(small_run / "test", small_run.parent / "damaged", dirs_exist_ok=True)
    (shard,) = folder.glob("*.parquet")
    shard.write_bytes(damaged(shard.read_bytes(), data))
    with pytest.raises(InputError, match=shard.name):
        Dataset(folder)[0]


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_manifest_is_refused_or_gives_the_same_frames(small_run, data):
    folder = shutil.copytree(small_run / "test", small_run.parent / "damaged", dirs_exist_ok=True)
    (folder / "manifest.json").write_bytes(damaged((folder / "manifest.json").read_bytes(), data))
    with suppress(InputError):
        assert_same(Dataset(folder)[-1], Dataset(small_run / "test")[-1])


def test_a_dataset_from_a_later_release_is_neither_read_nor_replaced(small_run, generate, tmp_path):
    shutil.copytree(small_run / "test", tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    for command in (["dataset", "info", tmp_path], generate(tmp_path)):
        assert "Upgrade depthparts" in refuse(*command)
