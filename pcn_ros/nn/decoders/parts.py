"""What decoders are made of: a cloud straight from the code, and a grid folded round each of some parents."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from pcn_ros.nn.layers import SPREAD, mlp


def grid(count: int, device: torch.device) -> Tensor:
    """(count, 2) places of a square grid on [-1, 1]. Where count is no square, some are left out evenly."""
    side = math.isqrt(count - 1) + 1
    axis = torch.linspace(-1, 1, side, device=device) * (side > 1)
    return torch.cartesian_prod(axis, axis)[torch.linspace(0, side**2 - 1, count, device=device).round().long()]


class Coarse(nn.Module):
    def __init__(self, code: int, width: int, points: int) -> None:
        super().__init__()
        self.hidden, self.head = mlp(code, width, width), nn.Linear(width, 3 * points)

    def forward(self, code: Tensor) -> Tensor:
        return self.head(self.hidden(code)).float().unflatten(1, (-1, 3)) / SPREAD


class Fold(nn.Module):
    """An MLP on (code, parent, place in the grid). Its first layer is linear, so the three go through it apart."""

    def __init__(self, code: int, parent: int, width: int, on_grid: bool = True) -> None:
        """It goes without a code or parents whose width is 0."""
        super().__init__()
        self.from_code = nn.Linear(code, width) if code else None
        self.from_parent = nn.Linear(parent, width, bias=not code) if parent else None
        self.from_grid = nn.Linear(2, width, bias=False) if on_grid else None
        self.hidden, self.head = mlp(width, width), nn.Linear(width, 3)

    def forward(self, code: Tensor | None, parents: Tensor | None, count: int = 0) -> Tensor:
        """(B, P, children, width): features of at least `count` children in all."""
        first: Any = 0 if self.from_code is None else self.from_code(code)[:, None, None]
        if self.from_parent is not None:
            first = first + self.from_parent(parents)[:, :, None]
        if self.from_grid is not None:
            first = first + self.from_grid(grid(-(-count // first.shape[1]), first.device))
        return self.hidden(first.relu_())

    def around(self, centres: Tensor, features: Tensor) -> Tensor:
        """(B, P * children, 3): each child a small step from its parent."""
        return (centres[:, :, None] + 0.03 * self.head(features).float()).flatten(1, 2)

    def anywhere(self, features: Tensor) -> Tensor:
        return self.head(features).float().flatten(1, 2) / SPREAD
