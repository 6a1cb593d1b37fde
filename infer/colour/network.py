"""The network: a ResNet to its fourth level, VNect's head and DensePose's. It needs the `nets` extra."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...assets.charts import CHARTS
from ...assets.foundation.arrays import Array
from ...assets.foundation.errors import missing_extra
from ...assets.skeleton import JOINT, JOINT_NAMES
from ..bones import BONES

try:
    import timm
    import torch
    from torch import Tensor, nn
except ModuleNotFoundError:
    raise missing_extra("the colour network", "nets") from None

JOINTS = len(JOINT_NAMES)
STRIDE = 4  # input pixels to a cell of the heatmaps and the surface; a location map's cells are twice that
WIDE, NARROW, FINE = 256, 128, 48  # channels at strides 16, 8 and 4
PEAK_REACH = 2  # cells round a heatmap's peak that count towards it
PARENTS = [dict(BONES[:, ::-1].tolist()).get(joint, joint) for joint in range(JOINTS)]
USUAL_SKELETON = 4.0  # metres: its bones, end to end
MEAN, DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # of ImageNet
Peaks = tuple[Tensor, Tensor, Tensor]


class Maps(NamedTuple):
    """A map is (images, channels, rows, columns).

    Lengths are as seen along the ray through the middle, in metres of a person with the USUAL_SKELETON. A picture
    says little of true size, and that doubt would drown what it says of the pose.
    """

    heat: Tensor  # a joint: logits over its cells
    places: Tensor  # (images, joints, 2): the peaks of those, from 0 to 1
    mass: Tensor  # (images, joints): the share of the heat that is near them
    locations: Tensor  # X, Y and Z for each joint, from the pelvis
    offsets: Tensor  # the same, from its parent
    lengths: Tensor  # of those
    relief: Tensor  # how far the person's surface is behind their pelvis; only trained on
    pose: Tensor  # (images, joints, 3): the locations at the heatmaps' peaks, corrected
    log_size: Tensor  # (images,): of their skeleton over the usual one
    charts: Tensor  # logits
    uv: Tensor  # U and V for each chart, the background included, from 0 to 1
    presence: Tensor  # (images, joints): the logit that it is inside the window and the picture


def _convolution(before: int, after: int, side: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, side, padding=side // 2, bias=False), nn.BatchNorm2d(after), nn.ReLU(True)
    )


class _Attention(nn.Module):  # type: ignore[misc]
    """Lets each place see all the others: which leg is the left is told by the face."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.projection = nn.Linear(width, 3 * NARROW), nn.Linear(NARROW, width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(True), nn.Linear(2 * width, width))

    def forward(self, places: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(places)).unflatten(2, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        # Written out, since the fused kernel's gradient is several times slower on a CPU.
        mixed = ((query * key.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value).transpose(1, 2).flatten(2)
        places = places + self.projection(mixed)
        return places + self.mlp(self.norm2(places))


def _attention_blocks(width: int) -> nn.Module:
    return nn.Sequential(*(_Attention(width) for _ in range(3)), nn.LayerNorm(width))


def peaks(logits: Tensor) -> Peaks:
    """Heatmaps cut down to their peaks and summing to 1, those places from 0 to 1, and the share of the heat there."""
    heat = logits.detach().contiguous().float().flatten(2).softmax(-1).view_as(logits)
    cells = torch.arange(side := heat.shape[-1], device=heat.device)
    top = heat.flatten(2).argmax(-1, keepdim=True)
    down, across = ((cells - one).abs() <= PEAK_REACH for one in (top // side, top % side))
    near = heat * (down[..., None] & across[..., None, :])
    mass = near.sum((2, 3))
    near /= mass[..., None, None]
    return near, (torch.stack([near.sum(2), near.sum(3)], 2) * (cells + 0.5) / side).sum(-1), mass


class _Skeleton(nn.Module):  # type: ignore[misc]
    """Lets each joint see the others: a bone that looks short points at the camera, or is a child's."""

    def __init__(self) -> None:
        super().__init__()
        self.position_embedding = nn.Parameter(0.5 * torch.randn(JOINTS + 1, NARROW))
        self.look, self.whole, self.place = nn.Linear(NARROW, NARROW), nn.Linear(WIDE, NARROW), nn.Linear(9, NARROW)
        self.blocks = _attention_blocks(NARROW)

    def forward(self, found: Peaks, locations: Tensor, features: Tensor, whole: Tensor) -> tuple[Tensor, Tensor]:
        """The locations at the peaks, and (N, joints + 1, NARROW) features, the last of the whole person."""
        near, places, mass = found
        near = nn.functional.avg_pool2d(near, 2, divisor_override=1).flatten(2)
        seen, read = (near @ one.permute(0, 2, 3, 1).flatten(1, 2) for one in (features, locations))
        read = _own(read).float()
        bones, places = places - places[:, PARENTS], places - places[:, JOINT["pelvis"], None]
        facts = [6 * places, 12 * bones, 16 * bones.norm(dim=-1, keepdim=True) - 2, 3 * mass[..., None] - 2, 4 * read]
        tokens = torch.cat([self.look(seen) + self.place(torch.cat(facts, -1)), self.whole(whole)[:, None]], 1)
        return read, self.blocks(tokens + self.position_embedding)


class PoseNetwork(nn.Module):  # type: ignore[misc]
    def __init__(self, backbone: str, size: int, pretrained: bool = False) -> None:
        super().__init__()
        trunk = timm.create_model(f"{backbone}.a1_in1k", pretrained=pretrained, zero_init_last=False)
        fine, middle, coarse = (level["num_chs"] for level in trunk.feature_info[1:4])
        self.early = nn.Sequential(trunk.conv1, trunk.bn1, trunk.act1, trunk.maxpool, trunk.layer1)
        self.middle, self.late = trunk.layer2, trunk.layer3
        self.entry, self.context = _convolution(coarse, WIDE, 1), _attention_blocks(WIDE)
        self.position_embedding = nn.Parameter(0.2 * torch.randn(1, WIDE, size // 16, size // 16))
        self.skeleton = _Skeleton()
        self.rise, self.skip = nn.Linear(WIDE, 4 * NARROW), nn.Conv2d(middle, NARROW, 1)
        self.blend = nn.Sequential(nn.BatchNorm2d(NARROW), nn.ReLU(True), _convolution(NARROW, NARROW, 3))
        self.bones, self.last = _convolution(NARROW + 4 * JOINTS, NARROW, 1), _convolution(NARROW, NARROW, 3)
        self.fine_rise, self.fine_skip = nn.Linear(NARROW, 4 * FINE), nn.Conv2d(fine, FINE, 1)
        self.fine = nn.Sequential(nn.ReLU(True), _convolution(FINE, FINE, 3))
        self.outputs = nn.ModuleDict(
            {
                "offsets": nn.Conv2d(NARROW, 3 * JOINTS, 1),
                "locations": nn.Conv2d(NARROW, 3 * JOINTS, 1),
                "heat": nn.Linear(NARROW, 4 * JOINTS),
                "relief": nn.Linear(NARROW, 4),
                "correction": nn.Linear(NARROW, 3 * JOINTS),
                "log_size": nn.Linear(NARROW, 1),
                "charts": nn.Conv2d(FINE, CHARTS, 1),
                "uv": nn.Conv2d(FINE, 2 * CHARTS, 1),
                "presence": nn.Linear(WIDE, JOINTS),
            }
        )
        self.register_buffer("mean", torch.tensor(MEAN), persistent=False)
        self.register_buffer("deviation", torch.tensor(DEVIATION), persistent=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor, surfaces: int | None = None) -> Maps:
        """`images` are (N, side, side, 3), from 0 to 255. Only the first `surfaces` get charts and UV."""
        outputs = self.outputs
        fine = self.early(((images - self.mean) / self.deviation).permute(0, 3, 1, 2))
        middle = self.middle(fine)
        coarse = self.entry(self.late(middle))
        embedding = nn.functional.interpolate(self.position_embedding, coarse.shape[2:], mode="bilinear")
        coarse = (coarse + embedding.to(coarse.dtype)).permute(0, 2, 3, 1)
        context = self.context(coarse.flatten(1, 2))
        features = self.blend(_unfolded(self.rise(context).unflatten(1, coarse.shape[1:3])) + self.skip(middle))
        offsets = 0.3 * outputs["offsets"](features)
        lengths = (offsets.square().unflatten(1, (3, JOINTS)).sum(1) + 1e-5).sqrt().to(features.dtype)
        lengths = lengths.contiguous(memory_format=torch.channels_last)
        features = features + self.last(self.bones(torch.cat([features, 4 * offsets, 4 * lengths], 1)))
        cells = features.permute(0, 2, 3, 1)
        surface = self.fine(_unfolded(self.fine_rise(cells[:surfaces])) + self.fine_skip(fine[:surfaces]))
        heat, locations = _unfolded(outputs["heat"](cells)), 0.3 * outputs["locations"](features)
        whole, found = context.mean(1), peaks(heat)
        read, tokens = self.skeleton(found, locations, features, whole)
        corrections = _own(outputs["correction"](tokens[:, :-1]))
        return Maps(
            heat,
            *found[1:],
            locations,
            offsets,
            lengths,
            0.2 * _unfolded(outputs["relief"](cells)),
            read + 0.1 * corrections,
            0.15 * outputs["log_size"](tokens[:, -1])[:, 0],
            outputs["charts"](surface),
            0.5 + 0.25 * outputs["uv"](surface),
            outputs["presence"](whole),
        )

    def arrays(self) -> dict[str, Array]:
        return {name: value.cpu().numpy() for name, value in self.state_dict().items()}

    def take(self, arrays: Mapping[str, Array]) -> None:
        self.load_state_dict({name: torch.from_numpy(np.array(value)) for name, value in arrays.items()})


def _own(locations: Tensor) -> Tensor:
    """(N, joints, 3): what each joint says of itself, from (N, joints, 3 * joints), what it says of them all."""
    return locations.unflatten(2, (3, JOINTS)).diagonal(dim1=1, dim2=3).mT


def _unfolded(places: Tensor) -> Tensor:
    """(N, C, 2 * rows, 2 * columns) from (N, rows, columns, 4 * C), with the channels still last in memory."""
    count, rows, columns, _ = places.shape
    cells = places.view(count, rows, columns, 2, -1).transpose(2, 3)
    return cells.reshape(count, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)


def fold_norms(module: nn.Module) -> None:
    """Merge each batch norm into the convolution before it, once neither will learn any more."""
    children = list(module.eval().named_children())
    for (name, first), (other, second) in zip(children, children[1:], strict=False):  # noqa: RUF007
        if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
            setattr(module, name, nn.utils.fuse_conv_bn_eval(first, second))
            setattr(module, other, nn.Identity())
    for child in module.children():
        fold_norms(child)
