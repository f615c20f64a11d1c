import itertools
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support.shapes import DEVICES, LargestTensor

from pcn_ros import PcnError
from pcn_ros.nn.ops.chamfer import Gaps, chamfer
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_indices, resample

CLOUDS = {
    "surface": lambda points: points / points.norm(dim=2, keepdim=True),
    "apart": lambda points: points + 20,
    "nearly collapsed": lambda points: 1e-3 * points,
    "collapsed": lambda points: 0 * points,
}


def two_clouds(kind, count, other_count, device="cpu", seed=0):
    torch.manual_seed(seed)
    points, others = CLOUDS[kind](torch.randn(2, count, 3)), CLOUDS["surface"](torch.randn(2, other_count, 3))
    return points.to(device).requires_grad_(), others.to(device).requires_grad_()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", CLOUDS)
@pytest.mark.parametrize("counts", [(1, 1), (50, 700), (1100, 1300)])
def test_chamfer_and_f_score_agree_with_brute_force(device, kind, counts):
    points, others = two_clouds(kind, *counts, device)
    table = torch.cdist(points.double(), others.double())
    there, back = table.min(2).values, table.min(1).values
    ours, plain = chamfer(points, others), (there.mean(1) + back.mean(1)) / 2
    assert torch.allclose(ours.double(), plain, rtol=1e-4)
    precision, recall = (there < 0.06).double().mean(1), (back < 0.06).double().mean(1)
    expected = (2 / (1 / precision + 1 / recall)).float()
    assert torch.allclose(Gaps.between(points, others).f_score(0.06), expected, atol=2e-3)
    if kind == "surface":
        gradients = (torch.autograd.grad(each.sum(), (points, others)) for each in (ours, plain))
        for mine, theirs in zip(*gradients, strict=True):
            assert (mine - theirs).norm() < 0.05 * theirs.norm()


def test_chamfer_is_as_exact_far_from_the_origin_and_has_a_gradient_at_zero():
    points, others = two_clouds("surface", 300, 300)
    assert torch.allclose(chamfer(points + 500, others + 500), chamfer(points, others), rtol=1e-3)
    assert torch.autograd.grad(chamfer(points, points.detach()).sum(), points)[0].isfinite().all()


@pytest.mark.parametrize("count", [20, 1100])
@pytest.mark.parametrize("measure", [chamfer, earth_movers])
def test_a_nan_point_gives_a_nan_distance(measure, count):
    points, others = (each.detach() for each in two_clouds("surface", count, count))
    points[0, 3, 1] = torch.nan
    assert measure(points, others).isnan().tolist() == [True, False]


@pytest.mark.parametrize("kind", ["surface", "collapsed"])
def test_chamfer_never_holds_the_distance_matrix(kind):
    points, others = two_clouds(kind, 4096, 4096)
    with LargestTensor() as largest:
        chamfer(points, others).sum().backward()
    tracemalloc.start()
    chamfer(points, others).sum().backward()
    numpy_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < max(largest.size, numpy_bytes / 4) < 4096**2 / 10


@given(st.integers(0, 1000), st.integers(1, 6))
def test_emd_is_the_best_of_all_pairings(seed, count):
    points, others = (each.detach() for each in two_clouds("surface", count, count, seed=seed))
    table = cdist(points[0], others[0])
    best = min(table[range(count), order].mean() for order in itertools.permutations(range(count)))
    assert earth_movers(points, others)[0].item() == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", CLOUDS)
def test_sinkhorn_agrees_with_the_exact_assignment(device, kind):
    points, others = two_clouds(kind, 400, 400, device)
    ours = earth_movers(points, others)
    table = cdist(points[0].detach().cpu(), others[0].detach().cpu())
    assert ours[0].item() == pytest.approx(table[linear_sum_assignment(table)].mean(), rel=0.02)
    exact = earth_movers(points, others, exact=True)
    mine, theirs = (torch.autograd.grad(each.sum(), others)[0].flatten() for each in (ours, exact))
    assert (mine @ theirs / (theirs @ theirs)).item() == pytest.approx(0.9, abs=0.15)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(0.01, 0.3))
def test_sinkhorn_holds_for_a_blob_with_an_outlier_against_a_flat_shape(seed, spread):
    torch.manual_seed(seed)
    points, others = spread * torch.randn(1, 1100, 3), (torch.rand(1, 1100, 3) - 0.5) * torch.tensor([1, 0.3, 0.02])
    points[0, 0] = 5
    exact = earth_movers(points, others, exact=True).item()
    assert earth_movers(points, others).item() == pytest.approx(exact, rel=0.05)


def test_emd_refuses_clouds_of_two_sizes():
    with pytest.raises(PcnError, match="one size"):
        earth_movers(*two_clouds("surface", 4, 5))


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 1000), st.integers(1, 40))
def test_each_farthest_point_is_the_furthest_from_those_before(device, seed, count):
    points = two_clouds("surface", 40, 1, device, seed)[0].detach()
    for cloud, chosen in zip(points.cpu(), farthest_indices(points, count).cpu(), strict=True):
        for step in range(1, count):
            gaps = cdist(cloud, cloud[chosen[:step]]).min(axis=1)
            assert gaps[chosen[step]] == pytest.approx(gaps.max(), rel=1e-5)


@given(st.integers(1, 50), st.integers(1, 120))
def test_resampling_repeats_a_point_only_when_it_must(have, want):
    taken = resample(np.arange(3 * have).reshape(have, 3), want, np.random.default_rng(0))
    assert (len(taken), len(np.unique(taken, axis=0))) == (want, min(have, want))
