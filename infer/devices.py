"""Device detection, mixed precision and CUDA graphs for torch."""

import gc
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..assets.foundation.errors import InputError
from ..assets.foundation.work import Device


def gpu_count() -> int:
    if not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no NVIDIA GPU with a working driver. Leave it out to use the CPU.")
    return int(torch.cuda.device_count())


def half_precision(device: Device) -> Any:
    """Return a bfloat16 autocast context, which is disabled unless `device` supports that type natively."""
    if device == "cuda":
        is_native = gpu_count() and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.autocast(device, torch.bfloat16, enabled=bool(is_native))


class _Capture(NamedTuple):
    graph: Any
    inputs: list[Tensor]
    output: Tensor


class GraphedFunction:
    """Replays a function of GPU tensors as one CUDA graph, in place of hundreds of small kernel launches.

    A graph is captured for each set of input shapes. The function must not synchronise with the host, and the next
    call overwrites its output.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._captures: dict[tuple[Any, ...], _Capture] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in inputs)
        if capture := self._captures.get(shapes):
            for target, source in zip(capture.inputs, inputs, strict=True):
                target.copy_(source)
            capture.graph.replay()
            return capture.output
        # The eager call also initialises cuDNN and cuBLAS, which is not allowed during a capture.
        output = self._function(*inputs)
        graph, static_inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
        gc.collect()  # collecting an unreachable graph during the capture would invalidate it
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            self._captures[shapes] = _Capture(graph, static_inputs, self._function(*static_inputs))
        return output
