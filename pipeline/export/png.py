"""A PNG of each image, and a JSON file for each frame."""

from ...assets.foundation.files import Location
from ...assets.foundation.work import Advance, Pool
from ...render.frame import CHANNELS
from ..dataset.reader import Dataset
from .format import Format, Numbered, by_shard
from .frame_files import PNG_NAME, as_json, as_png, put, stem_of


def _write_frames(folder: Location, frames: Numbered) -> None:
    for index, frame in frames:
        for name, image in frame.images.items():
            put(folder / name / f"{stem_of(index)}.png", as_png(image))
        put(folder / "joints" / f"{stem_of(index)}.json", as_json(index, frame))


def _write(dataset: Dataset, folder: Location, pool: Pool, advance: Advance) -> None:
    list(by_shard(_write_frames, dataset, folder, pool, advance))


PNG = Format(
    _write,
    dict.fromkeys(("depth", "labels", "instances", *CHANNELS), PNG_NAME) | {"joints": r"\d{8}\.json"},
    lambda dataset: (4 + len(dataset.channels)) * len(dataset),
    extra_bytes=14_000,
)
