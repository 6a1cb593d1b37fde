import json
import os
import re
import subprocess
import sys

import pytest
from depthparts.assets.foundation.work import MOST_LOSSES, InProcessPool, WorkerLost
from depthparts.pipeline.cluster.reach import check_input
from uv import find_uv_bin

from ..commands import COMMAND, ROOT, TINY, spawn, succeed
from ..faults import OUTPUTS
from ..mocap.samples import bvh_text, wandering, write
from ..servers.tracing import LOOPBACK, addresses_used_by

PRINT_RUNTIME_ENVIRONMENT = """
from depthparts.pipeline.cluster.ray_setup import local_ray

with local_ray(1, 0):
    import ray

    print(ray.get_runtime_context().runtime_env.serialize())
"""
# The GPU node is hidden until an actor has asked for a GPU, as on a cluster that scales from zero.
SCALE_FROM_ZERO = """
from depthparts.pipeline.cluster.ray_setup import local_ray

with local_ray(2, 1):
    import ray
    from depthparts.pipeline.cluster.crew import Crew

    list_nodes = ray.nodes
    ray.nodes = lambda: list_nodes() if ray._private.state.actors() else []
    print(len(Crew(2, False, "cuda").gather()))
"""


class FailingPool(InProcessPool):
    is_local = False

    def __init__(self, failure_count):
        super().__init__()
        self.failure_count = failure_count

    def fetch(self, ticket):
        if self.failure_count:
            self.failure_count -= 1
            raise WorkerLost("killed")


def test_input_check_stops_when_workers_keep_dying(tmp_path):
    path = write(tmp_path / "manifest.json", "{}")
    check_input(FailingPool(MOST_LOSSES - 1), path)
    pool = FailingPool(1000)
    with pytest.raises(ChildProcessError, match=f"workers died {MOST_LOSSES} times"):
        check_input(pool, path)
    assert pool.failure_count == 1000 - MOST_LOSSES


def test_gpu_workers_wait_for_a_cluster_that_scales_from_zero():
    assert spawn(sys.executable, "-c", SCALE_FROM_ZERO).stdout == "2\n"


def test_uv_run_does_not_upload_the_working_directory(tmp_path):
    write(tmp_path / "SMPLX_NEUTRAL.npz", "licensed")
    script = write(tmp_path / "script.py", PRINT_RUNTIME_ENVIRONMENT)
    uv_run = [find_uv_bin(), "run", "--offline", "--no-project", "--python", sys.executable]
    assert json.loads(spawn(*uv_run, script, cwd=tmp_path).stdout) == {}


def test_ray_train_restarts_after_a_worker_dies_but_not_after_an_exception(nets, tmp_path):
    command = [sys.executable, "-m", "tests.pipeline.fail_in_lockstep", tmp_path]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 1
    assert "in train_and_fail" in result.stderr, result.stderr
    assert "KeyError: 'missing key'" in result.stderr
    assert "workers died" not in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"0-0", "1-0", "0-1", "1-1"}


def test_a_run_binds_and_contacts_loopback_only(small_run, tmp_path):
    assert addresses_used_by(tmp_path, COMMAND, "run", "--out", tmp_path / "out", *TINY, "--workers=2") <= LOOPBACK


def test_no_one_and_two_workers_give_the_same_files(tmp_path):
    for take in range(3):
        write(tmp_path / f"clips/{take}.bvh", bvh_text(wandering(60, take)))
    run = ["run", *TINY, "--mocap", tmp_path / "clips", "--until=evaluate", "--set=poses.generated_share=0.3"]
    succeed(*run, "--out", tmp_path / "0", "--workers=0")
    for workers in ("1", "2"):
        spawn(COMMAND, *run, "--out", workers, "--workers", workers, f"--set=forest.memory_mb={workers}0", cwd=tmp_path)
        for name in OUTPUTS:
            assert (tmp_path / workers / name).read_bytes() == (tmp_path / "0" / name).read_bytes(), name


def test_a_bad_file_met_in_a_worker_gives_a_short_message(tmp_path):
    path = write(tmp_path / "cut.bvh", bvh_text(wandering(1))[:-30])  # with no complete frame
    result = subprocess.run(
        [COMMAND, "poses", path, "--out", tmp_path / "p.npz", "--workers=1"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert re.fullmatch(r"Reading 1 file\nerror: \S*cut.bvh, line \d+: .*cut short\?\n", result.stderr)
