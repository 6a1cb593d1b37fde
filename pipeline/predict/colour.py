"""Predicting on photos and videos."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageOps

from ...assets.foundation.errors import InputError, blaming
from ...infer.colour.estimator import ColourEstimator, from_the_pelvis
from ...infer.colour.following import ColourTracker
from ...infer.colour.model import ColourModel
from ...infer.colour.placing import lens_of
from ...infer.colour.readings import Reading
from ..colour_files import PHOTOS, VIDEOS, is_video, open_video, read_photo
from ..input_files import find_files
from .request import USUAL_FPS, Request
from .results import Found, Viewing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction(Found):
    picture: Image.Image
    reading: Reading | None


def in_colour(model: ColourModel, request: Request) -> Iterator[Found]:
    files, fps = find_files(request.paths, (*PHOTOS, *VIDEOS), "photos or videos"), request.fps
    if request.bvh and any(map(is_video, files)):
        if len(files) > 1:
            raise InputError("--bvh writes one recording. Name one video, or the photos of one.")
        with open_video(files[0], fps) as video:
            fps = video.fps
    predictions = _predict_files(ColourEstimator(model, request.device), files, request)
    is_calibrated = request.viewing.camera or request.viewing.intrinsics
    for found in request.recorded(predictions, files, fps or USUAL_FPS, _draw):
        yield found if is_calibrated else replace(found, people=list(map(from_the_pelvis, found.people)))


def _draw(found: Prediction) -> Image.Image:
    from ..pictures.colour import photo_picture

    return photo_picture(found.picture, found.reading, list(map(from_the_pelvis, found.people)))


def _predict_files(estimator: ColourEstimator, files: Sequence[Path], request: Request) -> Iterator[Prediction]:
    """Each video is followed by itself. If asked, so are all the photos together."""
    of_photos = ColourTracker(estimator, fps=request.fps or USUAL_FPS) if request.track else estimator
    failures = 0
    for path in files:
        try:
            if is_video(path):
                with open_video(path, request.fps) as video:
                    tracker = ColourTracker(estimator, fps=video.fps or USUAL_FPS)
                    for index, (time, picture) in enumerate(video.frames):
                        yield _predict(tracker, request.viewing, path, index, picture, time)
            else:
                yield _predict(of_photos, request.viewing, path, 0, read_photo(path), None)
        except InputError as error:
            if request.track or len(files) == 1:  # a recording with a gap would be out of time
                raise
            log.warning("%s", error)
            failures += 1
    if failures:
        raise InputError(f"{failures:,} of the {len(files):,} files could not be used, as told above.")


def _predict(
    seer: ColourEstimator | ColourTracker,
    viewing: Viewing,
    path: Path,
    index: int,
    picture: Image.Image,
    time: float | None,
) -> Prediction:
    picture = ImageOps.mirror(picture) if viewing.is_mirrored else picture
    with blaming(f"{path}, frame {index}" if index else path):
        intrinsics = viewing.camera.pinhole if viewing.camera else viewing.intrinsics
        lens = viewing.unmirrored(lens_of(intrinsics, picture.size), picture.width) if intrinsics else None
        people, reading = (
            seer.follow(picture, lens, time) if isinstance(seer, ColourTracker) else seer.locate(picture, lens)
        )
    return Prediction(path, index, people, picture.size, picture, reading, time=time)
