"""OctNet's grid of shallow octrees. A cell is split only if it holds a point, and each leaf has one feature vector.

A tree is 8 voxels wide, so it is at most 3 deep. Where a whole tree would be empty there is none, and features are 0.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.layers import recomputed

TREE = 8
# Values gathered at once, which bounds memory.
GATHERED = 2**20


class OctreeGrid:
    """Leaves are numbered from the smallest size up. The number `cells` stands for no leaf."""

    def __init__(self, voxels: Tensor, side: int) -> None:
        self._voxels, self._side, self._width = voxels, side, (width := min(TREE, side))
        # A rim of absent trees stands for the zero padding.
        self._across = side // width + 2
        cloud = torch.arange(len(voxels), device=voxels.device).repeat_interleave(voxels.shape[1])
        places = voxels.flatten(0, 1)
        roots, tree = self._root(cloud, *places.T).unique(return_inverse=True)
        self._trees = torch.full((len(voxels) * self._across**3,), len(roots), device=voxels.device)
        self._trees[roots] = torch.arange(len(roots), device=voxels.device)
        origins = torch.stack(torch.unravel_index(roots, (len(voxels), *[self._across] * 3)), 1)
        origins[:, 1:] = (origins[:, 1:] - 1) * width

        # From the roots down: a split cell's children are leaves, unless they hold a point and can be split again.
        split, leaves = torch.ones(len(roots), 1, 1, 1, dtype=torch.bool, device=voxels.device), {}
        for size in (each for each in (4, 2, 1) if each < width):
            children = _doubled(split)
            split = torch.zeros_like(children)
            if size > 1:
                split[(tree, *(places % width // size).T)] = True
            leaves[size] = children & ~split
        sizes = sorted(leaves)
        self._counts = {size: int(leaves[size].sum()) for size in sizes}
        self.cells = first = sum(self._counts.values())
        table, corners = torch.zeros(len(roots), 1, 1, 1, dtype=torch.int32, device=voxels.device), []
        for size in reversed(sizes):
            first -= self._counts[size]
            table, found = _doubled(table), leaves[size].nonzero()
            table[leaves[size]] = torch.arange(first, first + len(found), dtype=torch.int32, device=voxels.device)
            corners.append(origins[found[:, 0]] + functional.pad(found[:, 1:] * size, (1, 0)))
        self._table = functional.pad(table.flatten(), (0, width**3), value=self.cells)
        self._corners = torch.cat(corners[::-1])
        self.of_points = self._leaf_at(cloud, *places.T).long()

    def _root(self, cloud: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        across, width = self._across, self._width
        return (cloud * across + x // width + 1) * across**2 + (y // width + 1) * across + (z // width + 1)

    def _leaf_at(self, cloud: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        width = self._width
        within = x % width * width**2 + y % width * width + z % width
        return self._table.take(self._trees.take(self._root(cloud, x, y, z)).mul_(width**3).add_(within))

    def convolve(self, features: Tensor, layer: nn.Conv3d) -> Tensor:
        """Each leaf gets the mean, over its voxels, of the dense 3 x 3 x 3 convolution.

        That is exact but where a leaf borders smaller ones: there, the middle one speaks for the side.
        """
        padded, parts = functional.pad(features, (0, 0, 0, 1)), []
        by_size = self._corners.split(list(self._counts.values()))
        for size, corners in zip(self._counts, by_size, strict=True):
            # Along each axis, one voxel in `size` steps out of the leaf, and the others stay inside it.
            out, weight = 1 / size, layer.weight
            shares = weight.new_tensor([[out, 0, 0], [1 - out, 1, 1 - out], [0, 0, out]])
            for _ in range(3 * (size > 1)):
                weight = (weight @ shares.T).movedim(4, 2)
            kernel = weight.movedim(1, 4).flatten(1)
            for chunk in corners.split(max(GATHERED // kernel.shape[1], 1)):
                parts.append(recomputed(self._apply, padded, chunk, size, kernel, layer.bias))
        return torch.cat(parts)

    def _apply(self, padded: Tensor, corners: Tensor, size: int, kernel: Tensor, bias: Tensor) -> Tensor:
        cloud, x, y, z = corners.T[..., None, None, None]
        steps = corners.new_tensor([-1, size // 2, size])
        around = self._leaf_at(cloud, x + steps[:, None, None], y + steps[:, None], z + steps)
        gathered = padded.index_select(0, around.flatten().long())
        return functional.linear(gathered.view(len(corners), kernel.shape[1]), kernel, bias)

    def pool(self, features: Tensor) -> tuple["OctreeGrid", Tensor]:
        coarser = OctreeGrid(self._voxels // 2, self._side // 2)
        parents = coarser._leaf_at(self._corners[:, 0], *(self._corners[:, 1:] // 2).T).long()
        pooled = features.new_zeros(coarser.cells, features.shape[1])
        return coarser, pooled.scatter_reduce(0, parents[:, None].expand_as(features), features, "amax")


def _doubled(cells: Tensor) -> Tensor:
    """(T, s, s, s) to (T, 2s, 2s, 2s)."""
    side = cells.shape[1]
    return (
        cells[:, :, None, :, None, :, None].expand(-1, side, 2, side, 2, side, 2).reshape(-1, *[2 * side] * 3).clone()
    )
