"""From a recipe to its people."""

from typing import Any

from ..assets.cast import NO_ASSETS, Cast, OwnAssets
from ..assets.makehuman.download import CREDIT, default_body_model
from ..assets.makehuman.model import BodyModel
from ..render.bodies import load_assets
from ..render.renderer import triangles_needed
from .recipe import Recipe
from .storage.copies import on_this_machine


def load_people(recipe: Recipe, with_props: bool = True) -> tuple[BodyModel, OwnAssets]:
    """All that a worker needs to build them, so that it needs none of the files."""
    entries = [
        *(one.path for one in recipe.bodies.models),
        *filter(None, [recipe.bodies.wardrobe, recipe.rooms.props * with_props]),
    ]
    with on_this_machine(entries) as paths:
        here = dict(zip(entries, map(str, paths), strict=True))
        body = default_body_model()
        local = recipe.with_paths(lambda entry: here.get(entry, entry))
        return body, load_assets(local.bodies, body, local.rooms.props * with_props)


def cast_of(body: BodyModel, recipe: Recipe, split: str, own: OwnAssets = NO_ASSETS) -> Cast:
    triangles = recipe.bodies.triangles or triangles_needed(recipe.camera, recipe.scene, recipe.sensor)
    return Cast(body, recipe.bodies, recipe.seed, split, triangles, own)


def group_of(about: dict[str, Any]) -> str:
    return "Clothes" if "slot" in about else "Props" if about["kind"] == "prop" else "Bodies"


def credits_of_people(recipe: Recipe, records: list[dict[str, Any]]) -> list[str]:
    names: dict[tuple[str, str], list[str]] = {}
    for about in records:
        terms = (about["licence"] or "licence not known") + (f"; by {about['author']}" if about.get("author") else "")
        names.setdefault((group_of(about), terms), []).append(about["name"])
    own = [f"{what}: {', '.join(files)} ({terms})." for (what, terms), files in names.items()]
    return [CREDIT] * bool(recipe.bodies.default_weight) + own
