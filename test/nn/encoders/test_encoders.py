from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.shapes import DEVICES, LargestTensor, parameters_without_gradient, points_in_unit_ball

from pcn_ros import PcnError
from pcn_ros.nn import ENCODERS
from pcn_ros.nn.encoders import THESIS_ENCODERS, encoder_class

ALL_ENCODERS = [*ENCODERS, *THESIS_ENCODERS]


@cache
def small_encoder(name, attributes=0):
    torch.manual_seed(0)
    return encoder_class(name)(
        attributes=attributes, code=64, input_points=100, neighbours=8, resolution=16, primary_capsules=4
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ENCODERS)
def test_a_default_encoder_gives_a_code_and_features_and_every_parameter_learns(name, device):
    encoder = ENCODERS[name]().to(device)
    code, features = encoder(points_in_unit_ball(2, 200).to(device))
    assert code.shape == (2, encoder.code_width)
    assert features.shape == (2, 200, encoder.point_width)
    (code.square().sum() + features.square().sum()).backward()
    assert parameters_without_gradient(encoder) == []


@pytest.mark.parametrize("name", ALL_ENCODERS)
@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 350), st.sampled_from([0, 3]))
def test_results_do_not_depend_on_point_order_or_on_the_rest_of_the_batch(name, seed, point_count, attributes):
    points = torch.cat([points_in_unit_ball(3, point_count, seed), torch.randn(3, point_count, attributes)], 2)
    encoder = small_encoder(name, attributes)
    order = torch.randperm(point_count)
    with torch.no_grad():
        code, features = encoder(points)
        shuffled_code, shuffled_features = encoder(points[:, order])
        single_code, single_features = encoder(points[1:2])
    assert torch.equal(code, shuffled_code)
    assert torch.equal(features[:, order], shuffled_features)
    assert torch.allclose(code[1], single_code[0], atol=1e-4)
    assert torch.allclose(features[1], single_features[0], atol=1e-4)
    assert not torch.allclose(code[0], code[1], atol=1e-4)


@pytest.mark.parametrize("name", ALL_ENCODERS)
def test_degenerate_clouds_give_finite_results_and_gradients(name):
    encoder = small_encoder(name)
    clouds = {
        "one point": points_in_unit_ball(2, 1),
        "three points": points_in_unit_ball(2, 3),
        "one point, repeated": torch.zeros(2, 150, 3),
        "flat": points_in_unit_ball(2, 50) * torch.tensor([1, 1, 0]),
        "outside the ball": torch.ones(1, 9, 3),
    }
    for case, points in clouds.items():
        encoder.zero_grad()
        code, features = encoder(points)
        (code.sum() + features.sum()).backward()
        gradients = [parameter.grad for parameter in encoder.parameters()]
        assert all(tensor.isfinite().all() for tensor in (code, features, *gradients)), case


def test_a_cloud_encoded_in_subsets_gives_each_point_its_own_features():
    # This encoder's features depend on each point alone, so subsets must not change them.
    encoder = small_encoder("capsules")
    points = points_in_unit_ball(2, 1234)
    _, in_subsets = encoder(points)
    _, at_once = encoder.encode(points)
    assert torch.allclose(in_subsets, at_once, atol=1e-5)


@pytest.mark.parametrize("name", ENCODERS)
def test_no_tensor_grows_with_the_square_of_the_point_count(name):
    with torch.no_grad(), LargestTensor() as largest:
        small_encoder(name)(points_in_unit_ball(1, 6000))
    assert 0 < largest.size < 6000**2 / 10


def test_an_unknown_name_or_setting_is_refused_with_the_known_ones():
    with pytest.raises(PcnError, match="pointnet, pointnet2, dgcnn, monet, pcnn, voxel_cnn, octnet"):
        ENCODERS["pointcnn"]
    with pytest.raises(PcnError, match="did you mean 'attributes'"):
        ENCODERS["monet"](attribute=3)


@pytest.mark.parametrize("shape", [(5, 3), (1, 5, 6), (1, 0, 3)])
def test_points_of_a_wrong_shape_are_refused(shape):
    with pytest.raises(PcnError, match=r"expected \(B, N, 3\)"):
        small_encoder("dgcnn")(torch.zeros(shape))
