"""Encoders that convolve over ever fewer points: all, a quarter, then a sixteenth."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pcn_ros.nn.encoders.base import UNIT_BALL_SCALE, Encoder
from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.convolution import Aggregation, Edge, GaussianEdge, Neighbourhood, OffsetEdge, convolve
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours, interpolate
from pcn_ros.nn.ops.sampling import farthest_points

MIDDLE_DIVISOR = 4
COARSE_DIVISOR = 16
BALL_RADIUS = 1.5  # of PointNet++'s ball query, in the unit of the offsets


class _Level(NamedTuple):
    positions: Tensor  # (B, M, 3)
    features: Tensor  # (B, M, C)

    def with_positions(self) -> Tensor:
        """(B, M, 3 + C): the input of the next layer."""
        return torch.cat([UNIT_BALL_SCALE * self.positions, self.features], 2)


class Hierarchy(Encoder):
    """Three graph convolutions, from fine to coarse. A subclass gives the edge function and the aggregation."""

    aggregation: Aggregation
    ball_query = False  # whether neighbours beyond `BALL_RADIUS` are left out

    def edge(self, input_width: int, output_width: int) -> Edge:
        raise NotImplementedError

    def build(self, code_width: int, input_width: int) -> None:
        fine_width = code_width // 8
        middle_width = code_width // 4
        coarse_width = code_width // 2
        # The first features are a constant 1 and the attributes.
        widths = [1 + self.config.attributes, fine_width, middle_width, coarse_width]
        self.edges = nn.ModuleList(self.edge(3 + inputs, outputs) for inputs, outputs in pairwise(widths))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in widths[1:])
        self.lift = nn.Sequential(mlp(3 + coarse_width, coarse_width), nn.Linear(coarse_width, code_width, bias=False))

        # These are built even if unused, since leaving them out would change the weights that a seed gives.
        upward = [mlp(coarse_width + middle_width, middle_width), mlp(middle_width + fine_width, middle_width)]
        self.upward = nn.ModuleList(upward if self.per_point else [])
        self.point_width = middle_width if self.per_point else fine_width

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        point_count = points.shape[1]
        positions = points[..., :3]
        middle_centres = farthest_points(points[..., :3], max(point_count // MIDDLE_DIVISOR, 1))
        # With a constant feature, a sum over the neighbours can sense the shape of the neighbourhood.
        inputs = _Level(positions, torch.cat([torch.ones_like(positions[..., :1]), points[..., 3:]], 2))
        # The first of the farthest points are the farthest points of a smaller count.
        coarse_centres = middle_centres[:, : max(point_count // COARSE_DIVISOR, 1)]

        fine = self._convolve_level(0, inputs, positions)
        middle = self._convolve_level(1, fine, middle_centres)
        coarse = self._convolve_level(2, middle, coarse_centres)
        code = point_max(self.lift(coarse.with_positions()))
        if self.per_point:
            middle = _propagate_features(self.upward[0], coarse, middle)
            fine = _propagate_features(self.upward[1], middle, fine)
        return code, fine.features

    def _convolve_level(self, index: int, source: _Level, centres: Tensor) -> _Level:
        features = source.with_positions()
        neighbourhood = self._neighbourhood(centres, source.positions)
        convolved = convolve(features, neighbourhood, self.edges[index], self.aggregation)  # type: ignore[arg-type]
        return _Level(centres, self.norms[index](convolved).relu())

    def _neighbourhood(self, centres: Tensor, positions: Tensor) -> Neighbourhood:
        """The neighbours of (B, M, 3) centres among (B, N, 3) positions.

        The offsets' unit is the radius of the disc that holds that many neighbours, on a usual shape in the unit ball.
        """
        graph = approximate_knn(centres, positions, self.config.neighbours)
        inverse_radius = (positions.shape[1] / graph.shape[2]) ** 0.5
        offsets = (gather_neighbours(positions, graph) - centres[:, :, None]) * inverse_radius
        if not self.ball_query:
            return Neighbourhood(graph, offsets)
        # A neighbour outside the ball is replaced by the nearest one, which is the centre itself.
        distances = offsets.detach().norm(dim=3)
        is_inside = distances <= BALL_RADIUS
        centre_indices = graph.gather(2, distances.argmin(2, keepdim=True))
        return Neighbourhood(graph.where(is_inside, centre_indices), offsets * is_inside[..., None])


def _propagate_features(merge: nn.Module, coarser: _Level, finer: _Level) -> _Level:
    """Interpolate the coarser level's features at the finer level's points, and merge them with its own."""
    interpolated = interpolate(coarser.features, coarser.positions, finer.positions)
    return _Level(finer.positions, merge(torch.cat([interpolated, finer.features], 2)))


class PointNet2(Hierarchy):
    aggregation = "max"
    ball_query = True

    def edge(self, input_width: int, output_width: int) -> Edge:
        return OffsetEdge(input_width, output_width)


class MoNet(Hierarchy):
    aggregation = "sum"

    def edge(self, input_width: int, output_width: int) -> Edge:
        return GaussianEdge(input_width, output_width, _cubic_lattice(-0.4, 0.4), sigma=0.4, learnt=True)


class Pcnn(Hierarchy):
    aggregation = "sum"

    def edge(self, input_width: int, output_width: int) -> Edge:
        return GaussianEdge(input_width, output_width, _cubic_lattice(-0.6, 0, 0.6), sigma=0.35, learnt=False)


def _cubic_lattice(*coordinates: float) -> Tensor:
    """(len(coordinates) ** 3, 3): every point whose x, y and z are among these."""
    axis = torch.tensor(coordinates)
    return torch.cartesian_prod(axis, axis, axis)
