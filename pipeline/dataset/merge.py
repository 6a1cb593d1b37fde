"""Joining datasets into one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, digest_of
from ...assets.foundation.work import Pool
from .reader import Dataset, check_distinct
from .shard import ShardFile, encode_shard
from .writer import Slot, dataset_writer


def merge_datasets(datasets: Sequence[Dataset], folder: Location, pool: Pool, overwrite: bool = False) -> None:
    for dataset in datasets:
        if _resolved(dataset.path) == _resolved(folder):
            raise InputError(f"--out {folder} is one of the datasets to merge. Choose a new folder.")
        if dataset.split != datasets[0].split:
            raise InputError(
                f"{datasets[0].path} is a {datasets[0].split} split, but {dataset.path} is a {dataset.split} split. "
                "Mixing them would spoil the scores."
            )
        if dataset.channels != datasets[0].channels:
            raise InputError(f"{datasets[0].path} and {dataset.path} do not have the same render.channels.")
    check_distinct(datasets)
    originals = [shard for dataset in datasets for shard in dataset.shards]
    plan = {"merged_sha256": digest_of([shard.sha256 for shard in originals])}
    total = sum(map(len, datasets))

    with dataset_writer(folder, plan, total, pool, overwrite) as writer:
        for dataset in datasets:
            dataset.check_reach(pool)
        ends = np.cumsum([shard.frames for shard in originals]).tolist()
        slots = {
            writer.slot(range(end - one.frames, end), one.size): one for one, end in zip(originals, ends, strict=True)
        }
        if jobs := {slot: (slot, slots[slot]) for slot in writer.missing(list(slots))}:
            writer.fill(f"Merging {total:,} frames", _renumber, jobs, sum(slots[slot].bytes for slot in jobs))
        credits = list(dict.fromkeys(credit for dataset in datasets for credit in dataset.credits))
        writer.finish(datasets[0].split, credits, [source for dataset in datasets for source in dataset.sources])


def _resolved(folder: Location) -> Location:
    return folder.resolve() if isinstance(folder, Path) else folder


def _renumber(_: object, job: tuple[Slot, ShardFile]) -> ShardFile:
    slot, original = job

    def groups() -> Iterator[pa.Table]:
        for batch in original.batches(0, original.frames):
            indices = pa.array(batch["index"].to_numpy() - original.first + slot.indices[0])
            yield pa.table(batch).set_column(batch.schema.get_field_index("index"), "index", indices)

    return slot.fill(encode_shard(groups()))
