"""Encoders that look at each point's nearest neighbours."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.blueprint import Blueprint
from pcn_ros.nn.encoder import turn
from pcn_ros.nn.encoders.pointwise import Encoder
from pcn_ros.nn.graph import EdgeConv, gather, nearest, neighbour_max
from pcn_ros.nn.layers import SPREAD, mlp, point_max

VIEW_DEGREES = (0, 1, 3)


class DgcnnEncoder(Encoder):
    """DGCNN: four EdgeConv blocks, each on the graph of the features that it is given."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        self.code_width, self.neighbours = plan.code, plan.neighbours
        widths = [plan.code // share for share in (16, 16, 8, 4)]
        self.blocks = nn.ModuleList(EdgeConv(*pair) for pair in pairwise([3, *widths]))
        self.mix, self.lift = mlp(sum(widths), plan.code // 2), nn.Linear(plan.code // 2, plan.code, bias=False)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        features = [SPREAD * points]
        for block in self.blocks:
            features.append(block(features[-1], nearest(features[-1], features[-1], self.neighbours)))
        mixed = self.mix(torch.cat(features[1:], 2))
        return point_max(self.lift(mixed)), mixed


class MultiviewEncoder(Encoder):
    """One DGCNN on three slightly turned copies of the cloud."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        self.code_width, self.dgcnn = len(VIEW_DEGREES) * plan.code, DgcnnEncoder(plan)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        # About y, which is up.
        views = [turn(points.roll(1, 2), points.new_tensor(math.radians(angle))).roll(-1, 2) for angle in VIEW_DEGREES]
        codes, features = zip(*map(self.dgcnn, views), strict=True)
        return torch.cat(codes, 1), features[0]


class FoldingNetEncoder(Encoder):
    """Each point with its neighbours' covariance, then two layers that pool over the graph."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        self.code_width, self.neighbours = plan.code // 2, plan.neighbours
        narrow = plan.code // 16
        self.local, self.first = mlp(12, narrow, narrow, narrow), mlp(narrow, 2 * narrow)
        self.second = nn.Linear(2 * narrow, plan.code, bias=False)
        self.narrow = nn.Sequential(mlp(plan.code, self.code_width), nn.Linear(self.code_width, self.code_width))

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        points = SPREAD * points
        graph = nearest(points, points, self.neighbours)
        around = gather(points, graph)
        around = around - around.mean(2, keepdim=True)
        covariance = (around.mT @ around).flatten(2)
        local = neighbour_max(self.local(torch.cat([points, covariance], 2)), graph)
        features = neighbour_max(self.first(local), graph)
        return self.narrow(point_max(self.second(features))), features
