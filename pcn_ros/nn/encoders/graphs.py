"""Encoders that keep every point, and look at its nearest neighbours."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import GAIN, Encoder
from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.ops.graph import gather, nearest, neighbour_max
from pcn_ros.nn.road.cluster_encoder import rotate_tensor_z

VIEW_DEGREES = (0, 1, 3)


class DgcnnEncoder(Encoder):
    """Four EdgeConv blocks. The first one's graph is in space, and each later one's in the space of its features."""

    def build(self, code: int, inputs: int) -> None:
        widths, self.point_width = [code // share for share in (16, 16, 8, 4)], code // 2
        self.blocks = nn.ModuleList(EdgeConv(*pair) for pair in pairwise([inputs, *widths]))
        self.mix, self.lift = mlp(sum(widths), code // 2), nn.Linear(code // 2, code, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        features, space = [GAIN * points], points[..., :3]
        for block in self.blocks:
            features.append(space := block(features[-1], nearest(space, space, self.config.neighbours)))
        mixed = self.mix(torch.cat(features[1:], 2))
        return point_max(self.lift(mixed)), mixed


class MultiviewEncoder(Encoder):
    """One DGCNN on three slightly turned copies of the cloud."""

    def build(self, code: int, inputs: int) -> None:
        self.dgcnn = DgcnnEncoder(**self.config.model_dump())
        self.code_width, self.point_width = len(VIEW_DEGREES) * code, self.dgcnn.point_width

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        # About y, which is up.
        z_x_y, angles = points[..., :3].roll(1, 2), points.new_tensor([math.radians(each) for each in VIEW_DEGREES])
        views = [torch.cat([rotate_tensor_z(z_x_y, angle).roll(-1, 2), points[..., 3:]], 2) for angle in angles]
        codes, features = zip(*map(self.dgcnn.encode, views), strict=True)
        return torch.cat(codes, 1), features[0]


class FoldingNetEncoder(Encoder):
    """Each point with its neighbours' covariance, then two layers that pool over the graph."""

    def build(self, code: int, inputs: int) -> None:
        narrow, self.code_width, self.point_width = code // 16, code // 2, code // 8
        self.local, self.first = mlp(inputs + 9, narrow, narrow, narrow), mlp(narrow, self.point_width)
        self.second = nn.Linear(self.point_width, code, bias=False)
        self.narrow = nn.Sequential(mlp(code, self.code_width), nn.Linear(self.code_width, self.code_width))

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        points = GAIN * points
        graph = nearest(points[..., :3], points[..., :3], self.config.neighbours)
        around = gather(points[..., :3], graph)
        around = around - around.mean(2, keepdim=True)
        covariance = (around.mT @ around).flatten(2)
        local = neighbour_max(self.local(torch.cat([points, covariance], 2)), graph)
        features = neighbour_max(self.first(local), graph)
        return self.narrow(point_max(self.second(features))), features
