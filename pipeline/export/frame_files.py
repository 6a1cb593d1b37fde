"""A frame as the small files that several formats are made of."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image

from ...assets.foundation.arrays import Array
from ...assets.foundation.files import Location
from ...assets.foundation.retrying import retrying
from ...render.camera import project
from ...render.frame import Frame
from ..pictures.palette import PART_COLOURS, normal_colours

PNG_NAME = r"\d{8}\.png"
QUICK = 1  # zlib's level


def stem_of(index: int) -> str:
    return f"{index:08d}"


def put(path: Location, data: bytes) -> None:
    """For a frame's own files, which are too many to flush one by one. The export's record says when all are whole."""

    def attempt() -> None:
        if isinstance(path, Path):
            path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)

    retrying(path, attempt)


def as_png(pixels: Array) -> bytes:
    """Depth as 16-bit grey, labels as an indexed picture, and the other channels as RGB."""
    pixels = normal_colours(pixels) if pixels.dtype.kind == "f" else pixels
    image, stream = Image.fromarray(pixels), io.BytesIO()
    if image.mode == "L":
        image.putpalette([0, 0, 0, *PART_COLOURS[1:].tobytes()])
    image.save(stream, "PNG", compress_level=QUICK)
    return stream.getvalue()


def as_json(index: int, frame: Frame) -> bytes:
    people = [
        {
            "joints": person.joints.astype(np.float64).round(6).tolist(),
            "pixels": project(person.joints, frame.intrinsics).round(3).tolist(),
            "visible": person.visible.tolist(),
        }
        for person in frame.people
    ]
    height, width = frame.depth.shape
    camera = {"width": width, "height": height, "intrinsics": frame.intrinsics.tolist()}
    return json.dumps({"index": index} | camera | {"people": people}).encode()
