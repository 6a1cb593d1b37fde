"""A user's file, read once and kept in the cache in a form that needs neither the file nor its reader."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from ..foundation.cache import cache_folder
from ..foundation.files import digest_of, file_digest, open_archive, write_archive

VERSION = 1
SUFFIX = ".baked"


class Bakeable(Protocol):
    """A dataclass of arrays, but for `about`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def about(self) -> dict[str, Any]:
        """Its `name`, `kind` and `licence`, and once it is baked the `sha256` of its files."""


def cached_file(about: dict[str, Any]) -> Path:
    return cache_folder("imported") / f"{digest_of([VERSION, about['name'], about['sha256']])[:32]}{SUFFIX}"


def load_baked[Baked: Bakeable](kind: type[Baked], path: Path) -> Baked:
    with open_archive(path, kind.__name__, VERSION) as (header, arrays):
        build: Callable[..., Baked] = kind
        return build(about=header["about"], **arrays)


def baked[Baked: Bakeable](kind: type[Baked], files: Sequence[Path], bake: Callable[[], Baked]) -> Baked:
    """What `bake` makes of `files`, of which the first gives the name."""
    if files[0].suffix == SUFFIX:
        return load_baked(kind, files[0])
    identity = {"name": files[0].name, "sha256": digest_of(list(map(file_digest, files)))}
    if not (path := cached_file(identity)).exists():
        made = bake()
        made = replace(made, about=identity | made.about)
        arrays = {field.name: getattr(made, field.name) for field in fields(made) if field.name != "about"}
        write_archive(path, kind.__name__, VERSION, {"about": made.about}, arrays)
    return load_baked(kind, path)
