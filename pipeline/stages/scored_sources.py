"""What scoring a forest and scoring a network share."""

from typing import Any

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ..dataset.manifest import MANIFEST, PLAN
from ..dataset.reader import Dataset
from ..storage.run_record import read_record


def dataset_at(path: Location) -> Dataset | None:
    """A run's folder is refused, or its own files would be taken for labelled frames."""
    if any((path / name).exists() for name in (MANIFEST, PLAN)):
        return Dataset(path)
    if read_record(path):
        raise InputError(f"{path}: neither a dataset nor a folder of labelled frames. In a run's folder, name test/.")
    return None


def with_sources(whole: dict[str, Any], each: dict[Location, dict[str, Any]]) -> dict[str, Any]:
    """The scores over all the frames, and under `sources`, the headline ones of each of several."""
    headlines = {
        str(path): {key: value for key, value in own.items() if not isinstance(value, dict)}
        for path, own in each.items()
    }
    return whole | ({"sources": headlines} if len(each) > 1 else {})
