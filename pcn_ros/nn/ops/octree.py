"""OctNet's grid of shallow octrees. A cell is split only if it holds a point, and each leaf has one feature vector.

A tree is 8 voxels wide, so it is at most 3 deep. Where a whole tree would be empty there is none, and features are 0.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.layers import checkpointed, scatter_max

TREE_WIDTH = 8  # voxels
LEAF_SIZES = (4, 2, 1)  # voxels, from the root down
GATHERED_VALUES_PER_CHUNK = 2**20  # bounds memory


class OctreeGrid:
    """A `VoxelGrid` whose cells are the leaves of the trees.

    Leaves are numbered from the smallest size up. The index `cell_count` stands for "no leaf". A tree's slot is its
    flat position in the batch's coarse grid of trees.
    """

    def __init__(self, voxels: Tensor, side: int) -> None:
        self._voxels = voxels
        self._side = side
        self._tree_width = min(TREE_WIDTH, side)
        # A border of empty slots stands for the convolution's zero padding.
        self._slots_per_side = side // self._tree_width + 2

        batch_size, point_count, _ = voxels.shape
        cloud_of_point = torch.arange(batch_size, device=voxels.device).repeat_interleave(point_count)
        point_voxels = voxels.flatten(0, 1)
        used_slots, tree_of_point = self._slot_at(cloud_of_point, *point_voxels.T).unique(return_inverse=True)
        self._tree_of_slot = self._number_trees(used_slots)

        leaf_masks = self._find_leaves(len(used_slots), tree_of_point, point_voxels)
        self._leaf_counts = {size: int(leaf_masks[size].sum()) for size in sorted(leaf_masks)}
        self.cell_count = sum(self._leaf_counts.values())
        self._leaf_of_voxel, self._leaf_corners = self._number_leaves(leaf_masks, self._tree_corners(used_slots))
        self.cell_of_point = self._leaf_at(cloud_of_point, *point_voxels.T).long()

    def _number_trees(self, used_slots: Tensor) -> Tensor:
        """(slots,): the tree in each slot. An empty slot has the index after the last tree."""
        tree_count = len(used_slots)
        slot_count = len(self._voxels) * self._slots_per_side**3
        tree_of_slot = torch.full((slot_count,), tree_count, device=used_slots.device)
        tree_of_slot[used_slots] = torch.arange(tree_count, device=used_slots.device)
        return tree_of_slot

    def _tree_corners(self, used_slots: Tensor) -> Tensor:
        """(trees, 4): each tree's cloud, and the x, y and z of its lowest voxel."""
        side = self._slots_per_side
        corners = torch.stack(torch.unravel_index(used_slots, (len(self._voxels), side, side, side)), 1)
        corners[:, 1:] = (corners[:, 1:] - 1) * self._tree_width
        return corners

    def _find_leaves(self, tree_count: int, tree_of_point: Tensor, point_voxels: Tensor) -> dict[int, Tensor]:
        """For each leaf size, largest first: a (trees, s, s, s) mask of which cells of that size are leaves."""
        leaf_masks = {}
        is_split = torch.ones(tree_count, 1, 1, 1, dtype=torch.bool, device=point_voxels.device)
        for size in LEAF_SIZES:
            if size >= self._tree_width:
                continue
            # A split cell's children are leaves, unless they hold a point and can be split again.
            exists = _subdivide(is_split)
            is_split = torch.zeros_like(exists)
            if size > 1:
                x, y, z = (point_voxels % self._tree_width // size).T
                is_split[tree_of_point, x, y, z] = True
            leaf_masks[size] = exists & ~is_split
        return leaf_masks

    def _number_leaves(self, leaf_masks: dict[int, Tensor], tree_corners: Tensor) -> tuple[Tensor, Tensor]:
        """The leaf of each voxel of each tree, flattened; and (cell_count, 4): each leaf's cloud and lowest voxel."""
        device = tree_corners.device
        leaf_of_voxel = torch.zeros(len(tree_corners), 1, 1, 1, dtype=torch.int32, device=device)
        corners_by_size = []
        end = self.cell_count
        for size, is_leaf in leaf_masks.items():
            start = end - self._leaf_counts[size]
            leaf_of_voxel = _subdivide(leaf_of_voxel)
            leaf_of_voxel[is_leaf] = torch.arange(start, end, dtype=torch.int32, device=device)
            leaves = is_leaf.nonzero()  # (leaves, 4): the tree, and the cell's x, y and z in it
            offsets = functional.pad(leaves[:, 1:] * size, (1, 0))
            corners_by_size.append(tree_corners[leaves[:, 0]] + offsets)
            end = start
        # The empty slots share one more tree, which has no leaf anywhere.
        leaf_of_voxel = functional.pad(leaf_of_voxel.flatten(), (0, self._tree_width**3), value=self.cell_count)
        return leaf_of_voxel, torch.cat(corners_by_size[::-1])

    def _slot_at(self, cloud: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        side = self._slots_per_side
        slot_x = x // self._tree_width + 1
        slot_y = y // self._tree_width + 1
        slot_z = z // self._tree_width + 1
        return (cloud * side + slot_x) * side**2 + slot_y * side + slot_z

    def _leaf_at(self, cloud: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        """The leaf that holds each voxel. The arguments broadcast, and may lie one voxel outside the grid."""
        width = self._tree_width
        voxel_in_tree = x % width * width**2 + y % width * width + z % width
        trees = self._tree_of_slot.take(self._slot_at(cloud, x, y, z))
        return self._leaf_of_voxel.take(trees.mul_(width**3).add_(voxel_in_tree))

    def convolve(self, features: Tensor, layer: nn.Conv3d) -> Tensor:
        """Each leaf gets the mean, over its voxels, of the dense 3 x 3 x 3 convolution.

        That is exact, except where a leaf borders smaller ones. There, the one at the middle of the side stands for
        the whole side.
        """
        padded_features = functional.pad(features, (0, 0, 0, 1))  # zeros for "no leaf"
        corners_by_size = self._leaf_corners.split(list(self._leaf_counts.values()))
        outputs = []
        for size, corners in zip(self._leaf_counts, corners_by_size, strict=True):
            kernel = _leaf_kernel(layer.weight, size)
            leaves_per_chunk = max(GATHERED_VALUES_PER_CHUNK // kernel.shape[1], 1)
            for chunk in corners.split(leaves_per_chunk):
                outputs.append(checkpointed(self._convolve_leaves, padded_features, chunk, size, kernel, layer.bias))
        return torch.cat(outputs)

    def _convolve_leaves(self, features: Tensor, corners: Tensor, size: int, kernel: Tensor, bias: Tensor) -> Tensor:
        """(leaves, outputs), for leaves of one size with (leaves, 4) corners."""
        cloud, x, y, z = corners.T[..., None, None, None]
        steps = corners.new_tensor([-1, size // 2, size])  # before the leaf, its middle, and after it
        neighbours = self._leaf_at(cloud, x + steps[:, None, None], y + steps[:, None], z + steps)
        gathered = features.index_select(0, neighbours.flatten().long())
        return functional.linear(gathered.view(len(corners), kernel.shape[1]), kernel, bias)

    def pool(self, features: Tensor) -> tuple["OctreeGrid", Tensor]:
        coarser = OctreeGrid(self._voxels // 2, self._side // 2)
        clouds = self._leaf_corners[:, 0]
        x, y, z = (self._leaf_corners[:, 1:] // 2).T
        parents = coarser._leaf_at(clouds, x, y, z).long()
        return coarser, scatter_max(features, parents, coarser.cell_count, floor=0)


def _leaf_kernel(weight: Tensor, size: int) -> Tensor:
    """An (outputs, inputs, 3, 3, 3) voxel kernel as (outputs, 27 * inputs), averaged over a leaf of this size."""
    if size > 1:
        # Along one axis, a side tap falls outside the leaf for one voxel in `size`, and inside it for the others.
        outside = 1 / size
        inside = 1 - outside
        shares = weight.new_tensor([[outside, 0, 0], [inside, 1, inside], [0, 0, outside]])
        for _axis in range(3):
            weight = (weight @ shares.T).movedim(4, 2)
    return weight.movedim(1, 4).flatten(1)


def _subdivide(cells: Tensor) -> Tensor:
    """Copy each cell's value to its eight children: (trees, s, s, s) to (trees, 2s, 2s, 2s)."""
    side = cells.shape[1]
    children = cells[:, :, None, :, None, :, None].expand(-1, side, 2, side, 2, side, 2)
    return children.reshape(-1, 2 * side, 2 * side, 2 * side).clone()
