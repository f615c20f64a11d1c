"""A second code, from the points grouped into voxels."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.blueprint import Blueprint
from pcn_ros.nn.layers import SPREAD, mlp, point_max

SIDE = 8
# The number of voxel feature extraction (VFE) layers, and the kernels of the 2D convolutions that follow.
KINDS = {"plain": (2, (3,)), "inception": (2, (1, 3, 5, 7)), "stacked": (3, ())}


class VoxelEncoder(nn.Module):
    """A VFE layer gives each point the pooled features of its voxel. No voxel is padded or cut short.

    The convolutions run over the ground plan, with each column of voxels as the channels.
    """

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        layers, kernels = KINDS[plan.voxels]
        width, plan_width = plan.code // 16, plan.code // 8
        self.layers = nn.ModuleList(
            mlp(inputs, outputs // 2) for inputs, outputs in pairwise([6] + [2 * width] * layers)
        )
        self.columns = mlp(SIDE * width + 2, plan_width) if kernels else None
        self.kernels = nn.ModuleList(nn.Conv2d(plan_width, plan_width, size, padding=size // 2) for size in kernels)
        self.lift = nn.Linear(len(kernels) * plan_width or 2 * width, plan.code, bias=False)

    def forward(self, points: Tensor) -> Tensor:
        scaled = (points + 0.5) * SIDE
        cell = scaled.nan_to_num().floor().clamp(0, SIDE - 1)
        x, y, z = cell.long().unbind(2)
        voxel = (
            ((torch.arange(len(points), device=points.device)[:, None] * SIDE + x) * SIDE + z) * SIDE + y
        ).flatten()
        features = torch.cat([SPREAD * points, 2 * (scaled - cell) - 1], 2).flatten(0, 1)
        for layer in self.layers:
            own = layer(features).float()
            pooled = own.new_zeros(len(points) * SIDE**3, own.shape[1])
            pooled = pooled.scatter_reduce(0, voxel[:, None].expand_as(own), own, "amax")
            features = torch.cat([own, pooled.index_select(0, voxel)], 1)
        if self.columns is None:
            return point_max(self.lift(features.view(*points.shape[:2], -1)))
        axis = torch.linspace(-1, 1, SIDE, device=points.device)
        places = torch.cartesian_prod(axis, axis).view(SIDE, SIDE, 2).expand(len(points), -1, -1, -1)
        image = self.columns(torch.cat([pooled.view(len(points), SIDE, SIDE, -1), places], 3)).permute(0, 3, 1, 2)
        return point_max(self.lift(torch.cat([kernel(image) for kernel in self.kernels], 1).relu_().flatten(2).mT))
