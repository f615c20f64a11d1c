"""Encoders that keep every point, and work on its k nearest neighbours."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import UNIT_BALL_SCALE, Encoder
from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours, neighbour_max
from pcn_ros.nn.ops.rotation import rotate_tensor_z

MULTIVIEW_DEGREES = (0, 1, 3)


class DgcnnEncoder(Encoder):
    """DGCNN: four EdgeConv blocks. The first one's graph is in 3D space, and each later one's in feature space."""

    def build(self, code_width: int, input_width: int) -> None:
        block_widths = [code_width // divisor for divisor in (16, 16, 8, 4)]
        self.point_width = code_width // 2
        self.blocks = nn.ModuleList(
            EdgeConv(inputs, outputs) for inputs, outputs in pairwise([input_width, *block_widths])
        )
        self.mix = mlp(sum(block_widths), self.point_width)
        self.lift = nn.Linear(self.point_width, code_width, bias=False)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        features = UNIT_BALL_SCALE * points
        search_space = points[..., :3]
        block_outputs = []
        for block in self.blocks:
            graph = approximate_knn(search_space, search_space, self.config.neighbours)
            features = block(features, graph)
            block_outputs.append(features)
            search_space = features
        point_features = self.mix(torch.cat(block_outputs, 2))
        return point_max(self.lift(point_features)), point_features


class MultiviewEncoder(Encoder):
    """One DGCNN on three slightly rotated copies of the cloud. The code is their three codes side by side."""

    def build(self, code_width: int, input_width: int) -> None:
        self.dgcnn = DgcnnEncoder(**self.config.model_dump())
        self.code_width = len(MULTIVIEW_DEGREES) * code_width
        self.point_width = self.dgcnn.point_width

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        # The rotation is about y, which is up. Rolling the axes to z x y puts it where `rotate_tensor_z` needs it.
        zxy = points[..., :3].roll(1, 2)
        angles = points.new_tensor([math.radians(degrees) for degrees in MULTIVIEW_DEGREES])
        copies = []
        for angle in angles:
            rotated = rotate_tensor_z(zxy, angle).roll(-1, 2)
            copies.append(torch.cat([rotated, points[..., 3:]], 2))
        codes, point_features = zip(*(self.dgcnn.encode(copy) for copy in copies), strict=True)
        return torch.cat(codes, 1), point_features[0]


class FoldingNetEncoder(Encoder):
    """FoldingNet: each point with its neighbours' covariance, then two layers that pool over the graph."""

    def build(self, code_width: int, input_width: int) -> None:
        local_width = code_width // 16
        self.code_width = code_width // 2
        self.point_width = code_width // 8
        self.local = mlp(input_width + 3 * 3, local_width, local_width, local_width)
        self.first = mlp(local_width, self.point_width)
        self.second = nn.Linear(self.point_width, code_width, bias=False)
        self.narrow = nn.Sequential(mlp(code_width, self.code_width), nn.Linear(self.code_width, self.code_width))

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        points = UNIT_BALL_SCALE * points
        xyz = points[..., :3]
        graph = approximate_knn(xyz, xyz, self.config.neighbours)
        neighbours = gather_neighbours(xyz, graph)
        centred = neighbours - neighbours.mean(2, keepdim=True)
        covariance = (centred.mT @ centred).flatten(2)
        local_features = neighbour_max(self.local(torch.cat([points, covariance], 2)), graph)
        point_features = neighbour_max(self.first(local_features), graph)
        code = self.narrow(point_max(self.second(point_features)))
        return code, point_features
