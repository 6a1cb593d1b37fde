"""Small networks. A layer is one matrix product, over the windows of an image or over plain rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import kernel, summing_kernel
from .products import add_product

Weights = list[FloatArray]  # a layer's are (inputs + 1, outputs) float32; the last row is the bias


@dataclass(frozen=True)
class Layer:
    width: int
    window: int = 1
    stride: int = 1
    spread: int = 1  # each pixel becomes a square of this side
    adds: int | None = None  # the earlier layer whose output is added to its own


@dataclass(frozen=True)
class Wiring:
    """Where a layer reads and writes, as offsets into flat images that have a border of one pixel."""

    shape: tuple[int, int, int]  # of its output
    windows: IntArray  # the start of each in the input
    terms: IntArray  # from there to each of its values
    places: IntArray  # the start of each window's square in the output
    lines: IntArray  # from there to each of the square's rows


@lru_cache(maxsize=1024)
def wiring_of(layer: Layer, shape: tuple[int, int, int]) -> Wiring:
    """For an input of this shape, border included."""
    assert layer.window <= 2 + layer.stride
    assert (shape[0] - 2) % layer.stride == (shape[1] - 2) % layer.stride == 0
    down, across = (np.arange(0, side - 2, layer.stride) for side in shape[:2])
    corner, pitch = int(layer.window == 1), shape[1] * shape[2]
    windows = (down[:, None] + corner) * pitch + (across + corner) * shape[2]
    terms = np.arange(layer.window)[:, None] * pitch + np.arange(layer.window * shape[2])
    rows, columns = len(down) * layer.spread + 2, len(across) * layer.spread + 2
    places = np.arange(1, rows - 1, layer.spread)[:, None] * columns + np.arange(1, columns - 1, layer.spread)
    lines = np.arange(layer.spread) * columns * layer.width
    return Wiring((rows, columns, layer.width), windows.ravel(), terms.ravel(), places.ravel() * layer.width, lines)


@dataclass(frozen=True)
class Design:
    """Every layer but the last is rectified."""

    channels: int
    layers: Sequence[Layer]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        widths = [self.channels, *(layer.width for layer in self.layers)]
        return [
            (width * layer.window**2 + 1, layer.width * layer.spread**2)
            for width, layer in zip(widths, self.layers, strict=False)
        ]

    def trace(self, weights: Weights, image: FloatArray) -> list[FloatArray]:
        """The float32 image (rows, columns, channels) and each layer's output, with borders."""
        images = [np.zeros((len(image) + 2, image.shape[1] + 2, self.channels), np.float32)]
        images[0][1:-1, 1:-1] = image
        for layer, matrix in zip(self.layers, weights, strict=True):
            wiring = wiring_of(layer, images[-1].shape)
            out = np.zeros(wiring.shape, np.float32) if layer.adds is None else images[layer.adds + 1].copy()
            assert out.shape == wiring.shape
            flat, run = images[-1].reshape(-1), layer.spread * layer.width
            for number, line in enumerate(wiring.lines):
                own = np.ascontiguousarray(matrix[:-1, number * run : (number + 1) * run])
                add_product(out.reshape(-1)[line:], wiring.places, flat, wiring.windows, wiring.terms, own)
            _activate(out, matrix[-1, : layer.width], np.float32(-np.inf if len(images) == len(weights) else 0))
            images.append(out)
        return images


class PackedLayer(NamedTuple):
    """A plain layer's weights in half the room. For a lone row, fetching them is nearly all the cost."""

    steps: IntArray  # (inputs, outputs) int16
    scales: FloatArray  # (inputs,)
    bias: FloatArray

    @classmethod
    def of(cls, matrix: FloatArray) -> PackedLayer:
        scales = np.abs(matrix[:-1]).max(axis=1) / np.float32(32767) + np.float32(1e-20)
        return cls(np.rint(matrix[:-1] / scales[:, None]).astype(np.int16), scales, matrix[-1].copy())


@summing_kernel
def layer_of_row(layer: PackedLayer, row: FloatArray) -> FloatArray:
    """Its sums. Half of a rectified row is zeros, whose weights are skipped."""
    sums: FloatArray = layer.bias.copy()
    steps, used, values, count = layer.steps, np.zeros(len(row) + 4, np.uint32), np.zeros(len(row) + 4, np.float32), 0
    for place in range(len(row)):
        used[count], values[count] = place, row[place] * layer.scales[place]
        count += row[place] != 0
    for at in range(0, count, 4):
        i, j, k, m = used[at], used[at + 1], used[at + 2], used[at + 3]
        a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
        for column in range(len(sums)):
            first = a * np.float32(steps[i, column]) + b * np.float32(steps[j, column])
            sums[column] += first + c * np.float32(steps[k, column]) + d * np.float32(steps[m, column])
    return sums


@kernel
def _activate(image: FloatArray, bias: FloatArray, least: np.float32) -> None:
    biases = np.empty((image.shape[1] - 2, len(bias)), np.float32)
    biases[:] = bias
    line = biases.reshape(-1)
    for row in range(1, len(image) - 1):
        values = image[row].reshape(-1)[len(bias) :]
        for place in range(len(line)):
            values[place] = max(values[place] + line[place], least)
