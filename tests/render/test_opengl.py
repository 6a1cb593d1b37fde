import subprocess
import sys

import numpy as np
import pytest
from depthparts.mocap.captures import Haul
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import load_recipe

from ..commands import refuse


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["camera.width=200", "camera.height=300", "camera.intrinsics=[260, 240, 90, 170]"],
        ["scene.distance=[0.5, 0.7]"],
    ],
)
def test_pyrender_gives_the_rasterisers_depth_and_labels(opengl, body_model, settings):
    library = build_library(Haul(), [], PoseSettings(count=50), 0)
    ours, theirs = (
        Studio(
            library,
            body_model,
            load_recipe("demo", ["sensor.model=none", f"render.backend={name}", *settings]),
            "train",
        )
        for name in ("builtin", "pyrender")
    )
    for scene in ours.scenes(range(8)):
        first, second = (
            studio.render(scene).whole(scene.camera.width, scene.camera.height) for studio in (ours, theirs)
        )
        person = np.count_nonzero(first.depth)
        # OpenGL snaps corners to 1/256 of a pixel, which tells at outlines and on faces seen edge on.
        assert (np.abs(first.depth.astype(int) - second.depth) > 1).sum() <= 0.005 * person
        assert (first.labels != second.labels).sum() <= 0.005 * person
        np.testing.assert_array_equal(first.joints, second.joints)


def test_without_pyrender_the_message_gives_the_command(generate, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrender", None)
    monkeypatch.delitem(sys.modules, "depthparts.render.opengl", raising=False)
    assert 'pip install ".[gl]"' in refuse(*generate(tmp_path, "--set=render.backend=pyrender"))


def test_the_network_can_be_imported_once_opengl_has_started(opengl, nets):
    code = "from depthparts.render.opengl import Drawer; Drawer(None); import depthparts.infer.colour.network"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
