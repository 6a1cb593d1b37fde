"""Frames as the network is shown them: cut out, turned, recoloured, and sometimes with company or with nobody."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import summing_kernel
from ...assets.rotations import about
from ...assets.skeleton import JOINT
from ...infer.bones import lengths_of
from ...infer.colour.network import STRIDE, USUAL_SKELETON
from ...infer.colour.placing import rays_of
from ...infer.colour.windows import BLANK, Window
from ...render.camera import project
from ...render.frame import Crop

# Shares of the examples.
FAR, NEAR, NOBODY = 0.09, 0.05, 0.02  # as in a search of a whole picture; the rest are as when someone is followed
NARROW, CUT_THROUGH = 0.4, 0.2  # the picture ends inside the window; and of those, inside the person
IN_COMPANY, GREY = 0.13, 0.04
TILTED, ANY_WAY_UP = 0.15, 0.04  # a search looks at people every way up
LUMA = np.array([0.299, 0.587, 0.114])


class Batch(NamedTuple):
    """Arrays, or tensors of them."""

    images: Any  # (N, size, size, 3) float32, from 0 to 255
    places: Any  # (N, joints, 2), from 0 to 1 across the image
    positions: Any  # (N, joints, 3), from the pelvis, at the usual size
    log_size: Any  # (N,): of their skeleton over the usual one
    relief: Any  # (N, size / STRIDE, size / STRIDE), 0 off the person
    surface: Any  # (N, size / STRIDE, size / STRIDE, 3) uint8
    in_view: Any  # (N, joints)
    has_person: Any  # (N,)


class _Frame(NamedTuple):
    colour: IntArray
    surface: IntArray
    joints: FloatArray
    lens: FloatArray
    depth: IntArray
    depth_corner: tuple[int, int]

    @classmethod
    def of(cls, crop: Crop) -> _Frame:
        assert crop.channels.surface is not None
        return cls(
            crop.channels.pixels(),
            crop.channels.surface,
            crop.joints,
            crop.intrinsics,
            crop.depth,
            (crop.left, crop.top),
        )

    def emptied(self) -> _Frame:
        """Filled with reflections of the widest strip that the person is not in."""
        width, taken = self.colour.shape[1], np.flatnonzero(self.surface[..., 0].any(axis=0))
        strip = max(np.arange(taken.min(initial=width) - 2), np.arange(taken.max(initial=0) + 3, width), key=len)
        colour = (
            self.colour[:, np.resize(np.r_[strip, strip[::-1]], width)] if len(strip) else self.colour * np.uint8(0)
        )
        return self._replace(colour=np.ascontiguousarray(colour), surface=np.zeros_like(self.surface))


def batch_of(crops: Sequence[Crop], size: int, rng: np.random.Generator) -> Batch:
    frames = list(map(_Frame.of, crops))
    examples = [_example(frame, frames[number - 1], size, rng) for number, frame in enumerate(frames)]
    return Batch(*map(np.stack, zip(*examples, strict=True)))


def _example(frame: _Frame, other: _Frame, size: int, rng: np.random.Generator) -> Batch:
    pixels, kind = project(frame.joints, frame.lens), rng.random()
    window, roll = _window(pixels, kind, rng), about(2, _roll(rng))
    has_person, view = bool(kind < 1 - NOBODY), _view(window, roll, size)
    frame = frame if has_person else frame.emptied()

    image = np.empty((size, size, 3), np.float32)
    _blank(image)
    if kind < FAR and rng.random() < 0.7:  # or a small person would always be in a small picture
        column, row, side = Window.around(pixels)
        _lay(
            image, frame.emptied().colour, frame.surface, _view(Window(column, row, 0.8 * side), np.eye(3), size), False
        )
    _lay(image, frame.colour, frame.surface, view, False)
    if has_person and kind > FAR and rng.random() < IN_COMPANY:
        _lay(image, other.colour, other.surface, _view(_off_to_one_side(other, rng), roll, size), True)
        _lay(image, frame.colour, frame.surface, view, True)
    _recolour(image, _tint(rng))

    sources, places = _sources(view, size), (window.to_shares(pixels) - 0.5) @ roll[:2, :2] + 0.5
    surface = _sampled(frame.surface, sources)
    low, high = _picture_edges(places, rng)
    for array, blank in ((image, BLANK), (surface, 0)):
        (left, top), (right, bottom) = np.rint(np.array([low, high]) * len(array)).astype(int)
        array[:top], array[bottom:], array[:, :left], array[:, right:] = blank, blank, blank, blank
    in_view = ((low <= places) & (places <= high)).all(axis=1) & has_person
    pelvis, scale = frame.joints[JOINT["pelvis"]], lengths_of(frame.joints).sum() / USUAL_SKELETON
    axes = window.turn(frame.lens) @ roll / scale
    relief = _relief(frame, sources, axes[:, 2]) * (surface[..., 0] > 0)
    truths = places, (frame.joints - pelvis) @ axes, np.log(scale), relief
    return Batch._make((image, *(one.astype(np.float32) for one in truths), surface, in_view, has_person))


def _relief(frame: _Frame, sources: IntArray, ahead: FloatArray) -> FloatArray:
    """How far past the pelvis each of those pixels is, or 0 where it has no depth."""
    depth = _sampled(frame.depth, sources - frame.depth_corner) / 1000
    along = (rays_of(sources.reshape(-1, 2).astype(float), frame.lens) @ ahead).reshape(depth.shape)
    relief: FloatArray = (depth * along - frame.joints[JOINT["pelvis"]] @ ahead) * (depth > 0)
    return relief


def _roll(rng: np.random.Generator) -> float:
    kind = rng.random()
    if kind < ANY_WAY_UP:
        return rng.uniform(0.5, 2 * np.pi - 0.5)
    return rng.normal(0, 0.5 if kind < ANY_WAY_UP + TILTED else 0.11)


def _window(pixels: FloatArray, kind: float, rng: np.random.Generator) -> Window:
    column, row, side = Window.around(pixels)
    zoom, shift = np.exp(rng.normal(-0.05, 0.09)), rng.normal(0, 0.035, 2)
    if kind < FAR:
        zoom = rng.uniform(1.15, 2.4)
        shift = rng.uniform(-0.5, 0.5, 2) * (zoom - 0.8)
    elif kind < FAR + NEAR:
        zoom = rng.uniform(0.45, 0.85)
        shift = shift + (1 - zoom) * rng.uniform(0.3, 1.1) * (pixels[JOINT["head"]] - (column, row)) / side
    return Window(column + side * shift[0], row + side * shift[1], side * zoom)


def _off_to_one_side(frame: _Frame, rng: np.random.Generator) -> Window:
    """A window in which its person is a bystander."""
    column, row, side = Window.around(project(frame.joints, frame.lens))
    side *= rng.uniform(0.9, 2.2)
    across, down = side * rng.uniform((0.25, -0.05), (0.55, 0.25))
    return Window(column + rng.choice((-1, 1)) * across, row + down, side)


def _sources(view: FloatArray, size: int) -> IntArray:
    """(cells, cells, 2): the frame's pixel at the middle of each."""
    centres = (np.indices((size // STRIDE,) * 2)[::-1].transpose(1, 2, 0) + 0.5) * STRIDE - 0.5
    sources: IntArray = np.rint(centres @ view[:, :2].T + view[:, 2]).astype(int)
    return sources


@summing_kernel
def _sampled(image: IntArray, sources: IntArray) -> IntArray:
    """0 outside it."""
    found = np.zeros(sources.shape[:2] + image.shape[2:], image.dtype)
    for cell in np.ndindex(sources.shape[:2]):
        column, row = sources[cell]
        if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
            found[cell] = image[row, column]
    return found


def _view(window: Window, roll: FloatArray, size: int) -> FloatArray:
    """(2, 3): from an example's (column, row, 1) to the frame's pixels."""
    linear = roll[:2, :2] * window.side / size
    return np.column_stack([linear, (window.column, window.row) - linear @ np.full(2, (size - 1) / 2)])


def _picture_edges(places: FloatArray, rng: np.random.Generator) -> FloatArray:
    """(2, 2): its first and last corner, from 0 to 1. A photo may end by the person, or at their waist."""
    if rng.random() >= NARROW:
        return np.array([(0.0, 0), (1, 1)])
    low, high = places.min(axis=0).clip(0, 1), places.max(axis=0).clip(0, 1)
    edges = np.array([low - rng.uniform(0.04, 0.3, 2), high + rng.uniform(0.04, 0.3, 2)])
    if rng.random() < CUT_THROUGH:
        end, axis = (1, 1) if rng.random() < 0.8 else (rng.integers(2), 0)
        lost = rng.uniform(0.05, 0.7 if axis else 0.4) * (high - low)[axis]
        edges[end, axis] = high[axis] - lost if end else low[axis] + lost
    return edges.clip(0, 1)


def _tint(rng: np.random.Generator) -> FloatArray:
    """(3, 4): saturation, contrast and brightness."""
    saturation = 0 if rng.random() < GREY else rng.uniform(0.7, 1.45)
    contrast, brightness = np.exp(rng.normal((0.04, 0), 0.12))
    linear = contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    return np.array(brightness * np.c_[linear, np.full(3, 110 * (1 - contrast))], np.float32)


@summing_kernel
def _blank(image: FloatArray) -> None:
    for row in range(len(image)):
        for column in range(len(image)):
            image[row, column, 0], image[row, column, 1], image[row, column, 2] = BLANK


@summing_kernel
def _lay(image: FloatArray, colour: IntArray, surface: IntArray, view: FloatArray, only_the_person: bool) -> None:
    height, width, _ = colour.shape
    for row in range(len(image)):
        for column in range(len(image)):
            x = view[0, 0] * column + view[0, 1] * row + view[0, 2]
            y = view[1, 0] * column + view[1, 1] * row + view[1, 2]
            if not (0 <= x < width - 1 and 0 <= y < height - 1):
                continue
            if only_the_person and not surface[np.uint32(y + 0.5), np.uint32(x + 0.5), 0]:
                continue
            left, top, one = np.uint32(x), np.uint32(y), np.uint32(1)
            across, down = np.float32(x - left), np.float32(y - top)
            for channel in range(3):
                a, b = np.float32(colour[top, left, channel]), np.float32(colour[top, left + one, channel])
                c, d = np.float32(colour[top + one, left, channel]), np.float32(colour[top + one, left + one, channel])
                upper, lower = a + across * (b - a), c + across * (d - c)
                image[row, column, channel] = upper + down * (lower - upper)


@summing_kernel
def _recolour(image: FloatArray, tint: FloatArray) -> None:
    """What is blank stays so."""
    pixels = image.reshape(-1, 3)
    for pixel in range(len(pixels)):
        red, green, blue = pixels[pixel, 0], pixels[pixel, 1], pixels[pixel, 2]
        for channel in range(3 * (red != BLANK[0] or green != BLANK[1] or blue != BLANK[2])):
            level = tint[channel, 0] * red + tint[channel, 1] * green + tint[channel, 2] * blue + tint[channel, 3]
            pixels[pixel, channel] = min(max(level, np.float32(0)), np.float32(255))
