"""Encoders that convolve over ever fewer points: all, a quarter, then a sixteenth."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import GAIN, Encoder
from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.convolution import Aggregation, Edge, GaussianEdge, Neighbourhood, OffsetEdge, convolve
from pcn_ros.nn.ops.graph import gather, interpolate, nearest
from pcn_ros.nn.ops.sampling import farthest_points

SHARES = (1, 4, 16)


def _cube_of(*steps: float) -> Tensor:
    return torch.cartesian_prod(*[torch.tensor(steps)] * 3)


class Hierarchy(Encoder):
    aggregation: Aggregation
    in_ball = False  # whether neighbours beyond the radius are left out

    def edge(self, inputs: int, outputs: int) -> Edge:
        raise NotImplementedError

    def build(self, code: int, inputs: int) -> None:
        widths = [code // 8, code // 4, code // 2]
        self.edges = nn.ModuleList(self.edge(3 + before, after) for before, after in pairwise([inputs - 2, *widths]))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in widths)
        self.lift = nn.Sequential(mlp(3 + widths[-1], code // 2), nn.Linear(code // 2, code, bias=False))
        self.point_width = widths[1] if self.per_point else widths[0]
        upward = [mlp(widths[2] + widths[1], widths[1]), mlp(widths[1] + widths[0], widths[1])]
        self.upward = nn.ModuleList(upward * self.per_point)

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        counts = [max(points.shape[1] // share, 1) for share in SHARES]
        places, even = points[..., :3], farthest_points(points[..., :3], counts[1])
        # With a constant feature, a sum can see the shape of the neighbourhood.
        features, levels = torch.cat([torch.ones_like(places[..., :1]), points[..., 3:]], 2), []
        for centres, edge, norm in zip([places, even, even[:, : counts[2]]], self.edges, self.norms, strict=True):
            joined, around = torch.cat([GAIN * places, features], 2), self._around(centres, places)
            places, features = centres, norm(convolve(joined, around, edge, self.aggregation)).relu()  # type: ignore[arg-type]
            levels.append((places, features))
        code = point_max(self.lift(torch.cat([GAIN * places, features], 2)))
        for merge, (finer, own) in zip(self.upward, levels[1::-1], strict=False):
            places, features = finer, merge(torch.cat([interpolate(features, places, finer), own], 2))
        return code, features if self.per_point else levels[0][1]

    def _around(self, centres: Tensor, places: Tensor) -> Neighbourhood:
        """Offsets are in radii of the disc that holds this many neighbours, on a usual shape in the unit ball."""
        rows = nearest(centres, places, self.config.neighbours)
        offsets = (gather(places, rows) - centres[:, :, None]) * (places.shape[1] / rows.shape[2]) ** 0.5
        if not self.in_ball:
            return Neighbourhood(rows, offsets)
        # A neighbour outside gives way to the nearest, which is the centre itself.
        lengths = offsets.detach().norm(dim=3)
        inside = lengths <= 1.5
        return Neighbourhood(rows.where(inside, rows.gather(2, lengths.argmin(2, True))), offsets * inside[..., None])


class PointNet2(Hierarchy):
    aggregation, in_ball = "max", True

    def edge(self, inputs: int, outputs: int) -> Edge:
        return OffsetEdge(inputs, outputs)


class MoNet(Hierarchy):
    aggregation = "sum"

    def edge(self, inputs: int, outputs: int) -> Edge:
        return GaussianEdge(inputs, outputs, _cube_of(-0.4, 0.4), width=0.4, learnt=True)


class Pcnn(Hierarchy):
    aggregation = "sum"

    def edge(self, inputs: int, outputs: int) -> Edge:
        return GaussianEdge(inputs, outputs, _cube_of(-0.6, 0, 0.6), width=0.35, learnt=False)
