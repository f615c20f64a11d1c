"""The layers that decoders share: a coarse cloud straight from the code, and a 2D grid folded round parent points."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from pcn_ros.nn.layers import ALIGNED_SCALE, mlp

CHILD_OFFSET_UNIT = 0.03  # of a child's offset from its parent, in diagonals of the shape


def folding_grid(count: int, device: torch.device) -> Tensor:
    """(count, 2) points of a square grid on [-1, 1]. If `count` is no square number, some are left out evenly."""
    side = math.isqrt(count - 1) + 1
    axis = torch.linspace(-1, 1, side, device=device)
    if side == 1:
        axis = 0 * axis  # a single point lies in the middle
    kept_indices = torch.linspace(0, side**2 - 1, count, device=device).round().long()
    return torch.cartesian_prod(axis, axis)[kept_indices]


class CoarseDecoder(nn.Module):
    """An MLP from a (B, code_width) code to (B, point_count, 3) points."""

    def __init__(self, code_width: int, width: int, point_count: int) -> None:
        super().__init__()
        self.hidden = mlp(code_width, width, width)
        self.head = nn.Linear(width, 3 * point_count)

    def forward(self, code: Tensor) -> Tensor:
        coordinates = self.head(self.hidden(code)).float()
        return coordinates.unflatten(1, (-1, 3)) / ALIGNED_SCALE


class FoldingMlp(nn.Module):
    """An MLP on (code, parent, grid point), which gives the features of each parent's children.

    Its first layer is split into a term for each of the three inputs, so that none is repeated for every child.
    """

    def __init__(self, code_width: int, parent_width: int, width: int, use_grid: bool = True) -> None:
        """A `code_width` or `parent_width` of 0 leaves that input out. Without the grid, a parent has one child."""
        super().__init__()
        self.from_code = nn.Linear(code_width, width) if code_width else None
        self.from_parent = nn.Linear(parent_width, width, bias=code_width == 0) if parent_width else None
        self.from_grid = nn.Linear(2, width, bias=False) if use_grid else None
        self.hidden = mlp(width, width)
        self.head = nn.Linear(width, 3)

    def forward(self, code: Tensor | None, parents: Tensor | None, count: int = 0) -> Tensor:
        """(B, P, children, width) features for (B, P, parent_width) parents, with at least `count` children in all."""
        first_layer: Any = 0
        if self.from_code is not None:
            first_layer = self.from_code(code)[:, None, None]
        if self.from_parent is not None:
            first_layer = first_layer + self.from_parent(parents)[:, :, None]
        if self.from_grid is not None:
            parent_count = first_layer.shape[1]
            children_per_parent = (count + parent_count - 1) // parent_count
            first_layer = first_layer + self.from_grid(folding_grid(children_per_parent, first_layer.device))
        return self.hidden(first_layer.relu_())

    def points_around(self, centres: Tensor, features: Tensor) -> Tensor:
        """(B, P * children, 3) points, each at a small offset from its parent among the (B, P, 3) centres."""
        offsets = CHILD_OFFSET_UNIT * self.head(features).float()
        return (centres[:, :, None] + offsets).flatten(1, 2)

    def absolute_points(self, features: Tensor) -> Tensor:
        """(B, P * children, 3) points, which may lie anywhere on the shape."""
        return self.head(features).float().flatten(1, 2) / ALIGNED_SCALE
