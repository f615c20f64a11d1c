"""A completion network for aligned shapes: x forward, y up, centred, with a diagonal of about 1."""

from collections.abc import Iterator
from functools import lru_cache

import torch
from torch import Tensor, nn

from pcn_ros.nn.decoders import DECODERS
from pcn_ros.nn.encoders.voxels import VoxelEncoder
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.network_config import NetworkConfig


class CompletionEncoder(nn.Module):
    """Points to the code that a decoder reads, which is `width` wide.

    With a voxel encoder, the code has two halves: the point code merged with the voxel code, and the voxel code itself.
    """

    def __init__(self, config: NetworkConfig, context_width: int) -> None:
        super().__init__()
        self.encoder = config.make_encoder(per_point=False)
        self.width = self.encoder.code_width
        self.norm = nn.LayerNorm(self.width)
        self.voxels = None
        if config.voxels != "none":
            self.voxels = nn.Sequential(VoxelEncoder(config.voxels, config.code), nn.LayerNorm(config.code))
            self.merge = nn.Sequential(
                mlp(self.encoder.code_width + config.code, config.code // 2),
                nn.Linear(config.code // 2, config.code),
                nn.LayerNorm(config.code),
            )
            self.width = 2 * config.code
        self.from_context = nn.Linear(context_width, self.width, bias=False) if context_width else None

    def forward(self, points: Tensor, context: Tensor | None = None) -> Tensor:
        """(B, N, 3) points and a (B, context_width) context to a (B, width) code."""
        in_unit_ball = 2 * points
        point_code, _ = self.encoder(in_unit_ball)
        code = self.norm(point_code.float())
        if self.voxels is not None:
            voxel_code = self.voxels(in_unit_ball)
            merged = self.merge(torch.cat([code, voxel_code], 1))
            code = torch.cat([merged, voxel_code], 1)
        if self.from_context is not None:
            code = code + self.from_context(context)
        return code


class CompletionNetwork(nn.Module):
    """An encoder and a decoder. `context` is the number of extra inputs for each cloud, such as its one-hot class."""

    def __init__(self, config: NetworkConfig, context: int = 0) -> None:
        super().__init__()
        self.config = config
        self.encoding = CompletionEncoder(config, context)
        self.decoder = DECODERS[config.decoder](config, self.encoding.width)

    def outputs(self, points: Tensor, context: Tensor | None = None, count: int = 0) -> Iterator[Tensor]:
        """The (B, M, 3) output clouds for (B, N, 3) points, coarsest first. Each is computed when it is asked for.

        `count`, if given, replaces the configured number of points in the last output.
        """
        point_counts = self.config.counts
        if count:
            point_counts[-1] = count
        code = self.encoding(points, context)
        clouds = self.decoder(code, points, point_counts[-1])
        for cloud, point_count in zip(clouds, point_counts, strict=True):
            if cloud.shape[1] == point_count:
                yield cloud
            else:
                yield cloud[:, _fixed_random_indices(cloud.shape[1], point_count).to(cloud.device)]

    def forward(self, points: Tensor, context: Tensor | None = None, count: int = 0) -> list[Tensor]:
        return list(self.outputs(points, context, count))


@lru_cache
@torch.inference_mode(False)
def _fixed_random_indices(total: int, count: int) -> Tensor:
    """(count,) indices below `total`, the same in each call. Even strides would take the same corner of every patch."""
    permutation = torch.randperm(total, generator=torch.Generator().manual_seed(0))
    return permutation[torch.arange(count) % total]
