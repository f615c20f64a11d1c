import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree
from support.shapes import points_in_unit_ball
from torch import nn

from pcn_ros.nn.ops.convolution import GaussianEdge, Neighbourhood, OffsetEdge, convolve
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours, interpolate

REDUCTIONS = {"max": torch.amax, "sum": torch.sum}


def knn_neighbourhood(centres, points, count):
    graph = approximate_knn(centres, points, count)
    return Neighbourhood(graph, gather_neighbours(points, graph) - centres[:, :, None])


def test_the_graph_convolution_is_conv2d_on_a_pixel_grid():
    torch.manual_seed(0)
    image = torch.randn(2, 5, 9, 7)
    conv2d = nn.Conv2d(5, 4, 3)
    pixels = torch.cartesian_prod(torch.arange(9.0), torch.arange(7.0), torch.zeros(1)).expand(2, -1, -1)
    inner_pixels = pixels.view(2, 9, 7, 3)[:, 1:-1, 1:-1].flatten(1, 2)
    # One narrow Gaussian on each tap of the 3 x 3 kernel.
    taps = torch.cartesian_prod(torch.arange(-1.0, 2), torch.arange(-1.0, 2), torch.zeros(1))
    edge = GaussianEdge(5, 4, taps, sigma=0.125, learnt=False)
    edge.matrices.load_state_dict({"weight": conv2d.weight.permute(0, 2, 3, 1).flatten(1), "bias": conv2d.bias})

    actual = convolve(image.flatten(2).mT, knn_neighbourhood(inner_pixels, pixels, 9), edge, "sum")
    assert torch.allclose(actual, conv2d(image).flatten(2).mT, atol=1e-4)


@pytest.mark.parametrize("aggregation", REDUCTIONS)
def test_the_offset_edge_works_with_either_aggregation(aggregation):
    points = points_in_unit_ball(2, 30)
    features = torch.randn(2, 30, 5)
    neighbourhood = knn_neighbourhood(points, points, 6)
    edge = OffsetEdge(5, 8)

    hidden = edge.from_features(gather_neighbours(features, neighbourhood.graph)) + edge.from_offset(
        2 * neighbourhood.offsets
    )
    expected = REDUCTIONS[aggregation](edge.widen(hidden.relu()), 2)
    assert torch.allclose(convolve(features, neighbourhood, edge, aggregation), expected, atol=1e-5)


@pytest.mark.parametrize("aggregation", REDUCTIONS)
def test_the_gaussian_edge_works_with_either_aggregation(aggregation):
    points = points_in_unit_ball(2, 30)
    features = torch.randn(2, 30, 5)
    neighbourhood = knn_neighbourhood(points, points, 6)
    edge = GaussianEdge(5, 8, torch.randn(4, 3), sigma=0.5, learnt=True)

    standard_scores = (neighbourhood.offsets[..., None, :] - edge.means) / 0.5
    weights = (-standard_scores.square().sum(4) / 2).exp()
    messages = weights[..., None] * gather_neighbours(features, neighbourhood.graph)[..., None, :]
    expected = edge.matrices(REDUCTIONS[aggregation](messages, 2).flatten(2))
    assert torch.allclose(convolve(features, neighbourhood, edge, aggregation), expected, atol=1e-4)


def test_interpolation_weighs_three_neighbours_by_inverse_distance():
    torch.manual_seed(0)
    features = torch.randn(2, 30, 5)
    points = torch.randn(2, 30, 3)
    queries = torch.randn(2, 50, 3)

    distances, indices = cKDTree(points[1]).query(queries[1], 3)
    weights = 1 / distances[..., None]
    expected = (weights * features[1].numpy()[indices]).sum(axis=1) / weights.sum(axis=1)
    assert np.allclose(interpolate(features, points, queries)[1], expected, atol=1e-4)
