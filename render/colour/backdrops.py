"""What is behind a lone person, and in front: flat shapes, painted one over another."""

from typing import Any

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.jit import formula, kernel
from ...assets.rotations import dot, minus, row3, scaled
from ...assets.skeleton import JOINT, JOINT_CHAINS
from ..camera import Intrinsics
from .dice import Dice, about_zero, between, dye, roll
from .lighting import Light
from .paints import ACROSS, DOWN, PAINT, TILE, ZOOM, of_the_world, plain
from .tiles import SIDE

Shape = tuple[float, float, float, float, float, bool]  # column, row, half length, half width, angle, and roundness
LIMBS = np.array([(JOINT[chain[at]], JOINT[chain[at + 1]]) for chain in JOINT_CHAINS for at in range(len(chain) - 1)])
HANDS = (JOINT["left_hand"], JOINT["right_hand"])


@formula
def _within(slope: Any, offset: Any, half: Any) -> tuple[Any, Any]:
    """Where |slope * x + offset| <= half."""
    first, second = (-half - offset) / slope, (half - offset) / slope
    return min(first, second), max(first, second)


@kernel
def _fill(image: FloatArray, shape: Shape, paint: FloatArray, opacity: float, tiles: FloatArray) -> None:
    """A fourth plane of `image`, if there is one, is set to 1."""
    x, y, length, width, angle, is_round = shape
    cosine, sine, tile, solid = np.cos(angle) + 1e-9, np.sin(angle) + 1e-9, int(paint[TILE]), np.float32(opacity)
    reach = abs(sine) * length + abs(cosine) * width
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, image.shape[1])):
        along, aside = sine * (row - y), cosine * (row - y)
        if is_round:
            square = (cosine / length) ** 2 + (sine / width) ** 2
            middle = (aside * sine / width**2 - along * cosine / length**2) / square
            half = np.sqrt(max(middle**2 - ((along / length) ** 2 + (aside / width) ** 2 - 1) / square, 0.0))
            low, high = middle - half, middle + half
        else:
            ends, sides = _within(cosine, along, length), _within(-sine, aside, width)
            low, high = max(ends[0], sides[0]), min(ends[1], sides[1])
        pattern = tiles[tile, int(row * paint[ZOOM] + paint[DOWN]) & (SIDE - 1)]
        last = int(min(max(x + high + 0.5, 0), image.shape[2]))
        for first in range(int(min(max(x + low + 0.5, 0), last)), last, SIDE):
            start, count = (first + int(paint[ACROSS])) & (SIDE - 1), min(last - first, SIDE)
            swings = pattern[start : start + count]
            for channel in range(3):
                line, base, swing = image[channel, row, first : first + count], paint[channel], paint[3 + channel]
                for column in range(count):
                    line[column] += solid * (base + swing * swings[column] - line[column])
            if len(image) > 3:
                image[3, row, first : first + count] = 1


@kernel
def _thing(image: FloatArray, shape: Shape, tiles: FloatArray, dice: Dice) -> None:
    paint = np.empty(PAINT, np.float32)
    if roll(dice) < 0.35:
        plain(paint, dye(dice), 0.4 * roll(dice), 1.0, dice)
    else:
        of_the_world(paint, between(dice, 0.6, 1.6), dice)
    _fill(image, shape, paint, 1.0, tiles)


@kernel
def paint_backdrop(image: FloatArray, floor: FloatArray, feet: float, tiles: FloatArray, dice: Dice) -> None:
    """Ground, and walls or a landscape beyond it. The person's `feet` are at that row."""
    (height, width), paint = image.shape[1:], np.empty(PAINT, np.float32)
    size, tilt = float(max(height, width)), np.arctan2(-floor[0], floor[1]) + about_zero(dice, 0.04)
    horizon = min(max(-(floor[2] + floor[0] * width / 2) / (floor[1] + 1e-12), -0.4 * height), 1.0 * height)
    edge = between(dice, horizon, min(feet, 1.0 * height)) - 0.15 * height * roll(dice)
    of_the_world(paint, 1.0, dice)
    _fill(image, (width / 2, height / 2, size, size, 0.0, False), paint, 1.0, tiles)
    for _ in range(int(4 * roll(dice))):
        _thing(
            image, (width / 2, between(dice, 0, edge), size, size * between(dice, 0.01, 0.2), tilt, False), tiles, dice
        )
    clutter = roll(dice) ** 2
    for is_near in (False, True):
        for _ in range(int(clutter * (10 if is_near else 70))):
            length = size * min(0.025 / (roll(dice) + 1e-3) ** 0.7, 0.35)
            is_upright, is_round = roll(dice) < 0.65, roll(dice) < 0.35
            angle = tilt + np.pi / 2 * int(2 * roll(dice)) if is_upright else np.pi * roll(dice)
            thickness = max(length * roll(dice) ** 1.5, 0.6)
            row = between(dice, 0, height if is_near else edge)
            _thing(image, (width * roll(dice), row, length, thickness, angle, is_round), tiles, dice)
        if is_near:
            break
        of_the_world(paint, between(dice, 1, 3), dice)
        paint[3:6] *= roll(dice)
        _fill(image, (width / 2, edge + size, 2 * size, size, tilt, False), paint, 1.0, tiles)
        for _ in range(int(5 * roll(dice) ** 2)):  # markings, paths and shadows
            row, slant = between(dice, edge, height), tilt + about_zero(dice, 0.2)
            plain(paint, dye(dice), 0.2, 2.0, dice)
            band = (
                width * roll(dice),
                row,
                size * between(dice, 0.2, 1),
                0.6 + 0.05 * size * roll(dice) ** 4,
                slant,
                False,
            )
            _fill(image, band, paint, between(dice, 0.4, 1), tiles)
    image *= np.float32(between(dice, 0.6, 1.05))


@formula
def _pixel(point: Any, lens: Any) -> tuple[Any, Any]:
    ahead = max(point[2], 0.1)
    return lens[0] * point[0] / ahead + lens[2], lens[1] * point[1] / ahead + lens[3]


@kernel
def paint_shadow(
    image: FloatArray, joints: FloatArray, elevation: float, lens: Intrinsics, light: Light, tiles: FloatArray
) -> None:
    """Of a person's limbs, on the ground."""
    black, places = np.zeros(PAINT, np.float32), np.empty((len(joints), 3))
    for joint in range(len(joints)):
        point = row3(joints, joint)
        spot = minus(point, scaled(light.sun, (dot(point, light.up) + elevation) / max(dot(light.sun, light.up), 0.3)))
        places[joint, 0], places[joint, 1] = _pixel(spot, lens)
        places[joint, 2] = lens[0] / max(spot[2], 0.5)
    for start, end in LIMBS:
        (x, y, zoom), (across, down, _) = row3(places, start), minus(row3(places, end), row3(places, start))
        length, width = 0.6 * np.hypot(across, down) + 0.08 * zoom, 0.045 * zoom
        shape = x + across / 2, y + down / 2, length, width, np.arctan2(down, across), True
        _fill(image, shape, black, 0.35 * min(light.sun_colour[1], 1.0), tiles)


@kernel
def paint_occluders(front: FloatArray, joints: FloatArray, lens: Intrinsics, tiles: FloatArray, dice: Dice) -> None:
    """Into `front` (4, height, width): things in the hand, poles, rails, and furniture that hides the legs."""
    for _ in range(1 + int(2 * roll(dice) ** 2)):
        kind, zoom = roll(dice), lens[0] / max(joints[0, 2], 0.5)
        x, y = _pixel(row3(joints, HANDS[int(2 * roll(dice))] if kind < 0.45 else int(len(joints) * roll(dice))), lens)
        angle, length, width, is_round = np.pi * roll(dice), between(dice, 0.06, 0.22), between(dice, 0.05, 0.14), True
        if kind < 0.2 or kind > 0.8:
            length, width, is_round = between(dice, 0.25, 0.5 if kind < 0.2 else 2), between(dice, 0.01, 0.035), False
        elif kind > 0.62:
            x, y = _pixel(row3(joints, np.argmax(joints[:, 1])), lens)
            angle, length, width, is_round = (
                about_zero(dice, 0.1),
                between(dice, 0.2, 1),
                between(dice, 0.1, 0.6),
                False,
            )
        slide = between(dice, -1, 1) * length * zoom
        shape = x + slide * np.cos(angle), y + slide * np.sin(angle), length * zoom, width * zoom, angle, is_round
        _thing(front, shape, tiles, dice)
