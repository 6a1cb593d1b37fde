"""Trains on two Ray workers that share a simulated GPU, and prints the name of each result that is as expected."""

import numpy as np
from depthparts.assets.foundation.work import InProcessPool
from depthparts.infer.model import Model
from depthparts.pipeline import Dataset
from depthparts.pipeline.cluster import pool as pools
from depthparts.train.depth import rounds
from depthparts.train.depth.worker import NetworkWorker
from depthparts.train.settings import CourseSettings, ForestSettings
from depthparts.train.trainer import train_forest

from ..commands import FIXTURES

people, rooms = (Dataset(FIXTURES / "run" / name).crops for name in ("train", "rooms-train"))
forest = Model.load(FIXTURES / "model.npz").forest
settings = ForestSettings(trees=1, depth=2, pixels_per_image=20, min_leaf_pixels=5, candidates=128)
jobs = {
    name: rounds.TrainingJob(frames, CourseSettings(passes=2), 320 * 240)
    for name, frames in (("finder", rooms), ("refiner", people))
}
rounds.MAX_ROUND_FRAMES["finder"] = 2
# torch has no simulator, so the networks are scheduled as for a GPU but trained on the CPU.
pools._gpu_count = lambda method: 1
rounds.NetworkWorker = type(
    "CpuNetworkWorker",
    (NetworkWorker,),
    {"__init__": lambda self, forest, _: NetworkWorker.__init__(self, forest, "cpu")},
)

with pools.open_pool(2, device="cuda") as pool:
    (tree,) = train_forest(people, settings, 0, pool)
    networks = rounds.train_networks(jobs, forest, 0, pool)
(expected_tree,) = train_forest(people, settings, 0, InProcessPool())
if len(tree.leaves) > 1 and all(map(np.array_equal, vars(tree).values(), vars(expected_tree).values(), strict=True)):
    print("tree")
for name, expected in rounds.train_networks(jobs, forest, 0, InProcessPool(device="cuda")).items():
    if expected[-1].any() and all(map(np.array_equal, networks[name], expected, strict=True)):
        print(name)
