import numpy as np
import pytest
from synthetic_scans import SHAPE_POINTS, car

from pcn_ros.geometry import Clusters
from pcn_ros.lidar.tracking.accumulation import accumulate, empty_grids, insert_accumulated_points

# Its length of 4 m lies along y, and its width of 2 m along x.
BOX = car(yaw=np.pi / 2).box


def add_points(grids, track_index, points):
    accumulate(grids, np.array([track_index]), Clusters.join([np.array(points, float)]), BOX[None])


def stored_points(grid):
    return grid[~np.isnan(grid[:, 0])]


def inserted_points(grids):
    shapes = np.zeros((len(grids), 3, SHAPE_POINTS), np.float32)
    insert_accumulated_points(shapes, grids)
    return [shape.T[shape.any(axis=0)] for shape in shapes]


def test_points_in_the_box_are_stored_in_box_units_for_their_own_track():
    grids = empty_grids(2)
    add_points(grids, 1, [[10.5, 2, 0.375], [10, 3, 0]])
    assert len(stored_points(grids[0])) == 0
    assert stored_points(grids[1]) == pytest.approx(np.array([[0.5, -0.25, 0.25]]))


def test_a_voxel_keeps_its_newest_point():
    grids = empty_grids(1)
    add_points(grids, 0, [[10, -2, 0], [10, 2, 0]])
    add_points(grids, 0, [[10, 1.96, 0]])
    assert stored_points(grids[0])[:, 0] == pytest.approx([-0.5, 0.49])


def test_only_points_on_the_outer_surface_are_inserted_and_none_sticks_out():
    front, side, roof, seat = [0.53, 0, 0], [0, -0.45, 0], [0, 0, 0.4], [0.1, 0.1, 0.1]
    grids = empty_grids(2)
    grids[1, :4] = front, side, roof, seat
    untouched, inserted = inserted_points(grids)
    assert len(untouched) == 0
    assert inserted == pytest.approx(np.array([[0.5, 0, 0], side, roof]))


def test_at_most_a_quarter_of_a_shape_is_replaced():
    grids = np.full_like(empty_grids(1), 0.5)
    assert len(inserted_points(grids)[0]) == SHAPE_POINTS / 4
