"""Depth and labels as colour images."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageOps
from PIL.PngImagePlugin import PngInfo

from ...assets.foundation.arrays import IntArray
from ...render.frame import Crop
from .palette import PART_COLOURS
from .signing import SIGNATURE

BACKDROP = (24, 24, 28)
TILE = (130, 220)  # pixels
FRAMES_ACROSS = 6


def depth_colours(depth: IntArray) -> IntArray:
    """(H, W, 3): near is bright, over the range of this image's own readings."""
    near, far = np.percentile(depth[depth > 0], (1, 99)) if depth.any() else (0, 1)
    colours = colormaps["magma"](0.2 + 0.8 * np.clip((far - depth) / max(far - near, 300), 0, 1), bytes=True)
    return np.where(depth[..., None] > 0, colours[..., :3], BACKDROP).astype(np.uint8)


def label_colours(labels: IntArray, depth: IntArray) -> IntArray:
    return np.where(depth[..., None] > 0, PART_COLOURS[labels], BACKDROP).astype(np.uint8)


def contact_sheet(crops: Sequence[Crop], first: int = 0) -> Image.Image:
    """Each frame's depth beside its labels, numbered from `first`."""
    width, height = TILE
    across = min(len(crops), FRAMES_ACROSS)
    sheet = Image.new("RGB", (2 * across * width, -(-len(crops) // across) * height), BACKDROP)
    for index, crop in enumerate(crops):
        row, column = divmod(index, across)
        for half, colours in enumerate((depth_colours(crop.depth), label_colours(crop.labels, crop.depth))):
            padded = ImageOps.expand(Image.fromarray(colours), 3, BACKDROP)
            sheet.paste(
                ImageOps.pad(padded, TILE, Image.Resampling.NEAREST, BACKDROP),
                ((2 * column + half) * width, row * height),
            )
        ImageDraw.Draw(sheet).text((2 * column * width + 3, row * height + 2), str(first + index), "silver")
    return sheet


def as_picture(image: Image.Image) -> bytes:
    """A signed PNG."""
    stream, notes = io.BytesIO(), PngInfo()
    notes.add_text("Software", SIGNATURE)
    image.save(stream, "PNG", pnginfo=notes)
    return stream.getvalue()
