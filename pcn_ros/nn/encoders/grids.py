"""One 3D convolutional network, on a dense voxel grid or on octrees."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import GAIN, Encoder
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.ops.dense_grid import DenseGrid, Grid
from pcn_ros.nn.ops.octree import OctreeGrid
from pcn_ros.nn.road.cluster_encoder import pool


def voxelise(points: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The voxel of each point of the unit ball, and its place in that voxel, from -1 to 1."""
    scaled = (points + 1) * (side / 2)
    voxels = scaled.detach().nan_to_num().floor().clamp(0, side - 1)
    return voxels.long(), 2 * (scaled - voxels) - 1


class VoxelCnn(Encoder):
    """A convolution at each size of grid, halving down to 4 voxels a side."""

    grid: type[Grid] = DenseGrid

    def build(self, code: int, inputs: int) -> None:
        levels = self.config.resolution.bit_length() - 2
        widths = [max(code // 4 >> level, 8) for level in reversed(range(levels))]
        self.layers = nn.ModuleList(nn.Conv3d(*pair, 3, padding=1) for pair in pairwise([inputs + 4, *widths]))
        for weight in (value for value in self.layers.parameters() if value.ndim > 1):
            nn.init.kaiming_uniform_(weight, nonlinearity="relu")
        self.lift = nn.Sequential(mlp(widths[-1], code // 2), nn.Linear(code // 2, code, bias=False))
        # One layer on a point and its voxel at every level, in parts.
        self.point_width = code // 4
        parts = [nn.Linear(width, code // 4, bias=not level) for level, width in enumerate([inputs + 4, *widths])]
        self.from_level = nn.ModuleList(parts * self.per_point)
        self.merge = mlp(code // 4, code // 4) if self.per_point else None

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        voxels, within = voxelise(points[..., :3], self.config.resolution)
        own = torch.cat([torch.ones_like(within[..., :1]), within.clamp(-1, 1), GAIN * points], 2).flatten(0, 1)
        grid = self.grid(voxels, self.config.resolution)
        mixed = self.from_level[0](own) if self.per_point else own
        sums = own.new_zeros(grid.cells, own.shape[1]).index_add_(0, grid.of_points, own)
        features = sums / sums[:, :1].detach().clamp(min=1)
        for level, layer in enumerate(self.layers):
            if level:
                grid, features = grid.pool(features)
            features = grid.convolve(features, layer).relu()  # type: ignore[arg-type]
            held, of_points = grid.of_points.unique(return_inverse=True)
            if self.per_point:
                mixed += self.from_level[level + 1](features.index_select(0, held)).index_select(0, of_points)
        # The code is pooled over the coarsest voxels that hold points.
        cloud = torch.arange(len(points), device=points.device).repeat_interleave(points.shape[1])
        owners, coarsest = torch.empty_like(held).scatter_(0, of_points, cloud), features.index_select(0, held)
        code = pool([self.lift(coarsest)[:, None]], owners, len(points))
        at_points = coarsest.index_select(0, of_points) if self.merge is None else self.merge(mixed.relu_())
        return code, at_points.unflatten(0, points.shape[:2])


class OctNet(VoxelCnn):
    grid = OctreeGrid
