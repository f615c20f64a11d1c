"""One 3D convolutional network, on a dense voxel grid or on octrees."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import UNIT_BALL_SCALE, Encoder
from pcn_ros.nn.layers import mlp, scatter_max
from pcn_ros.nn.ops.dense_grid import DenseGrid, VoxelGrid
from pcn_ros.nn.ops.octree import OctreeGrid

MIN_LEVEL_WIDTH = 8


def voxelise(points: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """For (B, N, 3) points in the unit ball: each one's voxel, and its position in that voxel from -1 to 1."""
    scaled = (points + 1) * (side / 2)
    voxels = scaled.detach().nan_to_num().floor().clamp(0, side - 1)
    position_in_voxel = 2 * (scaled - voxels) - 1
    return voxels.long(), position_in_voxel


class VoxelCnn(Encoder):
    """One convolution at each level of a grid that is halved down to 4 voxels a side."""

    grid_class: type[VoxelGrid] = DenseGrid

    def build(self, code_width: int, input_width: int) -> None:
        level_count = self.config.resolution.bit_length() - 2
        level_widths = [
            max((code_width // 4) >> halvings, MIN_LEVEL_WIDTH) for halvings in reversed(range(level_count))
        ]
        # A point also has a constant 1 and its position in its voxel.
        widths = [input_width + 4, *level_widths]
        convolutions = [nn.Conv3d(inputs, outputs, 3, padding=1) for inputs, outputs in pairwise(widths)]
        for convolution in convolutions:
            nn.init.kaiming_uniform_(convolution.weight, nonlinearity="relu")
        self.layers = nn.ModuleList(convolutions)
        self.lift = nn.Sequential(mlp(widths[-1], code_width // 2), nn.Linear(code_width // 2, code_width, bias=False))

        # One linear layer on a point and its cell at every level, split into a term for each.
        self.point_width = code_width // 4
        # These are built even if unused, since leaving them out would change the weights that a seed gives.
        terms = [nn.Linear(width, self.point_width, bias=level == 0) for level, width in enumerate(widths)]
        self.from_level = nn.ModuleList(terms if self.per_point else [])
        self.merge = mlp(self.point_width, self.point_width) if self.per_point else None

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        batch_size, point_count, _ = points.shape
        voxels, position_in_voxel = voxelise(points[..., :3], self.config.resolution)
        ones = torch.ones_like(position_in_voxel[..., :1])
        point_inputs = torch.cat([ones, position_in_voxel.clamp(-1, 1), UNIT_BALL_SCALE * points], 2).flatten(0, 1)
        grid = self.grid_class(voxels, self.config.resolution)
        point_sums = self.from_level[0](point_inputs) if self.per_point else point_inputs
        cell_features = _mean_by_cell(point_inputs, grid)

        for level, layer in enumerate(self.layers):
            if level > 0:
                grid, cell_features = grid.pool(cell_features)
            cell_features = grid.convolve(cell_features, layer).relu()  # type: ignore[arg-type]
            # `occupied_index` says which of the occupied cells holds each point.
            occupied_cells, occupied_index = grid.cell_of_point.unique(return_inverse=True)
            if self.per_point:
                level_term = self.from_level[level + 1](cell_features.index_select(0, occupied_cells))
                point_sums += level_term.index_select(0, occupied_index)

        # The code is pooled over the occupied cells of the coarsest level.
        cloud_of_point = torch.arange(batch_size, device=points.device).repeat_interleave(point_count)
        cloud_of_cell = torch.empty_like(occupied_cells).scatter_(0, occupied_index, cloud_of_point)
        occupied_features = cell_features.index_select(0, occupied_cells)
        code = scatter_max(self.lift(occupied_features).float(), cloud_of_cell, batch_size)
        if self.merge is None:
            point_features = occupied_features.index_select(0, occupied_index)
        else:
            point_features = self.merge(point_sums.relu_())
        return code, point_features.unflatten(0, (batch_size, point_count))


class OctNet(VoxelCnn):
    grid_class = OctreeGrid


def _mean_by_cell(point_inputs: Tensor, grid: VoxelGrid) -> Tensor:
    """(B * N, C) inputs to (cell_count, C). The first input must be a constant 1, whose sum counts the points."""
    sums = point_inputs.new_zeros(grid.cell_count, point_inputs.shape[1])
    sums.index_add_(0, grid.cell_of_point, point_inputs)
    point_counts = sums[:, :1].detach().clamp(min=1)
    return sums / point_counts
