"""Small layers and pooling functions that many networks share."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# Aligned shapes have a diagonal of 1. This factor brings their coordinates to the size that a fresh layer expects.
ALIGNED_SCALE = 5.0


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers, each followed by a ReLU: (..., widths[0]) to (..., widths[-1])."""
    linear_layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    layers: list[nn.Module] = []
    for linear in linear_layers:
        nn.init.kaiming_uniform_(linear.weight, nonlinearity="relu")
        layers += [linear, nn.ReLU(inplace=True)]
    return _FlatSequential(*layers)


class _FlatSequential(nn.Sequential):
    """Runs its layers on a 2D tensor.

    With more dimensions a linear layer's output is a view, and an in-place ReLU on a view is slow to differentiate.
    """

    def forward(self, features: Tensor) -> Tensor:
        output = super().forward(features.flatten(0, -2))
        return output.unflatten(0, features.shape[:-1])


def point_max(features: Tensor) -> Tensor:
    """Max pooling over the points: (B, N, C) to (B, C)."""
    return _PointMax.apply(features) if features.requires_grad else features.amax(1)


class _PointMax(torch.autograd.Function):
    """`amax(1)` that remembers where each maximum was, which makes the backward pass several times cheaper."""

    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        image = features.unsqueeze(2).permute(0, 3, 1, 2)  # (B, C, N, 1)
        maxima, point_indices = functional.max_pool2d(image, (features.shape[1], 1), return_indices=True)
        ctx.point_indices = point_indices.flatten(1)
        ctx.input_shape = features.shape
        return maxima.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        batch_size, point_count, channel_count = ctx.input_shape
        clouds = torch.arange(batch_size, device=gradient.device)
        channels = torch.arange(channel_count, device=gradient.device)
        flat_points = ctx.point_indices + point_count * clouds[:, None]
        flat_indices = flat_points.mul_(channel_count).add_(channels)
        return gradient.new_zeros(ctx.input_shape).put_(flat_indices, gradient)


def scatter_max(features: Tensor, group_index: Tensor, group_count: int, floor: float = -torch.inf) -> Tensor:
    """Max pooling by group: (N, C) features and their (N,) groups to (group_count, C). No result is below `floor`."""
    maxima = features.new_full((group_count, features.shape[1]), floor)
    return maxima.scatter_reduce(0, group_index[:, None].expand_as(features), features, "amax")


class SpatialTransformer(nn.Module):
    """PointNet's T-Net: it predicts one matrix for each cloud, and multiplies the cloud's vectors by it.

    The matrix starts as the identity.
    """

    def __init__(self, input_width: int, width: int, vector_size: int) -> None:
        super().__init__()
        self.vector_size = vector_size
        self.points = mlp(input_width, width)  # on each point
        self.patch = mlp(width, width)  # on the pooled features
        self.matrix = nn.Parameter(torch.zeros(width, vector_size * vector_size))

    def forward(self, features: Tensor, vectors: Tensor) -> Tensor:
        """Transform (B, M, vector_size) vectors by the matrix that (B, N, input_width) features give."""
        size = self.vector_size
        global_features = self.patch(point_max(self.points(features)))
        residual_matrix = (global_features @ self.matrix).unflatten(1, (size, size))
        return vectors + 0.1 / size * (vectors @ residual_matrix)


def checkpointed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function with gradient checkpointing: the backward pass computes it again, which bounds memory."""
    if not torch.is_grad_enabled():
        return function(*arguments)
    # This is slow to import, and the nodes never need it.
    from torch.utils.checkpoint import checkpoint

    return checkpoint(function, *arguments, use_reentrant=False)
