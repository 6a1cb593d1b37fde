import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from ..commands import COMMAND, ROOT, spawn

needs_extra = pytest.mark.skipif(not find_spec("numba_cuda_mlir"), reason="needs the cuda extra")
SIMULATOR = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    path = tmp_path_factory.mktemp("launches") / "launches"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/gpu/test_kernels.py"]
    result = subprocess.run(
        command, cwd=ROOT, env=SIMULATOR | {"RECORD_LAUNCHES": str(path)}, capture_output=True, text=True
    )
    return result, path


@needs_extra
def test_the_kernels_agree_with_the_cpu_in_the_simulator(launches):
    result, _ = launches
    assert result.returncode == 0, result.stdout
    assert "skipped" not in result.stdout


@needs_extra
def test_every_kernel_compiles_to_ptx(launches):
    kernels = {
        f"depthparts.{path.parent.name}.{path.stem}.{name}"
        for path in ROOT.glob("*/cuda_*.py")
        for name in re.findall(r"@gpu_kernel\ndef (\w+)", path.read_text())
    }
    assert len(kernels) == 11
    assert set(spawn(sys.executable, "-m", "tests.gpu.compile_to_ptx", launches[1], cwd=ROOT).stdout.split()) == kernels


@needs_extra
def test_ray_workers_feed_a_gpu_and_grow_the_cpus_tree():
    result = spawn(sys.executable, "-m", "tests.gpu.train_on_ray", cwd=ROOT, env=SIMULATOR)
    assert result.stdout.split() == ["tree", "finder", "refiner"]


def test_without_a_gpu_cuda_is_refused_before_any_work(tmp_path):
    command = [COMMAND, "run", "--out", tmp_path / "out", "--device=cuda"]
    result = subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(r"error: --device cuda.*(no NVIDIA GPU|the cuda extra).*\n", result.stderr)
    assert not (tmp_path / "out").exists()
