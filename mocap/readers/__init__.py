"""Finding and reading motion files."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import digest_of, file_digest
from ..motion import Motion
from ..rigs.maps import find_map
from . import amass, amc, animated, bvh
from .reader import Reader

READERS = {
    suffix: reader for reader in (bvh.BVH, amc.AMC, amass.AMASS, animated.ANIMATED) for suffix in reader.suffixes
}

CREDIT_FILE = "CREDIT.txt"

_MARKERS = "markers, not a skeleton. Solve one in the capture software (Shogun, Motive, QTM), and export BVH or FBX."
# Captures that we do not read. In a folder they are reported, not passed over.
UNREAD = {
    ".c3d": f"C3D holds {_MARKERS}",
    ".trc": f"TRC holds {_MARKERS}",
    ".mvnx": "MVNX is not read. In Xsens MVN, export the recording as BVH or FBX.",
    ".mvn": "MVN is not read. In Xsens MVN, export the recording as BVH or FBX.",
    ".tak": "a Motive take is not read. In Motive, export its skeleton as BVH or FBX.",
}


def reader_of(path: Path) -> Reader:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        known = f"motion is read from {', '.join(READERS)} files. Export it as BVH or FBX."
        raise InputError(f"{path}: {'name its .amc file instead.' if suffix == '.asf' else UNREAD.get(suffix, known)}")
    return READERS[suffix]


def read_motions(path: Path) -> list[Motion]:
    """Every take in the file; at least one."""
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, where one file is needed' if path.is_dir() else 'no such file'}.")
    return reader_of(path).read(path)


def files_behind(path: Path) -> list[Path]:
    """Every file there is that reading this one opens."""
    reader = READERS.get(path.suffix.lower())
    return [path, *(reader.companions(path) if reader else ()), *filter(None, [find_map(path)])]


def hash_source(path: Path) -> str:
    """Return a digest of the contents of every file that reading the clip at `path` opens."""
    return digest_of([file_digest(file) for file in files_behind(path)])


def credit_file(entry: Path) -> Path | None:
    """That of a folder or a clip: in its folder, or in the one above."""
    folder = entry.resolve() if entry.is_dir() else entry.resolve().parent
    return next((file for place in (folder, folder.parent) if (file := place / CREDIT_FILE).is_file()), None)


def credit_of(entry: Path) -> str | None:
    file = credit_file(entry)
    return " ".join(file.read_text(encoding="utf-8-sig", errors="replace").split())[:2000] if file else None


def find_motion_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the motion files anywhere under the folders named; each once, in a fixed order."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        files = list(filter(_holds_motion, _files_under(path))) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: no motion files ({', '.join(READERS)}) in this folder.")
        found |= {file.resolve(): file for file in files}
    return [found[key] for key in sorted(found)]


def _files_under(folder: Path) -> Iterator[Path]:
    """Through links too, each folder once."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = [name for name in folders if Path(root, name).resolve() not in seen]
        yield from (Path(root, name) for name in names)


def _holds_motion(path: Path) -> bool:
    suffix = path.suffix.lower()
    # Hidden files are such things as the "._walk.bvh" that macOS leaves beside a copy.
    if not (suffix in READERS or suffix in UNREAD) or path.name.startswith(".") or not path.is_file():
        return False
    return suffix in UNREAD or READERS[suffix].recognises(path)
