"""A two-level PointNet over clusters of any size, given as blocks of points."""

import torch
from torch import Tensor, nn

from pcn_ros.nn.dense import Dense
from pcn_ros.nn.layers import point_max


def pool(features: Tensor, owner: Tensor, clusters: int) -> Tensor:
    """The largest of each feature in each cluster: (blocks, points, C) to (clusters, C)."""
    by_block = point_max(features).float()
    pooled = by_block.new_full((clusters, by_block.shape[1]), -torch.inf)
    return pooled.scatter_reduce(0, owner[:, None].expand_as(by_block), by_block, "amax")


def turn(points: Tensor, yaw: Tensor) -> Tensor:
    """Turn (..., 3) points about z."""
    cos, sin = yaw.cos(), yaw.sin()
    x, y, z = points.unbind(-1)
    return torch.stack([cos * x - sin * y, sin * x + cos * y, z], -1)


class ClusterEncoder(nn.Module):
    """Each point is encoded alone, then again beside a summary of its cluster."""

    def __init__(self, inputs: int, context: int, width: int, code: int, depth: int) -> None:
        super().__init__()
        self.embed = Dense(inputs, width)
        self.local = Dense(width, width)
        self.summary = nn.Sequential(Dense(width + context, 2 * width), nn.ReLU(), Dense(2 * width, width))
        self.mix = Dense(width, width, bias=False)
        self.lift = Dense(width, 2 * width, bias=False)
        self.merge = Dense(3 * width + context, code)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(code), Dense(code, code), nn.GELU(), Dense(code, code)) for _ in range(depth)
        )
        self.norm = nn.LayerNorm(code)

    def forward(self, features: Tensor, owner: Tensor, context: Tensor) -> Tensor:
        blocks = features.shape[:2]
        local = self.local(self.embed(features.flatten(0, 1), relu=True), relu=True)
        summary = torch.cat([pool(local.unflatten(0, blocks), owner, context.shape[0]), context], 1)
        mixed = (self.mix(local).unflatten(0, blocks) + self.summary(summary).index_select(0, owner)[:, None]).relu_()
        code = self.merge(torch.cat([pool(self.lift(mixed), owner, context.shape[0]), summary], 1)).float()
        for block in self.blocks:
            code = code + block(code)
        return self.norm(code)
