"""The finder's U-Net on a GPU."""

from threading import Lock

import torch
from torch import Tensor

from ..assets.foundation.arrays import FloatArray, IntArray
from .cuda_features import write_network_input
from .devices import GraphedFunction
from .network import Weights
from .segmentation import CHANNELS, DESIGN, get_padded_shape
from .torch_network import TorchNetwork


def compute_cuda_network_input(depth: Tensor, batch_size: int) -> Tensor:
    """Return `compute_network_input` of `depth` (N, H, W) on the GPU, padded with empty frames to `batch_size`."""
    features = torch.zeros((batch_size, *get_padded_shape(*depth.shape[1:]), CHANNELS), device="cuda")
    write_network_input(depth, features)
    return features


class CudaSegmenter:
    """A `Segmenter` for batches of at most `max_batch_size` frames, which any number of threads can share."""

    def __init__(self, weights: Weights, max_batch_size: int) -> None:
        self._network = TorchNetwork(DESIGN, weights).requires_grad_(False).to("cuda")
        self._max_batch_size = max_batch_size
        self._forward = GraphedFunction(self._run_network)
        self._lock = Lock()

    def __call__(self, depth: IntArray) -> FloatArray:
        batch_size = 1 if len(depth) == 1 else self._max_batch_size  # so that a camera needs two graphs at most
        with self._lock:
            features = compute_cuda_network_input(torch.from_numpy(depth).to("cuda"), batch_size)
            output = self._forward(features)[: len(depth)]
            result: FloatArray = torch.empty(output.shape, pin_memory=True).copy_(output).numpy()
        return result

    def _run_network(self, features: Tensor) -> Tensor:
        # Reduced precision would flip pixels near the person threshold, and move joints away from the CPU's.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return self._network(features).contiguous()
