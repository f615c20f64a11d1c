import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.common import cloud, scan_scene

from pcn_ros import Segmenter
from pcn_ros.cloud import points_of
from pcn_ros.geometry import rotate_z
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.scene import GROUND, Scene
from pcn_ros.simulate.vehicles import vehicle

NEAR_OR_ANY_FLOAT = st.floats(-3, 3, width=32) | st.floats(width=32)
ROAD_Z = -1.7  # m, in the sensor's frame


def scan_three_cars(lidar=None, seed=0):
    """One car stands straight behind the sensor, where azimuth wraps round."""
    rng = np.random.default_rng(seed)
    scene = Scene(rng, ideal=True)
    for position in ([10.0, 4], [10.0, -4], [-9.0, 0]):
        scene.add_shape(0, vehicle("car", rng), np.array(position), 0.9, np.ones(3))
    return scan_scene(scene, lidar)


def assert_each_car_is_one_cluster(ids, scan):
    assert (ids[scan.instance_ids == GROUND] >= 0).mean() < 0.01
    main_ids = set()
    for car in range(3):
        car_ids, counts = np.unique(ids[(scan.instance_ids == car) & (scan.height > 0.35)], return_counts=True)
        assert counts.max() > 0.9 * counts.sum()
        main_ids.add(car_ids[counts.argmax()])
    assert len(main_ids - {-1}) == 3


def post(x, y, point_count=10):
    """Points as x, y and height above the road."""
    return np.linspace((x, y, 0.5), (x, y, 1.5), point_count)


def ids_on_flat_road(things, **settings):
    """The set of cluster IDs of each thing. A thing is (N, 3): x, y and height above the road."""
    x, y = np.meshgrid(np.arange(-5, 25, 0.5), np.arange(-8, 8, 0.5))
    road = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    ids = Segmenter(**settings).label(np.add(np.vstack([*things, road]), (0, 0, ROAD_Z)))
    *ids_of_things, _ = np.split(ids, np.cumsum([len(points) for points in things]))
    return [set(thing_ids) for thing_ids in ids_of_things]


@pytest.mark.parametrize(("beams", "height"), [(16, 1.0), (32, 2.4), (64, 1.7), (128, 0.5)])
def test_cars_are_separated_from_the_ground_for_any_sensor(beams, height):
    scan = scan_three_cars(Lidar(np.linspace(-20, 8, beams), height=height), seed=beams)
    assert_each_car_is_one_cluster(Segmenter().label(scan.points), scan)


def test_cars_are_found_on_a_slope_with_reflections_under_the_road():
    scan = scan_three_cars()
    points = scan.points.copy()
    points[:, 2] += 0.06 * points[:, 0]
    reflections = np.flatnonzero(scan.instance_ids == GROUND)[::2000]
    points[reflections, 2] -= 3
    assert_each_car_is_one_cluster(Segmenter().label(points), scan)


def test_sensor_origin_allows_a_cloud_in_another_frame():
    scan = scan_three_cars()
    origin = [4e5, 5e6, 120.0]
    ids = Segmenter(sensor_origin=origin).label(scan.points.astype(float) + origin)
    assert_each_car_is_one_cluster(ids, scan)


def test_a_kerb_does_not_link_two_posts():
    kerb = np.linspace((10, -2, 0.28), (10, 2, 0.28), 80)
    left_ids, right_ids, _ = ids_on_flat_road([post(10, 2), post(10, -2), kerb])
    assert left_ids | right_ids == {0, 1}


@pytest.mark.parametrize(
    ("settings", "cluster_count"),
    [({}, 3), ({"max_range": 15}, 2), ({"min_points": 6}, 2), ({"cell_size": 1.5}, 2), ({"ground_clearance": 1.6}, 0)],
)
def test_each_setting_takes_effect(settings, cluster_count):
    posts = [post(10, 0), post(10, 1), post(20, 5, point_count=5)]
    ids = set().union(*ids_on_flat_road(posts, **settings))
    assert ids - {-1} == set(range(cluster_count))


@given(yaw=st.floats(0, 6.2), seed=st.integers(0, 99))
def test_point_order_does_not_change_the_labels(scans, yaw, seed):
    points = rotate_z(scans[0][::8, :3], yaw)
    order = np.random.default_rng(seed).permutation(len(points))
    assert np.array_equal(Segmenter().label(points)[order], Segmenter().label(points[order]))


@given(arrays(np.float32, st.tuples(st.integers(0, 80), st.just(3)), elements=NEAR_OR_ANY_FLOAT))
def test_any_numbers_get_a_label_and_missing_returns_get_no_cluster(points):
    ids = Segmenter(min_points=1).label(points)
    assert len(ids) == len(points)
    is_missing = ~np.isfinite(points).all(axis=1) | ~points.any(axis=1)
    assert (ids[is_missing] == -1).all()


def test_clusters_keep_their_other_fields():
    points = scan_three_cars().points
    clusters = Segmenter().step(cloud(points, index=(np.arange(len(points)), "u4")))
    assert 0 < len(clusters) < len(points)
    assert np.array_equal(clusters["x"], points[clusters["index"], 0])
    assert np.array_equal(clusters["cluster_id"], Segmenter().label(points)[clusters["index"]])


def test_split_and_keep_all_lose_no_measured_point(scans):
    measured = scans[0][::8, :3]
    points = np.vstack([measured, np.zeros((9, 3), "f4")])
    segmenter = Segmenter()
    ids = segmenter.label(measured)
    clusters, ground = segmenter.split(points)
    assert np.array_equal(points_of(clusters), measured[ids >= 0])
    assert np.array_equal(points_of(ground), measured[ids == -1])
    assert np.array_equal(segmenter.step(measured, keep_all=True)["cluster_id"], ids)
