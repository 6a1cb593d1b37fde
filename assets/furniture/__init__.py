"""Furniture and clutter, as a few simple shapes that are stretched and placed.

A thing is a row of THING numbers: its shape, its centre (3), its size (3), its turn about y, its tilt about x before
that, and its material.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ..figure import Material
from ..foundation.arrays import FloatArray, IntArray
from ..imported.props import Prop

THING = 10
SHAPE, CENTRE, SIZE, TURN, TILT, MATERIAL = 0, np.s_[1:4], np.s_[4:7], 7, 8, 9
SHAPES = ("wall", "box", "cylinder", "cushion", "lump", "lump 2", "lump 3", "lump 4")  # the user's props follow
WALL, BOX, CYLINDER, CUSHION, LUMP = range(5)
SMALL_SHAPES = np.array([BOX, BOX, BOX, *range(CYLINDER, len(SHAPES))])
LEG = 0.04  # metres
DARK_SHARE = 0.12  # of things that a sensor loses as it does hair


@dataclass(frozen=True)
class Shapes:
    """Meshes that fill the cube from -0.5 to 0.5, end to end."""

    vertices: FloatArray  # (vertices, 3)
    faces: IntArray  # (faces, 3), in each shape's own numbers
    starts: IntArray  # (shapes + 1, 2), of each one's vertices and faces

    @classmethod
    def including(cls, props: Sequence[Prop]) -> Shapes:
        meshes = [*_simple_shapes(), *((prop.vertices, prop.faces) for prop in props)]
        vertices, faces = zip(*meshes, strict=True)
        starts = np.cumsum([(0, 0), *((len(points), len(corners)) for points, corners in meshes)], axis=0)
        return cls(np.concatenate(vertices, dtype=np.float32), np.concatenate(faces, dtype=np.int32), starts)


def _simple_shapes() -> list[tuple[FloatArray, IntArray]]:
    from trimesh import creation

    box, cylinder, sphere = creation.box(), creation.cylinder(0.5, 1, sections=12), creation.icosphere(2)
    wall = np.array([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)]), np.array([(0, 1, 2), (0, 2, 3)])
    points, rng = np.array(sphere.vertices), np.random.default_rng(0)
    rounded = [points / np.linalg.norm(points, 6, axis=1, keepdims=True)]
    for roughness in (0.03, 0.07, 0.1, 0.14):
        rounded.append(points * (1 + roughness * np.sin(points @ rng.normal(0, 3, (3, 5))).sum(axis=1, keepdims=True)))
    upright = np.array(cylinder.vertices)[:, [1, 2, 0]], np.array(cylinder.faces)
    filling = [((one - one.min(axis=0)) / np.ptp(one, axis=0) - 0.5, np.array(sphere.faces)) for one in rounded]
    return [wall, (np.array(box.vertices), np.array(box.faces)), upright, *filling]


@cache
def kinds() -> dict[str, dict[str, Any]]:
    tables = tomllib.loads(files("depthparts.assets").joinpath("furniture/kinds.toml").read_text())
    for table in tables.values():
        table["size"] = np.transpose(table["size"])
        table["parts"] = np.array([(SHAPES.index(shape), *edges) for shape, *edges in table["parts"]])
    return tables


def sample_size(kind: str, rng: np.random.Generator) -> FloatArray:
    low, high = kinds()[kind]["size"]
    return np.asarray(low + (high - low) * rng.random(3))


def furniture(kind: str, size: FloatArray, rng: np.random.Generator, cluttered: bool = True) -> FloatArray:
    """(things, THING), standing on the floor about the origin."""
    table, corner = kinds()[kind], size * (0.5, 0, 0.5)
    low, high = table["parts"][:, 1::2] * size - corner, table["parts"][:, 2::2] * size - corner
    rows = [things(table["parts"][:, 0], (low + high) / 2, high - low)]
    rows[0][rows[0][:, SHAPE] == LUMP, SHAPE] += rng.integers(4)
    if height := table.get("legs", 0) * size[1]:
        feet = np.array([(x, 0, z) for x in (-1, 1) for z in (-1, 1)]) * (corner - LEG)
        rows.append(things(BOX, np.add(feet, (0, height / 2, 0)), np.array([LEG, height, LEG])))
    if "slats" in table:
        low, high = np.reshape(table["slats"], (3, 2)).T * size - corner
        rows.append(_slats(low, high, rng))
    if "pieces" in table:
        rows.append(_pieces(int(rng.integers(2, table["pieces"] + 1)), size, rng))
    for top in table.get("tops", ()) if cluttered else ():
        loose = clutter(int(rng.integers(4)), rng)
        loose[:, CENTRE] += rng.uniform(-0.8, 0.8, (len(loose), 3)) * corner + (0, top * size[1], 0)
        rows.append(loose)
    whole = np.concatenate(rows)
    whole[:, MATERIAL] = Material.HAIR if rng.random() < DARK_SHARE else Material.CLOTH
    return whole


def _slats(low: FloatArray, high: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Upright bars, level ones, or both."""
    rows = []
    for axis in ((0,), (1,), (0, 1))[rng.integers(3)]:
        count = int(rng.integers(3, 8))
        bars = things(BOX, np.tile((low + high) / 2, (count, 1)), high - low)
        bars[:, SIZE][:, axis] *= rng.uniform(0.2, 0.7) / count
        bars[:, CENTRE][:, axis] = np.linspace(low[axis], high[axis], count)
        rows.append(bars)
    return np.concatenate(rows)


def _pieces(count: int, size: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Rods, plates and lumps at any angle. Rooms hold more kinds of thing than any list has."""
    sizes = np.maximum(size * rng.random((count, 3)) ** 2, 0.03)
    sizes[:, 1] = size[1] * rng.uniform(0.1, 0.8, count)
    centres = (size - sizes) * rng.uniform(-0.5, 0.5, (count, 3)) + size * (0, 0.5, 0)
    rows = things(SMALL_SHAPES[rng.integers(len(SMALL_SHAPES), size=count)], centres, sizes)
    rows[:, TURN], rows[:, TILT] = rng.uniform(0, np.pi, count), rng.normal(0, 0.6, count) * (rng.random(count) < 0.6)
    return rows


def clutter(count: int, rng: np.random.Generator) -> FloatArray:
    """Small things that stand on the floor at the origin."""
    sizes = np.exp(rng.uniform(np.log(0.06), np.log(0.45), (count, 3)))
    rows = things(SMALL_SHAPES[rng.integers(len(SMALL_SHAPES), size=count)], sizes * (0, 0.5, 0), sizes)
    rows[:, TURN] = rng.uniform(0, np.pi, count)
    return rows


def things(shapes: Any, centres: FloatArray, sizes: FloatArray | float) -> FloatArray:
    rows = np.zeros((len(centres), THING))
    rows[:, SHAPE], rows[:, CENTRE], rows[:, SIZE], rows[:, MATERIAL] = shapes, centres, sizes, Material.CLOTH
    return rows


def moved(rows: FloatArray, turn: FloatArray | float, place: FloatArray) -> FloatArray:
    """Turned about the vertical through the origin, and then shifted: all alike, or each by its own."""
    rows, cosine, sine, x, z = rows.copy(), np.cos(turn), np.sin(turn), rows[:, 1], rows[:, 3]
    rows[:, 1], rows[:, 3] = cosine * x + sine * z, cosine * z - sine * x
    rows[:, CENTRE] += place
    rows[:, TURN] += turn
    return rows
