"""A network's `Design` as a torch module, for training and for prediction on a GPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .network import Design, Layer, Weights


class TorchNetwork(nn.Module):  # type: ignore[misc]
    """Computes what `Design.trace` does. Its parameters have the layout of `Weights`, as in a model file."""

    def __init__(self, design: Design, weights: Weights) -> None:
        super().__init__()
        self.design = design
        self.matrices = nn.ParameterList(torch.tensor(matrix) for matrix in weights)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map images (N, H, W, channels) to (N, H', W', outputs), or rows (N, channels) to (N, outputs)."""
        is_image = inputs.ndim == 4
        hidden = inputs.permute(0, 3, 1, 2) if is_image else inputs
        activations: list[Tensor] = []
        for index, (layer, matrix) in enumerate(zip(self.design.layers, self.matrices, strict=True)):
            weight, bias = matrix[:-1], matrix[-1, : layer.width]
            hidden = _convolve(layer, hidden, weight, bias) if is_image else torch.addmm(bias, hidden, weight)
            if layer.adds is not None:
                hidden = hidden + activations[layer.adds]
            if index < len(self.matrices) - 1:
                hidden = hidden.relu_()
            activations.append(hidden)
        return hidden.permute(0, 2, 3, 1) if is_image else hidden


def _convolve(layer: Layer, images: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Apply `layer` to `images` (N, channels, H, W)."""
    if layer.spread > 1:
        filters = weight.view(-1, layer.spread, layer.spread, layer.width).permute(0, 3, 1, 2)
        return functional.conv_transpose2d(images, filters, bias, stride=layer.spread)
    filters = weight.view(layer.window, layer.window, -1, layer.width).permute(3, 2, 0, 1)
    return functional.conv2d(images, filters, bias, layer.stride, padding=0 if layer.window == 1 else 1)
