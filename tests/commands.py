"""Running the command line from tests."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from depthparts.pipeline.cli import main

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"
COMMAND = Path(sys.executable).with_name("depthparts")
TINY = [
    f"--set={setting}"
    for setting in (
        *("poses.count=200", "bodies.people=8", "forest.trees=2", "forest.depth=8", "dataset.shard_images=60"),
        *("dataset.images=150", "dataset.tune_images=20", "dataset.test_images=20"),
        *("dataset.room_images=0", "forest.vote_cells=500", "refiner.passes=1"),
    )
]
SMALL_NETWORK = [
    f"--set={setting}"
    for setting in (
        "poses.count=100",
        "bodies.people=4",
        "dataset.test_images=6",
        "network.size=64",
        "network.pretrained=false",
    )
]


@dataclass
class Result:
    status: int
    out: str
    err: str


def run_in_process(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with patch.object(sys, "argv", ["depthparts", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            return Result(stop.code or 0, out.getvalue(), err.getvalue())
    raise AssertionError("the command line did not exit")


def succeed(*arguments):
    result = run_in_process(*arguments)
    assert result.status == 0, result.err
    return result


def refuse(*arguments):
    """The message of a command that must fail."""
    result = run_in_process(*arguments)
    assert result.status != 0, result.out
    return result.err


def spawn(*arguments, **options):
    result = subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, timeout=900, check=False, **options
    )
    assert result.returncode == 0, result.stderr
    return result


def assert_same(first, second):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}
