"""Grey patterns that repeat, for cloth and for backgrounds."""

import string
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...assets.foundation.arrays import FloatArray

SIDE = 256
EACH = 12  # tiles of a kind
CLOUDS, BLOTCHES, LEAVES, STRIPES, CHECKS, GRIDS, DOTS, LETTERS = range(8)
KINDS = 8
_Y, _X = np.indices((SIDE, SIDE), np.float32)


@cache
def tiles() -> FloatArray:
    """(KINDS * EACH + 2, SIDE, 2 * SIDE), from -1 to 1. Rows are doubled, so that any SIDE pixels are a slice.

    The last two are folds of cloth, and white noise of unit variance.
    """
    rng = np.random.default_rng(0)
    kinds: list[Callable[[np.random.Generator], Any]] = [_clouds, _blotches, _leaves, _stripes, _checks, _grid]
    made = [make(rng) for make in (*kinds, _dots, _letters) for _ in range(EACH)]
    folds = 1 - 2 * np.exp(-2.5 * np.abs(_noise(rng, 3, 2.5, 8))) * (_noise(rng, 2, 1, 4) > -0.3)
    return np.tile(np.array([*made, folds, rng.normal(size=(SIDE, SIDE))], np.float32), 2)


FOLDS, GRAIN = KINDS * EACH, KINDS * EACH + 1


def _noise(rng: np.random.Generator, slope: float, stretch: float, lowest: float) -> FloatArray:
    """Of unit variance, with a spectrum that falls as a power from `lowest` waves a tile."""
    waves = SIDE * np.hypot(np.fft.fftfreq(SIDE)[:, None] / stretch, np.fft.rfftfreq(SIDE))
    field: FloatArray = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / np.hypot(waves, lowest) ** slope)
    field -= field.mean()
    field /= field.std()
    return field


def _clouds(rng: np.random.Generator) -> Any:
    return np.tanh(0.6 * _noise(rng, rng.uniform(0.7, 1.7), float(rng.choice([0.3, 1, 1, 4])), rng.uniform(1, 4)))


def _blotches(rng: np.random.Generator) -> Any:
    return np.tanh(3 * _noise(rng, rng.uniform(1.2, 2.5), rng.uniform(0.7, 1.5), rng.uniform(3, 25)))


def _drawn(draw: Callable[[ImageDraw.ImageDraw], None], ground: int) -> Any:
    image = Image.new("L", (SIDE, SIDE), ground)
    draw(ImageDraw.Draw(image))
    return np.asarray(image) / 127.5 - 1


def _leaves(rng: np.random.Generator) -> Any:
    """Shapes of every size, heaped on each other, have the edges of a natural scene."""
    sizes = np.minimum(rng.uniform(1.5, 5) / np.sqrt(rng.random((2500, 1))), 50) * rng.uniform(0.4, 1.2, (2500, 2))
    centres, greys, is_round = rng.uniform(0, SIDE, (2500, 2)), rng.integers(256, size=2500), rng.random() < 0.65

    def draw(pen: ImageDraw.ImageDraw) -> None:
        for box, grey in zip(np.c_[centres - sizes, centres + sizes].tolist(), greys.tolist(), strict=True):
            (pen.ellipse if is_round else pen.rectangle)(box, grey)

    return _drawn(draw, 128)


def _bands(rng: np.random.Generator) -> FloatArray:
    period = rng.choice([8, 16, 32, 64])
    return np.resize(np.repeat(rng.permutation([-1, 1, *rng.choice([-1, -1, 0, 1], 2)]), period // 4), SIDE) * 1.0


def _stripes(rng: np.random.Generator) -> Any:
    return _bands(rng)[(_X if rng.random() < 0.45 else _Y).astype(int)]


def _checks(rng: np.random.Generator) -> Any:
    bands = _bands(rng)
    return (bands[:, None] + bands) / 2


def _grid(rng: np.random.Generator) -> Any:
    """Nets, bricks and windows."""
    (wide, high), bar = rng.choice([8, 16, 32, 64], 2), rng.integers(1, 5)
    x, y = (_X + _Y, _X - _Y) if rng.random() < 0.25 else (_X + _Y // high * rng.integers(2) * wide / 2, _Y)
    return np.where((x % wide < bar) | (y % high < bar), 1, -0.6)


def _dots(rng: np.random.Generator) -> Any:
    step = rng.choice([16, 32])
    distance = np.hypot((_X + _Y // step * step / 2) % step - step / 2, _Y % step - step / 2)
    return np.tanh(rng.uniform(0.15, 0.4) * step - distance)


def _letters(rng: np.random.Generator) -> Any:
    height = int(rng.choice([16, 32, 64]))
    font, alphabet = ImageFont.load_default(height), list(string.ascii_uppercase + 2 * string.digits + "      ")

    def draw(pen: ImageDraw.ImageDraw) -> None:
        for top in range(0, SIDE, height):
            text = "".join(rng.choice(alphabet, 2 * SIDE // height))
            pen.text((0, top - height // 8), text, 255, font, stroke_width=height // 24)

    return _drawn(draw, 0)
