"""The thesis's voxel encoder, which gives a completion network a second code."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import UNIT_BALL_SCALE
from pcn_ros.nn.encoders.grids import voxelise
from pcn_ros.nn.layers import mlp, point_max, scatter_max
from pcn_ros.nn.ops.dense_grid import DenseGrid

GRID_SIDE = 8  # voxels


class VoxelVariant(NamedTuple):
    vfe_layers: int  # voxel feature encoding layers
    conv3d_layers: int
    kernel_sizes: tuple[int, ...]  # of the parallel 2D convolutions


VARIANTS = {
    "plain": VoxelVariant(vfe_layers=2, conv3d_layers=0, kernel_sizes=(3,)),
    "inception": VoxelVariant(vfe_layers=2, conv3d_layers=0, kernel_sizes=(1, 3, 5, 7)),
    "stacked": VoxelVariant(vfe_layers=3, conv3d_layers=0, kernel_sizes=()),
    "conv3d": VoxelVariant(vfe_layers=2, conv3d_layers=2, kernel_sizes=(3,)),
}


class VoxelEncoder(nn.Module):
    """Voxel feature encoding (VFE) layers, then any 3D convolutions, then any 2D convolutions.

    A VFE layer appends the pooled features of its voxel to each point. No voxel is padded, and no point is dropped.
    The 2D convolutions run over the bird's-eye view, with each column of voxels as the channels.
    """

    def __init__(self, variant_name: str, code_width: int) -> None:
        super().__init__()
        variant = VARIANTS[variant_name]
        width = code_width // 16
        image_width = code_width // 8
        # The first layer gets a point's x y z, and its position in its voxel.
        input_widths = [6] + [2 * width] * (variant.vfe_layers - 1)
        self.layers = nn.ModuleList(mlp(input_width, width) for input_width in input_widths)
        self.volume = nn.ModuleList(nn.Conv3d(width, width, 3, padding=1) for _ in range(variant.conv3d_layers))
        self.columns = mlp(GRID_SIDE * width + 2, image_width) if variant.kernel_sizes else None
        self.kernels = nn.ModuleList(
            nn.Conv2d(image_width, image_width, size, padding=size // 2) for size in variant.kernel_sizes
        )
        last_width = len(variant.kernel_sizes) * image_width if variant.kernel_sizes else 2 * width
        self.lift = nn.Linear(last_width, code_width, bias=False)

    def forward(self, points: Tensor) -> Tensor:
        """(B, N, 3) points in the unit ball, with y up, to a (B, code_width) code."""
        batch_size, point_count, _ = points.shape
        voxels, position_in_voxel = voxelise(points, GRID_SIDE)
        # With the up axis last, the cells of one column are adjacent.
        grid = DenseGrid(voxels[..., [0, 2, 1]], GRID_SIDE)
        point_features = torch.cat([UNIT_BALL_SCALE * points, position_in_voxel], 2).flatten(0, 1)
        for layer in self.layers:
            own_features = layer(point_features).float()
            voxel_features = scatter_max(own_features, grid.cell_of_point, grid.cell_count, floor=0)
            point_features = torch.cat([own_features, voxel_features.index_select(0, grid.cell_of_point)], 1)
        if self.columns is None:
            return point_max(self.lift(point_features.view(batch_size, point_count, -1)))

        for layer in self.volume:
            voxel_features = voxel_features + grid.convolve(voxel_features, layer).relu()  # type: ignore[arg-type]
        image = self.columns(_birds_eye_view(voxel_features, batch_size)).permute(0, 3, 1, 2)
        convolved = torch.cat([kernel(image) for kernel in self.kernels], 1).relu_()
        pixel_features = convolved.flatten(2).mT
        return point_max(self.lift(pixel_features))


def _birds_eye_view(voxel_features: Tensor, batch_size: int) -> Tensor:
    """(cells, C) to (B, side, side, side * C + 2): the features of each column's voxels, and its position."""
    axis = torch.linspace(-1, 1, GRID_SIDE, device=voxel_features.device)
    positions = torch.cartesian_prod(axis, axis).view(GRID_SIDE, GRID_SIDE, 2).expand(batch_size, -1, -1, -1)
    columns = voxel_features.reshape(batch_size, GRID_SIDE, GRID_SIDE, -1)
    return torch.cat([columns, positions], 3)
