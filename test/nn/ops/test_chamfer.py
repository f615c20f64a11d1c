import tracemalloc

import pytest
import torch
from support.shapes import CLOUD_CASES, DEVICES, LargestTensor, cloud_and_sphere

from pcn_ros.nn.ops.chamfer import Gaps, chamfer


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CLOUD_CASES)
@pytest.mark.parametrize("point_counts", [(1, 1), (50, 700), (1100, 1300)])
def test_chamfer_and_f_score_agree_with_brute_force(device, case, point_counts):
    points, others = cloud_and_sphere(case, *point_counts, device)
    distances = torch.cdist(points.double(), others.double())
    from_points = distances.min(2).values
    from_others = distances.min(1).values

    actual = chamfer(points, others)
    expected = (from_points.mean(1) + from_others.mean(1)) / 2
    assert torch.allclose(actual.double(), expected, rtol=1e-4)

    radius = 0.06
    precision = (from_points < radius).double().mean(1)
    recall = (from_others < radius).double().mean(1)
    expected_f_score = (2 / (1 / precision + 1 / recall)).float()
    assert torch.allclose(Gaps.between(points, others).f_score(radius), expected_f_score, atol=2e-3)

    if case == "sphere":
        actual_gradients = torch.autograd.grad(actual.sum(), (points, others))
        expected_gradients = torch.autograd.grad(expected.sum(), (points, others))
        for actual_gradient, expected_gradient in zip(actual_gradients, expected_gradients, strict=True):
            assert (actual_gradient - expected_gradient).norm() < 0.05 * expected_gradient.norm()


def test_chamfer_keeps_its_precision_far_from_the_origin():
    points, others = cloud_and_sphere("sphere", 300, 300)
    assert torch.allclose(chamfer(points + 500, others + 500), chamfer(points, others), rtol=1e-3)


def test_chamfer_has_a_finite_gradient_at_distance_zero():
    points, _ = cloud_and_sphere("sphere", 300, 300)
    (gradient,) = torch.autograd.grad(chamfer(points, points.detach()).sum(), points)
    assert gradient.isfinite().all()


@pytest.mark.parametrize("point_count", [20, 1100])
@torch.no_grad()
def test_a_nan_point_gives_a_nan_chamfer_distance_for_its_cloud_only(point_count):
    points, others = cloud_and_sphere("sphere", point_count, point_count)
    points[0, 3, 1] = torch.nan
    assert chamfer(points, others).isnan().tolist() == [True, False]


@pytest.mark.parametrize("case", ["sphere", "collapsed"])
def test_chamfer_never_holds_the_distance_matrix(case):
    points, others = cloud_and_sphere(case, 4096, 4096)
    with LargestTensor() as largest:
        chamfer(points, others).sum().backward()
    tracemalloc.start()
    chamfer(points, others).sum().backward()
    _, peak_numpy_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0 < largest.size < 4096**2 / 10
    assert peak_numpy_bytes / 4 < 4096**2 / 10
