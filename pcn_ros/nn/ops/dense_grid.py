"""The interface of a voxel grid, and the grid that holds every voxel."""

from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional


class VoxelGrid(Protocol):
    """The cells of a batch of clouds. Features on it are (cell_count, C)."""

    cell_count: int
    cell_of_point: Tensor  # (B * N,): the cell that holds each point

    def __init__(self, voxels: Tensor, side: int) -> None:
        """`voxels` is (B, N, 3): the voxel of each point. `side` is the number of voxels along a side."""

    def convolve(self, features: Tensor, layer: nn.Conv3d) -> Tensor:
        """Apply a 3 x 3 x 3 convolution with zero padding."""

    def pool(self, features: Tensor) -> tuple["VoxelGrid", Tensor]:
        """Max pooling: the grid of half the side, and its features. The features must not be negative."""


class DenseGrid:
    """A `VoxelGrid` in which every voxel is a cell."""

    def __init__(self, voxels: Tensor, side: int) -> None:
        self._voxels = voxels
        self._side = side
        self.cell_count = voxels.shape[0] * side**3
        x, y, z = voxels.unbind(2)
        clouds = torch.arange(voxels.shape[0], device=voxels.device)[:, None]
        self.cell_of_point = (((clouds * side + x) * side + y) * side + z).flatten()

    def convolve(self, features: Tensor, layer: nn.Conv3d) -> Tensor:
        return _to_cells(layer(self._to_volume(features)))

    def pool(self, features: Tensor) -> tuple["DenseGrid", Tensor]:
        pooled = functional.max_pool3d(self._to_volume(features), 2)
        coarser = DenseGrid(self._voxels // 2, self._side // 2)
        return coarser, _to_cells(pooled)

    def _to_volume(self, features: Tensor) -> Tensor:
        """(cell_count, C) to (B, C, side, side, side)."""
        side = self._side
        return features.unflatten(0, (-1, side, side, side)).movedim(4, 1)


def _to_cells(volume: Tensor) -> Tensor:
    """(B, C, side, side, side) to (cell_count, C)."""
    return volume.movedim(1, 4).flatten(0, 3)
