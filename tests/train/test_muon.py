import numpy as np
import pytest
import torch
from depthparts.train.muon import MOMENTUM, WEIGHT_DECAY, Muon, orthogonalize_matrix

SHAPES = [(40, 16), (16, 40)]


@pytest.mark.parametrize("shape", SHAPES)
def test_orthogonalization_keeps_the_singular_vectors_and_brings_the_values_near_1(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    diagonal = left.T @ orthogonalize_matrix(torch.tensor(matrix), 4).numpy() @ right.T
    np.testing.assert_allclose(diagonal, np.eye(16), atol=0.35)
    np.testing.assert_allclose(diagonal, np.diag(np.diag(diagonal)), atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_steps_equal_torchs_to_bfloat16_precision(shape):
    initial, *gradients = torch.tensor(np.random.default_rng(0).normal(size=(4, *shape)), dtype=torch.float32)
    actual, expected = initial.clone(), initial.clone()
    optimisers = (
        Muon([{"params": [actual], "lr": 0.5}]),
        torch.optim.Muon([expected], 0.5, WEIGHT_DECAY, MOMENTUM, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in gradients:
        actual.grad = expected.grad = gradient
        for optimiser in optimisers:
            optimiser.step()
    assert (actual - expected).norm() < 0.03 * (expected - initial).norm()
