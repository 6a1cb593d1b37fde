"""The losses of the finder's U-Net and of the refiner. Each is a sum over the batch, since Muon ignores its scale."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...assets.skeleton import MIRRORED_JOINTS
from ...infer.metrics import NEAR_ENOUGH
from ...infer.proposals import MODES
from ...infer.refinement import PUSH_BACK, STRIDE
from ...infer.segmentation import DOUBT, GROUP, GROUPS, ODDS, USUAL_DOUBT, WAY
from ...render.camera import MILLIMETRES

BACKGROUND_WEIGHT_PER_METRE, MAX_BACKGROUND_METRES = 0.25, 5.0  # a distant pixel covers more surface
OFFSET_WEIGHT, SCALE_WEIGHT, GROUP_WEIGHT = 0.25, 0.1, 0.3
OFFSET_SMOOTHING = 0.03  # metres
MAX_ERROR_RATIO = 6.0  # of an offset's error to its predicted scale; beyond it the loss grows logarithmically

POSITION_WEIGHT, CONFIDENCE_WEIGHT = 13.0, 0.5
POSITION_SMOOTHING = 0.015  # metres
TARGET_SLOPE = 30.0  # per metre: how quickly a proposal's target confidence falls round NEAR_ENOUGH


def smooth_distance(distance: Tensor, smoothing: float) -> Tensor:
    """The Fair loss: quadratic well below `smoothing`, and linear well above it."""
    return distance - smoothing * torch.log1p(distance / smoothing)


def compute_finder_loss(
    outputs: Tensor,
    depth: Tensor,
    person_weights: Tensor,
    sample_cells: Tensor,
    sample_offsets: Tensor,
    sample_groups: Tensor,
    sample_weights: Tensor,
) -> Tensor:
    """Cross entropy of every pixel's class, plus centre offset and part group losses on sampled person pixels.

    `outputs` (N, H / 2, W / 2, 16) are the U-Net's. The other arguments are the fields of `FinderExamples`.
    """
    logits = functional.pixel_shuffle(outputs[..., ODDS:WAY].permute(0, 3, 1, 2), 2)[:, 0]
    is_person = person_weights > 0
    background_weights = BACKGROUND_WEIGHT_PER_METRE * (depth.float() / MILLIMETRES).clamp(max=MAX_BACKGROUND_METRES)
    pixel_weights = torch.where(is_person, person_weights, background_weights)
    class_loss = functional.binary_cross_entropy_with_logits(logits, is_person.float(), pixel_weights, reduction="sum")

    samples = outputs.flatten(1, 2).gather(1, sample_cells.long()[..., None].expand(-1, -1, outputs.shape[-1]))
    error = (samples[..., WAY:DOUBT] - sample_offsets).norm(dim=-1)
    log_scale = samples[..., DOUBT]
    scale = USUAL_DOUBT * log_scale.exp()
    # The two halves of a Laplace negative log likelihood, each with the other's variable held constant.
    offset_loss = smooth_distance(error, OFFSET_SMOOTHING) / (scale.detach() + OFFSET_SMOOTHING)
    ratio = (error.detach() + OFFSET_SMOOTHING) / scale
    excess = MAX_ERROR_RATIO * (ratio.clamp(min=MAX_ERROR_RATIO) / MAX_ERROR_RATIO).log()
    scale_loss = log_scale + ratio.clamp(max=MAX_ERROR_RATIO) + excess

    is_in_group = sample_groups[..., None] == torch.arange(len(GROUPS), device=outputs.device)
    group_logits = samples[..., GROUP : GROUP + len(GROUPS)]
    group_loss = functional.binary_cross_entropy_with_logits(group_logits, is_in_group.float(), reduction="none")

    sample_loss = OFFSET_WEIGHT * offset_loss + SCALE_WEIGHT * scale_loss + GROUP_WEIGHT * group_loss.sum(dim=-1)
    return class_loss + (sample_weights * sample_loss).sum()


class RefinerLoss(nn.Module):  # type: ignore[misc]
    """The distance of each corrected joint from its target, plus cross entropy of its proposals' confidences."""

    def __init__(self) -> None:
        super().__init__()
        self.opposite_joints = nn.Buffer(torch.tensor(MIRRORED_JOINTS))

    def forward(self, outputs: Tensor, guesses: Tensor, modes: Tensor, targets: Tensor, is_person: Tensor) -> Tensor:
        """Return the loss of one refinement step.

        Args:
            outputs: (N, joints, OUTPUTS), the refiner's.
            guesses: (N, joints, 4), the positions and logits that it was given.
            modes: (N, joints, MODES_SHOWN, 4), as in `Subject`.
            targets: (N, joints, 3), in metres.
            is_person: (N,) bool. Other examples have no target position, and a target confidence of 0.
        """
        joints = guesses[..., :3] + STRIDE * outputs[..., :3]
        position_loss = smooth_distance((joints - targets).norm(dim=-1), POSITION_SMOOTHING) * is_person[:, None]

        with torch.no_grad():
            # A proposal is correct if it is near the target and no earlier one is.
            proposals = self.list_proposals(joints, modes)
            errors = (proposals - targets[:, :, None]).norm(dim=-1)
            is_near = (0.5 + (NEAR_ENOUGH - errors) * TARGET_SLOPE).clamp(0, 1) * is_person[:, None, None]
            is_correct = is_near * functional.pad((1 - is_near[..., :-1]).cumprod(dim=-1), (1, 0), value=1.0)
        logits = outputs[..., 3 : 3 + MODES]
        confidence_loss = functional.binary_cross_entropy_with_logits(logits, is_correct, reduction="sum")
        return POSITION_WEIGHT * position_loss.sum() + CONFIDENCE_WEIGHT * confidence_loss

    def list_proposals(self, joints: Tensor, modes: Tensor) -> Tensor:
        """Return `refinement.choices` for a batch of `joints` (N, joints, 3), as (N, joints, MODES, 3)."""
        pushed_modes = modes[..., :3] * (1 + PUSH_BACK / modes[..., 2:3])
        return torch.cat([joints[:, :, None], joints[:, self.opposite_joints, None], pushed_modes], dim=2)
