"""A two-level PointNet over clusters of any size, given as blocks of points."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from pcn_ros.nn.layers import point_max, scatter_max
from pcn_ros.nn.ops.linear import FastLinear, Tiling
from pcn_ros.nn.road.views import BLOCK_POINTS


def max_by_cluster(tiles: Iterable[Tensor], cluster_index: Tensor, cluster_count: int) -> Tensor:
    """Max pooling by cluster: tiles of (blocks, points, C) features to (cluster_count, C)."""
    block_maxima = torch.cat([point_max(tile) for tile in tiles])
    return scatter_max(block_maxima.float(), cluster_index, cluster_count)


class ClusterEncoder(nn.Module):
    """Each point is encoded alone, then again together with a summary of its cluster."""

    def __init__(self, input_width: int, context_width: int, width: int, code_width: int, depth: int) -> None:
        super().__init__()
        # The first level, on each point alone.
        self.embed = FastLinear(input_width, width)
        self.local = FastLinear(width, width)
        # The second level, on each point and its cluster's summary.
        self.summary = nn.Sequential(
            FastLinear(width + context_width, 2 * width), nn.ReLU(), FastLinear(2 * width, width)
        )
        self.mix = FastLinear(width, width, bias=False)
        self.lift = FastLinear(width, 2 * width, bias=False)
        # On the pooled features of both levels.
        self.merge = FastLinear(3 * width + context_width, code_width)
        self.blocks = nn.ModuleList(_residual_branch(code_width) for _ in range(depth))
        self.norm = nn.LayerNorm(code_width)

    def forward(self, features: Tensor, cluster_index: Tensor, context: Tensor) -> Tensor:
        """One code for each cluster: (clusters, code_width).

        `features` is (blocks, BLOCK, input_width), `cluster_index` (blocks,) and `context` (clusters, context_width).
        """
        block_tiling = Tiling(features)
        cluster_tiling = Tiling(context)

        def pool_by_cluster(block_maxima: list[Tensor]) -> Tensor:
            return scatter_max(block_tiling.join(block_maxima).float(), cluster_index, context.shape[0])

        local_tiles = [self._first_level(tile) for tile in block_tiling.split(features)]
        first_pooled = pool_by_cluster([point_max(tile.unflatten(0, (-1, BLOCK_POINTS))) for tile in local_tiles])
        first_pooled = torch.cat([first_pooled, context], 1)
        summaries = cluster_tiling.map(self.summary, first_pooled)

        tiles = zip(local_tiles, block_tiling.split(cluster_index), strict=True)
        second_pooled = pool_by_cluster(
            [point_max(self._second_level(tile, summaries, tile_clusters)) for tile, tile_clusters in tiles]
        )
        return cluster_tiling.map(self._code, torch.cat([second_pooled, first_pooled], 1))

    def _first_level(self, features: Tensor) -> Tensor:
        """(blocks, BLOCK, input_width) to (blocks * BLOCK, width)."""
        embedded = self.embed(features.flatten(0, 1), relu=True)
        return self.local(embedded, relu=True)

    def _second_level(self, local: Tensor, summaries: Tensor, cluster_index: Tensor) -> Tensor:
        """(blocks * BLOCK, width) features and (clusters, width) summaries to (blocks, BLOCK, 2 * width)."""
        mixed = self.mix(local).unflatten(0, (-1, BLOCK_POINTS)) + summaries.index_select(0, cluster_index)[:, None]
        return self.lift(mixed.relu_().flatten(0, 1)).unflatten(0, (-1, BLOCK_POINTS))

    def _code(self, pooled: Tensor) -> Tensor:
        code = self.merge(pooled).float()
        for block in self.blocks:
            code = code + block(code)
        return self.norm(code)


def _residual_branch(width: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), FastLinear(width, width), nn.GELU(), FastLinear(width, width))
