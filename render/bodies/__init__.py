"""The user's own bodies and clothes, as a recipe names them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...assets.blender import files as blender
from ...assets.cast import CastSettings, OwnAssets
from ...assets.foundation.errors import InputError
from ...assets.imported.baking import SUFFIX, baked, cached_file, load_baked
from ...assets.imported.mhclo import Garment, find_garments, load_garment
from ...assets.imported.props import Prop, load_props
from ...assets.imported.shaped import ShapedBody
from ...assets.imported.smpl import bake_smpl
from ...assets.makehuman.model import BodyModel
from ...mocap.readers import files_behind
from .rigged import bake_rigged

BODY_MODELS: dict[tuple[str, ...], Callable[[Path], ShapedBody]] = {
    (".pkl", ".npz"): bake_smpl,
    blender.SUFFIXES: bake_rigged,
}

log = logging.getLogger(__name__)


def load_assets(settings: CastSettings, model: BodyModel, props: str = "") -> OwnAssets:
    bodies = []
    for entry in settings.models:
        body = load_body(Path(entry.path))
        bodies.append(replace(body, about=body.about | {"licence": entry.licence or body.about["licence"]}))
    paths = find_garments(Path(settings.wardrobe)) if settings.wardrobe else []
    garments = [garment for path in paths if (garment := load_garment(path, model)).about["slot"] != "none"]
    return OwnAssets(
        bodies,
        sorted(garments, key=lambda one: (one.about["name"], one.about["sha256"])),
        load_props(Path(props)) if props else [],
    )


def load_body(path: Path) -> ShapedBody:
    if not path.is_file():
        raise InputError(f"bodies.models: {path} is not a file.")

    def bake() -> ShapedBody:
        log.info("Preparing %s, once", path.name)
        for suffixes, make in BODY_MODELS.items():
            if path.suffix.lower() in suffixes:
                return make(path)
        raise InputError(f"bodies are read from {', '.join(one for own in BODY_MODELS for one in own)} files.")

    try:
        return baked(ShapedBody, [path] if path.suffix == SUFFIX else files_behind(path), bake)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def recall_assets(records: Sequence[dict[str, Any]]) -> OwnAssets:
    """Those that a manifest lists, from the cache."""
    own = OwnAssets()
    for about in records:
        if not (file := cached_file(about)).exists():
            raise InputError(
                f"this needs {about['name']}, which the dataset does not hold. "
                "Run `depthparts assets fetch --recipe RECIPE` with a recipe that names it."
            )
        if "slot" in about:
            own.garments.append(load_baked(Garment, file))
        elif about["kind"] == "prop":
            own.props.append(load_baked(Prop, file))
        else:
            own.bodies.append(load_baked(ShapedBody, file))
    return own
