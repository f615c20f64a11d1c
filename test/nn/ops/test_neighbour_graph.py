import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours


@given(st.integers(0, 1000), st.integers(2, 300), st.integers(1, 40))
def test_nearest_neighbours_agree_with_brute_force(seed, size, channels):
    points = torch.randn(3, size, channels, generator=torch.Generator().manual_seed(seed))
    count = min(size, 9)
    neighbours = gather_neighbours(points, approximate_knn(points, points, count))
    squared_distances = (neighbours - points[:, :, None]).square().sum(-1)
    all_squared_distances = (points[:, None] - points[:, :, None]).square().sum(-1)
    expected = all_squared_distances.topk(count, largest=False).values
    assert torch.allclose(squared_distances.sort().values, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("training", [True, False])
def test_edgeconv_is_the_maximum_of_a_layer_applied_to_each_edge(training):
    torch.manual_seed(0)
    layer = EdgeConv(5, 8).requires_grad_(training)
    points = torch.randn(2, 40, 5)
    graph = approximate_knn(points, points, 6)
    offsets = gather_neighbours(points, graph) - points[:, :, None]
    edge_features = layer.own(points)[:, :, None] + layer.offset(offsets)
    assert torch.allclose(layer(points, graph), edge_features.relu().amax(2), atol=1e-5)
