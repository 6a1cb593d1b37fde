"""A paint is two colours, and a pattern that blends them. It is a row of numbers."""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray, Vector
from ...assets.foundation.jit import formula, kernel
from .dice import Dice, between, dye, earth, roll
from .tiles import CLOUDS, EACH, KINDS, LEAVES, SIDE

PAINT = 10
# The middle colour (3), how far the pattern swings it either way (3), and then:
TILE, ZOOM, ACROSS, DOWN = range(6, PAINT)


@kernel
def mixed(paint: FloatArray, first: Vector, second: Vector, kind: int, zoom: float, dice: Dice) -> None:
    """`zoom` is a tile's pixels to each unit of whatever it is laid on."""
    for channel in range(3):
        paint[channel] = (first[channel] + second[channel]) / 2
        paint[3 + channel] = (second[channel] - first[channel]) / 2
    paint[TILE], paint[ZOOM] = kind * EACH + int(EACH * roll(dice)), zoom
    paint[ACROSS], paint[DOWN] = SIDE * roll(dice), SIDE * roll(dice)


@kernel
def plain(paint: FloatArray, colour: Vector, unevenness: float, zoom: float, dice: Dice) -> None:
    mixed(paint, colour, colour, CLOUDS, zoom, dice)
    for channel in range(3):
        paint[3 + channel] = unevenness * colour[channel]


@kernel
def of_the_world(paint: FloatArray, zoom: float, dice: Dice) -> None:
    """For walls, the ground and things."""
    first, kind = earth(dice), roll(dice)
    if kind < 0.5:
        plain(paint, first, 0.5 * roll(dice) ** 2, zoom, dice)
        return
    shade = between(dice, 0.2, 1.0)
    second = (first[0] * shade, first[1] * shade, first[2] * shade) if roll(dice) < 0.6 else dye(dice)
    mixed(paint, first, second, int((LEAVES + 1 if kind < 0.75 else KINDS) * roll(dice)), zoom, dice)


@formula
def pattern_at(tiles: Any, tile: Any, across: Any, down: Any) -> Any:
    return tiles[np.int32(tile), np.int32(down + 16 * SIDE) & (SIDE - 1), np.int32(across + 16 * SIDE) & (SIDE - 1)]


@formula
def colour_at(paints: Any, paint: Any, tiles: Any, across: Any, down: Any) -> Vector:
    zoom = paints[paint, ZOOM]
    swing = pattern_at(
        tiles, paints[paint, TILE], across * zoom + paints[paint, ACROSS], down * zoom + paints[paint, DOWN]
    )
    return (
        paints[paint, 0] + swing * paints[paint, 3],
        paints[paint, 1] + swing * paints[paint, 4],
        paints[paint, 2] + swing * paints[paint, 5],
    )
