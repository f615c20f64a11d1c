from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.shapes import DEVICES, LargestTensor
from torch import nn
from torch.nn import functional

from pcn_ros import PcnError
from pcn_ros.nn import ENCODERS
from pcn_ros.nn.encoders import THESIS_ENCODERS, encoder_named
from pcn_ros.nn.ops.convolution import GaussianEdge, Neighbourhood, OffsetEdge, convolve
from pcn_ros.nn.ops.dense_grid import DenseGrid
from pcn_ros.nn.ops.graph import gather, nearest
from pcn_ros.nn.ops.octree import OctreeGrid

EVERY = [*ENCODERS, *THESIS_ENCODERS]


@cache
def small(name, attributes=0):
    torch.manual_seed(0)
    sizes = {"code": 64, "input_points": 100, "neighbours": 8, "resolution": 16, "primary_capsules": 4}
    return encoder_named(name)(attributes=attributes, **sizes)


def ball(batch, count, seed=0):
    torch.manual_seed(seed)
    return functional.normalize(torch.randn(batch, count, 3), dim=2) * torch.rand(batch, count, 1) ** 0.3


def test_the_graph_convolution_is_conv2d_on_a_pixel_grid():
    torch.manual_seed(0)
    image, layer = torch.randn(2, 5, 9, 7), nn.Conv2d(5, 4, 3)
    pixels = torch.cartesian_prod(torch.arange(9.0), torch.arange(7.0), torch.zeros(1)).expand(2, -1, -1)
    inner = pixels.view(2, 9, 7, 3)[:, 1:-1, 1:-1].flatten(1, 2)
    rows = nearest(inner, pixels, 9)
    taps = torch.cartesian_prod(torch.arange(-1.0, 2), torch.arange(-1.0, 2), torch.zeros(1))
    edge = GaussianEdge(5, 4, taps, width=0.125, learnt=False)
    edge.matrices.load_state_dict({"weight": layer.weight.permute(0, 2, 3, 1).flatten(1), "bias": layer.bias})
    ours = convolve(image.flatten(2).mT, Neighbourhood(rows, gather(pixels, rows) - inner[:, :, None]), edge, "sum")
    assert torch.allclose(ours, layer(image).flatten(2).mT, atol=1e-4)


@pytest.mark.parametrize("aggregation", ["max", "sum"])
def test_any_edge_function_goes_with_either_aggregation(aggregation):
    points, features = ball(2, 30), torch.randn(2, 30, 5)
    rows = nearest(points, points, 6)
    around = Neighbourhood(rows, gather(points, rows) - points[:, :, None])
    reduce, others = {"max": torch.amax, "sum": torch.sum}[aggregation], gather(features, rows)
    mlp, gaussians = OffsetEdge(5, 8), GaussianEdge(5, 8, torch.randn(4, 3), 0.5, learnt=True)
    each = mlp.widen((mlp.from_features(others) + mlp.from_offset(2 * around.offsets)).relu())
    assert torch.allclose(convolve(features, around, mlp, aggregation), reduce(each, 2), atol=1e-5)
    weights = (-((around.offsets[..., None, :] - gaussians.means) / 0.5).square().sum(4) / 2).exp()
    expected = gaussians.matrices(reduce(weights[..., None] * others[..., None, :], 2).flatten(2))
    assert torch.allclose(convolve(features, around, gaussians, aggregation), expected, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ENCODERS)
def test_a_default_encoder_gives_a_code_and_features_and_every_parameter_learns(name, device):
    encoder = ENCODERS[name]().to(device)
    code, features = encoder(ball(2, 200).to(device))
    assert (code.shape, features.shape) == ((2, encoder.code_width), (2, 200, encoder.point_width))
    (code.square().sum() + features.square().sum()).backward()
    assert [key for key, value in encoder.named_parameters() if value.grad is None or not value.grad.any()] == []


@pytest.mark.parametrize("name", EVERY)
@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 350), st.sampled_from([0, 3]))
def test_point_order_and_the_batch_change_nothing(name, seed, count, attributes):
    points = torch.cat([ball(3, count, seed), torch.randn(3, count, attributes)], 2)
    encoder, order = small(name, attributes), torch.randperm(count)
    with torch.no_grad():
        (code, features), (shuffled_code, shuffled), (own_code, own) = map(
            encoder, (points, points[:, order], points[1:2])
        )
    assert torch.equal(code, shuffled_code)
    assert torch.equal(features[:, order], shuffled)
    assert torch.allclose(code[1], own_code[0], atol=1e-4)
    assert torch.allclose(features[1], own[0], atol=1e-4)
    assert not torch.allclose(code[0], code[1], atol=1e-4)


@pytest.mark.parametrize("name", EVERY)
def test_few_repeated_and_flat_points_give_finite_results_and_gradients(name):
    encoder = small(name)
    for points in (
        ball(2, 1),
        ball(2, 3),
        torch.zeros(2, 150, 3),
        ball(2, 50) * torch.tensor([1, 1, 0]),
        torch.ones(1, 9, 3),
    ):
        encoder.zero_grad()
        code, features = encoder(points)
        (code.sum() + features.sum()).backward()
        assert all(each.isfinite().all() for each in (code, features, *(value.grad for value in encoder.parameters())))


def test_in_a_large_cloud_each_point_keeps_its_own_features():
    points = ball(2, 1234)
    assert torch.allclose(small("capsules")(points)[1], small("capsules").encode(points)[1], atol=1e-5)


@pytest.mark.parametrize("name", ENCODERS)
def test_no_tensor_grows_with_the_square_of_the_points(name):
    with torch.no_grad(), LargestTensor() as largest:
        small(name)(ball(1, 6000))
    assert 0 < largest.size < 6000**2 / 10


def test_an_unknown_name_lists_the_known_and_a_wrong_shape_is_refused():
    with pytest.raises(PcnError, match="pointnet, pointnet2, dgcnn, monet, pcnn, voxel_cnn, octnet"):
        ENCODERS["pointcnn"]
    with pytest.raises(PcnError, match="did you mean 'attributes'"):
        ENCODERS["monet"](attribute=3)
    for points in (torch.zeros(5, 3), torch.zeros(1, 5, 6), torch.zeros(1, 0, 3)):
        with pytest.raises(PcnError, match=r"expected \(B, N, 3\)"):
            small("dgcnn")(points)


def every_voxel(side):
    return torch.cartesian_prod(*[torch.arange(side)] * 3)


def leaves_of_every_voxel(tree, side):
    return tree._leaf_at(torch.zeros(side**3, dtype=torch.long), *every_voxel(side).T).long()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("side", [8, 16])
def test_a_fully_split_octree_convolves_and_pools_as_a_dense_grid(side, device):
    torch.manual_seed(0)
    voxels, layer = every_voxel(side).expand(2, -1, -1).to(device), nn.Conv3d(3, 5, 3, padding=1).to(device)
    values, results = torch.rand(2 * side**3, 3, device=device), []
    for grid in (OctreeGrid(voxels, side), DenseGrid(voxels, side)):
        convolved = grid.convolve(torch.zeros_like(values).index_copy(0, grid.of_points, values), layer)
        coarser, pooled = grid.pool(convolved.relu())
        results.append((convolved[grid.of_points], pooled[coarser.of_points]))
    plain = layer(values.view(2, side, side, side, 3).movedim(4, 1)).movedim(1, 4).flatten(0, 3)
    assert torch.allclose(results[0][0], plain, atol=1e-3)
    assert torch.allclose(results[0][1], results[1][1], atol=1e-3)


def test_an_octree_is_split_only_round_points_and_a_large_leaf_gets_its_voxels_mean():
    tree, layer = OctreeGrid(torch.tensor([[[9, 9, 9]]]), 32), nn.Conv3d(2, 3, 3, padding=1)
    assert tree.cells == 7 + 7 + 8
    assert OctreeGrid(torch.tensor([[[9, 9, 9]]]), 256).cells == tree.cells
    leaves, features = leaves_of_every_voxel(tree, 32), torch.rand(tree.cells, 2)
    # Small leaves that are alike make the one approximation exact.
    features[:15] = features[0]
    dense = layer(functional.pad(features, (0, 0, 0, 1))[leaves].T.reshape(1, 2, 32, 32, 32))[0].flatten(1).T
    means = torch.stack([dense[leaves == leaf].mean(0) for leaf in range(tree.cells)])
    assert torch.allclose(tree.convolve(features, layer), means, atol=1e-5)
