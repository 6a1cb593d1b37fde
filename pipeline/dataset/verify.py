"""Checking every shard of a dataset: its hash, its counts and its geometry."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...assets.foundation.work import Pool
from ...assets.parts import JOINT_PARTS
from ...assets.skeleton import JOINT_NAMES
from ...render.camera import MILLIMETRES, project
from ...render.frame import Crop
from ..progress import progress
from .reader import Dataset
from .schema import crops_of
from .shard import DAMAGE, GROUP_ROWS, ShardFile

DEEPEST_JOINT = 1.0  # metres behind its surface, in a stout body seen end on
NOISE = 0.02  # metres for each square metre of distance; several steps of any sensor
ROUNDING = 1e-3  # pixels


def verify_dataset(dataset: Dataset, pool: Pool) -> dict[str, str]:
    """What is wrong with each bad shard, by its file's name."""
    dataset.check_reach(pool)
    problems = {}
    with progress(f"Verifying {len(dataset):,} frames", len(dataset)) as advance:
        for shard, problem in zip(dataset.shards, pool.map(_first_problem, dataset.shards), strict=True):
            if problem:
                problems[shard.path.name] = problem
            advance(shard.frames)
    return problems


def _first_problem(_: object, shard: ShardFile) -> str | None:
    try:
        data = shard.path.read_bytes()  # from where it is kept, never from a cached copy
    except FileNotFoundError:
        return "it is missing"
    if len(data) != shard.bytes:
        return f"it has {len(data):,} bytes, not {shard.bytes:,}"
    if hashlib.sha256(data).hexdigest() != shard.sha256:
        return "its SHA-256 is not the manifest's"
    try:
        return next(_problems_inside(pq.ParquetFile(pa.BufferReader(data)), shard), None)
    except DAMAGE as error:
        return f"it cannot be read ({error})"


def _problems_inside(file: pq.ParquetFile, shard: ShardFile) -> Iterator[str]:
    if file.metadata.num_rows != shard.frames:
        yield f"it has {file.metadata.num_rows:,} frames, not {shard.frames:,}"
    expected = shard.first
    for batch in file.iter_batches(GROUP_ROWS, use_threads=False):
        for index, crop in zip(batch["index"].to_pylist(), crops_of(batch, shard.size), strict=True):
            if index != expected:
                yield f"frame {index} stands where {expected} should"
            if problem := _misfit(crop):
                yield f"in frame {index}, {problem}"
            expected += 1


def _misfit(crop: Crop) -> str | None:
    if np.logical_and(crop.labels, crop.depth == 0).any():
        return "a label has no depth"
    if not (company := crop.company):
        return _misplaced(crop)
    people = (
        replace(
            crop, labels=crop.labels * (company.owners == number + 1), joints=joints, visible=company.visible[number]
        )
        for number, joints in enumerate(company.joints)
    )
    return next(filter(None, map(_misplaced, people)), None)


def _misplaced(crop: Crop) -> str | None:
    if not np.isfinite(crop.joints).all():
        return "a joint is not a number"
    seen = np.flatnonzero(crop.visible)
    joints = crop.joints[seen].astype(np.float64)
    pixels = project(joints, crop.own_intrinsics) + 0.5
    columns, rows = np.floor(pixels).astype(np.int64).T
    clear = np.abs(pixels - np.rint(pixels)).min(axis=1, initial=1) > ROUNDING
    inside = (
        (joints[:, 2] > 0) & (columns >= 0) & (rows >= 0) & (rows < len(crop.depth)) & (columns < crop.depth.shape[1])
    )
    fits = inside.copy()
    places, distances = (rows[inside], columns[inside]), joints[inside, 2]
    # In a room, a sensor may smear a reading towards whatever is behind it.
    is_near = np.abs(distances - crop.depth[places] / MILLIMETRES) < DEEPEST_JOINT + NOISE * distances**2
    fits[inside] = JOINT_PARTS[seen[inside], crop.labels[places]] & (is_near | bool(crop.company))
    wrong = seen[clear & ~fits]
    return f"the visible {JOINT_NAMES[wrong[0]]} is not on its own part" if len(wrong) else None
