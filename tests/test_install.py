import os
import shutil
import sys

import pytest
from uv import find_uv_bin

from .commands import ROOT, TINY, spawn

pytestmark = pytest.mark.skipif(
    not os.environ.get("DEPTHPARTS_TEST_INSTALL"),
    reason="installs from the package index: set DEPTHPARTS_TEST_INSTALL=1",
)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_a_new_environment_outside_the_checkout_runs_the_job(tmp_path, route):
    spawn(sys.executable, "-m", "venv", tmp_path / "env")
    pip = tmp_path / "env/bin/pip"
    # uv links these from its cache. For the wheel, pip resolves and downloads everything except torch's 3 GB.
    preinstalled = ["torch"] if route == "wheel" else ["--requirements", ROOT / "pyproject.toml"]
    spawn(find_uv_bin(), "pip", "install", "--python", tmp_path / "env", *preinstalled)
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        spawn("git", "clone", ROOT, tmp_path / "clone")
        spawn(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "clone")
        shutil.rmtree(tmp_path / "clone")
        (source,) = tmp_path.glob("*.whl")
    spawn(pip, "install", "--no-compile", source)
    spawn(pip, "check")
    (tmp_path / "train.py").write_text("raise SystemExit('the user has a train.py of their own')")
    spawn(tmp_path / "env/bin/depthparts", "run", "--out", "out", "--workers=1", *TINY, cwd=tmp_path)
    assert (tmp_path / "out/report.html").stat().st_size > 100_000
    shutil.rmtree(tmp_path / "env")
