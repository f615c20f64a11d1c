import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import Polygon

from pcn_ros.classes import CLASSES
from pcn_ros.geometry import Clusters, rotate_z
from pcn_ros.lidar.ground_map import GroundMap
from pcn_ros.lidar.plausibility import MIN_SIZES, limit_sizes, raise_out_of_ground, resolve_overlaps

CAR, BUS, PEDESTRIAN = (CLASSES.index(name) for name in ("car", "bus", "pedestrian"))
CORNERS = np.array([[1, 1, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0]]) / 2


def car_at(x, y, yaw=0.0, length=4.4, z=-0.95):
    return [x, y, z, length, 1.8, 1.5, yaw]


def footprint(box):
    return Polygon((rotate_z(CORNERS * box[3:6], box[6]) + box[:3])[:, :2])


def resolve(boxes, class_ids, scores, seen_share=0.5):
    """Each object's points cover this share of its length and width, about its centre."""
    boxes = np.array(boxes, float)
    clusters = Clusters.join([rotate_z(CORNERS * box[3:6] * seen_share, box[6]) + box[:3] for box in boxes])
    return resolve_overlaps(boxes, np.array(class_ids), clusters, np.array(scores, float))


def test_an_impossible_size_is_limited_and_the_near_faces_and_the_bottom_stay():
    boxes = np.array([[14, 4, -1.4, 8, 1, 0.6, 0], car_at(20, 0)])
    limited = limit_sizes(boxes, np.array([CAR, CAR]))
    assert limited[0, 3:6] == pytest.approx([6.5, 1.35, 1.05])
    assert limited[:, :3] - limited[:, 3:6] / 2 == pytest.approx(boxes[:, :3] - boxes[:, 3:6] / 2)
    assert limited[1] == pytest.approx(boxes[1])


def test_a_box_is_raised_out_of_a_sloping_road_only_where_the_road_was_seen():
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(0, 20, 0.3), np.arange(-6, 6, 0.3)))
    road = GroundMap(np.stack([x, y, -1.7 + 0.1 * (x - 10)]))
    boxes = np.array([car_at(10, 0, z=-1.3), car_at(5, 0), car_at(60, 0, z=-5)])
    raised = raise_out_of_ground(boxes, np.full(3, CAR), road)
    assert raised[0, 2] - raised[0, 5] / 2 == pytest.approx(-1.78, abs=0.06)
    assert raised[0, 2] + raised[0, 5] / 2 == pytest.approx(-0.55)
    assert raised[1:] == pytest.approx(boxes[1:])


def test_a_guessed_end_that_reaches_into_the_next_car_is_cut_back():
    boxes, is_dropped = resolve([car_at(10, 3), car_at(13.9, 3)], [CAR, CAR], [1, 2])
    assert not is_dropped.any()
    assert boxes[:, 3].sum() == pytest.approx(8.3, abs=0.02)


def test_a_cut_that_would_lose_measured_points_is_not_made():
    _, is_dropped = resolve([car_at(10, 3), car_at(13.5, 3)], [CAR, CAR], [1, 2], seen_share=1)
    assert is_dropped.tolist() == [True, False]


def test_of_two_crossed_cars_the_better_stays_as_it_is():
    boxes, is_dropped = resolve([car_at(0, 3), car_at(1, 3.5, yaw=1.5)], [CAR, CAR], [2, 1])
    assert is_dropped.tolist() == [False, True]
    assert boxes[0] == pytest.approx(car_at(0, 3))


def test_a_driver_is_dropped_and_a_person_who_leans_on_the_car_is_not():
    people = [[10, y, -0.8, 0.6, 0.6, 1.7, 0] for y in (3.3, 2.15)]
    _, is_dropped = resolve([car_at(10, 3), *people], [CAR, PEDESTRIAN, PEDESTRIAN], [1, 5, 5])
    assert is_dropped.tolist() == [False, True, False]


def test_a_car_on_a_bridge_does_not_overlap_the_one_under_it():
    assert not resolve([car_at(10, 3), car_at(10, 3, z=5)], [CAR, CAR], [1, 2])[1].any()


@given(st.integers(0, 999), st.integers(1, 40))
def test_no_two_vehicles_that_stay_overlap(seed, count):
    rng = np.random.default_rng(seed)
    class_ids = rng.choice([CAR, BUS], count, p=[0.85, 0.15])
    boxes = limit_sizes(np.array([car_at(*pose) for pose in rng.uniform(0, (25, 12, 3), (count, 3))]), class_ids)
    boxes[class_ids == BUS, 3] = 12
    boxes, is_dropped = resolve(boxes, class_ids, rng.random(count))
    footprints = [footprint(box) for box in boxes[~is_dropped]]
    assert footprints
    assert all(a.intersection(b).area == 0 for index, a in enumerate(footprints) for b in footprints[:index])
    assert (boxes[:, 3:6] >= MIN_SIZES[class_ids] - 1e-9).all()
