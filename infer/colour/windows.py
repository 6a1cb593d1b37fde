"""The square of a picture that the network is shown."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.rotations import shortest_arc
from ...assets.skeleton import Z

ROOM = 1.3  # a window's side, over the span of a person's joints
BLANK = (124, 116, 104)  # what lies outside a picture
SMALLEST = 16  # pixels


class Window(NamedTuple):
    """In the picture's pixels."""

    column: float  # of its middle
    row: float
    side: float

    @classmethod
    def whole(cls, width: int, height: int) -> Window:
        return cls((width - 1) / 2, (height - 1) / 2, max(width, height))

    @classmethod
    def around(cls, pixels: FloatArray) -> Window:
        low, high = pixels.min(axis=0), pixels.max(axis=0)
        column, row = ((low + high) / 2).tolist()
        return cls(column, row, max(ROOM * float((high - low).max()), SMALLEST))

    def to_picture(self, shares: FloatArray) -> FloatArray:
        """Pixels (..., 2) from places that run from 0 to 1 across the window."""
        pixels: FloatArray = (shares - 0.5) * self.side + (self.column, self.row)
        return pixels

    def to_shares(self, pixels: FloatArray) -> FloatArray:
        shares: FloatArray = (pixels - (self.column, self.row)) / self.side + 0.5
        return shares

    def turn(self, lens: FloatArray) -> FloatArray:
        """(3, 3): from the frame of a camera that looks straight at the window, to the real one's."""
        return shortest_arc(Z, np.array([*((self.column, self.row) - lens[2:]) / lens[:2], 1]))

    def cut(self, picture: Image.Image, size: int) -> IntArray:
        """(size, size, 3)."""
        corner, step = self.to_picture(np.zeros(2)) + 0.5, self.side / size
        first, last = np.ceil(-corner / step).clip(0, size), np.floor((picture.size - corner) / step).clip(0, size)
        (left, top), (right, bottom) = first.astype(int).tolist(), last.astype(int).tolist()
        canvas = np.full((size, size, 3), BLANK, np.uint8)
        if left < right and top < bottom:
            box = tuple(np.clip(corner + step * np.array([first, last]), 0, picture.size).ravel().tolist())
            part = picture.resize((right - left, bottom - top), Image.Resampling.BILINEAR, box, reducing_gap=2)
            canvas[top:bottom, left:right] = np.asarray(part)
        return canvas


def windows_over(width: int, height: int, size: int) -> list[list[Window]]:
    """For each scale of a search, windows that cover a picture. None is much smaller than the network's `size`."""
    long, short = max(width, height), min(width, height)
    scales = [[Window.whole(width, height)]]
    first = max(min(0.55 * long, short), long / 8)
    for side in (one for one in (first, 0.55 * first) if one >= size):
        columns, rows = (
            (length - 1) / 2 + np.linspace(-0.5, 0.5, int(np.ceil(2 * spare / side)) + 1) * spare
            for length in (width, height)
            for spare in [max(length - side, 0)]
        )
        scales.append([Window(column, row, side) for column in columns.tolist() for row in rows.tolist()])
    return scales
