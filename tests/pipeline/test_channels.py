import gzip
import io
import json
import tarfile

import numpy as np
import pytest
from depthparts.assets.makehuman.download import default_body_model
from depthparts.mocap.poses import PoseLibrary
from depthparts.pipeline import Dataset
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import Recipe
from PIL import Image

from ..commands import assert_same, refuse, succeed

EVERY_CHANNEL = '--set=render.channels=["surface", "colour", "normals"]'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("channels")
    succeed("poses", "--out", folder / "poses.npz", "--count=50")
    succeed(*generating(folder, folder / "all", EVERY_CHANNEL))
    return folder


def generating(folder, out, *more):
    few = "--recipe=network", "--images=6", "--set=bodies.people=3", "--workers=0"
    return ["dataset", "generate", folder / "poses.npz", "--out", out, *few, *more]


def test_a_stored_frame_renders_again_to_the_same_pixels_in_every_channel(folder):
    dataset = Dataset(folder / "all")
    recipe = Recipe(**dataset.source(0).recipe)
    studio = Studio(PoseLibrary.load(folder / "poses.npz"), default_body_model(), recipe, "train")
    assert dataset.channels == tuple(dataset[4].channels) == ("colour", "normals", "surface")
    assert_same(studio.render(dataset.scene(4)).whole(160, 160), dataset[4])


def test_the_dataset_commands_carry_the_channels(folder, tmp_path):
    succeed("dataset", "verify", folder / "all")
    succeed("dataset", "info", folder / "all")
    succeed("dataset", "preview", folder / "all", "--frame=2", "--out", tmp_path / "one.png")
    assert Image.open(tmp_path / "one.png").size == (5 * 520, 520)
    succeed(*generating(folder, tmp_path / "more", EVERY_CHANNEL, "--seed=1"))
    succeed("dataset", "merge", tmp_path / "more", folder / "all", "--out", tmp_path / "both")
    assert_same(Dataset(tmp_path / "both")[7], Dataset(folder / "all")[1])
    succeed(*generating(folder, tmp_path / "fewer", '--set=render.channels=["normals"]'))
    assert "render.channels" in refuse("dataset", "merge", tmp_path / "fewer", folder / "all", "--out", tmp_path / "no")


def test_exports_have_the_channels(folder, tmp_path):
    frame = Dataset(folder / "all")[3]
    for name in ("png", "coco", "webdataset"):
        succeed("dataset", "export", folder / "all", "--format", name, "--out", tmp_path / name)
    for place, expected in {"png/colour": frame.colour, "coco/images": frame.colour, "coco/depth": frame.depth}.items():
        np.testing.assert_array_equal(Image.open(tmp_path / place / "00000003.png"), expected)
    np.testing.assert_array_equal(Image.open(tmp_path / "png/surface/00000003.png"), frame.surface)
    normals = (np.asarray(Image.open(tmp_path / "png/normals/00000003.png")) - 128.0) / 127
    np.testing.assert_allclose(normals, frame.normals, atol=1e-6)
    with tarfile.open(tmp_path / "webdataset/frames-00000000.tar") as tar:
        stored = np.load(io.BytesIO(gzip.decompress(tar.extractfile("00000003.surface.npy.gz").read())))
    np.testing.assert_array_equal(stored, frame.surface)
    assert json.loads((tmp_path / "png/export.json").read_text())["chart_names"][2] == "torso_front"


def test_the_users_photos_stand_behind_and_their_path_is_not_stored(folder, tmp_path):
    (photos := tmp_path / "my photos/inner").mkdir(parents=True)
    settings = f"--set=colour.backgrounds={photos.parent}", "--set=colour.background_share=1"
    assert "not a folder with photos" in refuse(*generating(folder, tmp_path / "out", *settings))
    Image.new("RGBA", (40, 900), (0, 200, 0, 255)).save(photos / "green.PNG")
    succeed(*generating(folder, tmp_path / "out", *settings))
    for frame in Dataset(tmp_path / "out"):
        red, green, blue = np.median(frame.colour[frame.labels == 0], axis=0)
        assert green > 100 + max(red, blue)
    assert "my photos" not in (tmp_path / "out/manifest.json").read_text()
    Image.new("L", (50, 50)).save(photos / "black.jpg")
    assert "other backgrounds" in refuse(*generating(folder, tmp_path / "out", *settings))
    (photos / "broken.jpg").write_text("no")
    Image.new("RGB", (5000, 3)).save(photos / "sliver.png")
    assert "broken.jpg: not a readable image" in succeed(*generating(folder, tmp_path / "other", *settings)).err


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("render.backend=blender", "needs render.channels"),
        ("camera.fill=[0.5,0.9]", 'sensor.model = "none"'),
        ('render.channels=["color"]', "Did you mean colour?"),
        ("colour.backgrounds=photos", '"colour" in render.channels'),
        ("method=network", '"colour" and "surface"'),
    ],
)
def test_settings_that_do_not_go_together_are_refused_before_any_work(tmp_path, setting, cause):
    assert cause in refuse("run", "--out", tmp_path / "out", "--set", setting)
    assert not (tmp_path / "out").exists()
