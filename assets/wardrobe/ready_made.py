"""Wearing the user's MakeHuman garments, in place of the generated ones that they stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..body import Body
from ..figure import Surface, Wear, label_texels
from ..foundation.arrays import BoolArray, FloatArray
from ..imported.mhclo import Garment
from ..makehuman.model import BodyModel
from ..makehuman.shape import Shape, base_mesh, build_body
from ..simplify import vertex_areas
from .fitting import Fitting
from .garments import Shoes, Skirt, Top, Trousers
from .headwear import Headwear
from .outfit import Outfit

REPLACES = {
    "outfit": (Top, Trousers, Skirt),
    "top": (Top,),
    "bottom": (Trousers, Skirt),
    "shoes": (Shoes,),
    "hair": (Headwear,),
    "hat": (Headwear,),
    "accessory": (),
}
WEAR = {"top": Wear.TOP, "bottom": Wear.BOTTOM, "shoes": Wear.SHOES, "hair": Wear.HAIR, "hat": Wear.HAT}
HAT_SHARE, ACCESSORY_SHARE = 0.12, 0.2
OTHER_SEX = 0.05  # the odds of a garment that is tagged for it
FREE = 0.04  # metres from the skin, past which the inside of a garment can be seen


@dataclass(frozen=True)
class Fitted:
    """A layer of an outfit."""

    surface: Surface
    hidden: BoolArray  # (body's vertices,)

    def put_on(self, fitting: Fitting) -> None:
        fitting.extras.append(self.surface)
        fitting.hidden |= self.hidden


class Wardrobe:
    def __init__(self, garments: Sequence[Garment], full: BodyModel, light: BodyModel) -> None:
        """They are worn by the `light` model, and made as light."""
        self.garments, self._full, self._light = garments, full, light
        self._prepared: dict[int, tuple[Garment, Fitted]] = {}

    def choose(self, male: float, rng: np.random.Generator) -> list[int]:
        def pick(*slots: str) -> list[int]:
            numbers = [number for number, one in enumerate(self.garments) if one.about["slot"] in slots]
            odds = np.array(
                [OTHER_SEX if self.garments[one].about["male"] == 1 - round(male) else 1 for one in numbers]
            )
            return [int(rng.choice(numbers, p=odds / odds.sum()))] if numbers else []

        clothes = pick("outfit", "top", "bottom")
        slots = [self.garments[number].about["slot"] for number in clothes]
        clothes += pick(*({"top": "bottom", "bottom": "top"}.get(slot, "") for slot in slots))
        on_head = (pick("hat") if rng.random() < HAT_SHARE else []) or pick("hair")
        return clothes + pick("shoes") + on_head + (pick("accessory") if rng.random() < ACCESSORY_SHARE else [])

    def worn_over(self, outfit: Outfit, numbers: list[int], shape: Shape) -> Outfit:
        replaced = tuple(kind for number in numbers for kind in REPLACES[self.garments[number].about["slot"]])
        base, layers = base_mesh(self._full, self._light, shape), []
        for garment, on_adult in map(self._prepare, numbers):
            layers.append(replace(on_adult, surface=replace(on_adult.surface, vertices=garment.fitted(base))))
        return Outfit(outfit.kind, (*(layer for layer in outfit.layers if not isinstance(layer, replaced)), *layers))

    @cached_property
    def _adult(self) -> tuple[Body, FloatArray]:
        return build_body(self._light, Shape()), base_mesh(self._full, self._light, Shape())

    def _prepare(self, number: int) -> tuple[Garment, Fitted]:
        if number not in self._prepared:
            (adult, base), whole = self._adult, self.garments[number]
            # As many triangles for its area as the body has.
            density = len(adult.faces) / vertex_areas(adult.vertices, adult.faces).sum()
            garment = whole.simplified(round(density * vertex_areas(whole.fitted(base), whole.faces).sum()) + 200)
            vertices, weights, faces = garment.fitted(base), garment.weights(self._full), garment.faces
            slot = garment.about["slot"]
            wear = np.where(
                vertices[:, 1] > adult.at("pelvis")[1], WEAR.get(slot, Wear.TOP), WEAR.get(slot, Wear.BOTTOM)
            )
            is_free = np.asarray(KDTree(base[: len(self._full.weights)]).query(vertices)[0]) > FREE
            faces = np.concatenate([faces, faces[is_free[faces].any(axis=1) | (slot == "hair"), ::-1]])
            texels = label_texels(vertices, faces, weights, adult.joints)
            surface = Surface(vertices, faces, weights, texels, wear)
            self._prepared[number] = garment, Fitted(surface, np.isin(self._light.base_vertices, garment.hides))
        return self._prepared[number]
