"""MakeHuman's `.mhclo` files: a mesh, each vertex of which is tied to three of the base mesh's."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..foundation.arrays import FloatArray, IntArray
from ..foundation.errors import InputError
from ..makehuman.bake import METRES_PER_UNIT
from ..makehuman.model import BodyModel
from ..parts import weight_on
from ..simplify import collapse_order, lighter
from ..skeleton import BONE, both_sides
from .baking import SUFFIX, baked

LARGEST_FILE = 64 << 20
BASE_MESH = "hm08"
FEWEST_TRIANGLES = 100
NO_OUTLINE = re.compile("eye|lash|brow|teeth|tongue")  # they add nothing that a depth camera sees


@dataclass(frozen=True)
class Garment:
    anchors: IntArray  # (vertices, 3), of the base mesh
    shares: FloatArray  # (vertices, 3), of each anchor
    offsets: FloatArray  # (vertices, 3), in lengths of each axis's gauge
    gauges: IntArray  # (3, 2): base vertices whose distance along x, y and z scales the offsets
    faces: IntArray  # (faces, 3)
    collapses: IntArray  # (N, 2), see `simplify`
    hides: IntArray  # (N,), vertices of the base mesh
    about: dict[str, Any]  # also its `slot`, and `male`: 0, 1 or None

    def fitted(self, base: FloatArray) -> FloatArray:
        """(vertices, 3) on a base mesh of any shape."""
        scales = np.abs(base[self.gauges[:, 0], range(3)] - base[self.gauges[:, 1], range(3)])
        vertices: FloatArray = (base[self.anchors] * self.shares[..., None]).sum(axis=1) + self.offsets * scales
        return vertices

    def weights(self, model: BodyModel) -> FloatArray:
        weights: FloatArray = (model.base_weights[self.anchors] * self.shares.clip(1e-6)[..., None]).sum(axis=1)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def simplified(self, triangles: int) -> Garment:
        kept, faces = lighter(self.faces, self.collapses, triangles)
        rows = {name: getattr(self, name)[kept] for name in ("anchors", "shares", "offsets")}
        return replace(self, faces=faces, collapses=self.collapses[:0], **rows)


def find_garments(folder: Path) -> list[Path]:
    if not folder.exists():
        raise InputError(f"{folder}: no such folder.")
    files = folder.rglob("[!.]*") if folder.is_dir() else [folder]
    if not (found := sorted(file for file in files if file.suffix.lower() in (".mhclo", SUFFIX))):
        raise InputError(f"{folder}: no .mhclo files in this folder.")
    return found


def load_garment(path: Path, model: BodyModel) -> Garment:
    if path.suffix == SUFFIX:
        return baked(Garment, [path], NotImplemented)
    lines = _lines(path)
    names = [" ".join(words[1:]) for _, words in lines if words[0] == "obj_file"]
    mesh = path.parent / (names[0].replace("\\", "/") if names else f"{path.stem}.obj")
    if not mesh.is_file():
        raise InputError(f"{path}: its mesh {mesh.name} is not beside it.")
    return baked(Garment, [path, mesh], lambda: _bake(path, lines, mesh, model))


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path}: larger than the limit of {LARGEST_FILE >> 20} MB.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return [(number, words) for number, words in enumerate(map(str.split, text.splitlines()), 1) if words]


def _bake(path: Path, lines: list[tuple[int, list[str]]], mesh: Path, model: BodyModel) -> Garment:
    base, section = model.base_mesh({}), ""
    rows: list[list[float]] = []
    hides: list[int] = []
    # Without a gauge, an offset is as long as on the base mesh itself.
    gauges = np.c_[base.argmin(axis=0), base.argmax(axis=0)]
    lengths = np.ptp(base, axis=0) / METRES_PER_UNIT
    notes: dict[str, list[str]] = {}
    for number, words in lines:
        try:
            if not words[0].isdigit():
                key, *rest = " ".join(words).lstrip("# ").replace(":", " ", 1).split() or [""]
                notes.setdefault(key.lower(), []).append(" ".join(rest))
                section = words[0] if words[0] in ("verts", "delete_verts", "weights") else section
                if axis := re.fullmatch("([xyz])_scale", words[0]):
                    gauges["xyz".index(axis[1])], lengths["xyz".index(axis[1])] = (
                        _indices(words[1:3], len(base)),
                        float(words[3]),
                    )
            elif section == "verts":
                row = words * 3 + ["1", *"00000"] if len(words) == 1 else words
                rows.append([*_indices(row[:3], len(base)), *np.array(row[3:], float).reshape(6)])
            elif section == "delete_verts":
                for first, last in re.findall(r"(\d+)(?: ?- ?(\d+))?", " ".join(words)):
                    hides += range(int(first), _indices([last or first], len(base))[0] + 1)
        except ValueError, IndexError:
            raise InputError(
                f"{path}, line {number}: not what an .mhclo file for the {BASE_MESH} mesh has there."
            ) from None
    count, faces = _read_obj(mesh)
    table = np.reshape(rows, (-1, 9))
    if notes.get("basemesh", [BASE_MESH])[0] != BASE_MESH:
        raise InputError(f"{path}: it is for the base mesh {notes['basemesh'][0]}, not MakeHuman 1's {BASE_MESH}.")
    if len(table) != count or not np.isfinite(table).all() or not (lengths > 0).all():
        raise InputError(f"{path}: it places {len(table)} vertices, but {mesh.name} has {count}. Is one cut short?")
    garment = Garment(
        table[:, :3].astype(np.int32),
        table[:, 3:6],
        table[:, 6:] / lengths,
        gauges,
        faces,
        faces[:0, :2],
        np.unique(np.array(hides, np.int32)),
        {},
    )
    tags = set(re.findall("[a-z]+", " ".join([path.stem, *notes.get("tag", [])]).lower()))
    text = " ".join(" ".join(words) for _, words in lines if words[0].startswith("#"))
    about = {
        "kind": "MakeHuman garment",
        "licence": next(iter(notes.get("license", [])), "CC0" if "CC0" in text else None),
        "author": next(iter(notes.get("author", [])), None),
        "slot": _slot(garment.fitted(base), garment.weights(model), model, tags),
        "male": None if ("male" in tags) == ("female" in tags) else int("male" in tags),
    }
    return replace(garment, collapses=collapse_order(garment.fitted(base), faces, FEWEST_TRIANGLES), about=about)


def _indices(words: list[str], count: int) -> list[int]:
    indices = list(map(int, words))
    if not 0 <= min(indices) <= max(indices) < count:
        raise ValueError
    return indices


def _read_obj(path: Path) -> tuple[int, IntArray]:
    """How many vertices it has, and its triangles. Mesh libraries reorder vertices, on whose order the ties rely."""
    count, faces = 0, []
    for number, (kind, *words) in _lines(path):
        count += kind == "v"
        if kind == "f":
            try:
                first, *others = (
                    index - 1 if index > 0 else count + index
                    for index in (int(word.partition("/")[0]) for word in words)
                )
            except ValueError:
                raise InputError(f"{path}, line {number}: not a face.") from None
            faces += [(first, *pair) for pair in pairwise(others)]
    if not faces or not 0 <= np.min(faces) <= np.max(faces) < count:
        raise InputError(f"{path}: its faces do not fit its {count} vertices. Is it cut short?")
    return count, np.array(faces, np.int32)


def _slot(vertices: FloatArray, weights: FloatArray, model: BodyModel, words: set[str]) -> str:
    """What it stands in for, by where it lies."""
    at = model.morph({})[1]
    low, high = vertices[:, 1].min(), vertices[:, 1].max()
    on_head, on_forearms = (weight_on(weights, *bones).mean() for bones in (("head", "neck"), both_sides("forearm")))
    if on_head > 0.4 or (high > at["crown"][1] - 0.03 and on_forearms < 0.01 and on_head > 0.1):
        if any(map(NO_OUTLINE.search, words)):
            return "none"
        is_hat = words & {"hat", "hats", "cap", "helmet", "beanie", "hood"}
        return "accessory" if high < at["crown"][1] - 0.03 else "hat" if is_hat else "hair"
    if low < at["left_foot"][1] and high < at["left_shin"][1] + 0.2:
        return "shoes"
    covers_chest = high > at["chest"][1] + 0.1 and low < at["chest"][1] and weights[:, BONE["chest"]].mean() > 0.02
    covers_hips = low < at["left_thigh"][1] - 0.13 and weight_on(weights, "pelvis", *both_sides("thigh")).mean() > 0.05
    return ("accessory", "top", "bottom", "outfit")[covers_chest + 2 * covers_hips]
