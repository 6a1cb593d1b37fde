"""What a depth camera makes of a perfect drawing."""

from typing import Literal

import numpy as np

from ..assets.figure import TEXELS
from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.settings import Section, Share
from .camera import KINECT_FOCAL_LENGTH, Intrinsics
from .raster import Drawing
from .sensors import stereo, structured_light, time_of_flight
from .sensors.sheet import MARGIN, develop, lay_out
from .sensors.surroundings import keep_floor, lose_scenery

MODELS = {"structured_light": structured_light, "time_of_flight": time_of_flight, "active_stereo": stereo}
MIX = ("structured_light",) * 3 + ("time_of_flight", "active_stereo")


class SensorSettings(Section):
    """The depth camera's faults."""

    model: Literal["structured_light", "time_of_flight", "active_stereo", "mix", "none"] = "mix"
    """Kinect v1, Xtion and Astra; Kinect v2 and Azure Kinect; RealSense; each frame one of those; or exact depth."""
    floor_share: Share = 0.5
    """The share of noisy frames that keep blocks of floor beside the feet, as real cut-outs do."""

    def margin(self, intrinsics: Intrinsics) -> int:
        """How many pixels past a person's outline the faults can reach."""
        return 0 if self.model == "none" else int(np.ceil(MARGIN * intrinsics[0] / KINECT_FOCAL_LENGTH))

    def observe(
        self,
        drawing: Drawing,
        texels: IntArray,
        materials: IntArray,
        intrinsics: Intrinsics,
        floor: FloatArray | None,
        seed: int,
        scenery: int = 0,
    ) -> tuple[int, int, IntArray, IntArray]:
        """The left and top of the window that has readings, and its depth and labels.

        `floor` (3,) is the floor's nearness as a linear function of (column, row, 1). A room has its own, among its
        `scenery`: the first so many faces.
        """
        nearness, hits, spans = lay_out(drawing.nearness, drawing.hits, self.margin(intrinsics))
        if self.model != "none":
            columns, zoom, key = drawing.hits.shape[1], intrinsics[0] / KINECT_FOCAL_LENGTH, np.uint64(seed)
            if floor is not None and seed < self.floor_share * 2**64:
                keep_floor(nearness, spans, columns, floor, drawing.left, drawing.top, zoom, key)
            model = MODELS[MIX[seed % len(MIX)] if self.model == "mix" else self.model]
            model.measure(nearness, hits, spans, columns, materials, zoom, key)
            if scenery:
                lose_scenery(nearness, hits, spans, columns, scenery * TEXELS, zoom, key)
        left, top, depth, labels = develop(nearness, hits, spans, texels)
        return drawing.left + left, drawing.top + top, depth, labels
