"""Reading a dataset, two workers against one, and how each dataset command grows with ten times the frames.

Arguments, such as "verify", leave out the other commands but `generate`.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from depthparts.pipeline import Dataset

from .inputs import CpuTimer
from .whole_run import COMMAND, memory_of

SIZES = (20_000, 200_000)
SHUFFLED = 20_000


def measured(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, memory_of(process))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.2 if time.monotonic() - started < 20 else 2) == 0, arguments
            return time.monotonic() - started, peak / 1e6


def commands_at(size: int, folder: Path) -> dict[str, tuple[float, float]]:
    data, out, two = folder / str(size), folder / "out", "--workers=2"
    commands = {
        "generate": ["generate", folder / "poses.npz", "--out", data, "--images", size, two],
        "info": ["info", data],
        "preview": ["preview", data, "--out", out / "sheet.png"],
        "verify": ["verify", data, two],
        "merge": ["merge", data, folder / "warm", "--out", out],
    }
    for form in ("png", "webdataset", "coco", "itop"):
        commands[f"export {form}"] = ["export", data, "--format", form, "--out", out, two]
    costs = {}
    for name, command in commands.items():
        if sys.argv[1:] and not name.startswith(("generate", *sys.argv[1:])):
            continue
        costs[name] = measured("dataset", *command)
        shutil.rmtree(out, ignore_errors=True)
    return costs


def two_against_one(folder: Path) -> None:
    """With nothing watching memory, which would take its time from the two workers only."""
    seconds = []
    for workers in (1, 2):
        options = ["--out", folder / "pair", f"--images={SIZES[1]}", f"--workers={workers}"]
        started = time.monotonic()
        subprocess.run(
            [COMMAND, "dataset", "generate", folder / "poses.npz", *options], capture_output=True, check=True
        )
        seconds.append(time.monotonic() - started)
        shutil.rmtree(folder / "pair")
    print(f"one worker {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {seconds[0] / seconds[1]:.2f}")


def reading(folder: Path) -> None:
    """Shuffled first, so that it pays for checking the shards' hashes."""
    dataset = Dataset(folder)
    with CpuTimer() as shuffled:
        for index in np.random.default_rng(0).permutation(len(dataset))[:SHUFFLED]:
            dataset[index]
    with CpuTimer() as in_order:
        count = sum(1 for _ in dataset)
    print(f"frames a CPU-second: {count / in_order.seconds:,.0f} in order, {SHUFFLED / shuffled.seconds:,.0f} shuffled")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measured("poses", "--out", folder / "poses.npz")
        measured("dataset", "generate", folder / "poses.npz", "--out", folder / "warm", "--images=100", "--seed=1")
        small, large = (commands_at(size, folder) for size in SIZES)
        for command in small:
            (seconds, memory), (more_seconds, more_memory) = small[command], large[command]
            times = f"{seconds:6.1f} s, {more_seconds:6.1f} s ({more_seconds / seconds:4.1f}x)"
            print(f"{command:22}{times} {memory:6.0f} MB, {more_memory:6.0f} MB")
        two_against_one(folder)
        reading(folder / str(SIZES[1]))


if __name__ == "__main__":
    main()
