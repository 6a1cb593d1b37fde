"""Opening a model whose kind is not known."""

from ..assets.foundation.files import Location, open_archive
from .colour.model import ColourModel
from .model import VERSION, Model


def load_model(path: Location) -> Model | ColourModel:
    with open_archive(path, "model", VERSION, ("header",)) as (header, _):
        is_network = header["kind"] == "network"
    return ColourModel.load(path) if is_network else Model.load(path)
