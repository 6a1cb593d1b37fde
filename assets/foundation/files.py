"""Stored files: whole or absent, versioned, and free of pickles."""

import hashlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol, Self, cast

import numpy as np

from .arrays import Array
from .errors import InputError
from .retrying import retrying

PARTIAL_SUFFIX = ".partial"
LARGEST_JSON = 1 << 28
LARGEST_ARCHIVE = 1 << 34  # bytes, unpacked


class Location(Protocol):
    """A `Path`, or what stands in for one at a URL."""

    @property
    def name(self) -> str: ...
    @property
    def parent(self) -> Self: ...
    def __truediv__(self, name: str, /) -> Self: ...
    def absolute(self) -> Self: ...
    def exists(self) -> bool: ...
    def is_dir(self) -> bool: ...
    def glob(self, pattern: str, /) -> Iterator[Self]: ...
    def read_bytes(self) -> bytes: ...
    def write_bytes(self, data: Any, /) -> object: ...
    def replace(self, target: Any, /) -> object: ...
    def unlink(self, missing_ok: bool = False) -> None: ...


def partial_name(name: str) -> str:
    return f".{name[:100]}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}"


def write_whole(path: Location, content: bytes | memoryview | IO[bytes]) -> None:
    """The bytes appear at `path` only once they are all there to stay. A stream is taken from its start."""
    if not isinstance(path, Path):
        path.write_bytes(content)
        return

    def attempt() -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(partial_name(path.name))
        try:
            with partial.open("wb") as stream:
                pour(content, stream)
                stream.flush()
                os.fsync(stream.fileno())  # or a machine that loses power may keep the name without the bytes
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    retrying(path, attempt)


def pour(content: bytes | memoryview | IO[bytes], stream: IO[bytes]) -> None:
    if isinstance(content, bytes | memoryview):
        stream.write(content)
    else:
        content.seek(0)
        shutil.copyfileobj(content, stream)


def _opened(path: Location) -> IO[bytes]:
    return path.open("rb") if isinstance(path, Path) else io.BytesIO(path.read_bytes())


def file_digest(path: Location) -> str:
    def attempt() -> str:
        with _opened(path) as stream:
            return hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()

    return retrying(path, attempt)


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_text(path: Location, text: str) -> None:
    write_whole(path, text.encode(errors="replace"))


def write_json(path: Location, value: object) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Location) -> Any:
    with _opened(path) as stream:
        if stream.seek(0, os.SEEK_END) > LARGEST_JSON:
            raise InputError(f"{path}: larger than the limit of {LARGEST_JSON >> 20} MB.")
        stream.seek(0)
        try:
            return json.load(stream)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not valid JSON ({error}). Is it damaged?") from None


def stamp(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"depthparts {kind}", "version": version}


def stamped_json(path: Location, kind: str, version: int) -> dict[str, Any] | None:
    """The file's fields if it is ours and of this kind; None if it is absent, unreadable or someone else's."""
    header = None
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError, InputError):
        header = read_json(path)
    if not isinstance(header, dict) or header.get("format") != stamp(kind, version)["format"]:
        return None
    check_format(path, header, kind, version)
    return header


def check_format(path: Location, header: object, kind: str, version: int) -> None:
    """Refuse a header that is not of this `kind`, or that a later release wrote."""
    if not isinstance(header, dict) or header.get("format") != stamp(kind, version)["format"]:
        raise InputError(f"{path}: not a depthparts {kind} file.")
    if header.get("version") not in range(1, version + 1):
        raise InputError(
            f"{path}: {kind} format version {header.get('version')}, but this release reads up to "
            f"{version}. Upgrade depthparts."
        )


def write_archive(
    path: Location, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """An `.npz` of `arrays`, with a JSON `header` that names its kind and format version."""
    stream = io.BytesIO()
    np.savez(stream, header=np.array(json.dumps(stamp(kind, version) | dict(header))), allow_pickle=False, **arrays)
    write_whole(path, stream.getbuffer())


def read_arrays(path: Location, wanted: tuple[str, ...] | None = None) -> dict[str, Array]:
    """The arrays of an `.npz`: all, or those of `wanted` that it has. The zip's checksums catch altered bytes."""
    with _opened(path) as stream:
        try:
            with np.lib.npyio.NpzFile(stream) as archive:
                assert archive.zip
                if sum(entry.file_size for entry in archive.zip.infolist()) > LARGEST_ARCHIVE:
                    raise MemoryError
                return {name: np.asarray(archive[name]) for name in archive.files if not wanted or name in wanted}
        except MemoryError:
            raise InputError(f"{path}: its arrays are past the limit of {LARGEST_ARCHIVE >> 30} GB.") from None
        except Exception as error:  # an altered byte can trip the zip, the inflater or the parser of a header
            if "allow_pickle" in str(error):
                raise InputError(f"{path}: it must hold plain arrays of numbers and text, not objects.") from None
            raise InputError(f"{path}: not an .npz file, or one that is cut short or damaged ({error}).") from None


@contextmanager
def open_archive(
    path: Location, kind: str, version: int, wanted: tuple[str, ...] | None = None
) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """The header and arrays of an archive. An entry that the block misses is reported as damage."""
    arrays = read_arrays(path, wanted)
    try:
        header = json.loads(str(arrays.pop("header", "null")))
        check_format(path, header, kind, version)
        yield header, arrays
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: the {kind} file is damaged ({type(error).__name__}: {error}).") from None
