"""What passes from one round of a network's training to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...infer.network import Design, Weights

WARM_UP_STEPS = 20
DECAY_FRACTION = 0.75  # of the training, over which the learning rate falls to 0
RESIDUAL_INITIAL_SCALE = 0.3


class NetworkState(NamedTuple):
    weights: Weights
    momenta: Weights  # the optimiser's, in the same shapes


def initialize_state(design: Design, rng: np.random.Generator) -> NetworkState:
    """Return He-initialised weights. Biases and the last layer start at 0."""
    weights = [np.zeros(shape, np.float32) for shape in design.shapes]
    for layer, matrix in zip(design.layers[:-1], weights[:-1], strict=True):
        std = np.sqrt(2 / len(matrix)) * (1 if layer.adds is None else RESIDUAL_INITIAL_SCALE)
        matrix[:-1] = rng.normal(0, std, matrix[:-1].shape)
    return NetworkState(weights, [np.zeros_like(matrix) for matrix in weights])


def average_states(states: Sequence[NetworkState]) -> NetworkState:
    def average_layers(replicas: list[Weights]) -> Weights:
        return [np.mean(matrices, axis=0) for matrices in zip(*replicas, strict=True)]

    return NetworkState(
        average_layers([state.weights for state in states]), average_layers([state.momenta for state in states])
    )


@dataclass(frozen=True)
class LearningRateSchedule:
    """One round's part of a linear warm-up, a plateau and a linear decay."""

    peak: float
    round_index: int
    round_count: int

    def get_learning_rate(self, step_index: int, step_count: int) -> float:
        """`step_index` and `step_count` are within the round."""
        warm_up = (step_index + 1) / WARM_UP_STEPS if self.round_index == 0 else 1.0
        remaining_fraction = 1 - (self.round_index + step_index / step_count) / self.round_count
        return self.peak * min(1.0, warm_up, remaining_fraction / DECAY_FRACTION)
