"""Datasets in, a model out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, digest_of
from ...assets.foundation.work import Pool
from ...infer.any_model import load_model
from ...infer.colour.model import ColourModel
from ...infer.finder import Finder
from ...infer.forest import Forest
from ...infer.judge import Judge
from ...infer.model import Model
from ...render.scene import CameraSettings
from ...train.checkpoint import Checkpoint
from ...train.depth.rounds import TrainingJob, train_networks
from ...train.depth.worker import NetworkName
from ...train.frames import Frames
from ...train.judging import teach_judge
from ...train.trainer import train_forest
from ...train.tuning import tune_proposals
from ...train.views import cut_outs, interleaved
from ...train.voting import learn_votes
from ..dataset.manifest import Source
from ..dataset.reader import Dataset, check_distinct
from ..progress import counted, progress
from ..recipe import Recipe
from ..storage.outputs import can_reuse, claimed_file

IMAGENET_CREDIT = "Network: begun from timm's ResNet weights (Apache 2.0), which were trained on ImageNet."
HELD_OUT_SHARE = 0.1
VOTING_FRAMES = 50_000  # more would only take longer to read
PEOPLE_CUT_OUT = 2  # of each room; few have more


def model_inputs(datasets: Sequence[Dataset], recipe: Recipe) -> dict[str, Any]:
    """All that a model depends on."""
    shards = [shard.sha256 for dataset in datasets for shard in dataset.shards]
    if recipe.method == "network":
        return recipe.plain("method", "seed", "network") | {"data_sha256": digest_of(shards)}
    inputs = recipe.plain("seed", "forest", "refiner", "finder")
    del inputs["forest"]["memory_mb"]
    held_out = {name: getattr(recipe.dataset, name) for name in ("tune_images", "room_tune_images")}
    return inputs | {"data_sha256": digest_of(shards), "dataset": held_out}


def make_model(datasets: Sequence[Dataset], out: Location, recipe: Recipe, pool: Pool, overwrite: bool = False) -> bool:
    """Returns whether any work was done."""
    _check(datasets)
    inputs = model_inputs(datasets, recipe)
    credits = list(dict.fromkeys(credit for dataset in datasets for credit in dataset.credits))
    credits += [IMAGENET_CREDIT] * (recipe.method == "network" and recipe.network.pretrained)
    checkpoint = Checkpoint(out.absolute(), digest_of(inputs))
    with claimed_file(out, load_model, overwrite) as old:
        if is_current := bool(old and can_reuse(out, old.about["inputs"], inputs, overwrite)):
            if old and old.about["credits"] != credits:
                replace(old, about=old.about | {"credits": credits}).save(out)
        else:
            for dataset in datasets:
                dataset.check_reach(pool)
            model = (_teach if recipe.method == "network" else _train)(datasets, recipe, pool, checkpoint)
            replace(model, about=model.about | {"credits": credits, "inputs": inputs}).save(out)
        checkpoint.clear()
    return not is_current


def _teach(datasets: Sequence[Dataset], recipe: Recipe, pool: Pool, checkpoint: Checkpoint) -> Model | ColourModel:
    from .network import teach_network

    training = [dataset for dataset in datasets if dataset.split == "train"]
    about = {"trained_for": [_conditions(source) for dataset in training for source in dataset.sources]}
    weights = teach_network(training, recipe, pool, checkpoint)
    return ColourModel(recipe.network.backbone, recipe.network.size, weights, about)


def _train(datasets: Sequence[Dataset], recipe: Recipe, pool: Pool, checkpoint: Checkpoint) -> Model:
    lone, lone_tuning = _divide(datasets, False, recipe.dataset.tune_images)
    rooms, room_tuning = _divide(datasets, True, recipe.dataset.room_tune_images)
    sources = [source for dataset in datasets if dataset.split == "train" for source in dataset.sources]
    people = interleaved(lone, *(cut_outs(rooms, person) for person in range(PEOPLE_CUT_OUT)))
    settings, seed = recipe.forest, recipe.seed

    with progress(f"Growing {counted(settings.trees, 'tree')} on {len(people):,} frames", settings.trees) as advance:
        forest = Forest(
            train_forest(people, settings, seed, pool, advance, checkpoint), all(map(_is_symmetric, sources))
        )
    image_pixels = max(source.width * source.height for source in sources)
    jobs: dict[NetworkName, TrainingJob] = {
        "refiner": TrainingJob(interleaved(lone, rooms), recipe.refiner, image_pixels)
    }
    if rooms:
        jobs["finder"] = TrainingJob(rooms, recipe.finder, image_pixels)
    with progress(f"Training the {' and the '.join(jobs)}", 1) as advance:
        networks = train_networks(jobs, forest, seed, pool, advance, checkpoint)
    finder = Finder(networks["finder"], Judge.undecided()) if rooms else None

    with progress("Learning offset votes", 1) as advance:
        voters = replace(forest, trees=forest.trees[: settings.voting_trees])
        sample = people.between(len(people) - VOTING_FRAMES, len(people))
        ballots = learn_votes(voters, sample, settings.vote_cells, settings.balance, seed, pool, advance)
    about = {"trained_for": list(map(_conditions, sources)), "distances": _distances(sources)}
    model = replace(Model.untuned(forest, ballots), refiner=networks["refiner"], finder=finder, about=about)
    tuning = lone_tuning + cut_outs(room_tuning.between(0, len(lone_tuning) // 2 or recipe.dataset.tune_images), 0)
    with progress(f"Tuning joint proposals on {len(tuning):,} frames", len(tuning)) as advance:
        model = tune_proposals(model, tuning, pool, advance)
    if not finder:
        return model
    with progress(f"Tuning the finder on {len(room_tuning):,} rooms", len(room_tuning)) as advance:
        return teach_judge(model, room_tuning, pool, advance)


def _check(datasets: Sequence[Dataset]) -> None:
    for dataset in datasets:
        if dataset.split == "test":
            raise InputError(f"{dataset.path} is a test split. Training on it would spoil its scores.")
    check_distinct(datasets)
    if not any(dataset.split == "train" for dataset in datasets):
        raise InputError("none of these datasets is a train split.")


def _divide(datasets: Sequence[Dataset], rooms: bool, tune_images: int) -> tuple[Frames, Frames]:
    """Rooms or lone people, to train on and to tune on. With no tune split, the last training frames are held out."""
    training, tuning = (
        Frames.of(
            [
                shard
                for one in datasets
                if one.split == split
                for shard in one.shards
                if one.source(shard.first).has_rooms == rooms
            ]
        )
        for split in ("train", "tune")
    )
    if tuning:
        return training, tuning.between(0, tune_images)
    kept = len(training) - min(tune_images, int(HELD_OUT_SHARE * len(training)))
    return training.between(0, kept), training.between(kept, len(training)) or training


def _conditions(source: Source) -> dict[str, Any]:
    camera = {name: getattr(source, name) for name in ("frames", "width", "height", "intrinsics")}
    return camera | {
        name: source.recipe[name] for name in ("bodies", "camera", "scene", "rooms", "sensor") if name in source.recipe
    }


def _distances(sources: Sequence[Source]) -> tuple[float, float]:
    """From the camera to the nearest and the furthest person."""
    ends: list[float] = []
    for recipe in (source.recipe for source in sources):
        drops = [height - 1 for height in CameraSettings(**recipe["camera"]).span("elevation")]
        near, far = recipe["scene"]["distance"]
        lone = math.hypot(max(near, 0), drops[0]), math.hypot(max(-near, far), drops[1])
        ends += recipe["rooms"]["distance"] if "rooms" in recipe else lone
    return min(ends), max(ends)


def _is_symmetric(source: Source) -> bool:
    """Whether a frame's mirror image was as likely as the frame."""
    scene, camera = source.recipe["scene"], source.recipe["camera"]
    return bool(
        sum(camera["roll"]) == 0 and (source.has_rooms or (scene["mirror_share"] == 0.5 and sum(scene["heading"]) == 0))
    )
