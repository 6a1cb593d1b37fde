"""Train on 600 MB of frames, in a process that may take only 150 MB more than it has."""

import resource

import numpy as np
import psutil
from depthparts.assets.foundation.work import InProcessPool
from depthparts.render.frame import Crop
from depthparts.train.frames import Frames
from depthparts.train.settings import ForestSettings
from depthparts.train.trainer import train_forest


class Walls:
    frames = 1200

    def read(self, start, stop):
        depth, labels = np.full((500, 500), 2000, np.uint16), np.tile(np.arange(500) // 250, (500, 1)).astype(np.uint8)
        return (Crop(0, 0, depth, labels, None, None, np.array([285.0, 285, 0, 0])) for _ in range(start, stop))


frames, settings = Frames.of([Walls()]), ForestSettings(trees=1, depth=8, memory_mb=20)
train_forest(frames.between(0, 2), settings, 0, InProcessPool())  # loads the kernels
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 150_000_000,) * 2)
try:
    np.ones((Walls.frames, 500, 500), np.uint16)
except MemoryError:
    print("refused")
(tree,) = train_forest(frames, settings, 0, InProcessPool())
print("trained" if len(tree.leaves) > 2 else "stunted")
