"""From depth to joints on one core, and from a cold start. The argument is a model."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from depthparts.infer import PoseEstimator
from PIL import Image

from .inputs import CpuTimer, demo_studio
from .whole_run import COMMAND

FRAMES, REPEATS = 300, 3
VGA, SQUARE = ("camera.width=640", "camera.height=480"), ("camera.width=1024", "camera.height=1024")
CASES = {
    "one cut-out person at 320x240": (False, ()),
    "the same at 1024x1024, 1 m away": (False, (*SQUARE, "scene.distance=[1, 1]")),
    "a raw room at 640x480": (True, VGA),
    "the same with four people": (True, (*VGA, "rooms.people=[4, 4]")),
}


def seconds_for(*arguments: object) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.monotonic()
        subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
        times.append(time.monotonic() - started)
    return min(times)


def main(model: Path) -> None:
    estimator = PoseEstimator.load(model)
    for name, (rooms, assignments) in CASES.items():
        if rooms and not estimator.model.finder:
            continue
        studio = demo_studio("seed=99", "bodies.people=50", *assignments, rooms=rooms)
        size, rates = (studio.recipe.camera.width, studio.recipe.camera.height), []
        frames = [crop.whole(*size) for crop in studio.render_many(studio.scenes(range(FRAMES)))]
        for _ in range(REPEATS):
            with CpuTimer() as timer:
                for frame in frames:
                    estimator.predict(frame.depth, frame.intrinsics)
            rates.append(FRAMES / timer.seconds)
        print(f"{name}: {max(rates):,.0f} frames a CPU-second")
    with CpuTimer() as loading:
        PoseEstimator.load(model)
    print(f"the model is {model.stat().st_size / 1e6:.0f} MB, and loads in {loading.seconds:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(frame.depth).save(picture := Path(folder, "frame.png"))
        whole = seconds_for("predict", model, picture, "--intrinsics", ",".join(map(str, frame.intrinsics)))
    print(f"predict on one frame: {whole:.2f} s; --help: {seconds_for('--help'):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
