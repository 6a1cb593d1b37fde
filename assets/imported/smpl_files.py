"""The arrays of a SMPL, SMPL-H or SMPL-X model file, without running anything that it holds."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from ..foundation.arrays import Array
from ..foundation.errors import InputError
from ..foundation.files import read_arrays

NEEDED = ("v_template", "shapedirs", "posedirs", "J_regressor", "weights", "kintree_table", "f")
HAND_MEANS = ("hands_meanl", "hands_meanr")
KINDS = {24: "SMPL", 52: "SMPL-H", 55: "SMPL-X"}  # by their joints
LARGEST_FILE = 2 << 30


class _Inert:
    """Stands in for an object of chumpy's or scipy's, and only keeps its state."""

    state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Chumpy(_Inert):
    def array(self) -> Array:
        if "x" in self.state:
            return _as_array(self.state["x"])
        # A selection from another.
        return np.reshape(_as_array(self.state["a"]).take(self.state["idxs"]), self.state["preferred_shape"])


class _Sparse(_Inert):
    def array(self) -> Array:
        state = self.state
        shape = state.get("_shape") or state["shape"]
        if "indptr" not in state:
            return coo_array((state["data"], state.get("coords") or (state["row"], state["col"])), shape).toarray()
        matrix = (csc_array if isinstance(self, _ByColumn) else csr_array)(
            (state["data"], state["indices"], state["indptr"]), shape
        )
        matrix.check_format()
        return matrix.toarray()


class _ByColumn(_Sparse):
    pass


def _as_array(value: Any) -> Array:
    return value.array() if isinstance(value, _Chumpy | _Sparse) else np.asarray(value)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in (("chumpy.ch", "Ch"), ("chumpy", "Ch"), ("chumpy.reordering", "Select")):
            return _Chumpy
        if (
            module.startswith("scipy.sparse")
            and name[:4] in ("csc_", "csr_", "coo_")
            and name[4:] in ("matrix", "array")
        ):
            return _ByColumn if name.startswith("csc") else _Sparse
        module = (
            module.replace("numpy.core", "numpy._core")
            .replace("__builtin__", "builtins")
            .replace("copy_reg", "copyreg")
        )
        if f"{module}.{name}" in (
            *("numpy.ndarray", "numpy.dtype", "numpy._core.multiarray._reconstruct", "numpy._core.multiarray.scalar"),
            *(
                "numpy._core.numeric._frombuffer",
                "_codecs.encode",
                "copyreg._reconstructor",
                "builtins.object",
                "builtins.set",
            ),
        ):
            return super().find_class(module, name)
        raise InputError(
            f"it names {module}.{name}, which no SMPL model does. It was refused, and nothing in it was run."
        )


def read_model_file(path: Path) -> dict[str, Array]:
    """With `posedirs` as (vertices, 3, poses). Errors do not name the file."""
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"larger than the limit of {LARGEST_FILE >> 30} GB.")
    try:
        if path.suffix.lower() == ".npz":
            content = read_arrays(path, NEEDED + HAND_MEANS)
        else:
            with path.open("rb") as stream:
                content = _Unpickler(stream, encoding="latin1").load()  # Python 2 wrote the originals
        if missing := [name for name in NEEDED if name not in content]:
            raise InputError(f"not a SMPL, SMPL-H or SMPL-X model: it has no {', '.join(missing)}.")
        arrays = {name: _as_array(content[name]).astype(np.float64) for name in NEEDED + HAND_MEANS if name in content}
        _check(arrays)
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{path}: ")) from None
    except Exception as error:  # a broken pickle can raise nearly anything
        raise InputError(f"not a readable SMPL model ({type(error).__name__}: {error}).") from None
    return arrays


def _check(arrays: dict[str, Array]) -> None:
    vertices, joints = arrays["weights"].shape
    if joints not in KINDS:
        raise InputError(f"it has {joints} joints, where SMPL has 24, SMPL-H 52 and SMPL-X 55.")
    if arrays["posedirs"].shape == (9 * (joints - 1), 3 * vertices):
        arrays["posedirs"] = arrays["posedirs"].T
    shapes = {"v_template": (vertices, 3), "posedirs": (vertices, 3, 9 * (joints - 1)), "shapedirs": (vertices, 3, -1)}
    for name, shape in (
        shapes | {"J_regressor": (joints, vertices), "kintree_table": (2, joints), "f": (-1, 3)}
    ).items():
        arrays[name] = arrays[name].reshape(shape)
    parents = arrays["kintree_table"][0, 1:]
    is_in_range = 0 <= arrays["f"].min() <= arrays["f"].max() < vertices and (parents >= 0).all()
    if not (
        is_in_range
        and (parents <= np.arange(joints - 1)).all()
        and all(np.isfinite(one).all() for one in arrays.values())
    ):
        raise ValueError("its numbers are out of range")
