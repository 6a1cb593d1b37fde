"""Gradient descent on one round's examples, on one CPU core or on a GPU."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ...assets.foundation.arrays import Array
from ...assets.foundation.work import Device
from ...infer import refinement, segmentation
from ...infer.clues import CLUES, JOINTS, SubjectBatch
from ...infer.devices import GraphedFunction, half_precision
from ...infer.network import Design
from ...infer.refinement import MAX_LOGIT, MAX_MOVE, OUTPUTS, STEPS, STRIDE, UNSEEN
from ...infer.segmentation import compute_network_input
from ...infer.torch_network import TorchNetwork
from ..muon import apply_muon_step
from .finder_examples import FinderExamples
from .losses import RefinerLoss, compute_finder_loss
from .refiner_examples import RefinerExamples, write_batch_clues
from .state import LearningRateSchedule, NetworkState
from .worker import NetworkName

MUON_ITERATION_COUNT = 4
FINDER_BATCH_SIZE = 8  # rooms
COHORT_SIZE = 96  # subjects that start together. A batch has one cohort at each of the refiner's STEPS.
JITTER_STD_METRES = 0.015  # added to a guess between steps, so that the refiner learns to recover from more errors


class Trainer[Examples](ABC):
    """Trains one network. It keeps only allocations and CUDA graphs between rounds, so any worker can take one."""

    design: ClassVar[Design]

    def __init__(self, device: Device) -> None:
        self.device = device
        weights = [np.zeros(shape, np.float32) for shape in self.design.shapes]
        self.network = TorchNetwork(self.design, weights).to(device)
        self._matrices = list(self.network.matrices)
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._learning_rate = torch.zeros((), device=device)
        # A CPU stays in float32, so that a model does not depend on which node trained a round.
        self.autocast = half_precision(device) if device == "cuda" else nullcontext()
        self.run_step = GraphedFunction(self._take_step) if device == "cuda" else self._take_step

    def fit_round(
        self, state: NetworkState, examples: Examples, schedule: LearningRateSchedule, seed: int
    ) -> NetworkState:
        """Return the state after one pass over `examples`."""
        thread_count = torch.get_num_threads()
        torch.set_num_threads(1)  # a worker has one core, and results must not depend on the number of cores
        try:
            with torch.no_grad():
                for tensor, array in zip(self._matrices + self._momenta, state.weights + state.momenta, strict=True):
                    tensor.copy_(torch.tensor(array))
            self.run_epoch(examples, schedule, seed)
            return NetworkState(list(map(_copy_to_host, self._matrices)), list(map(_copy_to_host, self._momenta)))
        finally:
            torch.set_num_threads(thread_count)

    @abstractmethod
    def run_epoch(self, examples: Examples, schedule: LearningRateSchedule, seed: int) -> None:
        """Call `run_step` on a batch for each index from `iterate_schedule`."""

    @abstractmethod
    def compute_loss(self, outputs: Tensor, *targets: Tensor) -> Tensor: ...

    def iterate_schedule(self, schedule: LearningRateSchedule, step_count: int) -> Iterator[int]:
        """Yield each step's index, with its learning rate set."""
        for index in range(step_count):
            self._learning_rate.fill_(schedule.get_learning_rate(index, step_count))
            yield index

    def copy_to_device(self, array: Array) -> Tensor:
        """Return `array` on the device, without a copy on the CPU."""
        with warnings.catch_warnings(action="ignore"):  # about Ray's read-only arrays, which are never written to
            return torch.from_numpy(array).to(self.device)

    def _take_step(self, inputs: Tensor, *targets: Tensor) -> Tensor:
        """Update the weights, and return the network's outputs from before the update."""
        with self.autocast:
            outputs = self.network(inputs).float()
        gradients = torch.autograd.grad(self.compute_loss(outputs, *targets), self._matrices)
        with self.autocast:
            for matrix, momentum, gradient in zip(self._matrices, self._momenta, gradients, strict=True):
                apply_muon_step(matrix, momentum, gradient, self._learning_rate, MUON_ITERATION_COUNT)
        return outputs.detach()


class FinderTrainer(Trainer[FinderExamples]):
    design = segmentation.DESIGN

    def run_epoch(self, examples: FinderExamples, schedule: LearningRateSchedule, seed: int) -> None:
        tensors = list(map(self.copy_to_device, examples))
        step_count = -(-len(examples.depth) // FINDER_BATCH_SIZE)
        for index in self.iterate_schedule(schedule, step_count):
            # The last batch overlaps the one before it, so that all have one shape.
            start = max(min(index * FINDER_BATCH_SIZE, len(examples.depth) - FINDER_BATCH_SIZE), 0)
            depth, *targets = (tensor[start : start + FINDER_BATCH_SIZE] for tensor in tensors)
            self.run_step(self._compute_inputs(depth), depth, *targets)

    def compute_loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        return compute_finder_loss(outputs, *targets)

    def _compute_inputs(self, depth: Tensor) -> Tensor:
        if self.device == "cpu":
            return torch.from_numpy(compute_network_input(depth.numpy()))
        from ...infer.cuda_segmentation import compute_cuda_network_input

        return compute_cuda_network_input(depth, len(depth))


class RefinerTrainer(Trainer[RefinerExamples]):
    """Trains on the network's own guesses: a subject stays in the batch for STEPS steps, and is corrected at each."""

    design = refinement.DESIGN

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self._loss = RefinerLoss().to(device)

    def run_epoch(self, examples: RefinerExamples, schedule: LearningRateSchedule, seed: int) -> None:
        example_count, batch_size = len(examples.targets), STEPS * COHORT_SIZE
        step_count = -(-example_count // COHORT_SIZE)
        generator = torch.Generator(self.device).manual_seed(seed)
        # A batch is a window that slides along the shuffled examples. The first ones, which leave early, come again.
        order = torch.randperm(example_count, generator=generator, device=self.device)
        order = order[torch.arange((step_count + STEPS - 1) * COHORT_SIZE, device=self.device) % example_count]
        guesses, *targets = (
            self.copy_to_device(array)[order]
            for array in (examples.first_guesses, examples.subjects.modes, examples.targets, examples.is_person)
        )
        clues = torch.empty((batch_size, CLUES), device=self.device)
        write_clues = self._make_clue_writer(examples.subjects, clues)
        for index in self.iterate_schedule(schedule, step_count):
            window = slice(index * COHORT_SIZE, index * COHORT_SIZE + batch_size)
            batch_guesses = guesses[window]
            write_clues(order[window], batch_guesses)
            outputs = self.run_step(clues, batch_guesses, *(target[window] for target in targets)).view(
                -1, JOINTS, OUTPUTS
            )
            jitter = torch.randn((batch_size, JOINTS, 3), generator=generator, device=self.device)
            correct_guesses(batch_guesses, outputs)
            batch_guesses[..., :3] += JITTER_STD_METRES * jitter

    def compute_loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        return self._loss(outputs.view(-1, JOINTS, OUTPUTS), *targets)

    def _make_clue_writer(self, subjects: SubjectBatch, clues: Tensor) -> Callable[[Tensor, Tensor], None]:
        """Return a function of subjects' indices and their guesses that fills `clues`."""
        if self.device == "cpu":
            return lambda indices, guesses: write_batch_clues(subjects, indices.numpy(), guesses.numpy(), clues.numpy())
        from ...infer.cuda_features import CudaClueWriter

        scratch = torch.empty((len(clues), subjects.areas.shape[1]), device=self.device)
        return CudaClueWriter(SubjectBatch(*map(self.copy_to_device, subjects)), scratch, clues).write_clues


TRAINERS: dict[NetworkName, type[Trainer[Any]]] = {"finder": FinderTrainer, "refiner": RefinerTrainer}


def correct_guesses(guesses: Tensor, outputs: Tensor) -> None:
    """Apply `refinement.correct` in place to a batch of `guesses` (N, joints, 4)."""
    guesses[..., :3] += STRIDE * outputs[..., :3].clamp(-MAX_MOVE, MAX_MOVE)
    guesses[..., 3] = outputs[..., 3].clamp(UNSEEN + 1, MAX_LOGIT)


def _copy_to_host(tensor: Tensor) -> Array:
    array: Array = tensor.detach().to("cpu", copy=True).numpy()
    return array
