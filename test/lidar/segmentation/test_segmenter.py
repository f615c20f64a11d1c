import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.common import cloud, scan_scene
from support.drives import scan_of, shape

from pcn_ros import Segmenter
from pcn_ros.geometry import rotate_z
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.scene import CLUTTER, GROUND, Scene
from pcn_ros.simulate.solids import block, tube
from pcn_ros.simulate.vehicles import vehicle


def three_cars(lidar=None, seed=0):
    """One stands straight behind the sensor, where azimuth wraps round."""
    rng = np.random.default_rng(seed)
    scene = Scene(rng, ideal=True)
    for place in ([10.0, 4], [10.0, -4], [-9.0, 0]):
        scene.add_shape(0, vehicle("car", rng), np.array(place), 0.9, np.ones(3))
    return scan_scene(scene, lidar)


def assert_each_car_is_one_cluster(ids, scan):
    assert (ids[scan.owner == GROUND] >= 0).mean() < 0.01
    winners = set()
    for car in range(3):
        values, counts = np.unique(ids[(scan.owner == car) & (scan.height > 0.35)], return_counts=True)
        assert counts.max() > 0.9 * counts.sum()
        winners.add(values[counts.argmax()])
    assert len(winners - {-1}) == 3


@pytest.mark.parametrize(("beams", "height"), [(16, 1.0), (32, 2.4), (64, 1.7), (128, 0.5)])
def test_cars_come_apart_from_the_ground_for_any_sensor(beams, height):
    scan = three_cars(Lidar(np.linspace(-20, 8, beams), height=height), seed=beams)
    assert_each_car_is_one_cluster(Segmenter().label(scan.points), scan)


def test_a_slope_and_reflections_under_the_road_do_not_fool_the_ground():
    scan = three_cars()
    points = scan.points.copy()
    points[:, 2] += 0.06 * points[:, 0]
    points[np.flatnonzero(scan.owner == GROUND)[::2000], 2] -= 3
    assert_each_car_is_one_cluster(Segmenter().label(points), scan)


def test_sensor_origin_serves_a_cloud_in_another_frame():
    scan, origin = three_cars(), [4e5, 5e6, 120.0]
    assert_each_car_is_one_cluster(Segmenter(sensor_origin=origin).label(scan.points.astype(float) + origin), scan)


@given(yaw=st.floats(0, 6.2), seed=st.integers(0, 99))
def test_point_order_changes_nothing(scans, yaw, seed):
    points = rotate_z(scans[0][::8, :3], yaw)
    order = np.random.default_rng(seed).permutation(len(points))
    assert np.array_equal(Segmenter().label(points)[order], Segmenter().label(points[order]))


@given(
    arrays(
        np.float32, st.tuples(st.integers(0, 80), st.just(3)), elements=st.floats(-3, 3, width=32) | st.floats(width=32)
    )
)
def test_any_numbers_get_a_label_and_missing_returns_no_cluster(points):
    ids = Segmenter(min_points=1).label(points)
    assert len(ids) == len(points)
    assert (ids[~np.isfinite(points).all(axis=1) | ~points.any(axis=1)] == -1).all()


def test_clusters_keep_their_other_fields():
    points = three_cars().points
    rows = Segmenter().step(cloud(points, index=(np.arange(len(points)), "u4")))
    assert 0 < len(rows) < len(points)
    assert np.array_equal(rows["x"], points[rows["index"], 0])
    assert np.array_equal(rows["cluster_id"], Segmenter().label(points)[rows["index"]])


def assert_one_cluster_each(scan, cars, share=0.97):
    ids = Segmenter().label(scan.points)
    winners = [np.bincount(ids[(scan.owner == car) & (ids >= 0)]) for car in range(cars)]
    assert min(counts.max() / counts.sum() for counts in winners) > share
    assert len({counts.argmax() for counts in winners}) == cars
    return ids, [counts.argmax() for counts in winners]


@pytest.mark.parametrize("place", [-0.3, 0, 0.25])
def test_a_car_cut_by_a_pole_is_one_cluster_and_the_pole_another(place):
    scan = scan_of([("car", 14, 0, np.pi / 2)], [tube((5, place, 0), (5, place, 4), 0.15)])
    ids, (car,) = assert_one_cluster_each(scan, 1)
    assert car not in ids[scan.owner == CLUTTER]


@pytest.mark.parametrize("length", [4.9, 5.3, 6.4])
def test_a_long_car_or_a_van_cut_by_a_pole_is_one_cluster(length):
    user, scene = shape("car" if length < 6 else "van", 0), Scene(np.random.default_rng(0), ideal=True)
    scene.add_shape(0, user, np.array([12.0, 0]), np.pi / 2, np.array([length / user.size[0], 1, 1]))
    scene.add(tube((5, 0, 0), (5, 0, 4), 0.15))
    assert_one_cluster_each(scan_scene(scene), 1)


def test_what_is_seen_through_the_windows_is_part_of_the_car():
    body, far_pillar = block((10, -2, 0.2), (10.1, 2, 1)), block((11.6, -1, 0.9), (11.7, 0.6, 1.45))
    scan = scan_of([], [body, far_pillar])
    ids = Segmenter().label(scan.points)[(scan.owner == CLUTTER) & (scan.height > 0.4)]
    assert len(set(ids)) == 1


def test_two_people_either_side_of_a_pole_s_shadow_stay_two():
    people = [("pedestrian", 12, y, 0) for y in (-0.6, 0.6)]
    assert_one_cluster_each(scan_of(people, [tube((4, 0, 0), (4, 0, 4), 0.15)]), 2)


@pytest.mark.parametrize("label", ["car", "van"])
@pytest.mark.parametrize("place", [-1.5, 0.2, 1.1])
def test_a_person_a_foot_before_a_vehicle_is_parted_from_it(label, place):
    near = 14 - shape(label, 0).size[1] / 2 - 0.3 - shape("pedestrian", 1).size[1] / 2
    assert_one_cluster_each(scan_of([(label, 14, 0, np.pi / 2), ("pedestrian", near, place, np.pi / 2)]), 2, share=0.85)


@pytest.mark.parametrize(("start", "side"), [(-7, 4), (2, -5), (8, 6)])
@pytest.mark.parametrize("gap", [0.15, 0.4])
def test_cars_parked_nose_to_tail_are_parted(start, side, gap):
    lengths = np.array([shape("car", number).size[0] for number in range(3)]) + gap
    row = [("car", x, side, 0) for x in start + np.cumsum(lengths) - lengths / 2]
    assert_one_cluster_each(scan_of(row), 3, share=0.8)


@pytest.mark.parametrize("label", ["van", "truck", "bus"])
def test_a_long_vehicle_is_not_parted(label):
    assert_one_cluster_each(scan_of([(label, 8, 7, 0.1)]), 1, share=0.9)
