"""Training the finder and the refiner on a pool, in rounds of a few seconds each.

A round depends only on its frames and on the state before it, so any worker can take it, and a lost one is repeated.
"""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...assets.foundation.hashing import key_of
from ...assets.foundation.work import MAX_GPU_PRODUCERS, Advance, Pool, Ticket, retry_on_worker_loss, unobserved
from ...infer import refinement, segmentation
from ...infer.forest import Forest
from ...infer.network import Design, Weights
from ..checkpoint import Checkpoint
from ..frames import Frames
from ..settings import CourseSettings
from .state import LearningRateSchedule, NetworkState, average_states, initialize_state
from .worker import NetworkName, NetworkWorker, RoundTask

DESIGNS: dict[NetworkName, Design] = {"finder": segmentation.DESIGN, "refiner": refinement.DESIGN}  # in training order
PEAK_LEARNING_RATE = 0.02
# A round's examples are held in memory together. The finder's have a fixed size; the refiner's grow with the images.
MAX_ROUND_FRAMES: dict[NetworkName, int] = {"finder": 1500, "refiner": 4000}
MAX_ROUND_PIXELS = 4000 * 320 * 240
CHECKPOINT_NAME = "depth-networks"
GPU_CHECKPOINT_SECONDS = 10


@dataclass(frozen=True)
class TrainingJob:
    """One network's training data and settings."""

    frames: Frames
    settings: CourseSettings
    image_pixels: int  # width times height of the largest frame


@dataclass
class _Training:
    """The plan and the progress of all networks."""

    jobs: Mapping[NetworkName, TrainingJob]
    replica_counts: Mapping[NetworkName, int]
    seed: int
    round_count: int = field(init=False)
    states: dict[NetworkName, NetworkState] = field(init=False)
    completed_rounds: dict[NetworkName, int] = field(init=False)

    def __post_init__(self) -> None:
        self.round_count = max(
            math.ceil(self._count_replica_frames(name) / self._get_max_round_frames(name)) for name in self.jobs
        )
        self.completed_rounds = dict.fromkeys(self.jobs, 0)
        self.states = {
            name: initialize_state(DESIGNS[name], np.random.default_rng(key_of(self.seed, name))) for name in self.jobs
        }

    @property
    def finder_weights(self) -> Weights | None:
        return self.states["finder"].weights if "finder" in self.states else None

    def make_task(self, name: NetworkName, round_index: int, replica: int = 0) -> RoundTask:
        replica_count = self.replica_counts[name]
        frame_count = -(-self._count_replica_frames(name) // self.round_count)
        position = round_index * replica_count + replica
        # Averaging replicas cancels noise, which allows a higher learning rate.
        schedule = LearningRateSchedule(
            PEAK_LEARNING_RATE * min(replica_count, 4) ** 0.75, round_index, self.round_count
        )
        frames = self.jobs[name].frames.round_from(position * frame_count, frame_count)
        return RoundTask(name, frames, int(key_of(self.seed, name, position)), schedule)

    def complete_round(self, name: NetworkName, state: NetworkState) -> None:
        self.states[name] = state
        self.completed_rounds[name] += 1

    def save_progress(self, checkpoint: Checkpoint) -> None:
        arrays = {"round_count": np.array(self.round_count)}
        for name, state in self.states.items():
            arrays[f"{name}_completed_rounds"] = np.array(self.completed_rounds[name])
            for layer, matrices in enumerate(zip(state.weights, state.momenta, strict=True)):
                arrays[f"{name}{layer}"] = np.stack(matrices)
        checkpoint.save_arrays(CHECKPOINT_NAME, arrays)

    def restore_progress(self, checkpoint: Checkpoint) -> None:
        """A checkpoint from the other device may divide the training into other rounds, and is then not used."""
        arrays = checkpoint.load_arrays(CHECKPOINT_NAME)
        if not arrays or arrays["round_count"] != self.round_count:
            return
        for name in self.jobs:
            layers = [arrays[f"{name}{layer}"] for layer in range(len(DESIGNS[name].layers))]
            self.states[name] = NetworkState([weights for weights, _ in layers], [momenta for _, momenta in layers])
            self.completed_rounds[name] = int(arrays[f"{name}_completed_rounds"])

    def _count_replica_frames(self, name: NetworkName) -> int:
        job = self.jobs[name]
        return max(round(job.settings.passes * len(job.frames) / self.replica_counts[name]), 1)

    def _get_max_round_frames(self, name: NetworkName) -> int:
        if name == "finder":
            return MAX_ROUND_FRAMES[name]
        return min(MAX_ROUND_FRAMES[name], max(MAX_ROUND_PIXELS // self.jobs[name].image_pixels, 1))


def train_networks(
    jobs: Mapping[NetworkName, TrainingJob],
    forest: Forest,
    seed: int,
    pool: Pool,
    advance: Advance = unobserved,
    checkpoint: Checkpoint | None = None,
) -> dict[NetworkName, Weights]:
    """Return each network's weights, rounded to float16 as a model file stores them. `advance` gets a total of 1."""
    is_gpu = pool.device == "cuda"
    training = _Training(jobs, {name: 1 if is_gpu else job.settings.replicas for name, job in jobs.items()}, seed)
    if checkpoint:
        training.restore_progress(checkpoint)
    total_rounds = training.round_count * len(jobs)
    reported_rounds, saved_at = 0, time.monotonic()

    def run_remaining_rounds() -> None:
        nonlocal reported_rounds, saved_at
        for _ in (_train_on_gpu if is_gpu else _train_on_cpu)(training, pool):
            if checkpoint and (not is_gpu or time.monotonic() - saved_at > GPU_CHECKPOINT_SECONDS):
                training.save_progress(checkpoint)
                saved_at = time.monotonic()
            completed_rounds = sum(training.completed_rounds.values())
            advance((completed_rounds - reported_rounds) / total_rounds)
            reported_rounds = completed_rounds

    pool.install(NetworkWorker, forest, pool.device)
    retry_on_worker_loss(pool, run_remaining_rounds, lambda: reported_rounds)
    pool.install(None)
    return {
        name: [matrix.astype(np.float16).astype(np.float32) for matrix in state.weights]
        for name, state in training.states.items()
    }


def _train_on_cpu(training: _Training, pool: Pool) -> Iterator[None]:
    """Train all networks at once, a worker for each replica, and average a network's replicas after each round."""
    while names := [name for name, count in training.completed_rounds.items() if count < training.round_count]:
        tasks = [
            training.make_task(name, training.completed_rounds[name], replica)
            for name in names
            for replica in range(training.replica_counts[name])
        ]
        round_arguments = [(task, training.states[task.network], training.finder_weights) for task in tasks]
        results = list(zip(tasks, pool.map(NetworkWorker.run_round, round_arguments), strict=True))
        for name in names:
            training.complete_round(name, average_states([state for task, state in results if task.network == name]))
        yield


def _train_on_gpu(training: _Training, pool: Pool) -> Iterator[None]:
    """Train one network after the other on worker 0's GPU, while the other workers prepare its next rounds."""
    producers = range(1, min(pool.size, MAX_GPU_PRODUCERS + 1)) or range(1)

    def submit_rounds(name: NetworkName) -> Iterator[Ticket]:
        finder_weights, state = pool.put(training.finder_weights), pool.put(training.states[name])
        for round_index in range(training.completed_rounds[name], training.round_count):
            task, producer = training.make_task(name, round_index), producers[round_index % len(producers)]
            (examples,) = pool.submit(producer, NetworkWorker.prepare_examples, task, finder_weights)
            (state,) = pool.submit(0, NetworkWorker.fit_examples, task, state, examples)
            yield state

    for name in (name for name in DESIGNS if name in training.jobs):
        for state in pool.fetch_ahead(submit_rounds(name), 2 * len(producers)):
            training.complete_round(name, state)
            yield
