"""Labelled photos, from a COCO keypoints file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import read_json
from ..assets.skeleton import JOINT_NAMES
from ..infer.colour.scores import TORSO
from ..infer.colour.windows import Window


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    size: tuple[int, int] | None  # that the labels are for
    pixels: FloatArray  # (joints, 2), NaN where not labelled
    window: Window | None  # round them, if others are labelled in the same photo


def read_coco(path: Path) -> list[LabelledPhoto]:
    """The people whose left shoulder and right hip are labelled, since scores are by the distance between those."""
    content, place = read_json(path), "its lists"
    try:
        names = {
            one["id"]: list(map(_plain, one["keypoints"])) for one in content["categories"] if one.get("keypoints")
        }
        images = {image["id"]: image for image in content["images"]}
        people = [one for one in content["annotations"] if one["category_id"] in names]
        crowds, photos = Counter(one["image_id"] for one in people), []
        for person in (one for one in people if one.get("keypoints") and not one.get("iscrowd")):
            place = f"annotation {person.get('id')}"
            image, pixels = images[person["image_id"]], _pixels(person["keypoints"], names[person["category_id"]])
            if np.isfinite(pixels[TORSO, :]).all():
                width, height = int(image.get("width") or 0), int(image.get("height") or 0)
                size = (width, height) if width and height else None
                window = _window_of(person.get("bbox"), pixels) if crowds[image["id"]] > 1 else None
                photos.append(LabelledPhoto(_find(path, image["file_name"]), size, pixels, window))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not a COCO keypoints file (in {place}: {reason}).") from None
    if names and not people:
        raise InputError(f"{path}: no annotation's category_id is one of those with keypoints, {list(names)}.")
    if not photos:
        raise InputError(f"{path}: nobody in it has keypoints named left_shoulder and right_hip, which scores need.")
    return photos


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _pixels(values: list[float], names: list[str]) -> FloatArray:
    if len(values) != 3 * len(names):
        raise ValueError(f"{len(values)} numbers for {len(names)} keypoints")
    points = np.array(values, float).reshape(-1, 3)
    labelled = {name: point[:2] for name, point in zip(names, points, strict=True) if point[2] > 0}
    return np.array([labelled.get(_plain(name), (np.nan, np.nan)) for name in JOINT_NAMES])


def _window_of(box: list[float] | None, pixels: FloatArray) -> Window:
    if not box:
        return Window.around(pixels[np.isfinite(pixels[:, 0])])
    left, top, width, height = box
    return Window(left + width / 2, top + height / 2, max(1.2 * width, 1.2 * height, 1))


def _find(labels: Path, name: str) -> Path:
    """COCO's own are in val2017/ and train2017/, beside annotations/."""
    here, name = labels.absolute().parent, name.replace("\\", "/")
    splits = dict.fromkeys((labels.stem.rpartition("_")[2], "val2017", "train2017"))
    for root in (here, here / "images", here.parent, here.parent / "images"):
        for folder in (root, *(root / split for split in splits)):
            if (folder / name).is_file():
                return folder / name
    raise InputError(f"{labels}: its photo {name} is not beside it, in images/, or in val2017/ or train2017/.")
