import ctypes
import signal
import sys
import weakref

import numba
import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.jit import kernel
from depthparts.pipeline.cli.interrupts import handle_interrupts
from numba.core.codegen import JITCodeLibrary

RAISE_SIGNAL = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("raise", ctypes.CDLL(None)))


@numba.njit(nogil=True)
def signal_and_return_arrays(number):
    RAISE_SIGNAL(number)
    return np.zeros(3), np.ones((2, 2))


def increment(value):
    return value + 1


increment.__module__ = "depthparts.assets.foundation.jit"  # the cache key is derived from a kernel's package


def assert_exits_130(action):
    """The interrupt must arrive as a KeyboardInterrupt, before any more work is done."""
    handlers = [signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), sys.unraisablehook]
    with pytest.raises(SystemExit) as stop, handle_interrupts():
        action()
        pytest.fail("the interrupt was ignored")
    assert stop.value.code == 130
    assert isinstance(stop.value.__context__, KeyboardInterrupt)
    assert handlers == [signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), sys.unraisablehook]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_inside_a_kernel_exits_130(number):
    signal_and_return_arrays(0)  # signal 0 is not delivered
    assert_exits_130(lambda: signal_and_return_arrays(int(number)))


def test_signal_while_llvm_loads_a_cached_kernel_exits_130(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("DEPTHPARTS_CACHE", str(tmp_path))
    assert kernel(increment)(1) == 2

    def signal_and_get_object_code(library):
        signal.raise_signal(signal.SIGINT)
        return library.__dict__["_compiled_object"]

    def set_object_code(library, value):
        library.__dict__["_compiled_object"] = value

    # LLVM reads this attribute through a ctypes callback.
    attribute = property(signal_and_get_object_code, set_object_code)
    monkeypatch.setattr(JITCodeLibrary, "_compiled_object", attribute, raising=False)
    assert_exits_130(lambda: kernel(increment)(1))
    assert capfd.readouterr().err == ""


def test_signal_in_a_weak_reference_callback_exits_130():
    def release_object():
        value = set()
        weakref.finalize(value, signal.raise_signal, signal.SIGINT)
        del value

    assert_exits_130(release_object)


@pytest.mark.parametrize(("raised", "expected"), [(ImportError, SystemExit), (InputError, InputError)])
def test_only_an_input_error_survives_an_interrupt(raised, expected):
    with pytest.raises(expected), handle_interrupts():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise raised("replaced") from None


def test_error_without_an_interrupt_propagates():
    with pytest.raises(ZeroDivisionError), handle_interrupts():
        _ = 1 / 0
