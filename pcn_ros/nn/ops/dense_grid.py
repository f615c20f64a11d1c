"""A voxel grid that holds every voxel. Its features are (B * side^3, C)."""

from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional


class Grid(Protocol):
    """Made from the (B, N, 3) voxels that hold the points, and the number of voxels along a side."""

    cells: int
    of_points: Tensor  # (B * N,): the cell that holds each point

    def __init__(self, voxels: Tensor, side: int) -> None: ...

    def convolve(self, features: Tensor, layer: nn.Conv3d) -> Tensor: ...

    def pool(self, features: Tensor) -> tuple["Grid", Tensor]:
        """The grid of half the side, and the largest of each of its cells' features. They must not be negative."""


class DenseGrid:
    def __init__(self, voxels: Tensor, side: int) -> None:
        self._voxels, self._side, self.cells = voxels, side, voxels.shape[0] * side**3
        x, y, z = voxels.unbind(2)
        cloud = torch.arange(voxels.shape[0], device=voxels.device)[:, None]
        self.of_points = (((cloud * side + x) * side + y) * side + z).flatten()

    def convolve(self, features: Tensor, layer: nn.Conv3d) -> Tensor:
        return layer(self._volume(features)).movedim(1, 4).flatten(0, 3)

    def pool(self, features: Tensor) -> tuple["DenseGrid", Tensor]:
        pooled = functional.max_pool3d(self._volume(features), 2)
        return DenseGrid(self._voxels // 2, self._side // 2), pooled.movedim(1, 4).flatten(0, 3)

    def _volume(self, features: Tensor) -> Tensor:
        return features.unflatten(0, (-1, *[self._side] * 3)).movedim(4, 1)
