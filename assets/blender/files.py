"""What Blender found in a file. It is kept in the cache, so each file is read once."""

import json
import struct
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import numpy as np

from ..foundation.arrays import FloatArray, IntArray
from ..foundation.cache import cache_folder
from ..foundation.errors import InputError
from ..foundation.files import digest_of, file_digest, read_arrays, write_whole
from .launch import SCRIPT, run_blender

SUFFIXES = (".fbx", ".glb", ".gltf", ".blend")
LARGEST_FILE = 2 << 30
Wanted = Literal["motion", "mesh"]


@dataclass(frozen=True)
class Take:
    name: str
    fps: float
    matrices: FloatArray  # (frames, bones, 3, 4), each bone in the world


@dataclass(frozen=True)
class Armature:
    """In the world, y up."""

    names: list[str]
    parents: list[int]  # parents come first
    rest: FloatArray  # (bones, 3, 4)
    takes: list[Take]
    vertices: FloatArray  # (vertices, 3), of the meshes that it moves, at rest
    faces: IntArray  # (faces, 3)
    weights: FloatArray  # (N, 3): vertex, bone and weight


def gltf_header(path: Path) -> dict[str, Any]:
    """Empty for another format, or a file that is broken, which is for Blender to report."""
    with suppress(ValueError, struct.error, RecursionError), path.open("rb") as stream:
        if path.suffix.lower() in (".glb", ".gltf") and path.stat().st_size <= LARGEST_FILE:
            size = struct.unpack("<12xI4x", stream.read(20))[0] if path.suffix.lower() == ".glb" else -1
            return dict(json.loads(stream.read(size)))
    return {}


def companions(path: Path) -> list[Path]:
    with suppress(TypeError, AttributeError):
        uris = [buffer.get("uri", "data:") for buffer in gltf_header(path).get("buffers", [])]
        return [file for uri in uris if not uri.startswith("data:") and (file := path.parent / unquote(uri)).is_file()]
    return []


def extracted(path: Path, what: Wanted) -> Path:
    """The file in the cache."""
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path}: larger than the limit of {LARGEST_FILE >> 30} GB.")
    key = digest_of([what, path.suffix.lower(), *map(file_digest, (SCRIPT, path, *companions(path)))])
    cached = cache_folder("imported") / f"{key[:32]}.npz"
    if not cached.exists():
        with tempfile.TemporaryDirectory(dir=cache_folder("scratch")) as folder:
            run_blender(path, what, out := Path(folder, "out.npz"))
            with out.open("rb") as stream:
                write_whole(cached, stream)
    return cached


def read_armatures(path: Path, what: Wanted) -> list[Armature]:
    arrays = read_arrays(extracted(path, what))
    header = json.loads(str(arrays.pop("header")))
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path}: some of its positions are not numbers.")
    armatures = []
    for number, own in enumerate(header):
        takes = [Take(name, own["fps"], arrays[f"{number}_take{index}"]) for index, name in enumerate(own["takes"])]
        vertices, faces, weights = (
            arrays.get(f"{number}_{name}", np.zeros((0, 3))) for name in ("vertices", "faces", "weights")
        )
        armatures.append(
            Armature(
                own["names"], own["parents"], arrays[f"{number}_rest"], takes, vertices, faces.astype(np.int32), weights
            )
        )
    return armatures
