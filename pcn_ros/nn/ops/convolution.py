"""The one graph convolution: x'_i = the aggregate, over neighbours j, of an edge function of x_i, x_j and u_ij.

Networks differ in the three things that it is given: the neighbourhood, the edge function and the aggregation.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.graph import gather, neighbour_max

Aggregation = Literal["max", "sum"]


class Neighbourhood(NamedTuple):
    rows: Tensor  # (B, M, K): for each of M centres, rows of the flattened (B, N) points
    offsets: Tensor | None = None  # (B, M, K, 3): u_ij, for the edge functions that read it

    @classmethod
    def alone(cls, points: Tensor) -> "Neighbourhood":
        return cls(torch.arange(points.shape[0] * points.shape[1], device=points.device).view(*points.shape[:2], 1))


class Edge(nn.Module):
    """An edge function, in steps. What can be done for each point, before or after, is not done for each edge."""

    def send(self, features: Tensor) -> Tensor:
        return features

    def along(self, sent: Tensor, offsets: Tensor) -> Tensor:
        """(B, M, K, C): each edge's message."""
        return sent

    def weigh(self, offsets: Tensor) -> Tensor | None:
        """(B, M, K, kernels): each message is aggregated once for each of these weights."""
        return None

    def receive(self, aggregate: Tensor, features: Tensor, sent: Tensor) -> Tensor:
        return aggregate


def convolve(features: Tensor, around: Neighbourhood, edge: Edge, aggregation: Aggregation) -> Tensor:
    """(B, N, C) features of points to (B, M, D) features of the neighbourhood's centres."""
    sent = edge.send(features)
    if around.offsets is None:
        aggregate = neighbour_max(sent, around.rows) if aggregation == "max" else gather(sent, around.rows).sum(2)
        return edge.receive(aggregate, features, sent)
    messages, weights = edge.along(gather(sent, around.rows), around.offsets), edge.weigh(around.offsets)
    if aggregation == "sum":
        aggregate = messages.sum(2) if weights is None else (weights.mT @ messages).flatten(2)
    else:
        messages = messages if weights is None else (weights[..., None] * messages[..., None, :]).flatten(3)
        aggregate = point_max(messages.flatten(0, 1)).unflatten(0, messages.shape[:2])
    return edge.receive(aggregate, features, sent)


class PointEdge(Edge):
    """PointNet's: an MLP on one point."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = mlp(*widths)

    def send(self, features: Tensor) -> Tensor:
        return self.layers(features)


class OffsetEdge(Edge):
    """PointNet++'s: an MLP on the neighbour and where it lies."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.from_features, self.from_offset = nn.Linear(inputs, outputs // 2), nn.Linear(3, outputs // 2, bias=False)
        self.widen = nn.Linear(outputs // 2, outputs)

    def send(self, features: Tensor) -> Tensor:
        return self.from_features(features)

    def along(self, sent: Tensor, offsets: Tensor) -> Tensor:
        return self.widen((sent + self.from_offset(2 * offsets)).relu_())


class GaussianEdge(Edge):
    """A matrix for each of some Gaussians of the offset. MoNet learns their places and widths; PCNN fixes them."""

    means: Tensor
    log_widths: Tensor

    def __init__(self, inputs: int, outputs: int, means: Tensor, width: float, learnt: bool) -> None:
        super().__init__()
        register = self.register_parameter if learnt else self.register_buffer
        for name, value in {"means": means, "log_widths": torch.full_like(means, width).log()}.items():
            register(name, nn.Parameter(value) if learnt else value)  # type: ignore[arg-type]
        self.matrices = nn.Linear(len(means) * inputs, outputs)

    def weigh(self, offsets: Tensor) -> Tensor:
        # The square is expanded, which makes the exponent one product.
        with torch.autocast(offsets.device.type, enabled=False):
            sharpness = 0.5 * (-2 * self.log_widths).exp()
            factors = torch.cat([-sharpness, 2 * sharpness * self.means], 1)
            exponent = torch.cat([offsets.square(), offsets], 3) @ factors.T - (sharpness * self.means.square()).sum(1)
            return exponent.clamp(min=-30).exp()

    def receive(self, aggregate: Tensor, features: Tensor, sent: Tensor) -> Tensor:
        return self.matrices(aggregate)


class EdgeConv(Edge):
    """DGCNN's: ReLU(A x_i + B (x_j - x_i)). Only B x_j differs among a point's edges, so the rest follows the max."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own, self.offset = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)

    def send(self, features: Tensor) -> Tensor:
        return self.offset(features)

    def receive(self, aggregate: Tensor, features: Tensor, sent: Tensor) -> Tensor:
        return (aggregate - sent + self.own(features)).relu_()

    def forward(self, features: Tensor, graph: Tensor) -> Tensor:
        # A difference of near neighbours needs full precision.
        with torch.autocast(features.device.type, enabled=False):
            return convolve(features.float(), Neighbourhood(graph), self, "max")
