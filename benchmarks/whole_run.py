"""One recipe from nothing, compiling included: its time, its peak memory, and its model's scores."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from depthparts.assets.foundation.cache import cache_folder
from depthparts.assets.makehuman.download import fetch_body

from .inputs import data_folder

COMMAND = Path(sys.executable).with_name("depthparts")
PEOPLE_TEST = Path(__file__).with_name("people_test.toml")


def memory_of(process: psutil.Process) -> int:
    """Bytes over all its processes, Ray's object store included, and file cache not. Linux only."""
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(OSError):
            for line in Path(f"/proc/{member.pid}/smaps_rollup").read_text().splitlines():
                if line.startswith(("Pss_Anon:", "Pss_Shmem:")):
                    total += 1024 * int(line.split()[1])
    return total


def measure(*arguments: object) -> None:
    with tempfile.TemporaryDirectory(dir=cache_folder()) as cache:
        shutil.copytree(fetch_body().parent, Path(cache, "bodies"))
        started, peak, free = time.monotonic(), 0, [shutil.disk_usage(cache).free]
        process = psutil.Popen([COMMAND, *arguments], env=os.environ | {"DEPTHPARTS_CACHE": cache})
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, memory_of(process))
            free.append(shutil.disk_usage(cache).free)
            time.sleep(1)
    if process.returncode:
        raise SystemExit(process.returncode)
    disk = free[0] - min(free)  # of the cache's disk, so with OUT if that is there too
    print(f"{time.monotonic() - started:.0f} s, peak memory {peak / 1e9:.1f} GB, peak disk {disk / 1e9:.1f} GB")


def depthparts(*arguments: object) -> None:
    sys.stdout.flush()
    subprocess.run([COMMAND, *arguments], check=True)


def main(recipe: str, out: Path) -> None:
    if out.exists():
        raise SystemExit(f"{out} exists, and a resumed run would be no measure. Set OUT to a new folder.")
    data, mocap = data_folder(), os.environ.get("MOCAP")
    measure("run", recipe, "--out", out, *(["--mocap", mocap] if mocap else []))
    print("seconds a stage:", json.loads((out / "run.json").read_text())["seconds"])
    print(f"model: {(out / 'model.npz').stat().st_size / 1e6:.0f} MB")
    if not data:
        print("DATA is not set, so there are no scores on the fixed test or on real frames")
        return
    if json.loads((out / "metrics.json").read_text())["method"] == "network":
        depthparts("evaluate", out / "model.npz", data / "photos")
        return
    with tempfile.TemporaryDirectory() as folder:
        poses, test = Path(folder, "poses.npz"), Path(folder, "people_test")
        depthparts("poses", data / "cmu", "--out", poses, "--recipe", PEOPLE_TEST)
        depthparts("dataset", "generate", poses, "--out", test, "--split", "test", "--recipe", PEOPLE_TEST)
        depthparts("evaluate", out / "model.npz", test)
    depthparts("evaluate", out / "model.npz", data / "kinect/frames")
    if (out / "rooms-train").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.real_frames", out / "model.npz"], check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
