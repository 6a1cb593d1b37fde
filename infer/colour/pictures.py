"""Whatever a user has, as an upright RGB picture."""

from os import PathLike

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from ...assets.foundation.arrays import Array
from ...assets.foundation.errors import InputError
from .windows import BLANK


def as_rgb(image: Image.Image | ArrayLike) -> Image.Image:
    """From a Pillow image, or an array (height, width) or with 1, 3 or 4 channels: uint8, uint16, or floats to 1."""
    if isinstance(image, str | PathLike):
        raise InputError(f"a picture must be an array or a Pillow image. Pass PIL.Image.open({str(image)!r}).")
    if not isinstance(image, Image.Image):
        image = _from_array(np.asarray(image))
    if image.getexif():
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # which Pillow would clip at 255
        image = _from_array(np.asarray(image, np.float32 if image.mode == "F" else np.uint16))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, BLANK), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(pixels: Array) -> Image.Image:
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise InputError(f"a picture must be (height, width), or that with 3 or 4 channels last, not {pixels.shape}.")
    if pixels.dtype != np.uint8:
        white = 1 if pixels.dtype.kind == "f" else 65535
        if pixels.dtype.str[1:] not in ("u2", "f2", "f4", "f8"):
            raise InputError(f"a picture must be uint8, uint16 or floats, not {pixels.dtype}.")
        if not 0 <= pixels.min() <= pixels.max() <= white:
            raise InputError(
                f"a picture of floats must run from 0 to 1, not from {pixels.min():g} to {pixels.max():g}."
            )
        pixels = np.rint(pixels * (255 / white)).astype(np.uint8)
    return Image.fromarray(pixels)
