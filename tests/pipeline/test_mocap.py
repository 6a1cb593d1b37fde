import json

import numpy as np
import pytest
from depthparts.mocap.poses import PoseLibrary
from depthparts.pipeline import Dataset
from depthparts.pipeline.storage.locations import locate
from PIL import Image

from ..commands import TINY, refuse, succeed
from ..mocap.samples import acting, bvh_text, standing, write


@pytest.fixture
def folder(tmp_path):
    """A good clip with one glitch, a broken one, and a format that is not read."""
    root = standing(80)
    root[30, 0] += 100
    write(tmp_path / "clips/good.bvh", bvh_text(acting(80), root))
    write(tmp_path / "clips/broken.bvh", "junk")
    write(tmp_path / "clips/markers.c3d", "")
    return tmp_path / "clips"


def test_bad_files_in_a_folder_are_skipped_and_listed_and_glitches_are_counted(folder, tmp_path):
    result = succeed("poses", folder, "--out", tmp_path / "poses.npz")
    assert all(line in result.out for line in ("1 glitched frame", "skipped: broken.bvh", "skipped: markers.c3d"))
    assert result.err.count("warning: skipped") == 2
    assert "export BVH or FBX" in result.err
    library = PoseLibrary.load(tmp_path / "poses.npz")
    assert 30 not in library.sets["train"].frame
    assert str(tmp_path) not in json.dumps(library.summary)
    assert "2 skipped" in succeed("mocap", "inspect", folder).out


def test_strict_a_named_bad_file_and_no_usable_clip_are_errors(folder, tmp_path):
    out = ["--out", tmp_path / "poses.npz"]
    succeed("poses", folder, *out)
    for command in (
        ["poses", folder, *out, "--strict"],
        ["mocap", "inspect", folder, "--strict"],
        ["poses", folder / "broken.bvh", folder / "good.bvh", *out, "--overwrite"],
    ):
        assert "error: " + str(folder / "broken.bvh, line 1") in refuse(*command)
    assert "export the recording as BVH" in refuse("mocap", "inspect", write(tmp_path / "suit.mvnx", "<mvnx/>"))
    (folder / "good.bvh").unlink()
    assert "no usable clip" in refuse("poses", folder, *out, "--overwrite")


def test_a_small_source_gets_its_weights_share_of_the_frames(tmp_path):
    for take in range(12):
        write(tmp_path / f"all/{take}.bvh", bvh_text(acting(150, take)))
    write(tmp_path / "all/mine/only.bvh", bvh_text(acting(40, 99)))
    write(tmp_path / "all/mine/CREDIT.txt", "our\nlab")
    command = ["poses", tmp_path / "all/mine", tmp_path / "all", "--out", tmp_path / "poses.npz", "--count=200"]
    assert "3 numbers, for 2" in refuse(*command, "--set=poses.weights=[1,2,3]")
    succeed(*command, "--set=poses.weights=[2,3]")
    succeed("dataset", "generate", tmp_path / "poses.npz", "--out", tmp_path / "data", *TINY, "--images=600")
    library, dataset = PoseLibrary.load(tmp_path / "poses.npz"), Dataset(tmp_path / "data")
    clips = library.sets["train"].clip[[dataset.scene(index).people[0].pose for index in range(600)]]
    assert len(library.sets["train"]) == 200
    assert np.mean([library.clips[clip]["name"] == "mine/only.bvh" for clip in clips]) == pytest.approx(0.4, abs=0.05)
    assert "Mocap: our lab" in dataset.credits


def test_a_preview_is_an_animation_with_a_figure_in_each_half(folder, tmp_path):
    succeed("mocap", "preview", folder / "good.bvh", "--out", tmp_path / "a.gif")
    animation = Image.open(tmp_path / "a.gif")
    assert animation.n_frames == 40
    source, body = np.hsplit(np.asarray(animation.convert("RGB"))[30:400].max(axis=2) > 150, 2)
    tops = [np.flatnonzero(half.any(axis=1))[0] for half in (source, body)]
    assert abs(tops[0] - tops[1]) < 40
    assert body.sum() > 3 * source.sum() > 1000


def test_moving_clips_into_actors_directories_rebuilds_the_split(tmp_path):
    paths = [write(tmp_path / f"clips/{index:02d}.bvh", bvh_text(acting(8, index))) for index in range(20)]
    output = tmp_path / "poses.npz"
    options = ["--out", output, "--count=50", "--workers=0"]
    succeed("poses", tmp_path / "clips", *options)
    original = output.read_bytes()
    assert PoseLibrary.load(output).summary["split_by"] == "clip"
    directory = (tmp_path / "clips").rename(tmp_path / "renamed")
    succeed("poses", directory, *options)
    assert output.read_bytes() == original
    for index, path in enumerate(paths):
        (directory / f"actor{index // 2}").mkdir(exist_ok=True)
        (directory / path.name).rename(directory / f"actor{index // 2}" / path.name)
    assert "other directories" in refuse("poses", directory, *options)
    succeed("poses", directory, *options, "--overwrite")
    library = PoseLibrary.load(output)
    assert library.summary["split_by"] == "subject"
    assert len({(clip["subject"], *clip["splits"]) for clip in library.clips}) == 10
    succeed("poses", directory, *options)


def test_convert_replaces_another_clip_only_with_overwrite(tmp_path):
    first, second = (write(tmp_path / f"{seed}/walk.bvh", bvh_text(acting(5 + seed, seed))) for seed in range(2))
    output = tmp_path / "clip.npz"
    for _ in range(2):
        succeed("mocap", "convert", first, "--out", output)
    assert "--overwrite" in refuse("mocap", "convert", second, "--out", output)
    assert len(np.load(output)["joints"]) == 5
    succeed("mocap", "convert", second, "--out", output, "--overwrite")
    assert len(np.load(output)["joints"]) == 6


@pytest.mark.parametrize("name", ["clips/walk.bvh", "clips/rig.toml", "link/walk.bvh"])
def test_an_input_is_never_replaced(tmp_path, name):
    clip = write(tmp_path / "clips/walk.bvh", bvh_text(acting(5)))
    write(tmp_path / "clips/rig.toml", 'up = "y"')
    (tmp_path / "link").symlink_to(clip.parent)
    original = (tmp_path / name).read_bytes()
    for command in (["mocap", "convert", clip], ["poses", clip], ["poses", clip.parent]):
        assert "names the input file" in refuse(*command, "--out", tmp_path / name, "--overwrite")
    assert (tmp_path / name).read_bytes() == original


def test_an_input_at_a_url_is_never_replaced(tmp_path):
    directory = f"memory://{tmp_path.name}"
    clip, content = locate(f"{directory}/walk.bvh"), bvh_text(acting(5)).encode()
    clip.write_bytes(content)
    for source in (directory, clip):
        assert "names the input file" in refuse("poses", source, "--out", clip, "--overwrite", "--workers=0")
    assert clip.read_bytes() == content
