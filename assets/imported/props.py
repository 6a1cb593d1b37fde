"""The user's own furniture and other props, in any format that trimesh reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..foundation.arrays import FloatArray, IntArray
from ..foundation.errors import InputError
from ..simplify import collapse_order, lighter, welded
from .baking import SUFFIX, baked

SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".off", SUFFIX)
TRIANGLES, MOST_TRIANGLES, LARGEST_FILE = 1500, 500_000, 256 << 20
SIZES = (0.02, 5.0)  # metres, of its longest side


@dataclass(frozen=True)
class Prop:
    vertices: FloatArray  # (vertices, 3), filling the cube from -0.5 to 0.5, y up
    faces: IntArray  # (faces, 3), each in both directions
    size: FloatArray  # (3,), metres
    about: dict[str, Any]


def load_props(folder: Path) -> list[Prop]:
    files = sorted(folder.rglob("[!.]*")) if folder.is_dir() else [folder] * folder.exists()
    if not (files := [file for file in files if file.suffix.lower() in SUFFIXES]):
        raise InputError(f"rooms.props: {folder} has no {', '.join(SUFFIXES[:-1])} files.")
    props = [baked(Prop, [file], lambda file=file: _bake(file)) for file in files]  # type: ignore[misc]
    return sorted(props, key=lambda prop: (prop.about["name"], prop.about["sha256"]))


def _bake(path: Path) -> Prop:
    import trimesh

    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path}: larger than the limit of {LARGEST_FILE >> 20} MB.")
    try:
        mesh = trimesh.load_mesh(path, skip_materials=True)
    except Exception as error:  # each of its readers fails in its own way
        raise InputError(f"{path}: not a readable mesh ({error!r}).") from None
    if not 0 < len(mesh.faces) <= MOST_TRIANGLES or not np.isfinite(mesh.vertices).all():
        raise InputError(f"{path}: a prop must have from 1 to {MOST_TRIANGLES:,} triangles, not {len(mesh.faces):,}.")
    if not SIZES[0] <= mesh.extents.max() <= SIZES[1]:
        raise InputError(f"{path}: it is {mesh.extents.max():g} units long. Save it in metres, with y up.")
    kept, faces = welded(np.array(mesh.vertices), np.array(mesh.faces))
    vertices = np.array(mesh.vertices)[kept]
    kept, faces = lighter(faces, collapse_order(vertices, faces, TRIANGLES), TRIANGLES)
    size = np.maximum(mesh.extents, 1e-4)
    about = {"kind": "prop", "licence": None}
    return Prop((vertices[kept] - mesh.bounds.mean(axis=0)) / size, np.r_[faces, faces[:, ::-1]], size, about)
