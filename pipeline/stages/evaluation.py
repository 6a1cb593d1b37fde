"""A model and labelled frames in, scores out."""

from collections.abc import Sequence
from typing import Any

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ...assets.foundation.work import Pool
from ...infer.metrics import Outcomes, score, try_model
from ...infer.model import Model
from ...train.frames import Frames
from ..dataset.reader import Dataset
from ..labelled_frames import read_labelled_frames
from ..progress import progress
from .scored_sources import dataset_at, with_sources

BATCH = 100  # frames


def open_labelled(paths: Sequence[Location]) -> tuple[dict[Location, Frames], list[Dataset]]:
    """The frames of datasets, `.npz` files of real frames, and folders of such files; and the datasets among them."""
    sources, datasets = {}, []
    for path in paths:
        if (dataset := dataset_at(path)) is not None:
            datasets.append(dataset)
            sources[path] = dataset.crops
            continue
        files = sorted(path.glob("[!.]*.npz"), key=str) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: neither a dataset nor a folder of labelled frames.")
        sources |= {file: Frames.of(read_labelled_frames(file, BATCH)) for file in files}
    return sources, datasets


def evaluate(model: Model, sources: dict[Location, Frames], pool: Pool) -> dict[str, Any]:
    pool.share(model)
    outcomes = {}
    total = sum(map(len, sources.values()))
    with progress(f"Scoring {total:,} frames", total) as advance:
        for path, frames in sources.items():
            parts = []
            for part in pool.map(try_model, frames.in_batches(BATCH)):
                parts.append(part)
                advance(part.counts["frames"])
            outcomes[path] = Outcomes.join(parts)
    pool.install(None)
    each = {path: score(own, model.method) for path, own in outcomes.items()}
    return with_sources(score(Outcomes.join(list(outcomes.values())), model.method), each)
