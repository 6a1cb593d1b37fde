"""Body shapes: drawing one at random, and giving it to the model."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ..body import Body, bind_pose
from ..foundation.arrays import FloatArray
from ..rotations import aligning
from ..skeleton import BONE, BONE_NAMES, SIDES, X, Y, Z
from .model import BodyModel

SEXES = ("female", "male")
AGES = {"baby": 1, "child": 11, "young": 25, "old": 90}
ANCESTRIES = ("african", "asian", "caucasian")
LEVELS = ("min", "average", "max")
FEATURES = {
    "arm_length": ("arms/measure-upperarm-length", "arms/measure-lowerarm-length"),
    "leg_length": ("legs/measure-upperleg-height", "legs/measure-lowerleg-height"),
    "shoulders": ("torso/measure-shoulder-dist",),
    "bust": ("torso/measure-bust-circ",),
    "waist": ("torso/measure-waist-circ",),
    "hips": ("torso/measure-hips-circ",),
    "belly": ("stomach/stomach-pregnant",),
    "neck_length": ("neck/measure-neck-height",),
    "head_size": ("head/head-scale-horiz", "head/head-scale-vert", "head/head-scale-depth"),
    "girth": (
        *("torso/torso-scale-depth", "torso/measure-waist-circ", "torso/measure-hips-circ"),
        *("legs/measure-thigh-circ", "legs/measure-calf-circ", "arms/measure-upperarm-circ"),
        "neck/measure-neck-circ",
    ),
}
# Typical stature in metres as a child grows, by age in years.
GROWTH_HEIGHTS, GROWTH_YEARS = (0.75, 1.1, 1.45, 1.6), (1, 5, 11, 14)
ADULT_HEIGHTS = (1.63, 1.77)


@dataclass(frozen=True)
class Shape:
    """A person's build. The defaults are the default adult."""

    height: float = 1.72  # metres
    male: float = 0.5  # 0 to 1
    age: float = 25  # years
    muscle: float = 0.5  # 0 to 1
    weight: float = 0.5  # 0 to 1
    ancestry: tuple[float, ...] = (1 / 3, 1 / 3, 1 / 3)
    features: dict[str, float] = field(default_factory=dict)  # -1 to 1
    fists: tuple[float, ...] = (0.0, 0.0)  # left and right, 0 (relaxed) to 1


def sample_shape(height: float, rng: np.random.Generator) -> Shape:
    child = height < rng.uniform(1.42, 1.56)
    male = rng.random() < (0.5 if child else np.interp(height, (1.52, 1.88), (0.05, 0.95)))
    weight = rng.beta(1.8, 1.6)
    heavy = max(2 * weight - 1, 0) * (0.4 if child else 1)
    features = {name: float(np.clip(rng.normal(0, 0.25), -0.7, 0.7)) for name in FEATURES}
    features["girth"] = heavy * rng.uniform(0, 1)
    features["belly"] = heavy * rng.uniform(0, 0.5)
    return Shape(
        height=height,
        male=rng.uniform(0.85, 1) if male else rng.uniform(0, 0.15),
        age=float(np.interp(height, GROWTH_HEIGHTS, GROWTH_YEARS)) + rng.uniform(0, 1.5)
        if child
        else rng.triangular(17, 25, 85),
        # In this model only little muscle lets weight show as fat.
        muscle=rng.beta(2, 2) * (1 - 0.7 * heavy),
        weight=weight,
        ancestry=tuple(rng.dirichlet(np.ones(3))),
        features=features,
        fists=tuple(rng.beta(0.5, 1.0, 2)),
    )


def build_body(model: BodyModel, shape: Shape) -> Body:
    vertices, landmarks = model.morph(_target_amounts(shape))
    landmarks = dict(zip(landmarks, _stood(np.array([*landmarks.values()]), vertices, shape.height), strict=True))
    pivots = np.array([landmarks[name] for name in BONE_NAMES])
    bind = bind_pose(pivots)
    for side, outwards in zip(SIDES, (X, -X), strict=True):
        wrist, index, middle, little = (landmarks[f"{side}_{name}"] for name in ("hand", "index", "middle", "little"))
        bind[BONE[f"{side}_hand"]] = aligning(outwards, Z, middle - wrist, index - little)
    return Body(_stood(vertices, vertices, shape.height), model.faces, model.weights, pivots, bind)


def base_mesh(full: BodyModel, light: BodyModel, shape: Shape) -> FloatArray:
    """MakeHuman's whole base mesh, where `build_body` puts the light model."""
    points = full.base_mesh(_target_amounts(shape))
    return _stood(points, points[light.base_vertices], shape.height)


def _stood(points: FloatArray, skin: FloatArray, height: float) -> FloatArray:
    stood: FloatArray = (points - Y * skin[:, 1].min()) * (height / np.ptp(skin[:, 1]))
    return stood


def _blend(value: float, knots: tuple[float, ...]) -> list[float]:
    """The share of each knot when `value` is interpolated between them."""
    return [float(np.interp(value, knots, row)) for row in np.eye(len(knots))]


def _target_amounts(shape: Shape) -> dict[str, float]:
    amounts = {f"{name}-{'incr' if amount > 0 else 'decr'}": abs(amount) for name, amount in shape.features.items()}
    for side, fist in zip(SIDES, shape.fists, strict=True):
        amounts |= {f"{side}-fist": fist, f"{side}-relaxed": 1 - fist}
    ages = dict(zip(AGES, _blend(shape.age, tuple(AGES.values())), strict=True))
    muscles = dict(zip(LEVELS, _blend(shape.muscle, (0, 0.5, 1)), strict=True))
    weights = dict(zip(LEVELS, _blend(shape.weight, (0, 0.5, 1)), strict=True))
    # Tall adults are leggier, not just larger; the rest of the height comes from scaling.
    tallness = (shape.height - float(np.interp(shape.male, (0, 1), ADULT_HEIGHTS))) * (shape.age > 16)
    for (sex, sex_share), age in product(zip(SEXES, (1 - shape.male, shape.male), strict=True), AGES):
        share = sex_share * ages[age]
        amounts |= {f"{kind}-{sex}-{age}": share * part for kind, part in zip(ANCESTRIES, shape.ancestry, strict=True)}
        amounts[f"{sex}-{age}-{'max' if tallness > 0 else 'min'}height"] = share * abs(tallness)
        for muscle, weight in product(LEVELS, LEVELS):
            amounts[f"{sex}-{age}-{muscle}muscle-{weight}weight"] = share * muscles[muscle] * weights[weight]
    return amounts
