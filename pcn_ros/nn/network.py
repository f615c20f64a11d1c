"""A completion network for aligned shapes: x forward, y up, centred, with a diagonal of about 1."""

from collections.abc import Iterator
from functools import lru_cache

import torch
from torch import Tensor, nn

from pcn_ros.nn.decoders import DECODERS
from pcn_ros.nn.encoders.voxels import VoxelEncoder
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.network_config import NetworkConfig


class Encoding(nn.Module):
    """Points to the code. With voxels, that is the two codes merged, and the voxels' own beside it."""

    def __init__(self, plan: NetworkConfig, context: int) -> None:
        super().__init__()
        self.encoder = plan.make_encoder(per_point=False)
        self.width, self.voxels = self.encoder.code_width, None
        self.norm = nn.LayerNorm(self.width)
        if plan.voxels != "none":
            self.voxels = nn.Sequential(VoxelEncoder(plan.voxels, plan.code), nn.LayerNorm(plan.code))
            hidden = mlp(self.width + plan.code, plan.code // 2)
            self.merge = nn.Sequential(hidden, nn.Linear(plan.code // 2, plan.code), nn.LayerNorm(plan.code))
            self.width = 2 * plan.code
        self.from_context = nn.Linear(context, self.width, bias=False) if context else None

    def forward(self, points: Tensor, context: Tensor | None = None) -> Tensor:
        points = 2 * points  # into the unit ball
        code = self.norm(self.encoder(points)[0].float())
        if self.voxels is not None:
            voxel_code = self.voxels(points)
            code = torch.cat([self.merge(torch.cat([code, voxel_code], 1)), voxel_code], 1)
        return code if self.from_context is None else code + self.from_context(context)


class CompletionNetwork(nn.Module):
    """`context` is the number of known facts about each cloud, such as its class."""

    def __init__(self, plan: NetworkConfig, context: int = 0) -> None:
        super().__init__()
        self.plan, self.encoding = plan, Encoding(plan, context)
        self.decoder = DECODERS[plan.decoder](plan, self.encoding.width)

    def outputs(self, points: Tensor, context: Tensor | None = None, count: int = 0) -> Iterator[Tensor]:
        """Each of the plan's outputs, computed when it is asked for. `count` changes the size of the last."""
        counts = [*self.plan.counts[:-1], count or self.plan.counts[-1]]
        clouds = self.decoder(self.encoding(points, context), points, counts[-1])
        for cloud, size in zip(clouds, counts, strict=True):
            yield cloud if cloud.shape[1] == size else cloud[:, _some(cloud.shape[1], size).to(cloud.device)]

    def forward(self, points: Tensor, context: Tensor | None = None, count: int = 0) -> list[Tensor]:
        return list(self.outputs(points, context, count))


@lru_cache
@torch.inference_mode(False)
def _some(total: int, count: int) -> Tensor:
    """Always the same choice. Even strides would take the same corner of every patch."""
    return torch.randperm(total, generator=torch.Generator().manual_seed(0))[torch.arange(count) % total]
