"""A trained network, and its file. Neither needs torch."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from ...assets.charts import CHART_NAMES
from ...assets.foundation.arrays import Array
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, open_archive, write_archive
from ...assets.skeleton import JOINT_NAMES
from ..model import VERSION, check_header

Backbone = Literal["resnet18", "resnet50"]
SIZES = range(64, 512 + 1, 16)


@dataclass(frozen=True)
class ColourModel:
    backbone: str
    size: int  # of its input
    weights: dict[str, Array]  # by their names in torch
    about: dict[str, Any]  # `trained_for`, `inputs` and `credits`

    def save(self, path: Location) -> None:
        header = {"kind": "network", "backbone": self.backbone, "size": self.size, "about": self.about}
        names = {"joint_names": JOINT_NAMES, "chart_names": CHART_NAMES}
        write_archive(path, "model", VERSION, header | names, self.weights)

    @classmethod
    def load(cls, path: Location) -> ColourModel:
        with open_archive(path, "model", VERSION) as (header, arrays):
            if header["kind"] != "network":
                raise InputError(f"{path} is not a network for colour images. A forest loads with PoseEstimator.")
            check_header(path, header, joint_names=JOINT_NAMES, chart_names=CHART_NAMES)
            if header["backbone"] not in get_args(Backbone) or header["size"] not in SIZES:
                raise ValueError("its backbone or size is not one that we write")
            if not all(np.isfinite(values).all() for values in arrays.values()):
                raise ValueError("its weights are not finite")
            return cls(header["backbone"], header["size"], arrays, header["about"])
