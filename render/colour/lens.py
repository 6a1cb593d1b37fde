"""What an ordinary camera does to a picture: blur, exposure, noise and compression."""

import io

import numpy as np
from PIL import Image

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import kernel
from .dice import Dice, about_zero, between, roll
from .tiles import GRAIN, SIDE


def developed(image: FloatArray, tiles: FloatArray, dice: Dice) -> bytes:
    """A JPEG of `image` (3, height, width), which is changed."""
    pixels, quality = _expose(image, tiles, dice)
    stream = io.BytesIO()
    Image.frombuffer("RGBX", pixels.shape[::-1], pixels, "raw", "RGBX", 0, 1).save(stream, "JPEG", quality=quality)
    return stream.getvalue()


@kernel
def blur(image: FloatArray, across: float, down: float, step: int) -> None:
    """In place. Each pixel takes so much of each neighbour `step` away."""
    (height, width), sideways, upwards = image.shape[1:], np.float32(across), np.float32(down)
    spare = np.empty((height, width), np.float32)
    for channel in range(3):
        for row in range(height):
            above, below = image[channel, max(row - step, 0)], image[channel, min(row + step, height - 1)]
            line, out = image[channel, row], spare[row]
            for column in range(width):
                out[column] = line[column] + upwards * (above[column] + below[column] - line[column] - line[column])
        for row in range(height):
            line, out = spare[row], image[channel, row]
            for column in range(step):
                out[column], out[width - 1 - column] = line[column], line[width - 1 - column]
            middle, after, inner = line[step:], line[2 * step :], out[step:]
            for column in range(width - 2 * step):
                inner[column] = middle[column] + sideways * (
                    line[column] + after[column] - middle[column] - middle[column]
                )


@kernel
def defocus(image: FloatArray, dice: Dice) -> None:
    """Of a background."""
    for step in range(1, 1 + int(3.3 * roll(dice) ** 1.3)):
        blur(image, 0.3, 0.3, step)


@kernel
def _expose(image: FloatArray, tiles: FloatArray, dice: Dice) -> tuple[IntArray, int]:
    softness = between(dice, 0.03, 0.22)
    blur(image, softness, softness, 1)
    if roll(dice) < 0.08:  # a shake
        shake = roll(dice)
        blur(image, 0.33 * shake, 0.33 * (1 - shake), 2)
    gain, lift = np.exp(0.08 + about_zero(dice, 0.14)), np.float32(255 * between(dice, -0.05, 0.07) + 0.5)
    curve, noise = np.float32(about_zero(dice, 0.25)), np.float32(0.5 + 7 * roll(dice) ** 3)
    pixels = np.zeros(image.shape[1:], np.int32)
    for channel in range(3):
        own, shift = np.float32(gain * (1 + about_zero(dice, 0.03))), np.int32(8 * channel)
        for row in range(len(pixels)):
            for first in range(0, image.shape[2], SIDE):
                place = int(SIDE * SIDE * roll(dice))
                grain, line = tiles[GRAIN, place // SIDE, place % SIDE :], image[channel, row, first : first + SIDE]
                out = pixels[row, first:]
                for column in range(len(line)):
                    level = min(own * line[column], np.float32(1))
                    level = np.float32(255) * (level + curve * level * (np.float32(1) - level)) + lift
                    out[column] |= (
                        np.int32(min(max(level + noise * grain[column], np.float32(0)), np.float32(255))) << shift
                    )
    return pixels, int(between(dice, 70, 96))
