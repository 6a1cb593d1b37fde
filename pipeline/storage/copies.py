"""Local copies of what is kept at a URL."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...assets.foundation.cache import cache_folder
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, write_whole
from .locations import RemotePath, locate

MOST_CACHED = 50e9  # bytes
SHARE_OF_ROOM = 0.25


def cached_shard(shard: Location, sha256: str) -> Path:
    """Fetched once a machine, whichever process asks. The caller checks its hash."""
    path = cache_folder("shards") / sha256
    if not path.exists():
        data = shard.read_bytes()
        _make_room(path.parent, len(data))
        write_whole(path, data)
    return path


def _make_room(folder: Path, needed: int) -> None:
    """The oldest go first. A process that has one open can go on reading it."""
    files = []
    for path in folder.glob("[!.]*"):
        with suppress(FileNotFoundError):
            files.append((path.stat().st_mtime, path.stat().st_size, path))
    held = sum(size for _, size, _ in files)
    excess = held + needed - min(MOST_CACHED, SHARE_OF_ROOM * (held + shutil.disk_usage(folder).free))
    for _, size, path in sorted(files):
        if excess <= 0:
            return
        path.unlink(missing_ok=True)
        excess -= size


@contextmanager
def on_this_machine(entries: Sequence[str]) -> Iterator[list[Path]]:
    """Files and folders, with temporary copies in place of those at URLs."""
    with ExitStack() as stack:
        paths = []
        for entry in map(locate, entries):
            if isinstance(entry, RemotePath):
                if not entry.exists():
                    raise InputError(f"{entry}: no such file or folder.")
                # Only here, so that local inputs work with a read-only cache.
                scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=cache_folder("scratch")))
                paths.append(Path(scratch, entry.name))
                entry.copy_tree(paths[-1])
            else:
                paths.append(Path(str(entry)))
        yield paths
