"""Looking after outputs: what may be reused, what may be replaced, and by whom."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import PARTIAL_SUFFIX, Location
from ...assets.foundation.work import Result
from .locks import locked

NOT_THE_USERS = ("lost+found",)  # a fresh volume has it


def differences(old: Any, new: Any, key: str = "") -> list[str]:
    """What changed between two records of inputs, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            line
            for name in old | new
            for line in differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
        ]
    if old == new:
        return []
    old, new = ("unset" if value is None else value for value in (old, new))
    return [f"other {key.removesuffix('_sha256')}" if key.endswith("_sha256") else f"{key} was {old}, now {new}"]


def can_reuse(path: Location, old: Any, new: Any, overwrite: bool) -> bool:
    """Whether the output at `path`, made from `old`, serves for `new`. If not, it takes `overwrite` to go on."""
    changed = differences(old, new)
    if changed and not overwrite:
        raise InputError(
            f"{path} was made differently ({'; '.join(changed[:6])}). Choose another --out, or pass --overwrite."
        )
    return not changed


def check_not_input(output: Location, inputs: Iterable[Path]) -> None:
    """Raise InputError if `output` is one of the files `inputs`, under any name. No option overrides this."""
    if isinstance(output, Path) and output.exists():
        for path in inputs:
            if path.exists() and output.samefile(path):
                raise InputError(f"--out names the input file {path.name}, which would be lost. Choose another --out.")


@contextmanager
def claimed_folder(folder: Location, read_mark: Callable[[Location], Result | None]) -> Iterator[Result | None]:
    """Hold a folder that is new, empty, or ours already, as its mark shows. Yields the mark; write that first."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but --out must be a folder.")
    names = (path.name for path in folder.glob("[!.]*") if path.name not in NOT_THE_USERS)
    if (stranger := next(names, None)) and read_mark(folder) is None:
        raise InputError(f"{folder} holds other files ({stranger}). Choose a new or empty folder for --out.")
    with locked(folder / ".lock", folder):
        _sweep(folder, "")
        yield read_mark(folder)


@contextmanager
def claimed_file(path: Location, load: Callable[[Location], Result], overwrite: bool) -> Iterator[Result | None]:
    """Hold a file, and yield what is there already. Anything that `load` cannot read takes `overwrite` to go on."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, but --out must name a file.")
    with locked(path.parent / f".{path.name}.lock", path):
        _sweep(path.parent, path.name)
        try:
            old = load(path) if path.exists() else None
        except InputError as error:
            if not overwrite:
                raise InputError(f"{error} Choose another --out, or pass --overwrite to replace it.") from None
            old = None
        yield old


def _sweep(folder: Location, name: str) -> None:
    """Clear away what a killed run had half written of the file `name`, or of any."""
    for leftover in list(folder.glob(f".*.{'[0-9a-f]' * 8}{PARTIAL_SUFFIX}")):
        if not name or leftover.name.lstrip(".").startswith(f"{name}."):
            leftover.unlink(missing_ok=True)
