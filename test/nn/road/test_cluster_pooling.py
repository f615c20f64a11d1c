import torch

from pcn_ros.nn.road.cluster_encoder import max_by_cluster


def test_pooling_has_the_values_and_gradients_of_a_plain_maximum():
    torch.manual_seed(0)
    features = torch.randn(5, 16, 8, requires_grad=True)
    loss_weights = torch.randn(2, 8)
    pooled = max_by_cluster(features.split(2), torch.tensor([0, 0, 1, 1, 1]), 2)
    expected = torch.stack([features[:2].amax((0, 1)), features[2:].amax((0, 1))])
    assert torch.equal(pooled, expected)

    (gradient,) = torch.autograd.grad((pooled * loss_weights).sum(), features)
    (expected_gradient,) = torch.autograd.grad((expected * loss_weights).sum(), features)
    assert torch.equal(gradient, expected_gradient)
