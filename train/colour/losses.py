"""How wrong the network's maps are."""

import torch
from torch import Tensor
from torch.nn import functional

from ...assets.charts import WHOLE_UV
from ...infer.colour.network import JOINTS, PARENTS, Maps
from .examples import Batch

SPREAD = 0.8  # cells: the deviation of a true heatmap
WEIGHTS = {"heat": 1.0, "locations": 8.0, "offsets": 8.0, "lengths": 1.0, "presence": 0.4}
WEIGHTS |= {"relief": 6.0, "pose": 14.0, "log_size": 5.0, "charts": 0.45, "uv": 1.0}
OWN_HEAT = 0.7
ON_THE_PERSON = 0.2  # of the cells, as a rule
BACKGROUND_WEIGHT = 0.35  # of a cell, beside a person's


def true_heat(places: Tensor, cells: int) -> Tensor:
    """(N, joints, cells, cells), each summing to 1. A joint that is outside the window is put at the edge."""
    centres = torch.arange(cells, device=places.device) + 0.5
    across, down = (-0.5 * ((centres - cells * places.clamp(0, 1)[..., None]) / SPREAD) ** 2).softmax(-1).unbind(2)
    return down[..., None] * across[..., None, :]


def _lengths(vectors: Tensor, axis: int) -> Tensor:
    return (vectors.square().sum(axis) + 1e-4).sqrt()


def losses(maps: Maps, batch: Batch) -> dict[str, Tensor]:
    present, cells = batch.has_person.float()[:, None], maps.heat.shape[-1]
    heat = true_heat(batch.places, cells) * present[..., None, None]
    log_heat = maps.heat.contiguous().float().flatten(2).log_softmax(-1).view_as(heat)
    # As in VNect, the true heatmap weights a location map. So does the network's own, since that is where it is read.
    weights = heat + OWN_HEAT * log_heat.detach().exp() * present[..., None, None]
    weights = functional.avg_pool2d(weights, 2, divisor_override=1).permute(0, 2, 3, 1).contiguous() / (
        len(heat) * JOINTS
    )
    offsets = batch.positions - batch.positions[:, PARENTS]

    def weighted(found: Tensor, truth: Tensor) -> Tensor:
        errors = found.permute(0, 2, 3, 1).unflatten(3, (-1, JOINTS)) - truth.mT.contiguous()[:, None, None]
        return (_lengths(errors, 3) * weights).sum()

    surfaces, has_relief = batch.surface[: len(maps.charts)], batch.relief != 0
    surface = surfaces.flatten(0, 2)
    charts = surface[:, 0].long()
    on_person, usual = charts.nonzero()[:, 0], ON_THE_PERSON * len(charts)
    wrong_chart = functional.cross_entropy(maps.charts.contiguous().float(), surfaces[..., 0].long(), reduction="none")
    uv = (
        maps.uv.permute(0, 2, 3, 1).reshape(-1, 2).index_select(0, on_person * maps.charts.shape[1] + charts[on_person])
    )
    return {
        "heat": -(heat * log_heat).sum((2, 3)).mean(),
        "locations": weighted(maps.locations, batch.positions),
        "offsets": weighted(maps.offsets, offsets),
        "lengths": weighted(maps.lengths, offsets.norm(dim=-1, keepdim=True)),
        "relief": ((maps.relief[:, 0] - batch.relief).abs() * has_relief).mean() / ON_THE_PERSON,
        "pose": (_lengths(maps.pose - batch.positions, 2) * present).mean(),
        "log_size": ((maps.log_size - batch.log_size).abs() * batch.has_person).mean(),
        "charts": (wrong_chart.flatten() * torch.where(charts > 0, 1, BACKGROUND_WEIGHT)).sum() / usual,
        "uv": (uv - surface[on_person, 1:] / WHOLE_UV).abs().sum() / usual,
        "presence": functional.binary_cross_entropy_with_logits(maps.presence.float(), batch.in_view.float()),
    }


def total_loss(maps: Maps, batch: Batch) -> Tensor:
    return torch.stack([WEIGHTS[name] * value for name, value in losses(maps, batch).items()]).sum()
