"""The people of a dataset. Person i depends only on the settings, the user's files, the seed, the split and i."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator
from scipy.special import ndtri

from .atlas import Atlas
from .body import ADULT_HEIGHT, Body
from .coat import Coat, coat_of
from .figure import Figure, label_texels
from .foundation.arrays import IntArray
from .foundation.hashing import Draws, key_of
from .foundation.settings import Section, Share, Span, within
from .furniture import Shapes
from .imported.mhclo import Garment
from .imported.props import Prop
from .imported.shaped import ShapedBody
from .makehuman.download import default_body_model
from .makehuman.model import BodyModel
from .makehuman.shape import Shape, build_body, sample_shape
from .wardrobe.outfit import Outfit, dress, sample_outfit
from .wardrobe.ready_made import Wardrobe

FULL_DETAIL = 26756
TYPICAL_HEIGHT, TYPICAL_SPREAD = 1.71, 0.095
Weight = Annotated[float, Field(ge=0, le=1e9)]


class OwnBody(Section):
    path: str = ""
    weight: Weight = 1.0
    dressed: bool | None = None  # in generated clothes; by default, only a model that is known to be bare
    licence: str = ""


class CastSettings(Section):
    """Who appears. Each split has people of its own."""

    people: int = Field(default=400, ge=1, le=10_000)
    """Different dressed people in a split."""
    height: Annotated[Span, within(1.0, 2.2)] = (1.1, 2.05)
    """Metres. People under about 1.5 m are children."""
    typical_share: Share = 0.5
    """The share whose height is drawn as among adults. The rest, and all test people, spread evenly."""
    dressed: bool = True
    """Clothes, shoes, hair and hats."""
    triangles: int = Field(default=0, ge=0, le=FULL_DETAIL)
    """Triangles of a body, from 1500 to 26756; 0 takes as many as the camera can resolve."""
    models: tuple[
        Annotated[OwnBody, BeforeValidator(lambda one: {"path": one} if isinstance(one, str) else one)], ...
    ] = ()
    """Your SMPL files and rigged meshes: "PATH", or {path = "PATH", weight = 1, dressed = true, licence = "..."}."""
    default_weight: Weight = 1.0
    """The weight of the default body beside those models."""
    wardrobe: str = ""
    """A folder of MakeHuman .mhclo hair, clothes and shoes, for the default body."""
    wardrobe_share: Share = 0.5
    """The share of people with that body who wear them. The rest wear generated ones."""

    @field_validator("default_weight")
    @classmethod
    def _check_weights(cls, weight: float, known: ValidationInfo) -> float:
        if not weight and "models" in known.data and not any(one.weight for one in known.data["models"]):
            raise ValueError("with no weight on any of bodies.models either, there would be nobody")
        return weight


@dataclass(frozen=True)
class OwnAssets:
    bodies: list[ShapedBody] = field(default_factory=list)  # one for each of the settings' models
    garments: list[Garment] = field(default_factory=list)
    props: list[Prop] = field(default_factory=list)

    @property
    def records(self) -> list[dict[str, Any]]:
        return (
            [one.about for one in self.bodies]
            + [one.about for one in self.garments]
            + [one.about for one in self.props]
        )


NO_ASSETS = OwnAssets()


class Cast:
    """Builds each person when first asked for."""

    def __init__(
        self,
        model: BodyModel,
        settings: CastSettings,
        seed: int,
        split: str,
        triangles: int,
        own: OwnAssets = NO_ASSETS,
    ) -> None:
        triangles = max(triangles, 1500)
        self.model, self.settings = model.simplified(triangles), settings
        self._bodies = [body.simplified(triangles) for body in own.bodies]
        self._wardrobe = Wardrobe(own.garments, model, self.model)
        self.props = own.props
        self._identity = (seed, split)
        self._full = model
        self._figures: dict[int, Figure] = {}
        self._coats: dict[int, Coat] = {}
        draws = Draws(np.arange(settings.people), seed, split, "cast")
        low, high = settings.height
        typical = TYPICAL_HEIGHT + TYPICAL_SPREAD * ndtri(draws.uniform("typical height"))
        share = 0 if split == "test" else settings.typical_share
        is_typical = (draws.uniform("typical") < share) & (low <= typical) & (typical <= high)
        self.heights = np.where(is_typical, typical, draws.uniform("height", low, high))
        # 0 is the default body, and the user's follow.
        self.kinds = draws.pick("body", np.array([settings.default_weight, *(one.weight for one in settings.models)]))
        self._uses_wardrobe = draws.uniform("wardrobe") < settings.wardrobe_share * settings.dressed * bool(
            own.garments
        )
        # Labelling the usual adult once gives every shape the same part at the same place on the skin.
        adults = build_body(self.model, Shape()), *(body.build(ADULT_HEIGHT) for body in self._bodies)
        self._texels = list(map(_texels_of, adults))

    @cached_property
    def shapes(self) -> Shapes:
        """That a room's things are made of."""
        return Shapes.including(self.props)

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self._full)

    def coat(self, index: int) -> Coat:
        if index not in self._coats:
            kind, figure = self.kinds[index], self[index]
            known = figure.skin[:0] if kind else self.model.base_vertices[figure.skin]
            has_own_clothes = bool(kind) and not self._bodies[kind - 1].about["is_bare"] and not figure.wear.any()
            self._coats[index] = coat_of(figure, known, has_own_clothes, self.atlas)
        return self._coats[index]

    def __getitem__(self, index: int) -> Figure:
        if index not in self._figures:
            shape, outfit = self.describe(index)
            if kind := self.kinds[index]:
                model, wish = self._bodies[kind - 1], self.settings.models[kind - 1].dressed
                body = model.build(shape.height, model.sample_shape(self._generator("shape", index)))
                is_dressed = model.about["is_bare"] if wish is None else wish
                self._figures[index] = dress(body, outfit if is_dressed else Outfit(), self._texels[kind])
            else:
                garments = self._garments(index, shape)
                self._figures[index] = self.build(
                    shape, self._wardrobe.worn_over(outfit, garments, shape) if garments else outfit
                )
        return self._figures[index]

    def describe(self, index: int) -> tuple[Shape, Outfit]:
        """With the default body and generated clothes."""
        rng = self._generator("person", index)
        shape = sample_shape(float(self.heights[index]), rng)
        return shape, sample_outfit(shape.male, rng) if self.settings.dressed else Outfit()

    def files_of(self, index: int) -> list[str]:
        """The names of the user's files that a person is made from."""
        if kind := self.kinds[index]:
            return [self._bodies[kind - 1].about["name"]]
        return [self._wardrobe.garments[one].about["name"] for one in self._garments(index, self.describe(index)[0])]

    def build(self, shape: Shape, outfit: Outfit) -> Figure:
        return dress(build_body(self.model, shape), outfit, self._texels[0])

    def _generator(self, purpose: str, index: int) -> np.random.Generator:
        return np.random.default_rng(key_of(*self._identity, purpose, index))

    def _garments(self, index: int, shape: Shape) -> list[int]:
        return (
            self._wardrobe.choose(shape.male, self._generator("garments", index)) if self._uses_wardrobe[index] else []
        )


def _texels_of(body: Body) -> IntArray:
    return label_texels(body.vertices, body.faces, body.weights, body.joints)


def default_adult() -> Figure:
    return Cast(default_body_model(), CastSettings(people=1), 0, "train", 6000).build(Shape(), Outfit())
