"""`predict` on video files of one walking person: its speed, and what following them gains over lone frames."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from depthparts.infer import ColourEstimator
from depthparts.pipeline.colour_files import open_video

from examples.film import FPS, film, write_video

from .whole_run import COMMAND

FRAMES = 240
SIZES = ((640, 480), (1920, 1080))


def describe(name: str, found: np.ndarray, truth: np.ndarray) -> None:
    misses = found - truth
    relative, jitter = misses - misses[:, 3:4], np.diff(misses, 2, axis=0) / 6**0.5
    means = [1000 * np.linalg.norm(one, axis=-1).mean() for one in (np.delete(relative, 3, 1), misses[:, 3], jitter)]
    print("  {}: {:.0f} mm from the pelvis, the pelvis {:.0f} mm off, jitter {:.0f} mm".format(name, *means))


def main(model: str) -> None:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            frames, lens = film(FRAMES, *size)
            truth = write_video(path := Path(folder, "walk.mp4"), frames)
            command = [COMMAND, "predict", model, path, "--json", "--intrinsics", ",".join(map(str, lens))]
            started, times, people = time.monotonic(), [], []
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                for line in process.stdout:
                    times.append(time.monotonic() - started)
                    people += json.loads(line)["people"]
            rate = (len(times) - 1) / (times[-1] - times[0])
            print(f"{size[0]}x{size[1]} at {FPS}: {rate:.0f} frames a second, the first after {times[0]:.1f} s")
            assert len(people) == FRAMES, f"they were found in {len(people)} frames"
            if size == SIZES[0]:
                estimator = ColourEstimator.load(model)
                followed = [[joint["position"] for joint in person["joints"].values()] for person in people]
                describe("followed", np.array(followed), truth)
                with open_video(path) as video:
                    alone = [estimator.predict(picture, lens)[0].as_array()[:, :3] for _, picture in video.frames]
                describe("each frame alone", np.array(alone), truth)


if __name__ == "__main__":
    main(sys.argv[1])
