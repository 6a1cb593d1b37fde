import os
import signal
from pathlib import Path

import pytest
from depthparts.assets.blender.launch import blender_command
from depthparts.assets.cast import Cast, CastSettings
from depthparts.assets.foundation.errors import MissingExtra
from depthparts.assets.makehuman.download import default_body_model
from depthparts.render.backends import RenderSettings, drawer_class
from filelock import FileLock
from hypothesis import settings

from .commands import FIXTURES, TINY, succeed

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in a shell's background inherits it ignored


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("DEPTHPARTS_TEST_DATA")
    if not folder:
        pytest.skip("needs outside data: set DEPTHPARTS_TEST_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def body_model():
    return default_body_model()


@pytest.fixture(scope="session")
def cast(body_model):
    return Cast(body_model, CastSettings(people=200), 0, "train", 4000)


@pytest.fixture(scope="session")
def fixed_model():
    """The path of a committed forest model with a finder and a refiner, for tests that only need a working model."""
    return FIXTURES / "model.npz"


def create_shared_run(tmp_path_factory, name, settings):
    """Run the pipeline once a session. The workers of pytest-xdist share the result, so tests must not modify it."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"shared-{name}" / "run"
    with FileLock(directory.with_suffix(".lock")):
        if not (directory / "report.html").exists():
            succeed("run", "--out", directory, *TINY, *(f"--set={setting}" for setting in settings), "--workers=0")
    return directory


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """A finished run, with a model that is good enough to find a standing person."""
    settings = ["dataset.images=2500", "dataset.shard_images=500", "forest.depth=14", "dataset.test_images=120"]
    settings += ["dataset.tune_images=120", "poses.count=2000", "refiner.passes=3", "bodies.people=60"]
    return create_shared_run(tmp_path_factory, "small", settings)


@pytest.fixture
def generate(small_run):
    """The arguments that generate a tiny dataset."""
    poses = small_run / "poses.npz"
    return lambda out, *more: ["dataset", "generate", poses, "--out", out, "--workers=0", *TINY, *more]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("depthparts.assets.foundation.retrying.PATIENCE", 0.3)


@pytest.fixture
def blender():
    if not blender_command():
        pytest.skip("needs Blender: run `make blender`")


@pytest.fixture(scope="session")
def nets():
    for module in ("timm", "av", "tensorboardX"):
        pytest.importorskip(module, reason="needs the nets extra")
    import torch

    torch.set_num_threads(1)  # other tests have the other cores


@pytest.fixture
def opengl():
    try:
        drawer_class(RenderSettings(backend="pyrender"))(None)
    except MissingExtra as error:
        pytest.skip(str(error))
