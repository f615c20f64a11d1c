import pytest
import torch
from support.shapes import DEVICES
from torch import nn
from torch.nn import functional

from pcn_ros.nn.ops.dense_grid import DenseGrid
from pcn_ros.nn.ops.octree import OctreeGrid

ONE_POINT = torch.tensor([[[9, 9, 9]]])


def all_voxels(side):
    axis = torch.arange(side)
    return torch.cartesian_prod(axis, axis, axis)


def convolve_and_pool(grid, point_features, layer):
    """The features at each point after a convolution, and after pooling those."""
    cell_features = torch.zeros_like(point_features).index_copy(0, grid.cell_of_point, point_features)
    convolved = grid.convolve(cell_features, layer)
    coarser, pooled = grid.pool(convolved.relu())
    return convolved[grid.cell_of_point], pooled[coarser.cell_of_point]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("side", [8, 16])
def test_a_fully_split_octree_convolves_and_pools_as_a_dense_grid(side, device):
    torch.manual_seed(0)
    voxels = all_voxels(side).expand(2, -1, -1).to(device)
    layer = nn.Conv3d(3, 5, 3, padding=1).to(device)
    features = torch.rand(2 * side**3, 3, device=device)

    octree_convolved, octree_pooled = convolve_and_pool(OctreeGrid(voxels, side), features, layer)
    _, dense_pooled = convolve_and_pool(DenseGrid(voxels, side), features, layer)
    volume = features.view(2, side, side, side, 3).movedim(4, 1)
    assert torch.allclose(octree_convolved, layer(volume).movedim(1, 4).flatten(0, 3), atol=1e-3)
    assert torch.allclose(octree_pooled, dense_pooled, atol=1e-3)


@pytest.mark.parametrize("side", [32, 256])
def test_an_octree_is_split_only_round_points(side):
    # Leaves of 4, 2 and 1 voxels.
    assert OctreeGrid(ONE_POINT, side).cell_count == 7 + 7 + 8


def test_a_large_leaf_gets_the_mean_of_the_dense_convolution_over_its_voxels():
    side = 32
    octree = OctreeGrid(ONE_POINT, side)
    layer = nn.Conv3d(2, 3, 3, padding=1)
    features = torch.rand(octree.cell_count, 2)
    # The octree's one approximation is exact when the 8 + 7 small leaves are alike.
    features[:15] = features[0]

    leaf_of_voxel = octree._leaf_at(torch.zeros(side**3, dtype=torch.long), *all_voxels(side).T).long()
    voxel_features = functional.pad(features, (0, 0, 0, 1))[leaf_of_voxel]
    dense = layer(voxel_features.T.reshape(1, 2, side, side, side))[0].flatten(1).T
    means = torch.stack([dense[leaf_of_voxel == leaf].mean(0) for leaf in range(octree.cell_count)])
    assert torch.allclose(octree.convolve(features, layer), means, atol=1e-5)
