import numpy as np
import pytest

from pcn_ros.lidar.segmentation.clustering import NO_CLUSTER, PolarGrid, drop_small_clusters


def cluster(points, can_link=True):
    """The cluster IDs of (N, 3) points, given as x, y and height above the ground."""
    x, y, heights = np.transpose(points)
    grid = PolarGrid(cell_size=0.2, max_range=100)
    return grid.cluster(np.arctan2(y, x), np.hypot(x, y), heights, np.broadcast_to(can_link, len(x)))


@pytest.mark.parametrize(
    ("start", "end"),
    [
        pytest.param((5, 1, 1), (15, 3, 1), id="along a beam"),
        pytest.param((10, -0.6, 1), (10, 0.6, 1), id="across the beams"),
        pytest.param((-10, -0.6, 1), (-10, 0.6, 1), id="behind the sensor, where azimuth wraps"),
        pytest.param((8, -3, 1), (14, 3, 1), id="diagonally left"),
        pytest.param((8, 3, 1), (14, -3, 1), id="diagonally right"),
        pytest.param((10, 1, 0.5), (10, 1, 6), id="upwards"),
    ],
)
def test_a_line_of_close_points_is_one_cluster(start, end):
    assert set(cluster(np.linspace(start, end, 60))) == {0}


@pytest.mark.parametrize(
    ("first", "second", "are_joined"),
    [
        pytest.param((5, 0, 1), (5.7, 0, 1), False, id="0.7 m apart along a beam, nearby"),
        pytest.param((60, 0, 1), (60.7, 0, 1), True, id="0.7 m apart along a beam, far away"),
        pytest.param((60, 0, 1), (60, 1, 1), False, id="1 m apart across the beams, far away"),
        pytest.param((10, 0, 0.4), (10, 0, 2.0), True, id="a person's foot and head"),
        pytest.param((10, 0, 1.5), (10, 0, 2.8), False, id="a roof and a branch over it"),
        pytest.param((10, 0.1, 2.0), (10, 0.3, 2.2), True, id="the next sector and the next layer"),
        pytest.param((10, 0.1, 6), (10, 0.3, 1), False, id="a tree top and a roof in the next sector"),
    ],
)
def test_two_points_join_only_if_their_voxels_touch(first, second, are_joined):
    first_id, second_id = cluster([first, second])
    assert (first_id == second_id) == are_joined


def test_a_point_that_cannot_link_is_clustered_only_in_an_occupied_voxel():
    ids = cluster([(10, 0, 1), (10, 0, 0.3), (10, 3, 0.3)], can_link=[True, False, False])
    assert ids.tolist() == [0, 0, NO_CLUSTER]


def test_small_clusters_are_dropped_and_the_others_renumbered():
    ids = np.array([7, 7, 7, 2, 2, -1, -1, -1, 4, 4, 4, 4])
    assert drop_small_clusters(ids, min_points=3).tolist() == [1, 1, 1, -1, -1, -1, -1, -1, 0, 0, 0, 0]
