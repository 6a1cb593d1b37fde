"""A worker's part in training the networks: it prepares a round's examples, trains on them, or both."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...assets.foundation.work import Device
from ...infer.forest import Forest
from ...infer.network import Weights
from ..frames import Frames
from .finder_examples import FinderExamples, make_finder_examples
from .refiner_examples import RefinerExamples, make_refiner_examples
from .state import LearningRateSchedule, NetworkState

if TYPE_CHECKING:
    from .trainers import Trainer

type NetworkName = Literal["finder", "refiner"]
type Examples = FinderExamples | RefinerExamples | None


@dataclass(frozen=True)
class RoundTask:
    """One round of one replica of a network."""

    network: NetworkName
    frames: Frames
    seed: int
    schedule: LearningRateSchedule


class NetworkWorker:
    """A worker's resident. Its results depend only on the arguments of each call."""

    def __init__(self, forest: Forest, device: Device) -> None:
        self._forest, self._device = forest, device
        self._trainers: dict[NetworkName, Trainer[Any]] = {}

    def prepare_examples(self, task: RoundTask, finder_weights: Weights | None) -> Examples:
        """The refiner's examples from rooms are cut out with `finder_weights`."""
        rng = np.random.default_rng(task.seed)
        if task.network == "finder":
            return make_finder_examples(task.frames, rng)
        return make_refiner_examples(task.frames, self._forest, finder_weights, rng)

    def fit_examples(self, task: RoundTask, state: NetworkState, examples: Examples) -> NetworkState:
        if examples is None:
            return state
        if task.network not in self._trainers:
            from .trainers import TRAINERS  # imports torch, which a worker that only prepares examples does not need

            self._trainers[task.network] = TRAINERS[task.network](self._device)
        return self._trainers[task.network].fit_round(state, examples, task.schedule, task.seed)

    def run_round(self, arguments: tuple[RoundTask, NetworkState, Weights | None]) -> NetworkState:
        task, state, finder_weights = arguments
        return self.fit_examples(task, state, self.prepare_examples(task, finder_weights))
