"""What the benchmarks run on. DATA names a folder that holds `cmu/` and `kinect/frames/`."""

import os
import time
from pathlib import Path

from depthparts.mocap.captures import Haul
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.pipeline.dataset.manifest import PLAN
from depthparts.pipeline.dataset.shard import ShardFile
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.dataset.writer import Slot
from depthparts.pipeline.people import load_people
from depthparts.pipeline.recipe import load_recipe


def data_folder() -> Path | None:
    folder = os.environ.get("DATA") or os.environ.get("DEPTHPARTS_TEST_DATA")
    return Path(folder) if folder else None


def demo_studio(*assignments: str, rooms: bool = False, preset: str = "demo") -> Studio:
    library = build_library(Haul(), [], PoseSettings(count=10_000), 0)
    recipe = load_recipe(preset, assignments)
    body, own = load_people(recipe)
    return Studio(library, body, recipe, "train", own=own, rooms=rooms)


def write_shard(studio: Studio, folder: Path, indices: range) -> ShardFile:
    (folder / PLAN).touch()
    return studio.write(Slot(folder, "", indices, (studio.recipe.camera.width, studio.recipe.camera.height)))


class CpuTimer:
    """The CPU seconds of all this process's threads."""

    def __enter__(self) -> CpuTimer:
        self._start = time.process_time()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.process_time() - self._start
