"""A sun and a sky, with shadows read from the depth image."""

from typing import Any, NamedTuple

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray, Vector
from ...assets.foundation.jit import formula, kernel
from ...assets.rotations import dot, plus, rotate, row3, scaled, unit_vector
from .dice import Dice, about_zero, between, roll

TOWARDS_THE_SUN = (0.03, 0.06, 0.1, 0.16, 0.24)  # metres, at which something may be in the way
THICKNESS = 0.22  # that whatever is seen is taken to have
# Round a pixel, in metres: what is nearer there keeps some of the sky off it.
AROUND = ((0.02, 0.01), (-0.02, -0.01), (0.015, -0.04), (-0.015, 0.04), (-0.06, -0.04), (0.06, -0.04), (0.0, -0.09))


class Light(NamedTuple):
    """In the camera's frame. Colours are linear."""

    sun: Vector  # the way to it
    sun_colour: Vector
    up: Vector
    sky_colour: Vector
    ground_colour: Vector
    softness: float  # how far the sun's light wraps round


@kernel
def choose_light(view: FloatArray, dice: Dice) -> Light:
    bearing = about_zero(dice, 1.0) if roll(dice) < 0.65 else between(dice, -np.pi, np.pi)
    height, warmth, tint = between(dice, 0.05, 1.35), about_zero(dice, 0.1), about_zero(dice, 0.07)
    sun = np.sin(bearing) * np.cos(height), np.sin(height), np.cos(bearing) * np.cos(height)
    sky = between(dice, 0.2, 1.0)
    strength, bounce = between(dice, 0.7, 1.7) * (1.15 - sky), sky * between(dice, 0.15, 0.7)
    return Light(
        rotate(view, sun),
        scaled((1.03 + warmth, 1.0, 0.95 - warmth), strength),
        rotate(view, (0.0, 1.0, 0.0)),
        scaled((0.97 - tint, 1.0, 1.05 + tint), sky),
        scaled((1 + about_zero(dice, 0.12), 1 + about_zero(dice, 0.08), 0.9 + about_zero(dice, 0.12)), bounce),
        0.5 * roll(dice) ** 2,
    )


@formula
def _ahead_by(nearness: Any, row: Any, column: Any, depth: Any) -> Any:
    """How much nearer than `depth` the surface at a pixel is; very little where there is none."""
    row, column = min(max(int(row), 0), nearness.shape[0] - 1), min(max(int(column), 0), nearness.shape[1] - 1)
    return depth - np.float32(1) / (nearness[row, column] + np.float32(1e-3))


@kernel
def shade(
    image: FloatArray,
    pixels: IntArray,
    albedo: FloatArray,
    normals: FloatArray,
    nearness: FloatArray,
    left: int,
    top: int,
    focal_length: float,
    light: Light,
) -> None:
    """Light the fragments, into `image` (3, height, width). A gamma of 2 stands for sRGB's."""
    half = unit_vector(plus(light.sun, (0.0, 0.0, -1.0)))
    for index in range(len(pixels)):
        normal, row, column = row3(normals, index), pixels[index, 0] - top, pixels[index, 1] - left
        depth, zoom = 1 / nearness[row, column], focal_length * nearness[row, column]
        y, x, hidden, blocked = row + 0.5, column + 0.5, 0.0, 0.0
        for across, down in AROUND:
            gap = _ahead_by(nearness, y + zoom * down, x + zoom * across, depth)
            hidden += min(max(gap * 20 - 0.4, 0.0), 1.0) * (gap < 2 * THICKNESS)
        for step in TOWARDS_THE_SUN:
            reach = zoom * step
            gap = _ahead_by(nearness, y + reach * light.sun[1], x + reach * light.sun[0], depth + step * light.sun[2])
            blocked += 0.02 < gap < THICKNESS
        sunlit = max(dot(normal, light.sun) + light.softness, 0.0) / (1 + light.softness)
        sunlit *= max(1 - blocked * (0.65 - light.softness), 0.0)
        glint = albedo[index, 3] * sunlit * 0.5 * max(dot(normal, half), 0.0) ** 16
        upward, open_sky = 0.5 + 0.5 * dot(normal, light.up), 1 - 0.8 / len(AROUND) * hidden
        for channel in range(3):
            around = upward * light.sky_colour[channel] + (1 - upward) * light.ground_colour[channel]
            falling = open_sky * around + sunlit * light.sun_colour[channel]
            image[channel, row + top, column + left] = np.sqrt(albedo[index, channel] ** 2 * falling + glint)
