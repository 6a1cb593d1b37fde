"""What a motion format must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..motion import Motion


@dataclass(frozen=True)
class Reader:
    suffixes: tuple[str, ...]
    read: Callable[[Path], list[Motion]]
    companions: Callable[[Path], list[Path]] = lambda _: []  # other files that it opens, as far as they exist
    recognises: Callable[[Path], bool] = lambda _: True  # whether a file met in a folder is meant as motion
    needs_blender: bool = False  # which workers on other machines are not asked to have
