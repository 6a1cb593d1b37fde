"""Fetching the CMU motion capture database, as the one archive that its makers offer for this."""

import http.client
import shutil
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath

from filelock import FileLock

from ..assets.foundation.cache import cache_folder
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import write_text
from ..assets.foundation.retrying import retrying
from ..assets.foundation.work import Advance
from .readers import CREDIT_FILE

URL = "http://mocap.cs.cmu.edu/allasfamc.zip"
CREDIT = "mocap.cs.cmu.edu, created with funding from NSF EIA-0196217. Free to copy, not to resell."
LARGEST = 20 << 30  # bytes, packed or unpacked
CHUNK, TIMEOUT = 1 << 16, 60

Progress = Callable[[str, float], AbstractContextManager[Advance]]


def fetch_cmu(url: str, progress: Progress) -> Path:
    """The folder of clips, which appears only when it is whole."""
    folder = cache_folder("mocap") / "cmu"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            archive = folder.with_suffix(".zip.part")
            while not retrying(url, lambda: _download_more(url, archive, progress)):
                pass
            try:
                _unpack(url, archive, folder.with_suffix(".part"), progress).rename(folder)
            except InputError:
                archive.unlink()
                raise
            archive.unlink()
    return folder


def _download_more(url: str, archive: Path, progress: Progress) -> bool:
    """Whether it is complete. False means that the connection broke after some more had come."""
    version = archive.with_suffix(".version")
    had = archive.stat().st_size if archive.exists() and version.exists() else 0
    # If-Range has the server start again if its file is no longer the one that we have the start of.
    headers = {"Range": f"bytes={had}-", "If-Range": version.read_text()} if had else {}
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=TIMEOUT)
    except urllib.error.HTTPError as error:
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and had:
            return True
        if error.code >= 500:
            raise
        raise InputError(f"{url}: the server answered {error.code} {error.reason}.") from None
    except ValueError as error:
        raise InputError(f"{url}: not a URL that can be fetched ({error}).") from None
    with response:
        start = had if response.status == http.HTTPStatus.PARTIAL_CONTENT else 0
        total = start + int(response.headers.get("Content-Length", 0))
        with (
            archive.open("ab" if start else "wb") as stream,
            progress("Downloading CMU's archive", total or LARGEST) as advance,
        ):
            version.unlink(missing_ok=True)
            if validator := response.headers.get("ETag") or response.headers.get("Last-Modified"):
                version.write_text(validator)
            advance(start)
            try:
                while chunk := response.read1(CHUNK):
                    advance(stream.write(chunk))
                    if max(total, stream.tell()) > LARGEST:
                        raise InputError(f"{url}: larger than the limit of {LARGEST >> 30} GB.")
            except http.client.HTTPException, ConnectionError, TimeoutError:
                total = LARGEST
            if stream.tell() < total and not (validator and stream.tell() > had):
                raise ConnectionError("the download broke off")
            return stream.tell() >= total


def _unpack(url: str, archive: Path, folder: Path, progress: Progress) -> Path:
    """Only skeletons and clips, each by its own name and its folder's, so that none can land elsewhere."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as packed:
            named = ((PurePosixPath(entry.filename.replace("\\", "/")), entry) for entry in packed.infolist())
            wanted = [
                (name, entry)
                for name, entry in named
                if name.suffix.lower() in (".asf", ".amc") and not any(part.startswith(".") for part in name.parts)
            ]
            if not wanted or sum(entry.file_size for _, entry in wanted) > LARGEST:
                raise zipfile.BadZipFile(f"it must hold ASF and AMC files, of at most {LARGEST >> 30} GB")
            with progress(f"Unpacking {len(wanted):,} files", len(wanted)) as advance:
                for name, entry in wanted:
                    target = folder / name.parent.name / name.name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with packed.open(entry) as source, target.open("wb") as stream:
                        shutil.copyfileobj(source, stream)
                    advance(1)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"{url}: not CMU's archive, or damaged on the way ({error}). Try again.") from None
    write_text(folder / CREDIT_FILE, CREDIT + "\n")
    return folder
