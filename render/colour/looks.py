"""A person's colours before any light falls on them: skin, face, hair and clothes, drawn anew for each frame.

Places are in metres on the reference body, where every shape has the same features.
"""

from typing import Any, NamedTuple

import numpy as np

from ...assets.charts import CHART_NAMES, WHOLE_UV
from ...assets.figure import Wear
from ...assets.foundation.arrays import FloatArray, IntArray, Vector
from ...assets.foundation.jit import formula, kernel
from ...assets.rotations import plus, row3, scaled, set_row
from .dice import Dice, about_zero, between, dye, from_hsv, roll
from .paints import ACROSS, PAINT, colour_at, mixed, of_the_world, pattern_at, plain
from .tiles import FOLDS, KINDS, LETTERS

# The paints, after one for each kind of wear.
SLEEVE, TRIM, PRINT, SOCK, GLOVE, UNDER = range(len(Wear), len(Wear) + 6)
PAINTS = UNDER + 1
SKIN, TOP, BOTTOM, SHOES, HAIR, HAT = map(int, Wear)
TORSO, HAND, FOOT, THIGH, SHIN, UPPER_ARM, FOREARM, HEAD = range(8)
_REGIONS = ("torso", "hand", "foot", "upper_leg", "lower_leg", "upper_arm", "lower_arm", "head")
REGION_OF = np.array([max(n * (word in name) for n, word in enumerate(_REGIONS)) for name in CHART_NAMES])

# From the palest to the darkest.
SKIN_TONES = np.array(
    [(0.98, 0.82, 0.73), (0.92, 0.68, 0.55), (0.82, 0.56, 0.41), (0.6, 0.39, 0.26), (0.24, 0.16, 0.13)]
)
EYES, EYE_APART, MOUTH, FACE = 1.608, 0.032, 1.541, 0.09  # heights, but for the face, which is ahead of this
COLLAR, WAIST = 1.43, 0.98


class Cut(NamedTuple):
    """Where one paint gives way to another."""

    socks: float  # the height of their tops
    hem: float  # the height below which a short top shows skin
    collar: float  # the depth of a neckline
    yoke: float  # the height above which a top is trimmed
    seam: float  # the share of a chart's width that a stripe down each side takes
    belt: float
    print_top: float
    print_size: float
    print_width: float
    beard: float
    glasses: float
    folds: float
    has_gloves: bool
    has_undershirt: bool
    has_tights: bool
    has_pads: bool


@kernel
def _complexion(dice: Dice) -> Vector:
    place = (len(SKIN_TONES) - 1) * roll(dice)
    tone = plus(
        scaled(row3(SKIN_TONES, int(place)), 1 - place % 1), scaled(row3(SKIN_TONES, int(place) + 1), place % 1)
    )
    pallor = about_zero(dice, 0.035)
    return tone[0], tone[1] * (1 + pallor), tone[2] * (1 + 1.5 * pallor + about_zero(dice, 0.04))


@kernel
def _hair(dice: Dice) -> Vector:
    kind = roll(dice)
    if kind < 0.68:  # black to brown
        return from_hsv(between(dice, 0.03, 0.1), between(dice, 0.1, 0.55), 0.06 + 0.33 * roll(dice) ** 2)
    if kind < 0.88:  # red to blond
        return from_hsv(between(dice, 0.05, 0.13), between(dice, 0.3, 0.65), between(dice, 0.4, 0.85))
    return from_hsv(0.1, 0.1 * roll(dice), between(dice, 0.4, 0.9)) if kind < 0.97 else dye(dice)


@kernel
def _choose(patterned_share: float, dice: Dice) -> tuple[FloatArray, Cut]:
    paints = np.empty((PAINTS, PAINT), np.float32)
    plain(paints[SKIN], _complexion(dice), between(dice, 0.02, 0.12), 200.0, dice)
    plain(paints[HAIR], _hair(dice), between(dice, 0.1, 0.5), 500.0, dice)
    for paint in (TOP, BOTTOM, SHOES, HAT, SLEEVE, TRIM, SOCK, GLOVE, UNDER):
        colour, zoom = dye(dice), between(dice, 110, 330)
        if roll(dice) < patterned_share * (1.3 if paint in (TOP, SHOES) else 0.6):
            mixed(paints[paint], colour, dye(dice), int(KINDS * roll(dice)), zoom, dice)
        else:
            plain(paints[paint], colour, 0.2 * roll(dice), zoom, dice)
    for paint, same in ((BOTTOM, 0.22), (SLEEVE, 0.8), (SOCK, 0.25), (HAT, 0.25)):
        if roll(dice) < same:
            paints[paint] = paints[TOP]
    top = float(paints[TOP, 0]), float(paints[TOP, 1]), float(paints[TOP, 2])
    mixed(paints[PRINT], top, dye(dice), LETTERS if roll(dice) < 0.7 else int(KINDS * roll(dice)), 230.0, dice)

    def sometimes(share: float, low: float, high: float, otherwise: float) -> Any:
        return between(dice, low, high) if roll(dice) < share else otherwise

    return paints, Cut(
        socks=sometimes(0.3, 0.3, 0.5, sometimes(0.6, 0.1, 0.24, 0.0)),
        hem=sometimes(0.08, 1.05, 1.2, 0.0),
        collar=0.11 * roll(dice) ** 2,
        yoke=sometimes(0.15, 1.2, 1.42, 2.0),
        seam=sometimes(0.25, 0.03, 0.2, 0.0),
        belt=sometimes(0.15, 0.01, 0.03, 0.0),
        print_top=between(dice, 1.28, 1.38),
        print_size=sometimes(0.45, 0.06, 0.3, 0.0),
        print_width=between(dice, 0.05, 0.14),
        beard=sometimes(0.2, 0.3, 1.0, 0.0),
        glasses=sometimes(0.12, 0.4, 0.9, 0.0),
        folds=between(dice, 0.03, 0.2),
        has_gloves=roll(dice) < 0.1,
        has_undershirt=roll(dice) < 0.1,
        has_tights=roll(dice) < 0.08,
        has_pads=roll(dice) < 0.05,
    )


@formula
def _paint_at(wear: Any, region: Any, u: Any, point: Any, cut: Any) -> int:
    x, y, z = point
    is_arm, is_seam = UPPER_ARM <= region <= FOREARM, min(u, WHOLE_UV - u) < cut.seam * WHOLE_UV / 2
    if wear == TOP:
        if region == TORSO and (y < cut.hem or (z > 0.02 and y > COLLAR - cut.collar + 14 * x * x)):
            return SKIN
        if y > cut.yoke or is_seam:
            return TRIM
        is_printed = region == TORSO and 0 < cut.print_top - y < cut.print_size and abs(x) < cut.print_width
        return SLEEVE if is_arm else PRINT if is_printed else TOP
    if wear == BOTTOM and (is_seam or abs(y - WAIST) < cut.belt):
        return TRIM
    if wear != SKIN:
        return int(wear)
    if region == HAND and cut.has_gloves:
        return GLOVE
    if FOOT <= region <= SHIN and (y < cut.socks or (cut.has_pads and abs(y - 0.48) < 0.06)):
        return SOCK
    return UNDER if (is_arm and cut.has_undershirt) or (FOOT <= region <= SHIN and cut.has_tights) else SKIN


@formula
def _spot(x: Any, y: Any, wide: Any, high: Any) -> Any:
    return max(1 - (x / wide) ** 2 - (y / high) ** 2, 0.0)


@formula
def _with_face(skin: Any, hair: Any, point: Any, cut: Any) -> Vector:
    across, y = abs(point[0]), point[1]
    eye = across - EYE_APART, y - EYES
    haired = min(
        2 * _spot(eye[0], eye[1] - 0.02, 0.026, 0.007) + 3 * cut.beard * _spot(across, y - 1.52, 0.07, 0.042), 0.85
    )
    dark = max(0.8 * _spot(eye[0], eye[1], 0.02, 0.011), 0.45 * _spot(across, y - 1.563, 0.018, 0.007))
    dark = max(dark, cut.glasses * min(4 * _spot(eye[0], eye[1], 0.034, 0.021), 1.0))
    red, green, blue = scaled(plus(scaled(skin, 1 - haired), scaled(hair, haired)), 1 - dark)
    lips = _spot(across, y - MOUTH, 0.029, 0.011)
    return red * (1 - 0.3 * lips), green * (1 - 0.55 * lips), blue * (1 - 0.45 * lips)


@kernel
def paint_person(
    albedo: FloatArray,
    own: IntArray,
    points: FloatArray,
    wear: IntArray,
    surface: IntArray,
    tiles: FloatArray,
    patterned_share: float,
    dice: Dice,
) -> None:
    """Fill in these rows of `albedo` (N, 4): a colour, and how much it shines."""
    paints, cut = _choose(patterned_share, dice)
    gloss = between(dice, 0.05, 0.4)
    for index in own:
        point, region = row3(points, index), REGION_OF[surface[index, 0]]
        paint = _paint_at(wear[index], region, surface[index, 1], point, cut)
        # Slanted, so that a pattern also goes round the sides.
        across, down = point[0] + np.float32(0.6) * point[2], -point[1]
        red, green, blue = colour_at(paints, paint, tiles, across, down)
        colour = float(red), float(green), float(blue)
        if paint == SKIN:
            if region == HEAD and point[2] > FACE:
                colour = _with_face(colour, row3(paints, HAIR), point, cut)
        elif paint != HAIR:
            slant = down + 0.5 * abs(point[0])
            fold = pattern_at(tiles, FOLDS, 150 * across + paints[TOP, ACROSS], 110 * slant + paints[TRIM, ACROSS])
            colour = scaled(colour, 1 + cut.folds * (fold - 0.4))
        set_row(albedo, index, colour)
        albedo[index, 3] = gloss if paint in (SKIN, HAIR) else 0.2 * gloss


@kernel
def paint_things(
    albedo: FloatArray,
    own: IntArray,
    things: IntArray,
    points: FloatArray,
    normals: FloatArray,
    tiles: FloatArray,
    dice: Dice,
) -> None:
    """The same for a room. `things`, `points` and `normals` are of those rows, and the last two are in the world."""
    paints = np.empty((things.max() + 1, PAINT), np.float32)
    for paint in paints:
        of_the_world(paint, between(dice, 30, 150), dice)
    for place, index in enumerate(own):
        (x, y, z), is_level = row3(points, place), abs(normals[place, 1]) > 0.7
        across = z if abs(normals[place, 0]) > 0.7 else x
        set_row(albedo, index, colour_at(paints, things[place], tiles, across, z if is_level else -y))
        albedo[index, 3] = 0.05
