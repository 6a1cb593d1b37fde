"""Clearing up after a private Ray instance whose driver is killed outright.

Ray would leave its folder behind, and its agents running for a minute.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def descendants() -> set[int]:
    return {process.pid for process in psutil.Process().children(recursive=True)}


@contextmanager
def janitor(folder: Path, pids: set[int]) -> Iterator[None]:
    command = [sys.executable, "-m", __name__, str(folder), *map(str, pids)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        try:
            yield
        finally:
            process.kill()


def _wait_and_clear(folder: str, *pids: str) -> None:
    # These objects notice when a number has passed to another process.
    processes = [process for process in psutil.process_iter() if str(process.pid) in pids]
    sys.stdin.read()  # ends when the driver does
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, 2)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _wait_and_clear(*sys.argv[1:])
