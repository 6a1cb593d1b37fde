"""One worker's part in training. Every worker runs this, and they add up their gradients at each step."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch

from ...assets.foundation.arrays import Array, IntArray
from ...assets.foundation.errors import InputError
from ...assets.foundation.hashing import key_of
from ...assets.foundation.work import Device
from ...infer.colour.network import PoseNetwork
from ..checkpoint import Checkpoint
from ..frames import Frames
from ..settings import NetworkSettings
from .examples import Batch, batch_of
from .learner import Learner, surfaces_in

WARM_UP = 255  # steps, or a twentieth of a short run
COOL_DOWN = 0.7  # of the steps
SMALL_STEPS, SMALL_SIZE = 0.65, 0.75  # the first steps have smaller images, and are quicker
NORM_BATCHES = 30
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    frames: Frames  # with colour and surface
    settings: NetworkSettings
    seed: int

    @cached_property
    def steps(self) -> int:
        return math.ceil(self.settings.passes * len(self.frames) / (self.settings.batch * self.settings.replicas))

    def batch(self, number: int) -> Batch:
        """Frames are drawn independently, so neighbours make as good a batch as any, and are quick to read."""
        size = self.settings.batch
        lap, place = divmod(number, runs := math.ceil(len(self.frames) / size))
        crops = list(self.frames.round_from(size * int(_order(runs, self.seed, lap)[place]), size))
        shift = lap * surfaces_in(size) % size  # so that each frame has its turn at teaching the surface
        crops = crops[shift:] + crops[:shift]
        side = self.settings.size
        if number // self.settings.replicas < int(SMALL_STEPS * self.steps):
            side = 16 * round(SMALL_SIZE * side / 16)
        return batch_of(crops, side, np.random.default_rng(key_of(self.seed, "batch", number)))

    __getitem__ = batch  # which makes it a dataset for a `DataLoader`


def load_batches(schedule: Schedule, indices: Sequence[int], loader_count: int) -> Iterator[Batch]:
    """Yield the batches at `indices`, in order, decoded and augmented ahead of time by `loader_count` processes."""
    yield from torch.utils.data.DataLoader(schedule, batch_size=None, sampler=indices, num_workers=loader_count)


def first_weights(settings: NetworkSettings, seed: int) -> dict[str, Array]:
    torch.manual_seed(seed)
    try:
        return PoseNetwork(settings.backbone, settings.size, settings.pretrained).arrays()
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"timm could not fetch the ImageNet weights of {settings.backbone} ({error}). Where the Hugging Face Hub "
            "is out of reach, copy its cache from a machine that ran `depthparts assets fetch` with this recipe."
        ) from None


@lru_cache(maxsize=2)
def _order(count: int, seed: int, lap: int) -> IntArray:
    return np.random.default_rng(key_of(seed, "order", lap)).permutation(count)


def train_network(
    schedule: Schedule,
    start: Mapping[str, Array],
    checkpoint: Checkpoint,
    device: Device,
    report: Callable[[int], None],
    rank: int,
    workers: int,
) -> dict[str, Array]:
    """Worker 0 keeps the checkpoint, reports how many steps are done, and returns the weights."""
    learner, first, saved = Learner(schedule.settings, start, device, rank, workers), 0, time.monotonic()
    if state := checkpoint.load_arrays("network"):
        first = int(state.pop("steps"))
        learner.restore(state)
    steps, replicas = schedule.steps, schedule.settings.replicas
    # A worker has a torch thread for each of its cores. On a GPU it needs only one, and the others load its batches.
    loader_count = torch.get_num_threads() - 1 if device == "cuda" else 0
    assigned_replicas = range(rank, replicas, workers)
    indices = [step * replicas + replica for step in range(first, steps) for replica in assigned_replicas]
    batches = load_batches(schedule, indices, loader_count)
    for step in range(first, steps):
        for _ in assigned_replicas:
            learner.backpropagate(next(batches))
        if workers > 1:
            torch.distributed.all_reduce(learner.gradient)
        if not learner.gradient.sum().isfinite():
            raise InputError(f"training broke down at step {step}. Lower network.learning_rate.")
        learner.step(min((step + 1) / min(WARM_UP, steps / 20), (steps - step) / (COOL_DOWN * steps), 1))
        if rank == 0:
            report(step + 1)
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                checkpoint.save_arrays("network", learner.state() | {"steps": np.array(step + 1)})
                saved = time.monotonic()
    end = steps * replicas
    return {} if rank else learner.finish(map(schedule.batch, range(end, end + min(NORM_BATCHES, end))))
