"""Random draws inside kernels, one after another, and the colours that they give."""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import IntArray, Vector
from ...assets.foundation.hashing import key_of, unit
from ...assets.foundation.jit import kernel

Dice = IntArray  # (2,) uint64: a key, and how many draws have been made


def dice_for(seed: int, purpose: str) -> Dice:
    """Each purpose has its own, so that a change to one leaves the others as they were."""
    return np.array([key_of(seed, purpose), 0], np.uint64)


@kernel
def roll(dice: Dice) -> Any:
    dice[1] += np.uint64(1)
    return unit(dice[0], dice[1])


@kernel
def between(dice: Dice, low: float, high: float) -> Any:
    return low + (high - low) * roll(dice)


@kernel
def about_zero(dice: Dice, deviation: float) -> Any:
    return 2 * deviation * (roll(dice) + roll(dice) + roll(dice) - 1.5)


@kernel
def from_hsv(hue: float, saturation: float, value: float) -> Vector:
    def channel(shift: int) -> float:
        sector = (shift + 6 * hue) % 6
        return value * (1 - saturation * max(0.0, min(sector, 4 - sector, 1.0)))

    return channel(5), channel(3), channel(1)


@kernel
def dye(dice: Dice) -> Vector:
    """Of cloth or paint. Much of what people wear is nearly black, white or grey."""
    kind, hue = roll(dice), roll(dice)
    if kind < 0.22:
        return from_hsv(hue, 0.5 * roll(dice) ** 2, between(dice, 0.05, 0.22))
    if kind < 0.42:
        return from_hsv(hue, 0.1 * roll(dice), between(dice, 0.78, 1.0))
    if kind < 0.54:
        return from_hsv(hue, 0.2 * roll(dice), between(dice, 0.22, 0.8))
    if kind < 0.66:
        return from_hsv(between(dice, 0.56, 0.68), between(dice, 0.3, 0.85), between(dice, 0.18, 0.7))
    return from_hsv(
        hue if kind < 0.93 else between(dice, 0.96, 1.02), between(dice, 0.2, 0.95), between(dice, 0.3, 1.0)
    )


@kernel
def earth(dice: Dice) -> Vector:
    """Of the ground, plants and buildings."""
    kind = roll(dice)
    if kind < 0.28:
        return from_hsv(between(dice, 0.17, 0.45), between(dice, 0.2, 0.75), between(dice, 0.12, 0.7))
    if kind < 0.52:
        return from_hsv(between(dice, 0.02, 0.14), between(dice, 0.1, 0.65), between(dice, 0.2, 0.92))
    if kind < 0.72:
        return from_hsv(roll(dice), 0.18 * roll(dice), between(dice, 0.08, 0.9))
    if kind < 0.82:
        return from_hsv(between(dice, 0.52, 0.64), between(dice, 0.1, 0.6), between(dice, 0.3, 1.0))
    return dye(dice)
