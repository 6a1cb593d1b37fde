"""Turning SIGINT and SIGTERM into exit status 130, wherever the main thread is when they arrive."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from traceback import walk_stack
from types import FrameType
from typing import Any

from ...assets.foundation.errors import InputError

INTERRUPTED_STATUS = 130
# Native code calls back into these modules and does not check for an exception: numba when it returns an array from
# a kernel, which would give a SystemError, and LLVM when it loads machine code, which would discard the interrupt.
UNINTERRUPTIBLE_MODULES = ("numba.core.serialize", "llvmlite.")


@contextmanager
def handle_interrupts() -> Iterator[None]:
    """Raise `KeyboardInterrupt` in the block upon either signal, and then `SystemExit(130)` from it.

    Schedulers send SIGTERM before they preempt a machine. If SIGINT is ignored, as in a shell's background job, it
    stays ignored.
    """
    was_interrupted, previous_hook = False, sys.unraisablehook

    def handle_signal(_: int, frame: FrameType | None) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        if _is_interruptible(frame):
            raise KeyboardInterrupt
        sys.setprofile(_raise_when_interruptible)

    def handle_unraisable(unraisable: Any) -> None:
        """Python discards an exception that is raised in a finalizer or a weak reference's callback."""
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            sys.setprofile(_raise_when_interruptible)
        else:
            previous_hook(unraisable)

    with ExitStack() as stack:
        stack.callback(setattr, sys, "unraisablehook", previous_hook)
        sys.unraisablehook = handle_unraisable
        for number in (signal.SIGINT, signal.SIGTERM):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handle_signal))
        try:
            yield
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED_STATUS)
        except Exception as error:
            # An extension module may replace the interrupt with its own error. A lost lease interrupts the main
            # thread too, and is then reported as an InputError.
            if not was_interrupted or isinstance(error, InputError):
                raise
            sys.exit(INTERRUPTED_STATUS)


def _is_interruptible(frame: FrameType | None) -> bool:
    modules = [caller.f_globals.get("__name__") or "" for caller, _ in walk_stack(frame)]
    return modules[:1] != [__name__] and not any(name.startswith(UNINTERRUPTIBLE_MODULES) for name in modules)


def _raise_when_interruptible(frame: FrameType, event: str, _: object) -> None:
    """A profile function, which Python runs at each call and return, and uninstalls when it raises."""
    if event != "call" and _is_interruptible(frame):  # a call may enter an uninterruptible callback or a finalizer
        raise KeyboardInterrupt
