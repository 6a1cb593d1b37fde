"""Every stage, in one folder."""

import logging
import time
from contextlib import suppress
from functools import partial
from itertools import count

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, read_json, write_json
from ...assets.foundation.work import Pool
from ...infer.any_model import load_model
from ...infer.colour.model import ColourModel
from ...mocap.poses import SPLITS, PoseLibrary
from ..cluster.reach import check_output
from ..dataset.generate import generate_dataset
from ..dataset.manifest import MANIFEST, PLAN
from ..dataset.reader import Dataset
from ..recipe import Recipe
from ..storage.outputs import claimed_file, claimed_folder
from ..storage.run_record import read_record, write_record
from .evaluation import evaluate
from .poses import make_poses
from .stored_recipe import DATASET_KEYS, MODEL_KEYS, read_stored_recipe, store_recipe
from .training import make_model, model_inputs

log = logging.getLogger(__name__)


def run(
    recipe: Recipe, folder: Location, pool: Pool, until: str = "report", overwrite: bool = False, strict: bool = False
) -> None:
    if recipe.method == "network" and until != "poses":
        will_render = overwrite or not (folder / "train" / MANIFEST).exists()
        _check_network(recipe, until != "dataset" and will_render)
    with claimed_folder(folder, read_record) as old:
        read_stored_recipe(folder)  # an invalid one is reported before any work
        times = (old or {}).get("seconds", {})
        write_record(folder, times)
        if until != "poses":
            check_output(pool, folder)
        stages = {
            "poses": partial(make_poses, folder / "poses.npz", recipe, pool, overwrite, strict),
            "dataset": partial(_generate, folder, recipe, pool, overwrite),
            "train": partial(_train, folder, recipe, pool, overwrite),
            "evaluate": partial(_evaluate, folder, recipe, pool),
        }
        for name, did_work in stages.items():
            started = time.monotonic()
            if did_work():
                times[name] = round(time.monotonic() - started, 2)
                write_record(folder, times)
                for outdated in ("report.html",) if name == "evaluate" else ("report.html", "metrics.json"):
                    (folder / outdated).unlink(missing_ok=True)
            else:
                log.info("Reusing the %s stage's output", name)
            if name == until:
                _archive_stale_outputs(folder, recipe, name)
            store_recipe(folder, recipe, _get_retained_keys(folder, name))
            if name == until:
                return
        from ..report import write_report

        write_report(folder, recipe, times)


def _check_network(recipe: Recipe, needs_weights: bool) -> None:
    """Before the frames are rendered, and not after."""
    if not {"colour", "surface"} <= set(recipe.render.channels):
        raise InputError('a network needs "colour" and "surface" in render.channels. Start from the network preset.')
    if needs_weights:
        from ...train.colour.loop import first_weights

        first_weights(recipe.network, recipe.seed)


def _datasets(folder: Location, recipe: Recipe, *splits: str) -> list[tuple[Location, str, bool]]:
    """Each one's folder, its split, and whether it is of rooms."""
    if recipe.method == "network":  # it tunes nothing, and follows one person
        return [(folder / split, split, False) for split in splits if split != "tune"]
    kinds = (False, True)[: 1 + bool(recipe.dataset.room_images)]
    return [(folder / ("rooms-" * rooms + split), split, rooms) for rooms in kinds for split in splits]


def _generate(folder: Location, recipe: Recipe, pool: Pool, overwrite: bool) -> bool:
    worked = [
        generate_dataset(folder / "poses.npz", own, recipe, split, pool, overwrite, rooms)
        for own, split, rooms in _datasets(folder, recipe, *SPLITS)
    ]
    return any(worked)


def _open_training_datasets(run_directory: Location, recipe: Recipe) -> list[Dataset]:
    return [Dataset(directory) for directory, _, _ in _datasets(run_directory, recipe, "train", "tune")]


def _train(folder: Location, recipe: Recipe, pool: Pool, overwrite: bool) -> bool:
    datasets, path = _open_training_datasets(folder, recipe), folder / "model.npz"
    with claimed_file(path, load_model, overwrite) as old:
        if old and old.about["inputs"] != model_inputs(datasets, recipe) and not overwrite:
            _archive_model(folder)
            store_recipe(folder, recipe)  # now, so that an interrupted run can be resumed from it
    return make_model(datasets, path, recipe, pool, overwrite)


def _find_datasets(run_directory: Location) -> list[Location]:
    """The run's dataset directories, finished or not, whatever the current recipe needs."""
    directories = (run_directory / f"{prefix}{split}" for prefix in ("", "rooms-") for split in SPLITS)
    return [directory for directory in directories if (directory / PLAN).exists()]


def _get_retained_keys(run_directory: Location, stage: str) -> set[str]:
    """The recipe keys that describe existing outputs of the stages after `stage`."""
    keys: set[str] = set()
    if stage == "poses" and _find_datasets(run_directory):
        keys |= DATASET_KEYS
    if stage in ("poses", "dataset") and (run_directory / "model.npz").exists():
        keys |= MODEL_KEYS
    return keys


def _archive_stale_outputs(run_directory: Location, recipe: Recipe, last_stage: str) -> None:
    """Rename the outputs of later stages whose inputs this run has replaced, since no one recipe describes both."""
    is_model_stale = False
    if last_stage == "poses":
        library = PoseLibrary.load(run_directory / "poses.npz")
        for directory in _find_datasets(run_directory):
            plan = read_json(directory / PLAN)["plan"]
            if (plan["poses_sha256"], plan["seed"]) != (library.digest(plan["split"]), recipe.seed):
                _archive_output(run_directory, directory.name)
                is_model_stale |= plan["split"] != "test"
    elif last_stage == "dataset":
        inputs = model_inputs(_open_training_datasets(run_directory, recipe), recipe)
        with suppress(FileNotFoundError, InputError):  # the train stage reports an unreadable model
            model = load_model(run_directory / "model.npz")
            is_model_stale = model.about["inputs"]["data_sha256"] != inputs["data_sha256"]
    if is_model_stale and (run_directory / "model.npz").exists():
        _archive_model(run_directory)


def _archive_model(run_directory: Location) -> None:
    _archive_output(run_directory, "model", ".npz")
    for name in ("report.html", "metrics.json"):
        (run_directory / name).unlink(missing_ok=True)


def _archive_output(run_directory: Location, stem: str, suffix: str = "") -> None:
    """Rename an output to STEM-N, with the first free N."""
    candidates = (run_directory / f"{stem}-{number}{suffix}" for number in count(1))
    target = next(path for path in candidates if not path.exists())
    (run_directory / f"{stem}{suffix}").replace(target)
    log.info("The earlier %s is kept as %s", stem if suffix else f"{stem} dataset", target)


def _evaluate(folder: Location, recipe: Recipe, pool: Pool) -> bool:
    model = load_model(folder / "model.npz")
    if isinstance(model, ColourModel):
        from . import network

        scores = network.evaluate(model, network.open_labelled([folder / "test"])[0], pool)
    else:
        lone, *rooms = (
            evaluate(model, {own: Dataset(own).crops}, pool) for own, _, _ in _datasets(folder, recipe, "test")
        )
        scores = lone | ({"rooms": rooms[0]} if rooms else {})
    write_json(folder / "metrics.json", scores)
    return True
