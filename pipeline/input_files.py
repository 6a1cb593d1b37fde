"""Listing the files that a user wants predictions for."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..assets.foundation.errors import InputError


def find_files(paths: Iterable[Path], suffixes: tuple[str, ...], what: str) -> list[Path]:
    """The files named, and those in the folders named, with frame2 before frame10."""

    def natural(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)

    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        inside = [file for file in path.glob("[!.]*") if file.suffix.lower() in suffixes] if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: no {what} ({', '.join(suffixes)}) directly in this folder.")
        files += sorted(inside, key=natural)
    return files
