"""Predicting on files of depth frames."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...assets.foundation.arrays import Array, IntArray
from ...assets.foundation.errors import InputError, blaming
from ...infer import CameraFile, Person, PoseEstimator, Rectifier, Tracker
from ...infer.depth import as_millimetres
from ...infer.estimator import BATCH_SIZE
from ...infer.model import Method, Model
from ..depth_files import build_pinhole, find_depth_files, get_expected_size, read_calibration, read_depth
from .request import USUAL_FPS, Request
from .results import Found, Viewing
from .units import diagnose_unit

MAX_BATCH_BYTES = 1 << 28  # of frames as they are stored


@dataclass(frozen=True)
class PreparedFrame:
    """A frame that is ready for `PoseEstimator.predict(depth, rectifier.pinhole)`."""

    source: Path
    index: int  # within its file
    raw: Array  # (H, W), as stored
    depth: IntArray  # uint16 millimetres, rectified
    rectifier: Rectifier


@dataclass(frozen=True)
class Prediction(Found):
    depth: IntArray  # uint16 millimetres, rectified
    rectifier: Rectifier

    def restore_people(self, viewing: Viewing) -> list[Person]:
        return list(map(self.rectifier.restore_person, self.people))


def in_depth(model: Model, method: Method | None, request: Request) -> Iterable[Found]:
    def draw(found: Prediction) -> Any:
        from ..pictures.figures import prediction_picture

        pinhole = found.rectifier.pinhole
        return prediction_picture(found.depth, estimator.label(found.depth, pinhole), np.array(pinhole), found.people)

    estimator, files = PoseEstimator(model, request.device, method), find_depth_files(request.paths)
    predictions, fps = _predict_frames(estimator, prepare_frames(files, request.viewing)), request.fps or USUAL_FPS
    return request.recorded(_tracked(predictions, fps) if request.track else predictions, files, fps, draw)


def prepare_frames(files: Sequence[Path], viewing: Viewing) -> Iterator[PreparedFrame]:
    """Read, check and rectify each frame of `files`. Consecutive frames of one camera share a `Rectifier`."""
    get_rectifier = lru_cache(maxsize=1)(Rectifier)
    scale = viewing.camera.metres_per_unit if viewing.camera and viewing.depth_scale is None else viewing.depth_scale
    for path in files:
        calibration = _get_calibration(path, viewing)
        with blaming(path):
            expected_size = get_expected_size(calibration)
        for index, raw in enumerate(read_depth(path, expected_size)):
            with blaming(_describe_frame(path, index)):
                depth = as_millimetres(raw, scale)
                rectifier = get_rectifier(viewing.camera or _build_camera(calibration, depth.shape, viewing))
                depth = rectifier.rectify_millimetres(depth)
            yield PreparedFrame(path, index, raw, depth, rectifier)


def _get_calibration(path: Path, viewing: Viewing) -> dict[str, Array]:
    if viewing.camera:
        return {"intrinsics": np.array(viewing.camera.intrinsics), "size": np.array(viewing.camera.size)}
    return {"intrinsics": np.array(viewing.intrinsics)} if viewing.intrinsics else read_calibration(path)


def _build_camera(calibration: dict[str, Array], shape: tuple[int, ...], viewing: Viewing) -> CameraFile:
    if "intrinsics" not in calibration:
        raise InputError(
            "the camera's intrinsics are unknown. Give --intrinsics FX,FY,CX,CY, or --camera with a camera file or a "
            "preset, or store an array named intrinsics in an .npz."
        )
    pinhole = build_pinhole(calibration, shape)
    return CameraFile(pinhole.size, pinhole.intrinsics, mirrored=viewing.is_mirrored, roll=viewing.roll)


def _describe_frame(path: Path, index: int) -> str:
    return f"{path}, frame {index}" if index else str(path)


def _batch_frames(frames: Iterable[PreparedFrame]) -> Iterator[list[PreparedFrame]]:
    """Group consecutive frames of one camera. Batches start small, so that the first results come quickly."""
    max_frame_count = BATCH_SIZE * (os.process_cpu_count() or 1)
    batch: list[PreparedFrame] = []
    try:
        for frame_count, frame in enumerate(frames, 1):
            if batch and frame.rectifier is not batch[0].rectifier:
                yield batch
                batch = []
            batch.append(frame)
            is_full = len(batch) == max_frame_count or len(batch) * frame.raw.nbytes >= MAX_BATCH_BYTES
            if is_full or 2 * len(batch) >= frame_count:
                yield batch
                batch = []
    except InputError, OSError:
        if batch:  # the frames before an unreadable one still get their results
            yield batch
        raise
    if batch:
        yield batch


def _predict_frames(estimator: PoseEstimator, frames: Iterable[PreparedFrame]) -> Iterator[Prediction]:
    is_unit_known, frame_count = False, 0
    for batch in _batch_frames(frames):
        pinhole = batch[0].rectifier.pinhole
        with blaming(_describe_frame(batch[0].source, batch[0].index)):
            results = estimator.predict_many(np.stack([frame.depth for frame in batch]), pinhole)
        for frame in batch:
            with blaming(_describe_frame(frame.source, frame.index)):
                people = next(results)
            frame_count += 1
            if not is_unit_known and frame_count.bit_count() == 1:  # at powers of two, so that empty rooms stay fast
                is_unit_known = diagnose_unit(estimator.model, frame.source, frame.raw, frame.rectifier, people)
            yield Prediction(frame.source, frame.index, people, pinhole.size, frame.depth, frame.rectifier)


def _tracked(predictions: Iterable[Prediction], fps: float) -> Iterator[Prediction]:
    """All the frames are taken for one recording, in order."""
    tracker, pinhole = None, None
    for found in predictions:
        if not tracker:
            tracker, pinhole = Tracker(found.rectifier.pinhole, found.size, fps), found.rectifier.pinhole
        if found.rectifier.pinhole != pinhole:
            raise InputError(
                f"{found.source}: its size or intrinsics are not the earlier frames'. --track follows one recording."
            )
        yield replace(found, people=tracker.update(found.people))
