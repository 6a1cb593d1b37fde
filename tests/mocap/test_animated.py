import json

import numpy as np
import pytest
from depthparts.assets.reference import REFERENCE
from depthparts.assets.skeleton import PARENTS
from depthparts.mocap.clips import OpenClip
from depthparts.mocap.readers import read_motions
from scipy.spatial.transform import Rotation

from examples.extras import take, write_animated

from ..commands import refuse, succeed
from .samples import acting, bvh_text, write


def joints_of(turns):
    world = Rotation.from_quat(turns).as_matrix()
    for bone, parent in enumerate(PARENTS[1:], 1):
        world[:, bone] = world[:, parent] @ world[:, bone]
    return REFERENCE.joints(world)


@pytest.mark.parametrize("suffix", ["fbx", "glb", "gltf", "blend"])
def test_every_animation_comes_back_as_it_was_made(blender, tmp_path, suffix):
    takes = {f"take{number}": take(number, 2 + number) for number in range(2)}
    motions = read_motions(write_animated(tmp_path / f"a.{suffix}", **takes))
    assert sorted(motion.take[-5:] for motion in motions) == list(takes)
    for motion in motions:
        joints = OpenClip.of(motion, keep_glitches=True).clip.joints
        expected = joints_of(takes[motion.take[-5:]])
        assert np.linalg.norm(joints - joints[:, 3:4] - expected, axis=-1).max() < 0.04
        assert motion.fps == 30


def test_a_script_or_a_driver_inside_a_file_is_not_run(blender, tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    path = write_animated(tmp_path / "a.blend", take0=take(0, 2), script=script)
    (tmp_path / "ran").unlink(missing_ok=True)
    assert read_motions(path)[0].frames == 9
    assert not (tmp_path / "ran").exists()


def test_a_take_can_be_named_and_a_broken_file_is_reported(blender, tmp_path):
    path = write_animated(tmp_path / "a.glb", take0=take(0, 2), take1=take(1, 3))
    assert len(succeed("mocap", "inspect", path, "--json").out.splitlines()) == 2
    assert "of 17 frames" in succeed("mocap", "convert", path, "--take=take1", "--out", tmp_path / "clip.npz").out
    assert "Did you mean 'take1'" in refuse("mocap", "convert", path, "--take=tak1", "--out", tmp_path / "clip.npz")
    for suffix in ("glb", "fbx", "blend"):
        (tmp_path / f"cut.{suffix}").write_bytes(path.read_bytes()[:900])
        assert f"cut.{suffix}: Blender could not read it" in refuse("mocap", "inspect", tmp_path / f"cut.{suffix}")
    assert "no animated armature" in refuse("mocap", "inspect", write_animated(tmp_path / "still.glb"))


def test_without_blender_the_message_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.delenv("DEPTHPARTS_BLENDER", raising=False)
    monkeypatch.setattr("depthparts.assets.blender.launch._environment", lambda: tmp_path / "none")
    fbx = write(tmp_path / "clips/a.fbx", "not read")
    assert "Run `make blender`" in refuse("mocap", "inspect", fbx)
    write(tmp_path / "clips/b.bvh", bvh_text(acting(50)))
    poses = ["poses", fbx.parent, "--out", tmp_path / "poses.npz"]
    assert json.loads(succeed(*poses, "--json").out)["skipped"][0]["lacks_extra"]
    monkeypatch.setenv("DEPTHPARTS_BLENDER", "true")
    assert "Blender was missing" in refuse(*poses)
