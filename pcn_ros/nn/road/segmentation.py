"""The segmentation network: a sparse U-Net over pillars. Each pillar gives a class, and votes for its object's box."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.ops.linear import FastLinear
from pcn_ros.nn.ops.sparse_convolution import SparseConvolution
from pcn_ros.nn.road.pillars import LEVELS, PILLAR_FEATURES, PillarGrid
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.settings import Settings

TASK = "segmentation"
# What a pillar can be part of. A cyclist is a person.
PILLAR_CLASSES = ("background", "vehicle", "person")
BACKGROUND, VEHICLE, PERSON = range(len(PILLAR_CLASSES))
PerLevel = Annotated[list[Annotated[int, Field(ge=1, le=512)]], Field(min_length=LEVELS, max_length=LEVELS)]


class SegmentationConfig(Settings):
    widths: PerLevel = Field(default=[32, 32, 64, 64, 96], description="Channels at each level, finest first.")
    depths: PerLevel = Field(default=[1, 1, 2, 2, 2], description="Convolutions on the way down, at each level.")
    threshold: float = Field(default=0.2, gt=0, lt=1, description="A pillar less likely to be an object casts no vote.")


class PillarOutput(NamedTuple):
    """One row for each pillar. All but the logits describe the object that it is part of."""

    logits: Tensor  # (P, 3): of PILLAR_CLASSES
    offsets: Tensor  # (P, 2): from the pillar to the object's centre, in metres
    log_sizes: Tensor  # (P, 2): of its length and width
    axes: Tensor  # (P, 2): the cosine and sine of twice its yaw, since front and back look alike
    tops: Tensor  # (P,): the height of its top over the ground


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.convolution = SparseConvolution(width, width)

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        return features + self.convolution(self.norm(features).relu_(), neighbours)


class SegmentationModel(nn.Module):
    def __init__(self, config: SegmentationConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.widths
        self.embed = nn.Sequential(FastLinear(PILLAR_FEATURES, 64), nn.ReLU(inplace=True), FastLinear(64, widths[0]))
        self.encoder = nn.ModuleList(
            nn.ModuleList(ResidualBlock(width) for _ in range(depth))
            for width, depth in zip(widths, config.depths, strict=True)
        )
        self.down = nn.ModuleList(FastLinear(fine, coarse) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(FastLinear(coarse, fine) for fine, coarse in pairwise(widths))
        self.decoder = nn.ModuleList(ResidualBlock(width) for width in widths[:-1])
        self.neck = nn.Sequential(nn.LayerNorm(widths[0]), FastLinear(widths[0], 64), nn.ReLU(inplace=True))
        self.head = FastLinear(64, len(PILLAR_CLASSES) + 7)

    def forward(self, grid: PillarGrid) -> PillarOutput:
        features = self.embed(grid.features.to(self.down[0].weight.dtype))  # type: ignore[arg-type]
        skips = []
        for depth, level in enumerate(grid.levels):
            if depth:
                features = self._pool(self.down[depth - 1](features), grid, depth)
            for block in self.encoder[depth]:  # type: ignore[attr-defined]
                features = block(features, level.neighbours)
            skips.append(features)
        for depth in reversed(range(LEVELS - 1)):
            level = grid.levels[depth]
            features = skips[depth] + self.up[depth](features).index_select(0, level.parents)
            features = self.decoder[depth](features, level.neighbours)
        hidden = self.neck(features)
        with torch.autocast(hidden.device.type, enabled=False):
            logits, offsets, log_sizes, axes, tops = self.head(hidden.float()).split([3, 2, 2, 2, 1], 1)
        return PillarOutput(logits, offsets, log_sizes, axes, 1.5 + tops[:, 0])

    @staticmethod
    def _pool(features: Tensor, grid: PillarGrid, depth: int) -> Tensor:
        """Sum the (cells, C) features of the level before into the cells of this one."""
        parents = grid.levels[depth - 1].parents[:, None].expand_as(features)
        pooled = features.new_zeros(grid.levels[depth].neighbours.shape[0], features.shape[1])
        return pooled.scatter_add(0, parents, 0.5 * functional.relu(features))

    def use_bfloat16(self) -> None:
        """For inference, with the precision that training had: the norms and the head stay in float32."""
        for layer in self.modules():
            if isinstance(layer, FastLinear) and layer is not self.head:
                layer.to(torch.bfloat16)

    def save(self, folder: Path) -> None:
        save_model(self, TASK, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "SegmentationModel":
        return load_model(name, {TASK: build_segmentation_model})


def build_segmentation_model(values: dict[str, Any]) -> SegmentationModel:
    return SegmentationModel(SegmentationConfig.checked(**values))
