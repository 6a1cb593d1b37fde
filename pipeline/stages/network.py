"""Training and scoring the network for colour images."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...assets.atlas import Atlas
from ...assets.foundation.arrays import Array
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ...assets.foundation.work import Device, Pool
from ...assets.makehuman.download import default_body_model
from ...assets.makehuman.model import BodyModel
from ...infer.colour.estimator import ColourEstimator
from ...infer.colour.model import ColourModel
from ...infer.colour.scores import Examiner, Tally, scores_of
from ...train.checkpoint import Checkpoint
from ...train.colour.loop import Schedule, first_weights, train_network
from ...train.frames import Frames
from ..cluster.reach import check_output
from ..coco_keypoints import LabelledPhoto, read_coco
from ..colour_files import read_photo
from ..dataset.reader import Dataset
from ..progress import progress
from ..recipe import Recipe
from .scored_sources import dataset_at, with_sources

BATCH = 50  # frames that a worker scores at once

log = logging.getLogger(__name__)


def frames_of(dataset: Dataset) -> Frames:
    frames = dataset.crops_with("colour", "surface")
    if any(source.has_rooms for source in dataset.sources):
        raise InputError(f"{dataset.path} has rooms, and the network follows one person. Generate it without --rooms.")
    return frames


def teach_network(datasets: Sequence[Dataset], recipe: Recipe, pool: Pool, checkpoint: Checkpoint) -> dict[str, Array]:
    frames = sum(map(frames_of, datasets), Frames(()))
    schedule, settings = Schedule(frames, recipe.network, recipe.seed), recipe.network
    work = partial(train_network, schedule, first_weights(settings, recipe.seed), checkpoint, pool.device)
    check_output(pool, checkpoint.model.parent)
    with progress(
        f"Teaching the network on {len(frames):,} frames, in {schedule.steps:,} steps", schedule.steps
    ) as advance:
        done = 0

        def report(steps: int) -> None:
            nonlocal done
            advance(steps - done)
            done = steps

        weights: dict[str, Array] = pool.in_lockstep(work, report, settings.replicas)
    return weights


def open_labelled(paths: Sequence[Location]) -> tuple[dict[Location, Frames | list[LabelledPhoto]], list[Dataset]]:
    """What is in datasets, COCO keypoint files, and folders with such files; and the datasets among them."""
    sources: dict[Location, Frames | list[LabelledPhoto]] = {}
    datasets = []
    for path in paths:
        if (dataset := dataset_at(path)) is not None:
            datasets.append(dataset)
            sources[path] = frames_of(dataset)
        elif files := _keypoint_files(path):
            sources |= {file: read_coco(file) for file in files}
        elif path.exists():
            raise InputError(f"{path}: a network is scored on datasets, and on COCO keypoint files on this machine.")
        else:
            raise InputError(f"{path}: no such file or folder.")
    return sources, datasets


def _keypoint_files(path: Location) -> list[Path]:
    if not isinstance(path, Path):
        return []
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    files = [file for file in files if file.suffix.lower() == ".json" and file.is_file()]
    # COCO's own folder has captions and instances too. If no file has keypoints, reading one says what it lacks.
    chosen = [file for file in files if b'"keypoints"' in file.read_bytes()] or files
    for file in (file for file in files if file not in chosen):
        log.info("Passing over %s, which has no keypoints", file)
    return chosen


def evaluate(model: ColourModel, sources: dict[Location, Frames | list[LabelledPhoto]], pool: Pool) -> dict[str, Any]:
    has_frames = any(isinstance(own, Frames) for own in sources.values())
    pool.install(_examiner, model, pool.device, default_body_model() if has_frames else None)
    tallies, whole, total = {path: Tally() for path in sources}, Tally(), sum(map(len, sources.values()))
    with progress(f"Scoring {total:,} frames", total) as advance:
        for path, own in sources.items():
            if isinstance(own, Frames):
                parts = pool.map(Examiner.try_frames, own.in_batches(BATCH))
            else:
                parts = pool.map(_try_photo, own)
            for part in parts:
                tallies[path].update(part)
                whole.update(part)
                advance(part["frames"])
    pool.install(None)
    return with_sources(scores_of(whole), {path: scores_of(own) for path, own in tallies.items()})


def _examiner(model: ColourModel, device: Device, body: BodyModel | None) -> Examiner:
    return Examiner(ColourEstimator(model, device), Atlas(body) if body else None)


def _try_photo(examiner: Examiner, photo: LabelledPhoto) -> Tally:
    picture = read_photo(photo.path)
    if photo.size and picture.size != photo.size:
        raise InputError(f"{photo.path} is {picture.size} pixels when upright, but its labels are for {photo.size}.")
    return examiner.try_photo(picture, photo.pixels, photo.window)
