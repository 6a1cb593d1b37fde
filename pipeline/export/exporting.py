"""The formats, and what they share: a claimed folder, a check of room, and a record of what was exported."""

import os
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from ...assets.foundation.cache import cache_folder
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, digest_of, stamp, stamped_json, write_json
from ...assets.foundation.retrying import retrying
from ...assets.foundation.work import Pool
from ..cluster.reach import check_output
from ..dataset.reader import Dataset
from ..progress import progress
from ..storage.outputs import can_reuse, claimed_folder
from ..storage.room import check_room
from .coco import COCO
from .format import MARK, Format
from .itop import ITOP
from .png import PNG
from .webdataset import WEBDATASET

FORMATS = {"png": PNG, "webdataset": WEBDATASET, "coco": COCO, "itop": ITOP}
VERSION = 1


def export_dataset(dataset: Dataset, name: str, folder: Location, pool: Pool, overwrite: bool = False) -> bool:
    """Returns whether any work was done."""
    form = FORMATS[name]
    inputs = {
        "kind": name,
        "credits_sha256": digest_of(dataset.credits),
        "frames_sha256": digest_of([shard.sha256 for shard in dataset.shards]),
    }
    if form.needs_one_size and len({shard.size for shard in dataset.shards}) > 1:
        raise InputError(f"{dataset.path} has images of several sizes, and a {name} file holds one. Export its parts.")
    record = stamp("export", VERSION) | {
        "inputs": inputs,
        "revision": form.revision,
        "frames": len(dataset),
        "split": dataset.split,
        "joint_names": dataset.joint_names,
        "part_names": dataset.part_names,
        "chart_names": dataset.chart_names,
        "credits": dataset.credits,
        "sources": list(map(asdict, dataset.sources)),
    }
    with claimed_folder(folder, lambda folder: stamped_json(folder / MARK, "export", VERSION)) as old:
        earlier = None
        if old:
            is_same = can_reuse(folder, old.get("inputs", {}), inputs, overwrite)
            if not (earlier := FORMATS.get(old.get("inputs", {}).get("kind"))):
                raise InputError(f"{folder} holds an export that this release does not know. Choose another --out.")
            is_whole = old.get("finished") and sum(1 for _ in _files_of(form, folder)) == form.file_count(dataset)
            if is_same and is_whole and old.get("revision", 1) == form.revision and not overwrite:
                return False
        dataset.check_reach(pool)
        check_output(pool, folder)
        to_go = list(_files_of(earlier, folder)) if earlier else []
        size = sum(shard.bytes for shard in dataset.shards) + len(dataset) * form.extra_bytes
        if "colour" in dataset.channels and form is not ITOP:  # which is no longer a JPEG
            size += sum(2 * shard.frames * shard.size[0] * shard.size[1] for shard in dataset.shards)
        check_room(folder, size, to_go)
        if old:
            write_json(folder / MARK, old | {"finished": False})
        for path in to_go:
            path.unlink(missing_ok=True)
        write_json(folder / MARK, record | {"finished": False})
        with progress(f"Exporting {len(dataset):,} frames", len(dataset)) as advance:
            # Writes to the folder try again by themselves; what is left to fail is the scratch for large files.
            retrying(cache_folder("scratch"), lambda: form.write(dataset, folder.absolute(), pool, advance))
        if isinstance(folder, Path):
            os.sync()
        write_json(folder / MARK, record | {"finished": True})
    return True


def _files_of(form: Format, folder: Location) -> Iterator[Location]:
    """Only those that an export wrote: the user may have put others beside them."""
    for place, pattern in form.files.items():
        inside = folder / place if place else folder
        yield from (path for path in inside.glob("*") if re.fullmatch(pattern, path.name))
