"""The disk cache of compiled kernels. If it is corrupt or read-only, kernels are compiled in memory."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, Self

import numba
from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.runtime import rtsys

from .cache import get_cache_root
from .sources import source_digest

log = logging.getLogger(__name__)


class _Locator(UserProvidedCacheLocator):  # type: ignore[misc]
    """Selects a kernel's directory by content, so that every installation of the same source shares it."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source_path: str) -> Self:
        # numba's own key covers neither the other source files that a kernel inlines, nor NUMBA_BOUNDSCHECK.
        key = source_digest(function.__module__.split(".")[1])
        if numba.config.BOUNDSCHECK:
            key += "-boundscheck"
        locator = cls(function, source_path)
        locator._cache_path = str(get_cache_root() / "kernels" / key / function.__module__)
        return locator


class _Serializer(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """The compiled signatures of one kernel."""

    _impl_class = _Serializer

    @contextmanager
    def lock_entry(self) -> Iterator[None]:
        """Exclude other processes from this kernel's files, unless the cache is read-only."""
        with ExitStack() as stack:
            with suppress(OSError):
                # A new lock for each call, because a FileLock cannot be used after a fork.
                stack.enter_context(FileLock(f"{self.cache_path}/{self._py_func.__name__}.lock"))
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The cached machine code, or None. Unlike numba's method, it does not spend 0.5 s importing the compiler."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling a truncated or corrupt file can raise any type
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._impl.locator.ensure_cache_path()  # raises if read-only, before a corrupt index is read
            self._save_overload(signature, compiled)
        except OSError as error:
            _warn_unwritable(error.strerror)


@cache
def _warn_unwritable(reason: str) -> None:
    log.warning(
        "cannot write compiled kernels to %s (%s), so each process compiles them again. "
        "Set DEPTHPARTS_CACHE to a writable directory.",
        get_cache_root() / "kernels",
        reason,
    )
