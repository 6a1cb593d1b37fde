"""A run's report: one page that needs no other file."""

import base64
from contextlib import suppress
from importlib.resources import files
from itertools import chain, islice
from typing import Any

import jinja2
from PIL import Image

from ..assets.foundation.errors import InputError
from ..assets.foundation.files import Location, read_json, write_text
from ..assets.parts import PART_NAMES
from ..assets.skeleton import SCORED_JOINTS
from ..infer import PoseEstimator
from ..infer.any_model import load_model
from ..infer.colour.model import ColourModel
from ..infer.model import Model
from ..mocap.poses import PoseLibrary
from ..render.camera import Pinhole
from .dataset.reader import Dataset
from .pictures.figures import coverage_picture, prediction_picture
from .pictures.images import as_picture, contact_sheet
from .pictures.palette import PART_COLOURS
from .recipe import Recipe
from .storage.locations import locate

GALLERY_FRAMES = 24
PREDICTED_FRAMES = 6


def write_report(folder: Location, recipe: Recipe, times: dict[str, float]) -> None:
    library, train, test = (PoseLibrary.load(folder / "poses.npz"), Dataset(folder / "train"), Dataset(folder / "test"))
    model = load_model(folder / "model.npz")
    own = (
        _of_a_network(model, train, test)
        if isinstance(model, ColourModel)
        else _of_a_forest(model, folder, train, test)
    )
    page = load_template().render(
        metrics=read_json(folder / "metrics.json"),
        coverage=_inline(coverage_picture(library.sets["train"].joints, library.distances)),
        library=library,
        images=len(train),
        times=times,
        credits=model.about["credits"],
        recipe=recipe.with_paths(lambda entry: locate(entry).name).to_toml(),
        **own,
    )
    write_text(folder / "report.html", page)


def load_template() -> jinja2.Template:
    """Return the report's template, which escapes its values and rejects undefined ones."""
    source = files("depthparts.pipeline").joinpath("report.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)


def _of_a_forest(model: Model, folder: Location, train: Dataset, test: Dataset) -> dict[str, Any]:
    estimator, predictions = PoseEstimator(model), []
    rooms = Dataset(folder / "rooms-test") if model.finder else None
    for frame in chain(islice(test, PREDICTED_FRAMES), islice(rooms or (), PREDICTED_FRAMES)):
        view = frame.depth, Pinhole(frame.depth.shape[::-1], tuple(frame.intrinsics))
        with suppress(InputError):  # an empty room may be out of range
            predictions.append(
                prediction_picture(frame.depth, estimator.label(*view), frame.intrinsics, estimator.predict(*view))
            )
    return {
        "scored": SCORED_JOINTS,
        "colours": {name: f"#{bytes(colour).hex()}" for name, colour in zip(PART_NAMES, PART_COLOURS, strict=True)},
        "gallery": _inline(contact_sheet(list(train.crops.between(0, GALLERY_FRAMES)))),
        "predictions": {"The first test frames.": list(map(_inline, predictions))},
        "leaves": [len(tree.leaves) for tree in model.forest.trees],
    }


def _of_a_network(model: ColourModel, train: Dataset, test: Dataset) -> dict[str, Any]:
    from .pictures.colour import channel_sheet
    from .pictures.failures import typical_and_worst

    typical, worst = (list(map(_inline, own)) for own in typical_and_worst(model, test, PREDICTED_FRAMES))
    return {
        "network": model,
        "gallery": _inline(channel_sheet(list(islice(train, GALLERY_FRAMES // 2)))),
        "predictions": {"Test frames of middling error.": typical, "The worst of the first test frames.": worst},
    }


def _inline(image: Image.Image) -> str:
    return "data:image/png;base64," + base64.b64encode(as_picture(image)).decode()
