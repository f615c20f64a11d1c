"""A two-level PointNet over clusters of any size, given as blocks of points."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.layers import point_max
from pcn_ros.nn.ops.linear import FastLinear, in_tiles, padded


def pool(tiles: Iterable[Tensor], owner: Tensor, clusters: int) -> Tensor:
    """The largest of each feature in each cluster: tiles of (blocks, points, C), less any padding, to (clusters, C)."""
    by_block = torch.cat([point_max(tile) for tile in tiles])[: owner.shape[0]].float()
    pooled = by_block.new_full((clusters, by_block.shape[1]), -torch.inf)
    return pooled.scatter_reduce(0, owner[:, None].expand_as(by_block), by_block, "amax")


def rotate_tensor_z(points: Tensor, yaw: Tensor) -> Tensor:
    """Turn (..., 3) points about z."""
    cos, sin = yaw.cos(), yaw.sin()
    x, y, z = points.unbind(-1)
    return torch.stack([cos * x - sin * y, sin * x + cos * y, z], -1)


class ClusterEncoder(nn.Module):
    """Each point is encoded alone, then again beside a summary of its cluster."""

    def __init__(self, inputs: int, context: int, width: int, code: int, depth: int) -> None:
        super().__init__()
        self.embed = FastLinear(inputs, width)
        self.local = FastLinear(width, width)
        self.summary = nn.Sequential(FastLinear(width + context, 2 * width), nn.ReLU(), FastLinear(2 * width, width))
        self.mix = FastLinear(width, width, bias=False)
        self.lift = FastLinear(width, 2 * width, bias=False)
        self.merge = FastLinear(3 * width + context, code)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(code), FastLinear(code, code), nn.GELU(), FastLinear(code, code))
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(code)

    def forward(self, features: Tensor, owner: Tensor, context: Tensor) -> Tensor:
        # The added clusters have no points, and their codes are dropped.
        wanted, context = context.shape[0], padded(context)
        blocks, clusters = (-1, features.shape[1]), context.shape[0]
        local = [self.local(self.embed(tile, relu=True), relu=True) for tile in in_tiles(features.flatten(0, 1))]
        summary = torch.cat([pool((tile.unflatten(0, blocks) for tile in local), owner, clusters), context], 1)
        lifted = self._lifted(local, self.summary(summary), owner, blocks)
        code = self.merge(torch.cat([pool(lifted, owner, clusters), summary], 1)).float()
        for block in self.blocks:
            code = code + block(code)
        return self.norm(code[:wanted])

    def _lifted(self, local: list[Tensor], summary: Tensor, owner: Tensor, blocks: tuple[int, int]) -> Iterator[Tensor]:
        sizes = [tile.shape[0] // blocks[1] for tile in local]
        owners = functional.pad(owner, (0, sum(sizes) - owner.shape[0])).split(sizes)
        for tile, rows in zip(local, owners, strict=True):
            mixed = (self.mix(tile).unflatten(0, blocks) + summary.index_select(0, rows)[:, None]).relu_()
            yield self.lift(mixed.flatten(0, 1)).unflatten(0, blocks)
