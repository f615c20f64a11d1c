import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support.shapes import CLOUD_CASES, DEVICES, cloud_and_sphere

from pcn_ros import PcnError
from pcn_ros.nn.ops.emd import earth_movers


@given(st.integers(0, 1000), st.integers(1, 6))
def test_emd_is_the_best_of_all_pairings(seed, point_count):
    points, others = cloud_and_sphere("sphere", point_count, point_count, seed=seed)
    distances = cdist(points[0].detach(), others[0].detach())
    indices = range(point_count)
    best = min(distances[indices, partners].mean() for partners in itertools.permutations(indices))
    assert earth_movers(points, others)[0].item() == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CLOUD_CASES)
def test_sinkhorn_agrees_with_the_exact_assignment(device, case):
    points, others = cloud_and_sphere(case, 400, 400, device)
    sinkhorn = earth_movers(points, others)
    distances = cdist(points[0].detach().cpu(), others[0].detach().cpu())
    assert sinkhorn[0].item() == pytest.approx(distances[linear_sum_assignment(distances)].mean(), rel=0.02)

    exact = earth_movers(points, others, exact=True)
    sinkhorn_gradient = torch.autograd.grad(sinkhorn.sum(), others)[0].flatten()
    exact_gradient = torch.autograd.grad(exact.sum(), others)[0].flatten()
    share_along_exact = sinkhorn_gradient @ exact_gradient / (exact_gradient @ exact_gradient)
    assert share_along_exact.item() == pytest.approx(0.9, abs=0.15)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(0.01, 0.3))
def test_sinkhorn_is_accurate_between_a_blob_with_an_outlier_and_a_flat_shape(seed, sigma):
    torch.manual_seed(seed)
    blob = sigma * torch.randn(1, 1100, 3)
    blob[0, 0] = 5
    plate = (torch.rand(1, 1100, 3) - 0.5) * torch.tensor([1, 0.3, 0.02])
    exact = earth_movers(blob, plate, exact=True).item()
    assert earth_movers(blob, plate).item() == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("point_count", [20, 1100])
@torch.no_grad()
def test_a_nan_point_gives_a_nan_emd_for_its_cloud_only(point_count):
    points, others = cloud_and_sphere("sphere", point_count, point_count)
    points[0, 3, 1] = torch.nan
    assert earth_movers(points, others).isnan().tolist() == [True, False]


def test_emd_refuses_clouds_of_two_sizes():
    with pytest.raises(PcnError, match="one size"):
        earth_movers(*cloud_and_sphere("sphere", 4, 5))
