"""Which pixels of a raw frame are of people, and where each one's person has their middle, by a small U-Net."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import formula, kernel
from ..assets.skeleton import JOINT
from ..render.camera import MILLIMETRES
from .network import Design, Layer, Weights

FOCAL_LENGTH = 143  # pixels, of the coarse copy that the network sees
BLOCK = 16  # its sides are multiples of this
MIDDLE = JOINT["spine"]

# An output cell covers 2x2 coarse pixels. These are its channels: each pixel's log odds of being a person's, the way
# to that person's middle in metres, the log of how far that may be off, and the log odds of GROUPS of parts.
ODDS, WAY, DOUBT, GROUP = 0, 4, 7, 8
USUAL_DOUBT = 0.25  # metres
GROUPS = ("head", "neck torso shoulder", "arm elbow", "wrist hand", "leg_upper knee", "leg_lower ankle foot")
CHANNELS = 6
DESIGN = Design(
    CHANNELS,
    (
        Layer(16, 4, 2),
        *(Layer(32, 3, 2), Layer(32, 3, adds=1)),
        *(Layer(64, 3, 2), Layer(64, 3, adds=3)),
        *(Layer(96, 3, 2), Layer(96, 3, adds=5), Layer(96, 3, adds=6)),
        *(Layer(64, spread=2, adds=4), Layer(64, 3, adds=8)),
        *(Layer(32, spread=2, adds=2), Layer(32, 3, adds=10)),
        *(Layer(16, spread=2, adds=0), Layer(16)),
    ),
)


@dataclass(frozen=True)
class CoarseView:
    """Some rows and columns of a frame."""

    rows: IntArray
    columns: IntArray
    across: FloatArray  # x / z of each column
    down: FloatArray  # y / z of each row

    @classmethod
    def of(cls, shape: tuple[int, ...], lens: FloatArray, focal_length: float = FOCAL_LENGTH) -> CoarseView:
        steps = np.maximum(lens[:2] / focal_length, 1)
        columns, rows = (
            np.arange(min(step, side) / 2, side - 1e-6, step).astype(np.int64)
            for step, side in zip(steps, shape[1::-1], strict=True)
        )
        return cls(rows, columns, (columns - lens[2]) / lens[0], (rows - lens[3]) / lens[1])

    def sample(self, image: IntArray) -> IntArray:
        """Subsample an image (H, W), or a stack of images (N, H, W)."""
        return image.take(self.rows, -2).take(self.columns, -1)


# From coarse depth (N, H, W) to the U-Net's output (N, H' / 2, W' / 2, 16), where H' and W' are padded to BLOCK.
type Segmenter = Callable[[IntArray], FloatArray]


def segment_on_cpu(weights: Weights, depth: IntArray) -> FloatArray:
    """A `Segmenter`, once `weights` are bound."""
    return np.stack([DESIGN.trace(weights, image)[-1][1:-1, 1:-1] for image in compute_network_input(depth)])


@formula
def get_padded_shape(height: int, width: int) -> tuple[int, int]:
    """Round both sides up to a multiple of BLOCK."""
    return (height + BLOCK - 1) // BLOCK * BLOCK, (width + BLOCK - 1) // BLOCK * BLOCK


@formula
def _squashed(value: Any, scale: Any) -> Any:
    return np.float32(2) * value / (abs(value) + scale)


@formula
def write_pixel_features(depth: Any, index: Any, row: Any, column: Any, features: Any) -> None:
    """Write a pixel's CHANNELS into zeroed `features`: validity, depth, and its slopes and jumps right and down."""
    centre = np.float32(depth[index, row, column])
    if centre > 0:
        features[index, row, column, 0] = 1
        features[index, row, column, 1] = _squashed(centre - np.float32(3 * MILLIMETRES), np.float32(2 * MILLIMETRES))
        for axis in range(2):
            neighbour = depth[index, min(row + axis, depth.shape[1] - 1), min(column + 1 - axis, depth.shape[2] - 1)]
            step = np.float32(neighbour) - centre if neighbour > 0 else np.float32(0)
            features[index, row, column, 2 + axis] = _squashed(step, centre * np.float32(1 / FOCAL_LENGTH))
            features[index, row, column, 4 + axis] = _squashed(step, np.float32(0.25 * MILLIMETRES))


@kernel
def compute_network_input(depth: IntArray) -> FloatArray:
    """Return the U-Net's float32 input (N, H', W', CHANNELS) for coarse `depth` (N, H, W) in millimetres."""
    frame_count, height, width = depth.shape
    padded_height, padded_width = get_padded_shape(height, width)
    features = np.zeros((frame_count, padded_height, padded_width, CHANNELS), np.float32)
    for index in range(frame_count):
        for row in range(height):
            for column in range(width):
                write_pixel_features(depth, index, row, column, features)
    return features
