"""Rendering a split into shards, on a pool of workers."""

import hashlib
import logging
from dataclasses import astuple
from typing import Any

import numpy as np

from ...assets.foundation.files import Location, digest_of
from ...assets.foundation.work import Pool
from ...mocap.poses import PoseLibrary
from ..people import credits_of_people, load_people
from ..progress import as_duration, as_size, counted
from ..recipe import Recipe
from .manifest import SCENE_SETTINGS, Source
from .studio import Cost, Studio
from .writer import Slot, dataset_writer

ROOM_WEIGHT = 8  # a room takes about as many bytes and seconds as so many lone people
TRIAL_FRAMES = 50  # a worker

log = logging.getLogger(__name__)


def generate_dataset(
    poses: Location,
    folder: Location,
    recipe: Recipe,
    split: str,
    pool: Pool,
    overwrite: bool = False,
    rooms: bool = False,
) -> bool:
    """Make the dataset, keeping whatever shards of it are there already. Returns whether any work was done."""
    library, camera = PoseLibrary.load(poses), recipe.camera
    recipe = recipe.model_copy(update={"scene": recipe.scene.placed(camera)})
    has_colour = "colour" in recipe.render.channels
    sections = (*SCENE_SETTINGS, *["rooms"] * rooms, *["colour"] * has_colour)
    count, step = recipe.dataset.count(split, rooms), recipe.dataset.shard_images
    step = max(step // ROOM_WEIGHT, 1) if rooms else step
    inputs: dict[str, Any] = {"split": split, "poses_sha256": library.digest(split)} | recipe.plain(*sections)
    body, own = load_people(recipe, with_props=rooms)
    inputs["assets_sha256"] = digest_of([about["sha256"] for about in own.records])
    photos = []
    if has_colour and recipe.colour.backgrounds and not rooms:
        from ..backgrounds import load_backgrounds

        photos = load_backgrounds(recipe)
        inputs["backgrounds_sha256"] = digest_of([hashlib.sha256(photo).hexdigest() for photo in photos])
    plan = inputs | {"dataset": {"shard_images": step}}

    with dataset_writer(folder, plan, count, pool, overwrite) as writer:
        ranges = (range(first, min(first + step, count)) for first in range(0, count, step))
        if missing := writer.missing([writer.slot(indices, (camera.width, camera.height)) for indices in ranges]):
            pool.install(Studio, library, body, recipe, split, own, rooms, photos)
            total = sum(len(slot.indices) for slot in missing)
            size, seconds = _estimate(missing, total, recipe.bodies.people, pool)
            log.info(
                "%s to render: about %s and %s", counted(len(missing), "shard"), as_size(size), as_duration(seconds)
            )
            writer.fill(
                f"Rendering {total:,} {split} {'rooms' if rooms else 'frames'}",
                Studio.write,
                {slot: slot for slot in missing},
                size,
            )
            pool.install(None)
        used = recipe.plain(*sections, "dataset") | {"poses": (library.inputs or {}).get("poses", {})}
        source = Source(count, camera.width, camera.height, camera.lens(), used, own.records, inputs)
        writer.finish(split, library.credits + credits_of_people(recipe, own.records), [source])
    return bool(missing)


def _estimate(missing: list[Slot], frames: int, people: int, pool: Pool) -> tuple[float, float]:
    """Bytes and seconds."""
    workers = min(pool.size, len(missing))
    trial = max(min(TRIAL_FRAMES, frames // (20 * workers)), 2)
    costs = pool.map(Studio.measure, [slot.indices[:trial] for slot in missing[:workers]])
    cost = Cost(*np.mean(list(map(astuple, costs)), axis=0))
    each = frames / workers
    return frames * cost.frame_bytes, each * cost.frame_seconds + min(people, each) * cost.person_seconds
