"""The pair of HDF5 files of the ITOP dataset (Haque et al., ECCV 2016): depth maps, and labels."""

import tempfile
import zlib
from collections import defaultdict
from typing import Any

import h5py
import numpy as np

from ...assets.foundation.arrays import Array
from ...assets.foundation.cache import cache_folder
from ...assets.foundation.files import Location, write_whole
from ...assets.foundation.work import Advance, Pool
from ...assets.parts import PART_NAMES
from ...assets.skeleton import JOINT
from ...render.camera import MILLIMETRES, project
from ..dataset.reader import Dataset
from .format import Format, Numbered, by_shard
from .frame_files import QUICK

# ITOP's joints in its order, by our names.
NAMES = (
    *("head", "neck"),
    *(f"{side}_{joint}" for joint in ("shoulder", "elbow", "hand") for side in ("right", "left")),
    "spine",
    *(f"{side}_{joint}" for joint in ("hip", "knee", "foot") for side in ("right", "left")),
)
JOINTS = [JOINT[name] for name in NAMES]
# The joint whose segment each of our parts falls in.
OWNERS = {
    part: joint
    for joint, parts in {
        "head": ("head_upper", "head_lower"),
        "neck": ("neck",),
        "spine": ("torso_upper",),
        "*shoulder": ("shoulder",),
        "*elbow": ("arm_upper", "elbow", "arm_lower"),
        "*hand": ("wrist", "hand"),
        "*hip": ("torso_lower",),
        "*knee": ("leg_upper", "knee", "leg_lower"),
        "*foot": ("ankle", "foot"),
    }.items()
    for part in parts
}


def _segment_of(name: str) -> int:
    side, _, part = name.partition("_")
    return NAMES.index(OWNERS[part or name].replace("*", f"{side}_"))


SEGMENTS = np.array([-1, *map(_segment_of, PART_NAMES[1:])], np.int8)

DEPTH, LABELLED = "depth_map", "labels"
IMAGES = {(DEPTH, "data"): np.float32, (LABELLED, "segmentation"): np.int8}  # half floats would lose millimetres
Key = tuple[str, str]  # the file, and the array in it


def _convert(_: Location, frames: Numbered) -> tuple[dict[Key, list[bytes]], dict[Key, Array]]:
    """Images as finished HDF5 chunks, so that the workers do the compressing; and the other arrays."""
    chunks: dict[Key, list[bytes]] = defaultdict(list)
    rows: dict[Key, list[Any]] = defaultdict(list)
    for index, frame in frames:
        is_first = frame.instances == 1  # ITOP has one person a frame
        images: list[Array] = [frame.depth / np.float32(MILLIMETRES), SEGMENTS.take(frame.labels * is_first)]
        for key, image in zip(IMAGES, images, strict=True):
            chunks[key].append(zlib.compress(image.data, QUICK))
        joints = np.nan_to_num(frame.joints[JOINTS], nan=-1)
        for file in (DEPTH, LABELLED):
            rows[file, "id"].append(np.bytes_(f"{index // 100_000:02d}_{index % 100_000:05d}"))
        values = {
            "is_valid": np.uint8(is_first.any() and len(frame.people) == 1),
            "visible_joints": frame.visible[JOINTS].astype(np.int16),
            "image_coordinates": np.rint(project(joints, frame.intrinsics)).clip(-32768, 32767).astype(np.int16),
            "real_world_coordinates": joints * np.array([1, -1, 1], np.float32),  # ITOP's y is up
            "intrinsics": frame.intrinsics,
        }
        for name, value in values.items():
            rows[LABELLED, name].append(value)
    return dict(chunks), {key: np.array(values) for key, values in rows.items()}


def _limit_cache(file: Any) -> None:
    """Or HDF5 keeps the index of more and more chunks in memory."""
    config = file.id.get_mdc_config()
    config.set_initial_size, config.initial_size, config.min_size, config.max_size = True, *[1 << 18] * 3
    file.id.set_mdc_config(config)


def _write(dataset: Dataset, folder: Location, pool: Pool, advance: Advance) -> None:
    count, image = len(dataset), dataset.shards[0].size[::-1]
    scratch = cache_folder("scratch")
    with tempfile.TemporaryFile(dir=scratch) as depth, tempfile.TemporaryFile(dir=scratch) as labels:
        with h5py.File(depth, "w") as depth_file, h5py.File(labels, "w") as labels_file:
            files = {DEPTH: depth_file, LABELLED: labels_file}
            for file in files.values():
                _limit_cache(file)
                file.attrs["credits"] = " ".join(dataset.credits)
            images = {
                key: files[key[0]].create_dataset(
                    key[1], (count, *image), dtype, chunks=(1, *image), compression="gzip"
                )
                for key, dtype in IMAGES.items()
            }
            for shard, (chunks, rows) in zip(
                dataset.shards, by_shard(_convert, dataset, folder, pool, advance), strict=True
            ):
                for key, own in chunks.items():
                    for index, chunk in enumerate(own, shard.first):
                        images[key].id.write_direct_chunk((index, 0, 0), chunk)
                for (name, array), values in rows.items():
                    dtype = f"S{max(len(str((count - 1) // 100_000)), 2) + 6}" if array == "id" else values.dtype
                    stored = files[name].require_dataset(array, (count, *values.shape[1:]), dtype)
                    stored[shard.first : shard.first + shard.frames] = values
        for name, stream in ((DEPTH, depth), (LABELLED, labels)):
            write_whole(folder / f"ITOP_side_{dataset.split}_{name}.h5", stream)


ITOP = Format(
    _write,
    {"": r"ITOP_side_\w+_(depth_map|labels)\.h5"},
    lambda dataset: 2,
    extra_bytes=2000,
    needs_one_size=True,
    revision=2,
)
