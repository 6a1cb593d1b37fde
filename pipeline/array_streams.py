"""Reading `.npy` arrays, alone or inside an `.npz`, with memory that does not grow with their length."""

import io
import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from ..assets.foundation.arrays import Array
from ..assets.foundation.cache import cache_folder
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import Location

READ_ERRORS = (ValueError, EOFError, SyntaxError, TokenError, NotImplementedError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class ArrayStream:
    """An `.npy` header, and a stream at the start of its data. It can be read once."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_fortran_order: bool
    stream: IO[bytes]

    @classmethod
    def read_header(cls, stream: IO[bytes]) -> ArrayStream:
        npy = np.lib.format
        read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran_order, dtype = read(stream)
        if dtype.kind not in "uif":
            raise InputError(f"depth must be numbers, not {dtype}.")
        return cls(shape, dtype, is_fortran_order, stream)

    def iterate_axis(self, axis: int | None) -> Iterator[Array]:
        """Yield the subarrays along `axis`, or the whole array if it is None."""
        if axis is None:
            yield self._read_block(self.shape)
        elif axis == (len(self.shape) - 1 if self.is_fortran_order else 0):
            for _ in range(self.shape[axis]):
                yield self._read_block(self.shape[:axis] + self.shape[axis + 1 :])
        else:  # the subarrays are interleaved, so they need random access
            with tempfile.TemporaryFile(dir=cache_folder("scratch")) as file:
                shutil.copyfileobj(self.stream, file)
                file.flush()
                mapped = np.memmap(file, self.dtype, "r", shape=self.shape, order="F" if self.is_fortran_order else "C")
                yield from map(np.array, np.moveaxis(mapped, axis, 0))

    def _read_block(self, shape: tuple[int, ...]) -> Array:
        byte_count = math.prod(shape) * self.dtype.itemsize
        if len(data := self.stream.read(byte_count)) < byte_count:
            raise EOFError("it is truncated")
        return np.frombuffer(data, self.dtype).reshape(shape, order="F" if self.is_fortran_order else "C")


@contextmanager
def open_npy(path: Path) -> Iterator[ArrayStream]:
    with _translate_errors(".npy"), path.open("rb") as stream:
        yield ArrayStream.read_header(stream)


@contextmanager
def open_npz_depth(path: Location) -> Iterator[ArrayStream]:
    """Open the array named `depth`, or the only one. Checksums are verified before any frame is read."""
    file = path if isinstance(path, Path) else io.BytesIO(path.read_bytes())
    with _translate_errors(".npz"), zipfile.ZipFile(file) as archive:
        name = select_depth_name([member.removesuffix(".npy") for member in archive.namelist()])
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")
        with archive.open(f"{name}.npy" if f"{name}.npy" in archive.namelist() else name) as stream:
            yield ArrayStream.read_header(stream)


def select_depth_name(names: list[str]) -> str:
    """Return `depth`, or the name of a file's only array."""
    if len(names) == 1:
        return names[0]
    if "depth" not in names:
        raise InputError(f"no array named depth. It has {', '.join(names[:8]) or 'none'}.")
    return "depth"


def spool_frames(frames: Iterable[Array]) -> Array:
    """Stack one or more frames (H, W) into an array (N, H, W) that is mapped from a temporary file."""
    with tempfile.TemporaryFile(dir=cache_folder("scratch")) as file:
        for frame in frames:
            file.write(frame.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, frame.dtype, "r")).reshape(-1, *frame.shape)


@contextmanager
def _translate_errors(suffix: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except READ_ERRORS as error:
        raise InputError(f"not a readable {suffix} file ({error}).") from None
