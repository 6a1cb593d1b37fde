import errno
import os
import re
import shutil
import signal
import subprocess
import time
from itertools import chain, repeat
from unittest.mock import patch

import pytest

from ..commands import contents, refuse, succeed
from ..faults import (
    are_gone,
    kill_and_resume,
    outputs,
    seeded_moments,
    stamps,
    start_run,
    wait_for,
    wait_for_line,
    workers_of,
)


def finish(run):
    log = run.communicate()[1]
    assert run.returncode == 0, log
    return log


@pytest.fixture(scope="module")
def undisturbed(small_run, tmp_path_factory):
    """A run's outputs, and its seconds."""
    out, started = tmp_path_factory.mktemp("calm"), time.monotonic()
    finish(start_run(out))
    return outputs(out), time.monotonic() - started


def test_a_run_goes_on_when_workers_are_killed_in_generation_and_in_training(undisturbed, tmp_path):
    run = start_run(tmp_path)
    wait_for(lambda: len(stamps(tmp_path)) >= 2)
    assert "in use by another run" in refuse("run", "--out", tmp_path)
    workers_of(run)[0].kill()
    wait_for((tmp_path / ".model.npz.checkpoint-0").exists)
    for worker in workers_of(run):
        worker.kill()
    assert finish(run).count("was lost. Its work goes to another") == 3
    assert outputs(tmp_path) == undisturbed[0]


@pytest.mark.parametrize("number", range(3))
def test_the_same_command_resumes_after_the_driver_is_killed(undisturbed, tmp_path, number):
    expected, seconds = undisturbed
    kill_and_resume(tmp_path, seeded_moments(3, seconds)[number])
    assert outputs(tmp_path) == expected


def test_ctrl_c_or_sigterm_stops_every_process_and_says_how_to_resume(undisturbed, tmp_path):
    for stage, send, number in (("Rendering", os.killpg, signal.SIGINT), ("Growing", os.kill, signal.SIGTERM)):
        run = start_run(tmp_path)
        wait_for_line(run, stage)
        time.sleep(0.3)
        family = run.children(recursive=True)
        send(run.pid, number)
        log = run.communicate(timeout=30)[1]
        assert run.returncode == 130, log
        assert log.endswith("run the same command again to resume.\n")
        assert "Traceback" not in log
        wait_for(lambda family=family: are_gone(family), 10)
    finish(start_run(tmp_path))
    assert outputs(tmp_path) == undisturbed[0]


def test_a_disk_that_is_full_for_a_moment_is_ridden_out(generate, tmp_path):
    succeed(*generate(tmp_path / "calm"))
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with patch("os.fsync", side_effect=chain([None, None, full, full], repeat(None))):
        assert "No space left on device. Trying again" in succeed(*generate(tmp_path / "rough")).err
    assert contents(tmp_path / "rough") == contents(tmp_path / "calm")


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1100k", "none", folder], capture_output=True, check=False
    ).returncode:
        pytest.skip("needs root, to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def enlarge(disk):
    subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)


def test_a_full_disk_gives_a_clear_error_and_resumes_later(generate, small_disk, tmp_path, impatient):
    with patch.object(shutil, "disk_usage", return_value=shutil.disk_usage(tmp_path)):  # as if it filled afterwards
        message = refuse(*generate(small_disk))
    assert re.search(r"error: \S+parquet: No space left on device, still after \d+ s\..* to resume", message)
    enlarge(small_disk)
    assert "Rendering 90 " in succeed(*generate(small_disk)).err
    succeed(*generate(tmp_path / "calm"))
    assert contents(small_disk) == contents(tmp_path / "calm")


def test_full_scratch_is_named(small_run, small_disk, tmp_path, impatient, monkeypatch):
    for module in ("holding", "worker"):
        monkeypatch.setattr(f"depthparts.train.{module}.cache_folder", lambda _: small_disk)
    train = ["train", small_run / "train", "--out", tmp_path / "model.npz", "--workers=0"]
    assert f"error: {small_disk}: No space left" in refuse(*train)
