import numpy as np
import pytest
from synthetic_scans import car, clutter, detections_of, measurements_of, person


def test_margins_run_from_the_points_to_each_face_in_the_box_s_frame():
    detections = detections_of(clutter(), car(yaw=np.pi / 2, points=[[10.9, -2, -0.5], [10.2, 1, 0.25]]))
    assert detections.margins[0] == pytest.approx(np.zeros(6))
    assert detections.margins[1] == pytest.approx([0, 0.1, 0.25, 1, 1.2, 0.5])


def test_shapes_are_looked_up_by_cluster_though_only_objects_have_one():
    detections = detections_of(clutter(), car(shape_value=1), clutter(), car(shape_value=2))
    assert detections.shapes(np.array([3, 1]))[:, 0, 0].tolist() == [2, 1]


def test_few_points_or_a_round_footprint_make_the_yaw_less_certain():
    dense, sparse, round_footprint = measurements_of(car(), car(point_count=10), person()).yaw_std
    assert sparse > 2 * dense
    assert round_footprint > 2 * dense
