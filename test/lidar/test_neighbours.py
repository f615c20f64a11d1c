import numpy as np

from pcn_ros.lidar.neighbours import near_pairs, nearest_by_sector


def test_near_pairs_are_limited_in_distance_and_in_number():
    queries = np.array([[0.0, 0], [10, 0], [50, 0]])
    points = np.array([[0.3, 0], [0.1, 0], [0.2, 0], [10.5, 0]])
    query_indices, point_indices = near_pairs(queries, points, 1.0, 2)
    assert query_indices.tolist() == [0, 0, 1]
    assert point_indices.tolist() == [1, 2, 3]


def test_a_sector_has_its_nearest_range_and_a_gap_of_one_sector_is_bridged():
    sector_centres = np.radians(np.arange(-150, 180, 60))
    nearest = nearest_by_sector(sector_centres[[0, 0, 2]], np.array([4.0, 9.0, 6.0]), 6)
    assert nearest.tolist() == [4, 6, 6, np.inf, np.inf, np.inf]
