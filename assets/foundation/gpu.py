"""Compiling loops for NVIDIA GPUs. Importing this needs the `cuda` extra; only `cuda_*` modules do."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import config

from .errors import InputError, missing_extra
from .jit import FORMULAS

if config.ENABLE_CUDASIM:  # numba-cuda-mlir has no simulator, so tests without a GPU use numba's
    from numba import cuda
else:
    try:
        from numba_cuda_mlir import cuda, extending
    except ImportError:
        raise missing_extra("--device cuda", "cuda") from None

__all__ = [
    "Buffer",
    "DeviceArray",
    "as_device_array",
    "cuda",
    "free_memory",
    "gpu_count",
    "gpu_function",
    "gpu_kernel",
    "on_device",
]

DeviceArray = Any
SIMULATED_MEMORY = 1 << 30

# Small launches are expected: the first rounds of a tree, or a single frame.
warnings.filterwarnings("ignore", message=".*Grid size .* under-utilization")


def gpu_kernel(function: Callable[..., None]) -> Any:
    return _jit(function)


def gpu_function(function: Callable[..., Any]) -> Any:
    """One that uses threads or shared memory. Plain arithmetic is a `formula`, for both processors."""
    return _jit(function, device=True)


def _jit(function: Callable[..., Any], device: bool = False) -> Any:
    if config.ENABLE_CUDASIM:
        return cuda.jit(device=device)(function)
    for formula in FORMULAS:
        _register_formula(formula)
    return cuda.jit(device=device, annotations_as_signatures=False)(function)


@cache
def _register_formula(formula: Callable[..., Any]) -> None:
    extending.register_jitable(typing_registry=extending.typing_registry, annotations_as_signatures=False)(formula)


def gpu_count() -> int:
    if not cuda.is_available():
        raise InputError("--device cuda: no NVIDIA GPU with a working driver was found. Leave it out to use the CPU.")
    return len(list(cuda.gpus))


def free_memory() -> int:
    if config.ENABLE_CUDASIM:
        return SIMULATED_MEMORY
    context = cuda.current_context()
    context.memory_manager.deallocations.clear()  # numba frees lazily
    return int(context.get_memory_info().free)


def as_device_array(tensor: Any) -> DeviceArray:
    """Return a kernel argument that shares the memory of a torch `tensor` on the GPU. Both use the default stream."""
    return tensor if config.ENABLE_CUDASIM else cuda.as_cuda_array(tensor, sync=False)


def on_device(*arrays: Any) -> list[DeviceArray]:
    return [cuda.to_device(np.ascontiguousarray(array)) for array in arrays]


class Buffer:
    """Device memory that is kept from batch to batch, since allocating it is slow."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype
        self._memory: Any = None

    def take(self, count: int) -> Any:
        """At least one element, holding anything."""
        if self._memory is None or self._memory.size < count:
            self._memory = None
            self._memory = cuda.device_array(count + count // 8 + 1, self._dtype)
        return self._memory[: max(count, 1)]
