"""Encoders that look at each point alone."""

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import GAIN, Encoder
from pcn_ros.nn.layers import Transformer, mlp, point_max
from pcn_ros.nn.ops.convolution import Neighbourhood, PointEdge, convolve
from pcn_ros.nn.ops.routing import PRIMARY_SIZE


class PointNetEncoder(Encoder):
    """Each point is its own neighbourhood. Spatial transformers align the points, and then their features."""

    def build(self, code: int, inputs: int) -> None:
        narrow, self.point_width = code // 8, code // 2
        self.align, self.align_features = Transformer(inputs, 2 * narrow, 3), Transformer(narrow, 2 * narrow, narrow)
        for transformer in (self.align, self.align_features):
            nn.init.normal_(transformer.matrix, std=0.01)
        self.first, self.second = PointEdge(inputs, narrow, narrow), PointEdge(narrow, 2 * narrow, self.point_width)
        self.lift = nn.Linear(self.point_width, code, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        points, alone = GAIN * points, Neighbourhood.alone(points)
        aligned = torch.cat([self.align(points, points[..., :3]), points[..., 3:]], 2)
        local = convolve(aligned, alone, self.first, "sum")
        features = convolve(self.align_features(local, local), alone, self.second, "sum")
        return point_max(self.lift(features)), features


class PcnEncoder(Encoder):
    """Two PointNets: the second sees each point beside the first one's summary."""

    def build(self, code: int, inputs: int) -> None:
        self.point_width = code // 2
        self.local = nn.Sequential(mlp(inputs, code // 8), nn.Linear(code // 8, code // 4))
        # One layer on (point, summary), in two parts, so that the summary's is computed once.
        self.from_point = nn.Linear(code // 4, code // 2, bias=False)
        self.from_summary = nn.Linear(code // 4, code // 2)
        self.lift = nn.Linear(code // 2, code, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        local = self.local(GAIN * points)
        mixed = (self.from_point(local) + self.from_summary(point_max(local))[:, None]).relu_()
        return point_max(self.lift(mixed)), mixed


class CapsuleEncoder(Encoder):
    """The code is the primary capsules: one pooled PointNet head for each of their dimensions."""

    def build(self, code: int, inputs: int) -> None:
        self.code_width, self.point_width = self.config.primary_capsules * PRIMARY_SIZE, code // 8
        self.local = mlp(inputs, code // 16, code // 8)
        self.lift = nn.Linear(code // 8, self.code_width, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        local = self.local(GAIN * points)
        return point_max(self.lift(local)), local
