"""The thesis's second code, from the points grouped into voxels."""

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import GAIN
from pcn_ros.nn.encoders.grids import voxelise
from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.dense_grid import DenseGrid

SIDE = 8
# The number of voxel feature extraction (VFE) layers, and the kernels of the 2D convolutions that follow.
KINDS = {"plain": (2, (3,)), "inception": (2, (1, 3, 5, 7)), "stacked": (3, ()), "conv3d": (2, (3,))}


class VoxelEncoder(nn.Module):
    """A VFE layer gives each point the pooled features of its voxel. No voxel is padded or cut short.

    The 2D convolutions run over the ground plan, with each column of voxels as the channels. The kind conv3d
    convolves in 3D before that.
    """

    def __init__(self, kind: str, code: int) -> None:
        super().__init__()
        (layers, kernels), width, plan_width = KINDS[kind], code // 16, code // 8
        self.layers = nn.ModuleList(mlp(inputs, width) for inputs in [6] + [2 * width] * (layers - 1))
        self.volume = nn.ModuleList(nn.Conv3d(width, width, 3, padding=1) for _ in range(2 * (kind == "conv3d")))
        self.columns = mlp(SIDE * width + 2, plan_width) if kernels else None
        self.kernels = nn.ModuleList(nn.Conv2d(plan_width, plan_width, size, padding=size // 2) for size in kernels)
        self.lift = nn.Linear(len(kernels) * plan_width or 2 * width, code, bias=False)

    def forward(self, points: Tensor) -> Tensor:
        voxels, within = voxelise(points, SIDE)
        # Up, which is y, goes last.
        grid, features = DenseGrid(voxels[..., [0, 2, 1]], SIDE), torch.cat([GAIN * points, within], 2).flatten(0, 1)
        for layer in self.layers:
            own = layer(features).float()
            pooled = own.new_zeros(grid.cells, own.shape[1])
            pooled = pooled.scatter_reduce(0, grid.of_points[:, None].expand_as(own), own, "amax")
            features = torch.cat([own, pooled.index_select(0, grid.of_points)], 1)
        if self.columns is None:
            return point_max(self.lift(features.view(*points.shape[:2], -1)))
        for layer in self.volume:
            pooled = pooled + grid.convolve(pooled, layer).relu()  # type: ignore[arg-type]
        axis = torch.linspace(-1, 1, SIDE, device=points.device)
        places = torch.cartesian_prod(axis, axis).view(SIDE, SIDE, 2).expand(points.shape[0], -1, -1, -1)
        image = self.columns(torch.cat([pooled.reshape(points.shape[0], SIDE, SIDE, -1), places], 3)).permute(
            0, 3, 1, 2
        )
        return point_max(self.lift(torch.cat([kernel(image) for kernel in self.kernels], 1).relu_().flatten(2).mT))
