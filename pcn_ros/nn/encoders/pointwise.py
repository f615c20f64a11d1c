"""Encoders that apply shared layers to each point alone, and then pool."""

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import UNIT_BALL_SCALE, Encoder
from pcn_ros.nn.layers import SpatialTransformer, mlp, point_max
from pcn_ros.nn.ops.convolution import Neighbourhood, PointEdge, convolve
from pcn_ros.nn.ops.routing import PRIMARY_CAPSULE_SIZE


class PointNetEncoder(Encoder):
    """PointNet. Spatial transformers align the points, and then their features."""

    def build(self, code_width: int, input_width: int) -> None:
        local_width = code_width // 8
        self.point_width = code_width // 2
        self.align = SpatialTransformer(input_width, 2 * local_width, vector_size=3)
        self.align_features = SpatialTransformer(local_width, 2 * local_width, vector_size=local_width)
        for transformer in (self.align, self.align_features):
            nn.init.normal_(transformer.matrix, std=0.01)
        self.first = PointEdge(input_width, local_width, local_width)
        self.second = PointEdge(local_width, 2 * local_width, self.point_width)
        self.lift = nn.Linear(self.point_width, code_width, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        points = UNIT_BALL_SCALE * points
        self_loops = Neighbourhood.self_loops(points)
        aligned_points = torch.cat([self.align(points, points[..., :3]), points[..., 3:]], 2)
        local_features = convolve(aligned_points, self_loops, self.first, "sum")
        aligned_features = self.align_features(local_features, local_features)
        point_features = convolve(aligned_features, self_loops, self.second, "sum")
        return point_max(self.lift(point_features)), point_features


class PcnEncoder(Encoder):
    """PCN's two PointNets. The second gets each point's features together with the first one's pooled summary."""

    def build(self, code_width: int, input_width: int) -> None:
        local_width = code_width // 4
        self.point_width = code_width // 2
        self.local = nn.Sequential(mlp(input_width, code_width // 8), nn.Linear(code_width // 8, local_width))
        # One linear layer on (point, summary), split in two so that the summary's term is computed once.
        self.from_point = nn.Linear(local_width, self.point_width, bias=False)
        self.from_summary = nn.Linear(local_width, self.point_width)
        self.lift = nn.Linear(self.point_width, code_width, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        local_features = self.local(UNIT_BALL_SCALE * points)
        summary = point_max(local_features)
        point_features = (self.from_point(local_features) + self.from_summary(summary)[:, None]).relu_()
        return point_max(self.lift(point_features)), point_features


class CapsuleEncoder(Encoder):
    """The code is the primary capsules: one pooled PointNet head for each of their dimensions."""

    def build(self, code_width: int, input_width: int) -> None:
        self.code_width = self.config.primary_capsules * PRIMARY_CAPSULE_SIZE
        self.point_width = code_width // 8
        self.local = mlp(input_width, code_width // 16, self.point_width)
        self.lift = nn.Linear(self.point_width, self.code_width, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        point_features = self.local(UNIT_BALL_SCALE * points)
        return point_max(self.lift(point_features)), point_features
