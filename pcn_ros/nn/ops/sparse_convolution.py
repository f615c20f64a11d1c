"""A 3 x 3 convolution over the filled cells of a sparse 2D grid, as a gather and a matrix product."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.ops.linear import FastLinear, Tiling

KERNEL_CELLS = 9


class SparseConvolution(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = FastLinear(KERNEL_CELLS * inputs, outputs)

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        """(N, C) features, and (N, 9) indices of the cells round each. Index N stands for an empty cell."""
        if self.training:
            dtype = torch.get_autocast_dtype(features.device.type)
            dtype = dtype if torch.is_autocast_enabled(features.device.type) else features.dtype
            weight = self.linear.weight.to(dtype)
            return _Convolve.apply(features.to(dtype), weight, neighbours) + self.linear.bias.to(dtype)
        padded = _with_empty_cell(features)
        # A tile's gathered features stay in the processor's cache until they are multiplied.
        return Tiling(features).map(lambda tile: self.linear(_gather(padded, tile)), neighbours)


def _with_empty_cell(features: Tensor) -> Tensor:
    return functional.pad(features, (0, 0, 0, 1))


def _gather(padded: Tensor, neighbours: Tensor) -> Tensor:
    return padded.index_select(0, neighbours.flatten()).view(-1, KERNEL_CELLS * padded.shape[1])


class _Convolve(torch.autograd.Function):
    """Being neighbours is mutual, so the gradient is a gather too. Autograd would scatter, which is far slower."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, neighbours: Tensor) -> Tensor:
        ctx.save_for_backward(features, weight, neighbours)
        return _gather(_with_empty_cell(features), neighbours) @ weight.T

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        features, weight, neighbours = ctx.saved_tensors
        outputs, inputs = weight.shape[0], features.shape[1]
        # A cell is its neighbour's neighbour in the opposite direction, hence the flips.
        gathered = _gather(_with_empty_cell(gradients[0].to(features.dtype)), neighbours)
        opposite = weight.view(outputs, KERNEL_CELLS, inputs).flip(1).transpose(0, 1).reshape(-1, inputs)
        weight_gradient = (gathered.T @ features).view(KERNEL_CELLS, outputs, inputs).flip(0).transpose(0, 1)
        return gathered @ opposite, weight_gradient.reshape(outputs, -1), None
