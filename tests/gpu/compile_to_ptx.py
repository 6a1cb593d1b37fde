"""Compiles each recorded launch with no driver, and prints the kernel's name."""

import pickle
import sys
from importlib import import_module
from pathlib import Path

from numba_cuda_mlir import cuda
from numba_cuda_mlir.numba_cuda.typing.typeof import typeof

launches = pickle.loads(Path(sys.argv[1]).read_bytes())
for module, name, types in {(module, name, tuple(map(typeof, samples))) for module, name, samples in launches}:
    ptx, _ = cuda.compile_ptx(getattr(import_module(module), name).py_func, types, cc=(9, 0))
    assert ".entry" in ptx
    print(f"{module}.{name}")
