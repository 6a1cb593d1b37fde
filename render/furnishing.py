"""Finding places in a camera's view, and putting walls and furniture round the people there."""

import numpy as np

from ..assets import furniture as shop
from ..assets.foundation.arrays import BoolArray, FloatArray
from ..assets.foundation.hashing import unit
from ..assets.foundation.jit import kernel
from ..assets.foundation.settings import Span
from ..assets.furniture.stock import Stock
from ..assets.rotations import about, dot, inverse, rotate
from .camera import Camera, Intrinsics

SKIN = 0.1  # metres from a joint to furniture
TRIES = 48
_INWARDS = np.array([(0, 0, 1), (1, 0, 0), (0, 0, -1), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])


def spots_in_view(
    camera: Camera, height: float, distance: Span, rng: np.random.Generator, slack: float = 0.08
) -> FloatArray:
    """(N, 3): places on the floor above which a point at this height is in range, and in view or nearly."""
    drop, key = float(height - camera.position[1]), np.uint64(rng.bit_generator.random_raw())
    return _spots(camera.rotation, camera.intrinsics, camera.width, camera.height, drop, *distance, slack, key)


@kernel
def _spots(
    view: FloatArray,
    intrinsics: Intrinsics,
    columns: int,
    rows: int,
    drop: float,
    near: float,
    far: float,
    slack: float,
    key: np.uint64,
) -> FloatArray:
    spots, count, (fx, fy, cx, cy) = np.zeros((TRIES, 3)), 0, intrinsics
    widest = 0.0  # bearing, of the view's corners; past a right angle, it may look all round
    for across in (-slack, 1 + slack):
        for down in (-slack, 1 + slack):
            x, _, z = rotate(inverse(view), ((across * columns - cx) / fx, (down * rows - cy) / fy, 1.0))
            widest = max(widest, abs(np.arctan2(x, -z)) if z < 0 else np.pi)
    for draw in range(8 * TRIES):
        reach, bearing = far * unit(key, 2 * draw), widest * (2 * unit(key, 2 * draw + 1) - 1)
        point = reach * np.sin(bearing), drop, -reach * np.cos(bearing)
        x, y, z = rotate(view, point)
        off_centre = max(abs((fx * x / z + cx) / columns - 0.5), abs((fy * y / z + cy) / rows - 0.5))
        if z > 0 and off_centre < 0.5 + slack and near**2 < dot(point, point) < far**2:
            spots[count, 0], spots[count, 2], count = point[0], point[2], count + 1
            if count == TRIES:
                break
    return spots[:count]


def furnish(
    camera: Camera, bodies: FloatArray, distance: Span, stock: Stock, count: int, rng: np.random.Generator
) -> FloatArray:
    """Walls round all the `bodies` (N, 3), the last of which is the camera, and up to `count` pieces clear of them."""
    turn = rng.uniform(-np.pi, np.pi)
    axes = about(1, turn)
    inside = np.concatenate([bodies, spots_in_view(camera, 0.8, distance, rng)[:1]]) @ axes
    margins = 0.25 + 4 * rng.random((2, 3)) ** 2
    low, high = inside.min(axis=0) - margins[0], inside.max(axis=0) + margins[1]
    low[1], high[1] = 0, max(rng.uniform(2.3, 3.4), inside[:, 1].max() + 0.15)
    rows = [_walls(low, high)]
    if count:
        spots, pieces = spots_in_view(camera, 0.5, distance, rng, slack=0.2) @ axes, stock.draw(count, rng)
        sizes, draws = np.array([piece.size for piece in pieces], float), rng.random((count, 5))
        places, facings, fits = _arrange(sizes, spots, low, high, inside[: len(bodies)], draws)
        owners = np.repeat(np.arange(count), [len(piece.things) for piece in pieces])
        placed = shop.moved(np.concatenate([piece.things for piece in pieces]), facings[owners], places[owners])
        litter = shop.clutter(min(int(rng.integers(5)), len(spots)), rng)
        litter[:, shop.CENTRE] += spots[len(spots) - len(litter) :]
        rows += [placed[fits[owners]], litter]
    return shop.moved(np.concatenate(rows), turn, np.zeros(3))


@kernel
def _arrange(
    sizes: FloatArray, spots: FloatArray, low: FloatArray, high: FloatArray, bodies: FloatArray, draws: FloatArray
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Each piece's place and turn, and whether it is clear there."""
    places, facings, fits = np.zeros(sizes.shape), np.empty(len(sizes)), np.empty(len(sizes), np.bool_)
    for piece in range(len(sizes)):
        place, size, draw = places[piece], sizes[piece], draws[piece]
        for axis in (0, 2):
            anywhere = low[axis] + draw[axis] * (high[axis] - low[axis])
            place[axis] = min(max(spots[piece, axis], low[axis]), high[axis]) if piece < len(spots) else anywhere
        facing = 2 * np.pi * draw[1] if draw[3] < 0.4 else np.pi / 2 * int(4 * draw[1])
        if draw[4] < 0.5:  # with its back to the nearest wall
            ways = (place[2] - low[2], 0), (place[0] - low[0], 1), (high[2] - place[2], 2), (high[0] - place[0], 3)
            shortest, wall = ways[0]
            for way, side in ways:
                shortest, wall = min(shortest, way), side if way < shortest else wall
            facing, axis = np.pi / 2 * wall, 2 - 2 * (wall % 2)
            place[axis] = low[axis] + size[2] / 2 if wall < 2 else high[axis] - size[2] / 2
        from_camera = clearance(bodies[-1:], size, place, facing) > 0.5 + 0.6 * np.sqrt(size[0] * size[1])
        facings[piece], fits[piece] = facing, from_camera and clearance(bodies[:-1], size, place, facing) > SKIN
    return places, facings, fits


@kernel
def clearance(points: FloatArray, size: FloatArray, place: FloatArray, facing: float) -> float:
    """From the nearest of the points (N, 3) to a box that stands on the floor."""
    least, cosine, sine = np.inf, np.cos(facing), np.sin(facing)
    for point in range(len(points)):
        x, z = points[point, 0] - place[0], points[point, 2] - place[2]
        gaps = (
            max(abs(cosine * x - sine * z) - size[0] / 2, 0.0),
            max(abs(points[point, 1] - size[1] / 2) - size[1] / 2, 0.0),
            max(abs(sine * x + cosine * z) - size[2] / 2, 0.0),
        )
        least = min(least, dot(gaps, gaps))
    return float(np.sqrt(least))


def _walls(low: FloatArray, high: FloatArray) -> FloatArray:
    """Six, facing inwards. They overlap, so that no seam shows."""
    rows = shop.things(shop.WALL, (low + high - _INWARDS * (high - low)) / 2, (high - low).max() + 1)
    rows[:4, shop.TURN], rows[4:, shop.TILT] = np.pi / 2 * np.arange(4), (-np.pi / 2, np.pi / 2)
    return rows
