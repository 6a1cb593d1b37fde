"""What the network's maps say of one window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...assets.charts import CHARTS, WHOLE_UV
from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import kernel
from ...assets.skeleton import JOINT, MIRRORED_JOINTS, both_sides
from .windows import Window

ENOUGH_JOINTS = 10  # the surest, by which a reading is judged, so that half a person will do
SOMEBODY = 0.4  # the least score of a person
QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])  # takes rows from a turned image back to the picture
TOP, BOTTOM = [JOINT["head"], JOINT["neck"]], [JOINT[name] for name in both_sides("knee", "ankle")]
TOPPLED = 0.55  # of a quarter turn, from upright
SAME_PLACE = 0.06  # of a window's side
FINEST = 512  # pixels across a window, past which a surface map is only enlarged


class Seen(NamedTuple):
    """In the image that the network was shown. The rest is as in a `Reading`."""

    places: FloatArray  # (joints, 2), from 0 to 1 across it
    positions: FloatArray
    confidence: FloatArray
    charts: FloatArray
    uv: FloatArray

    def with_joints_of(self, mirrored: Seen) -> Seen:
        """As they were seen in its mirror image."""
        return self._replace(
            places=mirrored.places[MIRRORED_JOINTS] * (-1, 1) + (1, 0),
            positions=mirrored.positions[MIRRORED_JOINTS] * (-1, 1, 1),
            confidence=mirrored.confidence[MIRRORED_JOINTS],
        )


@dataclass(frozen=True)
class Reading:
    window: Window
    pixels: FloatArray  # (joints, 2), in the picture
    positions: FloatArray  # (joints, 3), metres from the pelvis, as seen along the ray through the window's middle
    confidence: FloatArray  # (joints,): the chance that it is in view, times its heatmap's share near the peak
    charts: FloatArray  # (cells, cells, CHARTS), logits
    uv: FloatArray  # (cells, cells, CHARTS, 2), from 0 to 1
    turns: int = 0  # quarters anticlockwise, in which the network saw it. The rest is as in the picture

    @classmethod
    def of(cls, window: Window, turns: int, seen: Seen) -> Reading:
        back = np.linalg.matrix_power(QUARTER_TURN, turns)
        pixels = window.to_picture((seen.places - 0.5) @ back[:2, :2] + 0.5)
        charts, uv = np.rot90(seen.charts, -turns), np.rot90(seen.uv, -turns)
        return cls(window, pixels, seen.positions @ back, seen.confidence, charts, uv, turns)

    def next_turns(self) -> int:
        """The network knows upright people best."""
        across, down = self.pixels[TOP].mean(axis=0) - self.pixels[BOTTOM].mean(axis=0)
        lean = np.arctan2(across, -down) / (np.pi / 2)
        is_long = np.hypot(across, down) > 0.4 * Window.around(self.pixels).side  # not so when curled up
        return round(lean) % 4 if is_long and abs((lean - self.turns + 2) % 4 - 2) > TOPPLED else self.turns

    @property
    def score(self) -> float:
        return float(np.sort(self.confidence)[-ENOUGH_JOINTS:].mean())

    @property
    def is_somebody(self) -> bool:
        return self.score >= SOMEBODY

    def surface(self, width: int, height: int) -> IntArray:
        """(height, width, 3) uint8: the chart, U and V of each pixel of the picture."""
        (left, top), step = self.window.to_picture(np.zeros(2)), self.window.side / len(self.charts)
        block = int(self.window.side // FINEST) + 1
        across, down = (
            (np.arange(0, size, block) + (block - 1) / 2 - start) / step
            for size, start in ((width, left), (height, top))
        )
        coarse = _surface(np.ascontiguousarray(self.charts), np.ascontiguousarray(self.uv), across, down)
        return coarse.repeat(block, 0).repeat(block, 1)[:height, :width]


def consensus(looks: Sequence[Reading]) -> Reading:
    """Each joint where most of the looks' confidence puts it. The window and the surface are the first's."""
    pixels, confidence = np.array([look.pixels for look in looks]), np.array([look.confidence for look in looks])
    gaps = np.linalg.norm(pixels[:, None] - pixels, axis=-1) / looks[0].window.side
    support = (gaps < SAME_PLACE) * (confidence + 1e-6)  # (looks, the looks that bear each out, joints)
    weights = support[support.sum(axis=1).argmax(axis=0), :, np.arange(pixels.shape[1])].T
    trust, positions = confidence[..., None] ** 2 + 1e-6, np.array([look.positions for look in looks])
    return replace(
        looks[0],
        pixels=(weights[..., None] * pixels).sum(axis=0) / weights.sum(axis=0)[:, None],
        positions=(trust * positions).sum(axis=0) / trust.sum(axis=0),
        confidence=weights.mean(axis=0).clip(max=1),
    )


@kernel
def _surface(charts: FloatArray, uv: FloatArray, across: FloatArray, down: FloatArray) -> IntArray:
    """At these distances, in cells, from the window's corner."""
    cells, found, logits = len(charts), np.zeros((len(down), len(across), 3), np.uint8), np.empty(CHARTS)
    for row, y in enumerate(down):
        for column, x in enumerate(across):
            if not (0 <= x < cells and 0 <= y < cells):
                continue
            x, lower = min(max(x - 0.5, 0), cells - 1.001), min(max(y - 0.5, 0), cells - 1.001)
            i, j, a, b = int(lower), int(x), lower % 1, x % 1
            corners = (i, j, (1 - a) * (1 - b)), (i, j + 1, (1 - a) * b), (i + 1, j, a * (1 - b)), (i + 1, j + 1, a * b)
            logits[:] = 0
            for i, j, share in corners:
                for chart in range(CHARTS):
                    logits[chart] += share * charts[i, j, chart]
            chart = 1 + int(np.argmax(logits[1:]))
            # A person whose chart is in doubt is still a person.
            if logits[0] - logits[chart] > np.log(CHARTS) or np.exp(logits[1:] - logits[0]).sum() < 1:
                continue
            found[row, column, 0] = chart
            for axis in range(2):
                value = 0.0
                for i, j, share in corners:
                    value += share * uv[i, j, chart, axis]
                found[row, column, 1 + axis] = int(WHOLE_UV * min(max(value, 0), 1) + 0.5)
    return found
