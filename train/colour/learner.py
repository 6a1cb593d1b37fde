"""A network with its optimisers: gradients in, a step out."""

import math
from collections.abc import Iterable, Mapping
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from ...assets.foundation.arrays import Array
from ...assets.foundation.work import Device
from ...infer.colour.network import Maps, PoseNetwork, fold_norms
from ...infer.devices import half_precision
from ..muon import Muon
from ..settings import NetworkSettings
from .examples import Batch
from .losses import total_loss

TRUNK_RATE = 0.3  # of the head's, for weights that ImageNet has shaped
USUAL_WEIGHT = 0.03  # the size of those that the learning rate is given for
SURFACES = 0.3  # the share of a batch that the surface head learns from: it is costly, and learns soon
LARGEST_GRADIENT = 5.0


class Learner:
    """The one of this `rank`, among `workers` that take each step together."""

    def __init__(
        self, settings: NetworkSettings, start: Mapping[str, Array], device: Device, rank: int = 0, workers: int = 1
    ) -> None:
        self.network = network = PoseNetwork(settings.backbone, settings.size)
        network.take(start)
        network.to(device)
        self._device, self._early = device, network.early
        # The first level stays as real photos made it, so it cannot learn what only rendered ones have.
        if settings.pretrained:
            network.early = deepcopy(network.early)
            fold_norms(network.early)
            network.early.requires_grad_(False)
        learning = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
        self.gradient = torch.zeros(sum(weights.numel() for weights in learning.values()), device=device)
        matrices, others, first = [], [], 0
        for name, weights in learning.items():
            weights.grad = self.gradient.as_strided(weights.shape, weights.stride(), first)
            first += weights.numel()
            is_inherited = settings.pretrained and name.startswith(("middle", "late"))
            rate = settings.learning_rate * (TRUNK_RATE if is_inherited else 1)
            if weights.ndim > 1 and not name.startswith("outputs") and "position_embedding" not in name:
                rate *= float(weights.detach().std()) / USUAL_WEIGHT if is_inherited else 1
                matrices.append({"params": [_as_matrix(weights)], "peak": rate})
            else:
                others.append({"params": [weights], "peak": rate})
        muon = Muon(matrices)
        self._optimisers = muon, torch.optim.AdamW(others, weight_decay=0, betas=(0.9, 0.98), fused=True)
        self._owners = _divide_among_workers(muon, rank, workers) if workers > 1 else []

    def backpropagate(self, batch: Batch) -> Tensor:
        """Add its gradient to `gradient`, and return its loss, without waiting for a GPU."""
        batch = self._on_device(batch)
        loss = total_loss(self._maps(batch), batch)
        loss.backward()
        return loss.detach()

    def step(self, pace: float) -> None:
        """`pace` is the share of the peak learning rate. It waits for the other workers' matrices."""
        self.gradient *= (LARGEST_GRADIENT / self.gradient.norm()).clamp(max=1)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = pace * group["peak"]
            with half_precision(self._device):
                optimiser.step()
        broadcasts = [torch.distributed.broadcast(matrix, owner, async_op=True) for matrix, owner in self._owners]
        self.gradient.zero_()
        for broadcast in broadcasts:
            broadcast.wait()

    def finish(self, batches: Iterable[Batch]) -> dict[str, Array]:
        """The weights. The norms' statistics are taken afresh, since each worker's are of its own batches."""
        with torch.no_grad(), half_precision(self._device):
            torch.optim.swa_utils.update_bn((self._on_device(batch).images for batch in batches), self.network)
        self.network.early = self._early
        return self.network.arrays()

    def state(self) -> dict[str, Array]:
        arrays = {f"network/{name}": value for name, value in self.network.arrays().items()}
        for kind, optimiser in enumerate(self._optimisers):
            for number, own in optimiser.state_dict()["state"].items():
                arrays |= {f"{kind}/{number}/{name}": value.cpu().numpy() for name, value in own.items()}
        return arrays

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self.network.take({name[8:]: value for name, value in arrays.items() if name.startswith("network/")})
        for kind, optimiser in enumerate(self._optimisers):
            whole = optimiser.state_dict()
            for key in (key for key in arrays if key.startswith(f"{kind}/")):
                _, number, name = key.split("/")
                whole["state"].setdefault(int(number), {})[name] = torch.from_numpy(np.array(arrays[key]))
            optimiser.load_state_dict(whole)
            for weights, own in optimiser.state.items():  # a fused step takes them to be laid out as the weights are
                own |= {name: torch.empty_like(weights).copy_(value) for name, value in own.items() if value.ndim}

    def _on_device(self, batch: Batch) -> Batch:
        return Batch(*(torch.as_tensor(values, device=self._device) for values in batch))

    def _maps(self, batch: Batch) -> Maps:
        with half_precision(self._device):
            maps: Maps = self.network(batch.images, surfaces_in(len(batch.images)))
        return maps


def surfaces_in(batch: int) -> int:
    """How many of its first frames teach the surface head."""
    return math.ceil(SURFACES * batch)


def _divide_among_workers(muon: Muon, rank: int, workers: int) -> list[tuple[Tensor, int]]:
    """Each matrix, and the one worker that orthogonalises its updates, which takes a fifth of a step on a CPU.

    The others still keep its momentum, so that any worker's state is a whole checkpoint.
    """

    def cost(matrix: Tensor) -> int:
        short, long = sorted(matrix.shape)
        return int(short**2 * (2 * long + short))

    owners, loads = [], np.zeros(workers)
    for group in sorted(muon.param_groups, key=lambda group: -cost(*group["params"])):
        (matrix,), owner = group["params"], int(loads.argmin())
        loads[owner] += cost(matrix)
        owners.append((matrix, owner))
        if owner != rank:
            group["iteration_count"] = 0  # a cheap, wrong update, which the owner's broadcast replaces
    return owners


def _as_matrix(weights: Tensor) -> Tensor:
    """The same memory, and the same gradient's, as the two axes that Muon takes."""
    matrix, gradient = (one.detach().movedim(1, -1).view(len(one), -1) for one in (weights, weights.grad))
    matrix.grad = gradient
    return matrix
