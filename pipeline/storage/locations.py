"""Paths, and URLs that behave like them."""

import errno
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any, Self

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, partial_name, pour
from ...assets.foundation.redaction import find_password, redact_text, redact_url
from ...assets.foundation.retrying import LASTING, retrying

URL = re.compile(r"[a-zA-Z][\w+.-]+(://|::)")
OBJECT_STORES = {"s3", "gs", "gcs", "abfs", "az", "oss", "memory"}  # an object appears whole, with no rename


def is_url(text: str) -> bool:
    return bool(URL.match(text))


def reject_url(name: str, text: str) -> None:
    """Raise `InputError` if `text`, the value of the argument or setting `name`, is a URL. Only its scheme is shown."""
    if scheme := URL.match(text):
        raise InputError(f"{name} must be a local path, not a URL ({scheme[0]}...).")


def _redact_error(message: object, url: str) -> str:
    """A storage library's error message about `url`, which may quote the password, or a part of it, on its own."""
    password = find_password(url)
    if password and re.search(r"[/?#\[\]]", password):
        return "its password contains one of / ? # [ ], which end a URL's host. Set FSSPEC_<PROTOCOL>_PASSWORD instead"
    text = redact_text(str(message).replace(url, redact_url(url)))
    return text.replace(password, "***") if password else text


def locate(where: str | os.PathLike[str] | Location) -> Location:
    """A path, or any fsspec URL."""
    if isinstance(where, RemotePath):
        return where
    text = os.fspath(where) if isinstance(where, os.PathLike) else str(where)
    if not is_url(text):
        return Path(text).expanduser()
    from fsspec.core import url_to_fs
    from fsspec.implementations.local import LocalFileSystem

    shown = redact_url(text).rstrip("/")
    if find_password(text) and text.startswith(("s3:", "gs:", "gcs:")):
        raise InputError(f"{shown}: keys do not go in such a URL. Put them in the environment.")
    try:
        system, path = url_to_fs(text)
    except Exception as error:  # some kinds of storage connect at once, and fail in their own ways
        hint = " Run: pip install s3fs" if isinstance(error, ImportError) and text.startswith("s3") else ""
        hint = f" For a folder of that name, write ./{text}" if "://" not in text else hint
        raise InputError(f"{redact_url(redact_text(text))}: {_redact_error(error, text).rstrip('.')}.{hint}") from None
    return Path(path) if isinstance(system, LocalFileSystem) else RemotePath(text, path.rstrip("/"), shown)


@dataclass(frozen=True)
class RemotePath:
    """It holds no connection, so it can go to another process, which then uses its own credentials."""

    origin: str = field(repr=False, compare=False)  # the URL that the user gave
    path: str = field(repr=False)  # within its file system
    shown: str

    def __str__(self) -> str:
        return self.shown

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=posixpath.join(self.path, name), shown=f"{self.shown}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.shown)

    @property
    def parent(self) -> Self:
        return replace(self, path=posixpath.dirname(self.path), shown=posixpath.dirname(self.shown))

    def absolute(self) -> Self:
        return self

    def exists(self) -> bool:
        return self._kind() is not None

    def is_dir(self) -> bool:
        return self._kind() == "directory"

    def glob(self, pattern: str) -> Iterator[Self]:
        """Within this folder only."""
        try:
            entries = self._ask(lambda system: system.ls(self.path, detail=False))
        except FileNotFoundError:
            entries = []
        names = (posixpath.basename(entry.rstrip("/")) for entry in entries if entry.strip("/") != self.path.strip("/"))
        return (self / name for name in names if fnmatchcase(name, pattern))

    def read_bytes(self) -> bytes:
        return self._ask(lambda system: bytes(system.cat_file(self.path)))

    def write_bytes(self, content: bytes | memoryview | IO[bytes]) -> None:
        """Whole or not at all."""

        def write(system: Any) -> None:
            self._make_folder(system)
            if isinstance(content, bytes | memoryview) and _is_object_store(system):
                system.pipe_file(self.path, bytes(content))
                return
            # A stream needs a temporary name on an object store too: fsspec commits it even if the block raises.
            partial_path = (self.parent / partial_name(self.name)).path
            try:
                with system.open(partial_path, "wb") as stream:
                    pour(content, stream)
                system.mv(partial_path, self.path)
            except BaseException:
                with suppress(Exception):  # the first error is the one to report
                    system.rm_file(partial_path)
                raise

        self._ask(write)

    def create(self, data: bytes) -> bool:
        """Write the file unless it exists. Of several that try at once, one succeeds."""

        def write(system: Any) -> None:
            self._make_folder(system)
            try:
                system.pipe_file(self.path, data, mode="create")
            except Exception:  # each library words a failed condition in its own way
                system.invalidate_cache()
                if not system.exists(self.path):
                    raise

        self._ask(write)
        return self.read_bytes() == data

    def replace(self, target: Self) -> None:
        """Rename a file, or a directory to a name that does not exist."""

        def rename(system: Any) -> None:
            if _is_object_store(system) and system.isdir(self.path):  # only a prefix, so each object is moved
                for path in system.find(self.path):
                    system.mv(path, posixpath.join(target.path, posixpath.relpath(path, self.path)))
            else:
                system.mv(self.path, target.path)

        self._ask(rename)

    def unlink(self, missing_ok: bool = False) -> None:
        try:
            self._ask(lambda system: system.rm_file(self.path))
        except FileNotFoundError:
            if not missing_ok:
                raise

    def copy_tree(self, target: Path) -> None:
        """Download a file or a directory to `target`."""

        def download(system: Any) -> None:
            if system.isdir(self.path):
                system.get(self.path, str(target), recursive=True)
            else:  # `get` would expand the "?" of a query, or brackets in a name, as a glob
                system.get_file(self.path, str(target))

        self._ask(download)

    def _make_folder(self, system: Any) -> None:
        # On an object store this would make a bucket out of a mistyped name.
        if not _is_object_store(system):
            system.makedirs(self.parent.path, exist_ok=True)

    def _kind(self) -> str | None:
        try:
            return self._ask(lambda system: str(system.info(self.path)["type"]))
        except FileNotFoundError:
            return None

    def _ask[Result](self, action: Callable[[Any], Result]) -> Result:
        from fsspec.core import url_to_fs

        def attempt() -> Result:
            try:
                system, _ = url_to_fs(self.origin)
                system.invalidate_cache()  # other machines write here too
                return action(system)
            except LASTING as error:
                reason = _redact_error(error.strerror or error, self.origin)
                is_bare = isinstance(error, FileNotFoundError) and "bucket" not in reason.lower()
                raise type(error)(error.errno, os.strerror(errno.ENOENT) if is_bare else reason, str(self)) from None
            except (NotImplementedError, ImportError) as error:
                reason = _redact_error(repr(error), self.origin)
                raise InputError(f"{self}: this kind of storage cannot do that ({reason}).") from None
            except Exception as error:  # each client library has errors of its own
                raise OSError(_redact_error(error, self.origin) or type(error).__name__) from None

        return retrying(self, attempt)


def _is_object_store(system: Any) -> bool:
    return bool(OBJECT_STORES & ({system.protocol} if isinstance(system.protocol, str) else set(system.protocol)))
