"""Reading photos and videos."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..assets.foundation.errors import InputError, blaming, missing_extra
from ..infer.colour.pictures import as_rgb

# Pillow reads HEIC only with a plug-in, but an iPhone's photos should get an error, and not be passed over.
PHOTOS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".ppm", ".pgm", ".heic")
VIDEOS = (".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".gif")
# Playlists are not among them: one with a video's name could make FFmpeg open other files, or the network.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,gif"
# By the signs of a display matrix's first two rows.
TURNS = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}

log = logging.getLogger(__name__)


class Video(NamedTuple):
    fps: float | None
    frames: Iterator[tuple[float | None, Image.Image]]  # as a player shows them, each with its seconds from the first


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS


def read_photo(path: Path, longest: int | None = None) -> Image.Image:
    """Upright and RGB, and shrunk to so many pixels."""
    try:
        with Image.open(path) as image, blaming(path):
            if image.mode.startswith(("I", "F")):
                log.warning("%s is 16-bit grey. If it is a depth frame, it needs a forest, and not a network.", path)
            elif longest:
                image.thumbnail((longest, longest))
            image.load()
            return as_rgb(image)
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        advice = " Convert it to JPEG." * (path.suffix.lower() == ".heic")
        raise InputError(f"{path}: not a readable image ({error}).{advice}") from None


@contextmanager
def open_video(path: Path, fps: float | None = None) -> Iterator[Video]:
    """An `fps` replaces the file's own times, as slow motion needs."""
    try:
        import av
    except ModuleNotFoundError:
        raise missing_extra("video", "nets") from None

    try:
        with av.open(f"file:{path}", options={"format_whitelist": CONTAINERS}) as container:
            stream = container.streams.best("video")
            pictures = _decoded(path, container, stream) if stream else iter(())
            if not (first := next(pictures, None)):
                raise InputError(f"{path}: it has no pictures.")
            start, rate = first[0], fps or stream.average_rate or stream.guessed_rate
            frames = (
                (index / fps if fps else None if time is None else time - start, picture)
                for index, (time, picture) in enumerate(chain([first], pictures))
            )
            yield Video(float(rate) if rate else None, frames)
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a readable video ({error.strerror}).") from None


def _decoded(path: Path, container: Any, stream: Any) -> Iterator[tuple[Any, Image.Image]]:
    from av.video.reformatter import VideoReformatter

    stream.codec_context.thread_type, converter, packets = "AUTO", VideoReformatter(), 0
    for packet in container.demux(stream):
        packets += packet.size > 0
        for frame in packet.decode():
            width = round(frame.width * (stream.sample_aspect_ratio or 1))
            plane = converter.reformat(frame, width, format="rgb0").planes[0]
            picture = Image.frombytes("RGB", (width, frame.height), memoryview(plane), "raw", "RGBX", plane.line_size)
            matrix = frame.side_data.get("DISPLAYMATRIX")
            turn = matrix and TURNS.get(
                tuple(np.rint(np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]] / 65536).clip(-1, 1))
            )
            yield frame.time, picture if turn is None else picture.transpose(turn)
    if 0 < packets < stream.frames:
        log.warning("%s has only %d of the %d frames that it lists. Is it cut short?", path, packets, stream.frames)
