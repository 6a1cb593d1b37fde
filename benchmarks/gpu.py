"""Tree training, labelling and prediction on one GPU, each beside all of the same machine's CPU cores.

Times include reading and transfers, but not compiling.
"""

import argparse
import tempfile
import time
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from depthparts.assets.foundation.work import Pool
from depthparts.infer import PoseEstimator
from depthparts.infer.forest import Tree
from depthparts.pipeline.cluster.pool import open_pool
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import load_recipe
from depthparts.train.frames import Frames
from depthparts.train.trainer import train_forest

from .inputs import demo_studio, write_shard

TREE_IMAGE_COUNT, SHARD_SIZE = 300_000, 1000
LABELLED_FRAME_COUNT, ROOM_COUNT = 8000, 4000
CHUNK_SIZE = 50  # frames in one call to a worker
REPEAT_COUNT = 3


def measure_seconds(function):
    """Return the result of `function()` and its duration."""
    started = time.perf_counter()
    result = function()
    return result, time.perf_counter() - started


def write_indexed_shard(directory: Path, studio: Studio, start: int):
    return write_shard(studio, directory, range(start, start + SHARD_SIZE))


def render_depth(studio: Studio, indices: tuple[int, ...]) -> np.ndarray:
    crops, camera = studio.render_many(studio.scenes(range(indices[0], indices[-1] + 1))), studio.recipe.camera
    return np.array([crop.whole(camera.width, camera.height).depth for crop in crops])


def render_frames(pool: Pool, count: int, *assignments: str, rooms: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return depth (count, H, W) and its intrinsics."""
    assignments = ("seed=99", "bodies.people=50", *assignments)
    pool.install(partial(demo_studio, *assignments, rooms=rooms))
    depth = np.concatenate(list(pool.map(render_depth, batched(range(count), CHUNK_SIZE, strict=False))))
    return depth, np.array(load_recipe("demo", assignments).camera.lens())


def train_tree(frames: Frames, pool: Pool) -> tuple[Tree, float]:
    settings = load_recipe("paper", ["forest.trees=1"]).forest
    train_forest(frames.between(0, 4 * pool.size), settings, 0, pool)  # compiles
    (tree,), seconds = measure_seconds(lambda: train_forest(frames, settings, 0, pool))
    print(
        f"a tree from {len(frames):,} images, {pool.device}: {seconds:.1f} s, {len(tree.leaves):,} leaves", flush=True
    )
    return tree, seconds


def benchmark_tree(image_count: int, compared_count: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        with open_pool(device="cuda") as pool:
            pool.install(demo_studio)
            shards = pool.map(partial(write_indexed_shard, Path(directory)), range(0, image_count, SHARD_SIZE))
            frames = Frames.of(list(shards))
            gpu_tree, gpu_seconds = train_tree(frames, pool)
            if compared_count < image_count:
                frames = frames.between(0, compared_count)
                gpu_tree, gpu_seconds = train_tree(frames, pool)
        with open_pool() as pool:
            cpu_tree, cpu_seconds = train_tree(frames, pool)
    assert np.array_equal(gpu_tree.nodes, cpu_tree.nodes) and np.array_equal(gpu_tree.leaves, cpu_tree.leaves)
    print(f"the trees are identical; the GPU is {cpu_seconds / gpu_seconds:.1f} times as fast", flush=True)


def label_frames(estimator: PoseEstimator, depth: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    return estimator.label_many(depth, intrinsics)


def predict_singly(estimator: PoseEstimator, depth: np.ndarray, intrinsics: np.ndarray) -> list:
    return [estimator.predict(frame, intrinsics) for frame in depth]


def measure_rate(name: str, frame_count: int, function):
    """Print the median rate of `function`, after one call that compiles. Return its result."""
    result = function()
    seconds = np.median([measure_seconds(function)[1] for _ in range(REPEAT_COUNT)])
    print(f"{name}: {frame_count / seconds:,.0f} frames a second", flush=True)
    return result


def benchmark_prediction(model: Path) -> None:
    gpu, cpu = PoseEstimator.load(model, "cuda"), PoseEstimator.load(model)
    with open_pool() as pool:
        people, intrinsics = render_frames(pool, LABELLED_FRAME_COUNT, rooms=False)
        rooms, room_intrinsics = render_frames(pool, ROOM_COUNT, "camera.width=640", "camera.height=480", rooms=True)
        pool.install(PoseEstimator.load, model)

        def run_on_workers(function, depth: np.ndarray, intrinsics: np.ndarray) -> list:
            chunks = np.array_split(depth, len(depth) // CHUNK_SIZE)
            return [result for chunk in pool.map(partial(function, intrinsics=intrinsics), chunks) for result in chunk]

        labels = measure_rate("label_many, cuda", len(people), lambda: gpu.label_many(people, intrinsics))
        subset = people[: len(people) // 4]
        name = f"label_many, {pool.size} CPU workers"
        expected_labels = measure_rate(name, len(subset), lambda: run_on_workers(label_frames, subset, intrinsics))
        assert np.array_equal(labels[: len(subset)], expected_labels)

        actual = measure_rate("predict_many, cuda", len(rooms), lambda: list(gpu.predict_many(rooms, room_intrinsics)))
        subset = rooms[: len(rooms) // 2]
        measure_rate("predict_many, cpu", len(subset), lambda: list(cpu.predict_many(subset, room_intrinsics)))
        name = f"predict, {pool.size} CPU workers"
        expected = measure_rate(name, len(subset), lambda: run_on_workers(predict_singly, subset, room_intrinsics))
    pairs = [pair for pair in zip(actual, expected, strict=False) if len(pair[0]) == len(pair[1])]
    differences = [
        np.abs(first.as_array() - second.as_array())[:, :3].max()
        for pair in pairs
        for first, second in zip(*pair, strict=True)
    ]
    print(
        f"the devices find the same number of people in {len(pairs):,} of {len(expected):,} frames; "
        f"{np.mean(np.less(differences, 0.001)):.1%} of those people have all joints within 1 mm"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="the model to predict with; without it, prediction is skipped")
    parser.add_argument("--images", type=int, default=TREE_IMAGE_COUNT, help="for the GPU's tree; 0 skips training")
    parser.add_argument("--compared-images", type=int, default=TREE_IMAGE_COUNT, help="for the CPU's tree")
    arguments = parser.parse_args()
    if arguments.images:
        benchmark_tree(arguments.images, arguments.compared_images)
    if arguments.model:
        benchmark_prediction(arguments.model.absolute())


if __name__ == "__main__":
    main()
