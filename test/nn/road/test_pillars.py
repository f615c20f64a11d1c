import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pcn_ros.nn.road.pillars import NO_PILLAR, PILLAR_SIZE, PillarGrid, build_pillars
from pcn_ros.nn.road.segmentation import SegmentationConfig, SegmentationModel


def random_points(seed, count=400):
    return np.random.default_rng(seed).normal((5, -3, 1), (2, 1, 0.4), (count, 3)).astype("f4")


@given(st.integers(0, 999))
def test_each_point_lies_in_its_pillar_and_neither_order_nor_dual_returns_change_the_features(seed):
    points = random_points(seed)
    pillars = build_pillars(*points.T)
    assert np.abs(pillars.centres[pillars.of_points] - points[:, :2]).max() < PILLAR_SIZE / 2 + 1e-4
    twice = build_pillars(*np.vstack([points, points])[::-1].T)
    torch.testing.assert_close(twice.grid.features, pillars.grid.features)


def test_a_point_out_of_reach_or_with_nothing_under_it_has_no_pillar():
    points = np.array([[5, 5, 1], [5, 5, 6], [9, 5, 6], [150, 0, 1], [-95.9, 95.9, 1]], "f4")
    assert (build_pillars(*points.T).of_points != NO_PILLAR).tolist() == [True, True, False, False, True]


def test_scans_that_are_joined_into_a_batch_do_not_affect_each_other():
    torch.manual_seed(0)
    model = SegmentationModel(SegmentationConfig()).eval()
    grids = [build_pillars(*random_points(seed).T).grid for seed in range(3)]
    with torch.no_grad():
        apart = torch.cat([model(grid).logits for grid in grids])
        assert model(PillarGrid.join(grids)).logits.numpy() == pytest.approx(apart.numpy(), abs=1e-4)
