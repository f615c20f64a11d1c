import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from support.shapes import DEVICES, cloud_and_sphere

from pcn_ros.nn.ops.sampling import farthest_indices, resample


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 1000), st.integers(1, 40))
def test_each_farthest_point_is_the_furthest_from_those_before(device, seed, count):
    clouds = cloud_and_sphere("sphere", 40, 1, device, seed)[0].detach()
    for cloud, chosen in zip(clouds.cpu(), farthest_indices(clouds, count).cpu(), strict=True):
        for step in range(1, count):
            distances = cdist(cloud, cloud[chosen[:step]]).min(axis=1)
            assert distances[chosen[step]] == pytest.approx(distances.max(), rel=1e-5)


@given(st.integers(1, 50), st.integers(1, 120))
def test_resampling_repeats_a_point_only_when_there_are_too_few(input_count, output_count):
    points = np.arange(3 * input_count).reshape(input_count, 3)
    samples = resample(points, output_count, np.random.default_rng(0))
    assert len(samples) == output_count
    assert len(np.unique(samples, axis=0)) == min(input_count, output_count)
