"""The model so far, kept after every round so that training can resume."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..assets.foundation.arrays import Array
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import Location, open_archive, write_archive
from ..assets.foundation.work import Result
from ..infer.forest import NODE, Tree
from ..infer.model import pack_nodes, pack_tree, unpack_nodes, unpack_tree

VERSION = 1


@dataclass
class Growth:
    """A tree in the making."""

    nodes: Array = field(default_factory=lambda: np.zeros(1, NODE))
    frontier: int = 0  # its nodes from this one on may still split
    depth: int = 0  # of the frontier


@dataclass(frozen=True)
class Checkpoint:
    """A hidden file for each tree and one for the networks, beside the model."""

    model: Location
    inputs: str  # a digest of all that the model depends on

    def _file(self, name: int | str) -> Location:
        return self.model.parent / f".{self.model.name}.checkpoint-{name}"

    def save(self, number: int, tree: Tree | Growth) -> None:
        header: dict[str, Any] = {"inputs": self.inputs}
        if isinstance(tree, Growth):
            header |= {"frontier": tree.frontier, "depth": tree.depth}
        arrays = pack_tree(tree, "") if isinstance(tree, Tree) else pack_nodes(tree.nodes, "")
        write_archive(self._file(number), "checkpoint", VERSION, header, arrays)

    def save_arrays(self, name: str, arrays: Mapping[str, Array]) -> None:
        write_archive(self._file(name), "checkpoint", VERSION, {"inputs": self.inputs}, arrays)

    def load_arrays(self, name: str) -> dict[str, Array] | None:
        return self._read(name, lambda _, arrays: arrays)

    def load(self, number: int) -> Tree | Growth:
        def tree(header: dict[str, Any], arrays: dict[str, Array]) -> Tree | Growth:
            if "leaves" in arrays:
                return unpack_tree(arrays, "")
            return Growth(unpack_nodes(arrays, ""), header["frontier"], header["depth"])

        return self._read(number, tree) or Growth()

    def _read(self, name: int | str, unpack: Callable[[dict[str, Any], dict[str, Array]], Result]) -> Result | None:
        """A file that is missing, damaged or of other inputs only costs time: its work starts again."""
        with (
            suppress(FileNotFoundError, InputError),
            open_archive(self._file(name), "checkpoint", VERSION) as (header, arrays),
        ):
            if header["inputs"] == self.inputs:
                return unpack(header, arrays)
        return None

    def clear(self) -> None:
        for file in list(self.model.parent.glob(".*.checkpoint-*")):
            if file.name.startswith(f".{self.model.name}.checkpoint-"):
                file.unlink(missing_ok=True)
