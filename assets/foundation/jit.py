"""Compiling hot loops with numba, once a machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from .kernel_cache import KernelCache

FORMULAS: list[Callable[..., Any]] = []  # for the GPU compiler to register


@contextmanager
def _enable_jit() -> Iterator[None]:
    """Suspend `NUMBA_DISABLE_JIT`: kernels use LLVM intrinsics and wrapping integers, so they cannot be interpreted."""
    with global_compiler_lock:
        was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = was_disabled


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile `function` on first use and keep the machine code in the cache."""
    with _enable_jit():
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    cache = dispatcher._cache = KernelCache(function)
    compile_signature = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # One worker compiles; the others wait, then load its result.
        with _enable_jit(), cache.lock_entry():
            return compile_signature(signature)

    dispatcher.compile = compile_alone
    return cast(Function, dispatcher)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that may add floats in any order, as vector registers need. Its inputs must not be NaN."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan", "arcp"})


def formula[Function: Callable[..., Any]](function: Function) -> Function:
    """A few lines of arithmetic that kernels inline, and that plain Python can call too."""
    FORMULAS.append(function)
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))
