import sys

import pytest
from depthparts.assets.blender import launch
from depthparts.assets.foundation.errors import InputError

from ..commands import spawn

MISSING_PYTHON = "3.99"


@pytest.fixture(autouse=True)
def disable_downloads(monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")


def test_first_bpy_with_an_available_interpreter_is_selected(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "BPY_BY_PYTHON", {MISSING_PYTHON: "bpy==3", sys.executable: "bpy==2", "3": "bpy==1"})
    assert launch._create_environment(tmp_path / "blender") == "bpy==2"
    assert spawn(tmp_path / "blender/bin/python", "-c", "import sys; print(sys.version)").stdout.strip() == sys.version


def test_missing_interpreter_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "BPY_BY_PYTHON", {MISSING_PYTHON: "bpy==3"})
    with pytest.raises(InputError, match=f"bpy needs Python {MISSING_PYTHON}.*DEPTHPARTS_BLENDER"):
        launch._create_environment(tmp_path / "blender")
