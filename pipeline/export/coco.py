"""COCO keypoints, with a mask for each person and colour, or else 8-bit depth, as the images."""

import json
import tempfile
from itertools import pairwise
from typing import Any

import numpy as np

from ...assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ...assets.foundation.cache import cache_folder
from ...assets.foundation.files import Location, pour, write_whole
from ...assets.foundation.work import Advance, Pool
from ...assets.skeleton import JOINT, JOINT_CHAINS, JOINT_NAMES
from ...render.camera import project
from ...render.frame import MOST_PEOPLE, TruePerson
from ..dataset.reader import Dataset
from .format import Format, Numbered, by_shard
from .frame_files import PNG_NAME, as_png, put, stem_of

ANNOTATIONS = "person_keypoints.json"
ABSENT, HIDDEN, VISIBLE = range(3)
MIN_GREY = 32  # keeps the furthest reading distinct from no reading
PERSON = {
    "id": 1,
    "name": "person",
    "supercategory": "person",
    "keypoints": JOINT_NAMES,
    "skeleton": [[JOINT[start] + 1, JOINT[end] + 1] for chain in JOINT_CHAINS for start, end in pairwise(chain)],
}


def equalise_depth(depth: IntArray) -> IntArray:
    """Return uint16 `depth` (H, W) as a histogram-equalised grey image (H, W, 3), uint8.

    The nearest reading is 255, the furthest at least MIN_GREY, and no reading is 0.
    """
    has_reading = depth > 0
    _, inverse, counts = np.unique(depth[has_reading], return_inverse=True, return_counts=True)
    # The square root limits the share of the grey levels that a large flat surface takes.
    weights = np.sqrt(counts)
    ranks = (weights.cumsum() - weights) / weights.sum()
    grey = np.zeros(depth.shape, np.uint8)
    grey[has_reading] = np.rint(255 - (255 - MIN_GREY) * ranks)[inverse]
    return np.dstack([grey] * 3)


def _run_lengths(mask: BoolArray) -> list[int]:
    """Column by column, beginning with a run of background."""
    flat = mask.ravel(order="F")
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    runs: list[int] = np.diff(changes, prepend=0, append=len(flat)).tolist()
    return runs


def _annotation(index: int, number: int, person: TruePerson, lens: FloatArray) -> dict[str, Any] | None:
    mask = person.mask
    columns, rows = np.flatnonzero(mask.any(axis=0)).tolist(), np.flatnonzero(mask.any(axis=1)).tolist()
    if not rows:
        return None
    pixels = project(person.joints, lens).round(2)
    inside = (person.joints[:, 2] > 0) & ((pixels >= -0.5) & (pixels < np.array(mask.shape[::-1]) - 0.5)).all(axis=1)
    states = np.where(person.visible, VISIBLE, np.where(inside, HIDDEN, ABSENT))
    places = np.where(states[:, None] > ABSENT, np.maximum(pixels, 0), 0)
    return {
        "id": MOST_PEOPLE * index + number + 1,  # pycocotools takes 0 for no match
        "image_id": index,
        "category_id": PERSON["id"],
        "iscrowd": 0,
        "area": int(np.count_nonzero(mask)),
        "bbox": [columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]],
        "segmentation": {"size": mask.shape, "counts": _run_lengths(mask)},
        "num_keypoints": int(np.count_nonzero(states)),
        "keypoints": [
            value for place, state in zip(places.tolist(), states.tolist(), strict=True) for value in (*place, state)
        ],
        "keypoints_3d": person.joints.astype(np.float64).round(6).tolist(),
    }


def _items(values: list[dict[str, Any]]) -> bytes:
    return json.dumps(values, separators=(",", ":"))[1:-1].encode()


def _write_images(folder: Location, frames: Numbered) -> tuple[bytes, bytes]:
    """Returns the items of the lists of images and of annotations."""
    images = []
    annotations: list[dict[str, Any]] = []
    for index, frame in frames:
        name, (height, width) = f"{stem_of(index)}.png", frame.depth.shape
        own = {"depth": frame.depth} | frame.channels
        own["images"] = own.pop("colour") if "colour" in own else equalise_depth(frame.depth)
        for place, image in own.items():
            put(folder / place / name, as_png(image))
        images.append(
            {"id": index, "file_name": name, "width": width, "height": height, "intrinsics": frame.intrinsics.tolist()}
        )
        people = (_annotation(index, number, person, frame.intrinsics) for number, person in enumerate(frame.people))
        annotations += filter(None, people)
    return _items(images), _items(annotations)


def _write(dataset: Dataset, folder: Location, pool: Pool, advance: Advance) -> None:
    info = {
        "description": f"Synthetic images of people, {dataset.split} split",
        "contributor": " ".join(dataset.credits),
    }
    head = json.dumps({"info": info, "licenses": [], "categories": [PERSON]})[:-1]
    scratch = cache_folder("scratch")
    # The two lists grow on disk, so that memory does not.
    with tempfile.TemporaryFile(dir=scratch) as whole, tempfile.TemporaryFile(dir=scratch) as annotations:
        whole.write(f'{head}, "images": ['.encode())
        commas = {whole: b"", annotations: b""}
        for pieces in by_shard(_write_images, dataset, folder, pool, advance):
            for stream, piece in zip(commas, pieces, strict=True):
                if piece:
                    stream.write(commas[stream] + piece)
                    commas[stream] = b",\n"
        whole.write(b'], "annotations": [')
        pour(annotations, whole)
        whole.write(b"]}\n")
        write_whole(folder / ANNOTATIONS, whole)


COCO = Format(
    _write,
    {"": ANNOTATIONS} | dict.fromkeys(("images", "depth", "normals", "surface"), PNG_NAME),
    lambda dataset: (1 + len({"colour", *dataset.channels})) * len(dataset) + 1,
    extra_bytes=12_000,
    revision=2,
)
