"""What a figure needs for colour, normals and surface coordinates, and not for depth."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from .atlas import Atlas
from .figure import Figure, Wear
from .foundation.arrays import BoolArray, FloatArray, IntArray
from .skeleton import BONE, both_sides

ARMS = [BONE[name] for name in both_sides("upper_arm", "forearm", "hand")]


@dataclass(frozen=True)
class Coat:
    points: FloatArray  # (vertices, 3) float32: the place on the reference body that each lies over
    wear: IntArray  # (vertices,) uint8
    is_outer: BoolArray  # (faces,): false for the second side of a sheet, which would cancel the first's normals


def coat_of(figure: Figure, known: IntArray, has_own_clothes: bool, atlas: Atlas) -> Coat:
    """`known` are the reference body's numbers for the first vertices. The rest take the nearest."""
    reference, rest = atlas.body, np.s_[len(known) :]
    bones, weights = figure.vertex_bones[rest], figure.vertex_weights[rest]
    turns = reference.bind @ Rotation.from_quat(figure.bind).inv().as_matrix() * (reference.height / figure.height)
    carried = reference.pivots[bones] + np.matvec(turns[bones], figure.vertices[rest, None] - figure.pivots[bones])
    nearest = atlas.nearest(np.vecmat(weights, carried), (weights * np.isin(bones, ARMS)).sum(axis=1))
    points = reference.vertices[np.r_[known, nearest]].astype(np.float32)

    is_outer = np.zeros(len(figure.faces), bool)
    is_outer[np.unique(np.sort(figure.faces) @ (1 << 40, 1 << 20, 1), return_index=True)[1]] = True
    return Coat(points, _usual_wear(points, atlas) if has_own_clothes else figure.wear, is_outer)


def _usual_wear(points: FloatArray, atlas: Atlas) -> IntArray:
    """For a mesh that came dressed, and does not say where its clothes are."""
    at = atlas.body.at
    levels = at("left_ankle")[1], at("pelvis")[1], at("neck")[1], at("head")[1] + 0.05
    wear = np.array([Wear.SHOES, Wear.BOTTOM, Wear.TOP, Wear.SKIN, Wear.HAIR], np.uint8)[
        np.digitize(points[:, 1], levels)
    ]
    wear[np.abs(points[:, 0]) > at("left_wrist")[0]] = Wear.SKIN
    return wear
