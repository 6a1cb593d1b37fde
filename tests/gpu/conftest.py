import os
import pickle
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def gpu():
    """A real one, or numba's simulator. With RECORD_LAUNCHES, each kernel's argument types go to that file."""
    pytest.importorskip("numba_cuda_mlir", reason="needs the cuda extra")
    from depthparts.assets.foundation.gpu import cuda

    if not cuda.is_available():
        pytest.skip("needs a GPU; test_without_a_gpu.py runs this in the simulator")
    if not (record := os.environ.get("RECORD_LAUNCHES")):
        yield
        return
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    launches, call = [], FakeCUDAKernel.__call__

    def recording(kernel, *arguments):
        if not kernel._device:
            samples = [
                argument.copy_to_host()[:1] if hasattr(argument, "copy_to_host") else argument for argument in arguments
            ]
            launches.append((kernel.fn.__module__, kernel.fn.__name__, samples))
        return call(kernel, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FakeCUDAKernel, "__call__", recording)
        yield
    Path(record).write_bytes(pickle.dumps(launches))
