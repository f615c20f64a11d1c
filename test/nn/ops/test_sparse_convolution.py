import numpy as np
import pytest
import torch
from torch.nn import functional

from pcn_ros.nn.ops.sparse_convolution import SparseConvolution
from pcn_ros.nn.road.pillars import PILLAR_SIZE, build_pillars

SIDE = 60


@pytest.mark.parametrize("training", [True, False])
def test_it_equals_a_dense_convolution_at_the_filled_cells_and_so_do_its_gradients(training):
    torch.manual_seed(0)
    x, y = np.nonzero(np.random.default_rng(0).random((SIDE, SIDE)) < 0.4)
    neighbours = (
        build_pillars((x + 0.5) * PILLAR_SIZE, (y + 0.5) * PILLAR_SIZE, np.ones(len(x))).grid.levels[0].neighbours
    )
    layer = SparseConvolution(5, 7).train(training)
    features = torch.randn(len(x), 5, requires_grad=True)

    image = torch.zeros(SIDE, SIDE, 5).index_put((torch.tensor(x), torch.tensor(y)), features)
    kernel = layer.linear.weight.view(7, 3, 3, 5).permute(0, 3, 1, 2)
    expected = functional.conv2d(image.permute(2, 0, 1), kernel, layer.linear.bias, padding=1)[:, x, y].T
    actual = layer(features, neighbours)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)
    with torch.inference_mode():
        torch.testing.assert_close(layer.eval()(features, neighbours), expected, atol=1e-5, rtol=0)

    inputs = [features, *layer.parameters()]
    gradients = [torch.autograd.grad(output.square().mean(), inputs) for output in (actual, expected)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=0)
