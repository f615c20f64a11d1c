"""The one graph convolution: x'_i aggregates, over the neighbours j, an edge function of x_i, x_j and the offset u_ij.

Networks differ in the three things that they give it: the neighbourhood, the edge function and the aggregation.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from pcn_ros.nn.layers import mlp, point_max
from pcn_ros.nn.ops.graph import gather_neighbours, neighbour_max

Aggregation = Literal["max", "sum"]


class Neighbourhood(NamedTuple):
    graph: Tensor  # (B, M, K): for each of M centres, indices into the B * N points
    offsets: Tensor | None = None  # (B, M, K, 3): u_ij, for the edge functions that read it

    @classmethod
    def self_loops(cls, points: Tensor) -> "Neighbourhood":
        """Each of (B, N, C) points is its own only neighbour."""
        batch_size, point_count, _ = points.shape
        return cls(torch.arange(batch_size * point_count, device=points.device).view(batch_size, point_count, 1))


class Edge(nn.Module):
    """An edge function, as the steps of message passing. A subclass overrides those that it needs.

    `send` and `receive` run once for each point, so work that fits there is not repeated for each edge. `message` and
    `kernel_weights` run for each edge, and only if the neighbourhood has offsets.
    """

    def send(self, features: Tensor) -> Tensor:
        """(B, N, C'): what each of the points sends to its neighbours, from its (B, N, C) features."""
        return features

    def message(self, sent: Tensor, offsets: Tensor) -> Tensor:
        """(B, M, K, C''): each edge's message, from the (B, M, K, C') features sent along it."""
        return sent

    def kernel_weights(self, offsets: Tensor) -> Tensor | None:
        """(B, M, K, kernels) weights, or None. The messages are aggregated once for each kernel."""
        return None

    def receive(self, aggregate: Tensor, features: Tensor, sent: Tensor) -> Tensor:
        """(B, M, D): each centre's new features, from its aggregated messages."""
        return aggregate


def convolve(features: Tensor, neighbourhood: Neighbourhood, edge: Edge, aggregation: Aggregation) -> Tensor:
    """(B, N, C) features of points to (B, M, D) features of the neighbourhood's centres."""
    graph, offsets = neighbourhood
    sent = edge.send(features)
    if offsets is not None:
        messages = edge.message(gather_neighbours(sent, graph), offsets)
        aggregate = _aggregate(messages, edge.kernel_weights(offsets), aggregation)
    elif aggregation == "max":
        aggregate = neighbour_max(sent, graph)
    else:
        aggregate = gather_neighbours(sent, graph).sum(2)
    return edge.receive(aggregate, features, sent)


def _aggregate(messages: Tensor, kernel_weights: Tensor | None, aggregation: Aggregation) -> Tensor:
    """(B, M, K, C) messages to (B, M, C), or with kernels to (B, M, kernels * C)."""
    if aggregation == "sum":
        return messages.sum(2) if kernel_weights is None else (kernel_weights.mT @ messages).flatten(2)
    if kernel_weights is not None:
        messages = (kernel_weights[..., None] * messages[..., None, :]).flatten(3)
    return point_max(messages.flatten(0, 1)).unflatten(0, messages.shape[:2])


class PointEdge(Edge):
    """PointNet's edge function: an MLP on one point."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = mlp(*widths)

    def send(self, features: Tensor) -> Tensor:
        return self.layers(features)


class OffsetEdge(Edge):
    """PointNet++'s edge function: an MLP on the neighbour's features and its offset."""

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        hidden_width = output_width // 2
        self.from_features = nn.Linear(input_width, hidden_width)
        self.from_offset = nn.Linear(3, hidden_width, bias=False)
        self.widen = nn.Linear(hidden_width, output_width)

    def send(self, features: Tensor) -> Tensor:
        return self.from_features(features)

    def message(self, sent: Tensor, offsets: Tensor) -> Tensor:
        hidden = (sent + self.from_offset(2 * offsets)).relu_()
        return self.widen(hidden)


class GaussianEdge(Edge):
    """One matrix for each of some Gaussian kernels of the offset. MoNet learns the kernels, and PCNN fixes them."""

    means: Tensor  # (kernels, 3)
    log_widths: Tensor  # (kernels, 3): the logarithms of the standard deviations

    def __init__(self, input_width: int, output_width: int, means: Tensor, sigma: float, learnt: bool) -> None:
        super().__init__()
        log_widths = torch.full_like(means, sigma).log()
        if learnt:
            self.means = nn.Parameter(means)
            self.log_widths = nn.Parameter(log_widths)
        else:
            self.register_buffer("means", means)
            self.register_buffer("log_widths", log_widths)
        self.matrices = nn.Linear(len(means) * input_width, output_width)

    def kernel_weights(self, offsets: Tensor) -> Tensor:
        with torch.autocast(offsets.device.type, enabled=False):
            # The exponent -s (u - mean)^2 is expanded into powers of u, which makes it one matrix product.
            sharpness = 0.5 * (-2 * self.log_widths).exp()
            coefficients = torch.cat([-sharpness, 2 * sharpness * self.means], 1)
            powers = torch.cat([offsets.square(), offsets], 3)
            exponent = powers @ coefficients.T - (sharpness * self.means.square()).sum(1)
            return exponent.clamp(min=-30).exp()

    def receive(self, aggregate: Tensor, features: Tensor, sent: Tensor) -> Tensor:
        return self.matrices(aggregate)


class EdgeConv(Edge):
    """DGCNN's edge function, ReLU(A x_i + B (x_j - x_i)), with max aggregation.

    Only B x_j differs among a point's edges, so the maximum is taken of that alone and the rest is added afterwards.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs)  # A
        self.offset = nn.Linear(inputs, outputs, bias=False)  # B

    def send(self, features: Tensor) -> Tensor:
        return self.offset(features)

    def receive(self, aggregate: Tensor, features: Tensor, sent: Tensor) -> Tensor:
        return (aggregate - sent + self.own(features)).relu_()

    def forward(self, features: Tensor, graph: Tensor) -> Tensor:
        """(B, N, inputs) features and a (B, N, K) graph to (B, N, outputs)."""
        # A difference of near neighbours needs full precision.
        with torch.autocast(features.device.type, enabled=False):
            return convolve(features.float(), Neighbourhood(graph), self, "max")
