"""Small parts that many networks share."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# Shapes have a diagonal of 1. Times this, their coordinates are of the size that a fresh layer expects.
SPREAD = 5.0


def mlp(*widths: int) -> nn.Sequential:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    for layer in layers:
        nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
    return _Rowwise(*(each for layer in layers for each in (layer, nn.ReLU(inplace=True))))


class _Rowwise(nn.Sequential):
    """With more than two dimensions a layer's output is a view, and changing that in place is slow to differentiate."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).unflatten(0, features.shape[:-1])


def point_max(features: Tensor) -> Tensor:
    """The largest of each feature: (B, N, C) to (B, C)."""
    return _PointMax.apply(features) if features.requires_grad else features.amax(1)


class _PointMax(torch.autograd.Function):
    """`amax(1)` that remembers where each maximum was, which makes the backward pass several times cheaper."""

    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        image = features.unsqueeze(2).permute(0, 3, 1, 2)
        largest, where = functional.max_pool2d(image, (features.shape[1], 1), return_indices=True)
        ctx.where, ctx.shape = where.flatten(1), features.shape
        return largest.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        blocks, points, channels = ctx.shape
        block, channel = (torch.arange(count, device=gradient.device) for count in (blocks, channels))
        flat = (ctx.where + points * block[:, None]).mul_(channels).add_(channel)
        return gradient.new_zeros(ctx.shape).put_(flat, gradient)


class Transformer(nn.Module):
    """A spatial transformer: a matrix for each cloud, at first the identity, from its points' pooled features."""

    def __init__(self, inputs: int, width: int, size: int) -> None:
        super().__init__()
        self.points, self.patch, self.size = mlp(inputs, width), mlp(width, width), size
        self.matrix = nn.Parameter(torch.zeros(width, size * size))

    def forward(self, features: Tensor, vectors: Tensor) -> Tensor:
        change = (self.patch(point_max(self.points(features))) @ self.matrix).unflatten(1, (self.size, self.size))
        return vectors + 0.1 / self.size * (vectors @ change)


def recomputed(work: Callable[..., Any], *arguments: Any) -> Any:
    """Keep nothing of this work for the backward pass, which does it again. That bounds memory."""
    if not torch.is_grad_enabled():
        return work(*arguments)
    # This is slow to import, and the nodes never need it.
    from torch.utils.checkpoint import checkpoint

    return checkpoint(work, *arguments, use_reentrant=False)
