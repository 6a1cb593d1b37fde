"""Running a trained network."""

from collections.abc import Mapping

import torch

from ...assets.charts import CHARTS
from ...assets.foundation.arrays import Array
from ...assets.foundation.errors import InputError
from ...assets.foundation.work import Device, check_device
from ...assets.skeleton import JOINT
from ..devices import half_precision
from .network import Maps, PoseNetwork, fold_norms
from .readings import Seen


class Reader:
    """A trained network, from arrays to arrays."""

    def __init__(self, backbone: str, size: int, weights: Mapping[str, Array], device: Device) -> None:
        check_device(device)
        self._precision, self._device, self._network = half_precision(device), device, PoseNetwork(backbone, size)
        try:
            self._network.take(weights)
        except RuntimeError:
            raise InputError("the model file is damaged (its weights do not fit its network).") from None
        fold_norms(self._network)
        self._network.requires_grad_(False).to(device)

    def __call__(self, images: Array) -> list[Seen]:
        with torch.inference_mode(), self._precision:
            maps = Maps(*(one.float() for one in self._network(torch.from_numpy(images).to(self._device))))
        outputs = (
            maps.places,
            (maps.pose - maps.pose[:, JOINT["pelvis"], None]) * maps.log_size.exp()[:, None, None],
            maps.mass.clamp(max=1) * maps.presence.sigmoid(),
            maps.charts.permute(0, 2, 3, 1),
            maps.uv.permute(0, 2, 3, 1).unflatten(3, (CHARTS, 2)),
        )
        return list(map(Seen, *(one.cpu().numpy() for one in outputs), strict=True))
