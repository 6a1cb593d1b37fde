"""The Muon optimiser (Jordan et al., 2024), whose updates have the same length in every direction.

`torch.optim.Muon` does not serve here: it always orthogonalises in bfloat16, which is an order of magnitude slower on
a processor without instructions for that, and a CUDA graph would freeze its learning rate. This follows the caller's
autocast context.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.06
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
ADAMW_UPDATE_RMS = 0.2


class Muon(torch.optim.Optimizer):  # type: ignore[misc]
    """For 2D parameters. Updates are scaled to the RMS of AdamW's, so that the two can share a learning rate."""

    def __init__(self, parameter_groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(parameter_groups, {"lr": 0.0, "iteration_count": 5})

    def step(self) -> None:
        for group in self.param_groups:
            for matrix in group["params"]:
                if not self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
                momentum, scale = self.state[matrix]["momentum_buffer"], ADAMW_UPDATE_RMS * math.sqrt(max(matrix.shape))
                apply_muon_step(matrix, momentum, matrix.grad, group["lr"], group["iteration_count"], scale)


def apply_muon_step(
    matrix: Tensor,
    momentum: Tensor,
    gradient: Tensor,
    learning_rate: Tensor | float,
    iteration_count: int,
    update_scale: float = 1.0,
) -> None:
    """Update `matrix` and its Nesterov `momentum` in place. `iteration_count` is for `orthogonalize_matrix`."""
    with torch.no_grad():
        momentum.lerp_(gradient, 1 - MOMENTUM)
        update = orthogonalize_matrix(gradient.lerp(momentum, MOMENTUM), iteration_count)
        matrix -= matrix.mul(WEIGHT_DECAY).add_(update, alpha=update_scale).mul_(learning_rate)


def orthogonalize_matrix(matrix: Tensor, iteration_count: int) -> Tensor:
    """Return `matrix` with its singular values brought near to 1, by Newton-Schulz iteration."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalize_matrix(matrix.T, iteration_count).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(iteration_count):
        gram = matrix.T @ matrix
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, matrix, polynomial, beta=linear)
    return matrix
