"""A trained model, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args

import numpy as np

from ..assets.foundation.arrays import Array
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import Location, open_archive, write_archive
from ..assets.parts import LABELS, PART_NAMES
from ..assets.skeleton import JOINT_NAMES
from . import refinement, segmentation
from .finder import Finder
from .forest import MOST_TREES, NODE, PARTS_PER_LEAF, TEST_FIELDS, Forest, Tree, link
from .judge import Judge
from .network import Design, PackedLayer, Weights
from .proposals import ProposalParameters
from .votes import Ballot

VERSION = 1
Method = Literal["refined", "parts", "votes"]
METHODS: tuple[Method, ...] = get_args(Method)


@dataclass(frozen=True)
class Model:
    forest: Forest
    ballots: list[Ballot]  # of its first so many trees
    refiner: Weights
    parameters: dict[Method, ProposalParameters]
    method: Method  # the one that did best on the tune split
    finder: Finder | None  # if it was trained on rooms
    about: dict[str, Any]  # `trained_for`, `inputs` and `credits`

    @cached_property
    def quick_refiner(self) -> tuple[PackedLayer, ...]:
        return tuple(map(PackedLayer.of, self.refiner))

    @classmethod
    def untuned(cls, forest: Forest, ballots: list[Ballot]) -> Model:
        idle = [np.zeros(shape, np.float32) for shape in refinement.DESIGN.shapes]
        return cls(forest, ballots, idle, dict.fromkeys(METHODS, ProposalParameters.untuned()), "parts", None, {})

    def save(self, path: Location) -> None:
        arrays = {
            f"{method}_{name}": value for method, own in self.parameters.items() for name, value in vars(own).items()
        }
        for number, tree in enumerate(self.forest.trees):
            arrays |= pack_tree(tree, f"tree{number}_")
        for number, ballot in enumerate(self.ballots):
            arrays |= {f"tree{number}_cells": np.packbits(ballot.roots), f"tree{number}_votes": ballot.table}
        networks = {"refiner": self.refiner}
        if self.finder:
            networks["finder"] = self.finder.weights
            arrays |= {f"judge_{name}": value for name, value in vars(self.finder.judge).items()}
        for name, weights in networks.items():
            arrays |= {f"{name}{layer}": matrix.astype(np.float16) for layer, matrix in enumerate(weights)}
        header = {
            "kind": "forest",
            "trees": len(self.forest.trees),
            "voting": len(self.ballots),
            "symmetric": self.forest.symmetric,
            "networks": list(networks),
            "method": self.method,
            "part_names": PART_NAMES,
            "joint_names": JOINT_NAMES,
            "about": self.about,
        }
        write_archive(path, "model", VERSION, header, arrays)

    @classmethod
    def load(cls, path: Location) -> Model:
        with open_archive(path, "model", VERSION) as (header, arrays):
            if header["kind"] == "network":
                raise InputError(f"{path} is a network for colour images. It loads with ColourEstimator.")
            if header["kind"] != "forest" or not 1 <= header["voting"] <= header["trees"] <= MOST_TREES:
                raise InputError(f"{path}: this release cannot use its {header['kind']!r} model.")
            check_header(path, header, joint_names=JOINT_NAMES, part_names=PART_NAMES)
            trees = [unpack_tree(arrays, f"tree{number}_") for number in range(header["trees"])]
            ballots = [_unpack_ballot(arrays, f"tree{number}_", trees[number]) for number in range(header["voting"])]
            untuned = ProposalParameters.untuned()
            parameters = {method: ProposalParameters(**_like(untuned, arrays, method)) for method in METHODS}
            finder = None
            if "finder" in header["networks"]:
                judge = Judge(**_like(Judge.undecided(), arrays, "judge"))
                finder = Finder(_unpack_weights(arrays, "finder", segmentation.DESIGN), judge)
            forest, method = Forest(trees, bool(header["symmetric"])), METHODS[METHODS.index(header["method"])]
            refiner = _unpack_weights(arrays, "refiner", refinement.DESIGN)
            return cls(forest, ballots, refiner, parameters, method, finder, header["about"])


def check_header(path: Location, header: dict[str, Any], **expected_names: Sequence[str]) -> None:
    """Reject a model header whose `about` is malformed, or whose lists of names differ from `expected_names`."""
    for key, names in expected_names.items():
        if header[key] != list(names):
            raise InputError(f"{path}: its {key} must be {', '.join(names)}, in that order.")
    about = header["about"]
    if not isinstance(about, dict):
        raise InputError(f"{path}: its about must be a JSON object, not {about!r:.60}.")
    distances = about.get("distances", [0, 1])  # a colour model has none
    is_range = _is_list_of(distances, int | float) and len(distances) == 2 and 0 <= distances[0] <= distances[1]
    requirements = {
        "trained_for": (_is_list_of(about.get("trained_for"), dict), "a list of objects"),
        "credits": (_is_list_of(about.get("credits"), str), "a list of strings"),
        "inputs": (isinstance(about.get("inputs"), dict), "an object"),
        "distances": (is_range and 0 < distances[1] < np.inf, "[near, far] in metres"),
    }
    for key, (is_valid, description) in requirements.items():
        if not is_valid:
            raise InputError(f"{path}: its about.{key} must be {description}, not {about.get(key)!r:.60}.")


def _is_list_of(value: object, item_type: type | UnionType) -> bool:
    return isinstance(value, list) and all(isinstance(item, item_type) for item in value)


def model_location(path: str | PathLike[str] | Location) -> Location:
    if isinstance(path, str) and "://" in path:
        raise InputError("to load a model from a URL, pass depthparts.pipeline.locate(url).")
    return Path(path) if isinstance(path, str | PathLike) else path


def _unpack_weights(arrays: dict[str, Array], name: str, design: Design) -> Weights:
    weights = [arrays[f"{name}{layer}"].astype(np.float32, order="C") for layer in range(len(design.layers))]
    if [matrix.shape for matrix in weights] != design.shapes or not all(np.isfinite(one).all() for one in weights):
        raise ValueError(f"its {name}'s weights do not fit")
    return weights


def _like(example: object, arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    """The arrays for an object of the same kind."""
    own = {name: arrays[f"{prefix}_{name}"].astype(float).reshape(one.shape) for name, one in vars(example).items()}
    if not all(np.isfinite(values).all() for values in own.values()):
        raise ValueError(f"its {prefix} parameters are not finite")
    return own


def _unpack_ballot(arrays: dict[str, Array], prefix: str, tree: Tree) -> Ballot:
    roots, table = np.unpackbits(arrays[f"{prefix}cells"], count=len(tree.nodes)).view(bool), arrays[f"{prefix}votes"]
    ballot = Ballot.of(tree.nodes, roots, table)
    if table.dtype != np.int8 or table.shape != (roots.sum(), 4, len(JOINT_NAMES)) or ballot.cells.min() < 0:
        raise ValueError("its votes do not fit its nodes")
    return ballot


def pack_nodes(nodes: Array, prefix: str) -> dict[str, Array]:
    splits = nodes["child"] > 0
    tests = np.array([nodes[name][splits] for name in TEST_FIELDS])
    return {f"{prefix}splits": np.packbits(splits), f"{prefix}tests": tests}


def pack_tree(tree: Tree, prefix: str) -> dict[str, Array]:
    return pack_nodes(tree.nodes, prefix) | {f"{prefix}leaves": tree.leaves}


def unpack_nodes(arrays: dict[str, Array], prefix: str) -> Array:
    """Kernels check no bounds, so every link must lead onwards and stay inside."""
    tests = arrays[f"{prefix}tests"]
    nodes = np.zeros(2 * tests.shape[1] + 1, NODE)
    splits = np.unpackbits(arrays[f"{prefix}splits"], count=len(nodes)).view(bool)
    nodes["child"] = link(splits)
    places = np.flatnonzero(splits)
    if len(places) != tests.shape[1] or (places > 2 * np.arange(len(places))).any():
        raise ValueError("its nodes do not make a tree")
    for name, values in zip(TEST_FIELDS, tests, strict=True):
        nodes[name][places] = values
    return nodes


def unpack_tree(arrays: dict[str, Array], prefix: str) -> Tree:
    nodes, leaves = unpack_nodes(arrays, prefix), arrays[f"{prefix}leaves"]
    shape = len(nodes) // 2 + 1, 2, PARTS_PER_LEAF
    if leaves.dtype != np.uint8 or leaves.shape != shape or leaves[:, 0].max() >= LABELS:
        raise ValueError("its leaves do not fit its nodes")
    return Tree(nodes, leaves)
