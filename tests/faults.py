"""Disturbing a run, for the tests and the benchmark alike."""

import random
import subprocess
import time
from contextlib import suppress

import psutil

from .commands import COMMAND

# Long enough in each stage to be caught in it.
SETTINGS = [
    f"--set={setting}"
    for setting in (
        *("poses.count=300", "bodies.people=10", "forest.trees=2", "forest.depth=16", "forest.pixels_per_image=150"),
        *("dataset.images=5000", "dataset.tune_images=50", "dataset.test_images=50", "dataset.shard_images=250"),
        *("dataset.room_images=0", "forest.vote_cells=1000", "refiner.passes=0.3"),
    )
]
OUTPUTS = ("poses.npz", "train/manifest.json", "test/manifest.json", "model.npz", "metrics.json")


def start_run(out, *more, **options):
    command = [COMMAND, "run", "--out", out, "--until=evaluate", "--workers=2", *SETTINGS, *more]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen(list(map(str, command)), start_new_session=True, **pipes, **options)


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_line(run, words):
    log = ""
    while words not in log:
        line = run.stderr.readline()
        assert line, log
        log += line


def workers_of(run):
    found = []
    for child in run.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * "".join(child.cmdline()).startswith("ray::_Worker")
    return found


def are_gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def stamps(folder):
    """They change if a shard is written again."""
    return {path: path.stat().st_mtime_ns for path in folder.glob("*/*.parquet")}


def outputs(folder):
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return names, [(folder / name).read_bytes() for name in OUTPUTS]


def kill_and_resume(out, moment):
    """SIGKILL the driver after so many seconds, then run it to the end. Returns how many shards it had by then."""
    run = start_run(out)
    with suppress(psutil.TimeoutExpired):
        run.wait(moment)
    with suppress(psutil.NoSuchProcess):
        family = run.children(recursive=True)
        run.kill()
        wait_for(lambda: are_gone(family), 100)  # seconds as a rule, but a minute if Ray was starting
    run.stderr.close()
    run.wait()
    before = stamps(out)
    again = start_run(out)
    log = again.communicate()[1]
    assert again.returncode == 0, log
    assert before.items() <= stamps(out).items()
    return len(before)


def seeded_moments(count, seconds):
    """One in each of so many equal parts of a run."""
    generator = random.Random(0)
    return [(part + generator.random()) * seconds / count for part in range(count)]
