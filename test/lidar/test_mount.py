"""Tilted and offset sensors, and the robot's own points."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.common import cloud, generated_points, seen_object
from support.drives import SCAN_PERIOD_NS, simulate_scan

from pcn_ros import PcnError, Pipeline, Segmenter
from pcn_ros.classes import CLASSES
from pcn_ros.cloud import points_of
from pcn_ros.lidar.mount import Mount
from pcn_ros.settings import SensorSettings
from pcn_ros.simulate.lidar import Lidar

ROAD_USERS = [("car", 10, 4, 0.5), ("car", -9, -5, 2), ("pedestrian", 6, -3, 0)]


def segment_and_complete(points, **settings):
    return Pipeline(**settings).step(Segmenter(**settings).step(points), SCAN_PERIOD_NS)


def vectors(size):
    return st.lists(st.floats(-3, 3), min_size=size, max_size=size)


@pytest.mark.parametrize(
    ("height", "angles"), [(1.7, (0, 0.262, 0)), (1.7, (np.pi, 0, 0)), (0.4, (0, 0, 0)), (0.4, (np.pi, -0.262, 1))]
)
def test_a_pitched_upside_down_or_low_sensor_gives_the_same_objects(height, angles):
    scan = simulate_scan(ROAD_USERS, lidar=Lidar(np.linspace(-22.5, 22.5, 64), 0.35, height))
    cloud_to_robot = Rotation.from_euler("xyz", angles)
    points = cloud_to_robot.inv().apply(scan.points).astype("f4")
    result = segment_and_complete(points, sensor_pose=[0.3, 0, height, *angles])
    assert sorted(CLASSES[class_id] for class_id in result.class_ids) == ["car", "car", "pedestrian"]

    # Each box's yaw agrees with its quaternion.
    orientations = Rotation.from_quat(result.orientations)
    heading_x, heading_y, _ = orientations.apply([1, 0, 0]).T
    assert np.cos(np.arctan2(heading_y, heading_x) - result.boxes[:, 6]) == pytest.approx(1)

    centres = cloud_to_robot.apply(result.boxes[:, :3])
    surfaces = cloud_to_robot.apply(generated_points(result)).reshape(-1, 2048, 3)
    for true_box in scan.boxes:
        distances = np.linalg.norm(centres - true_box[:3], axis=1)
        index = distances.argmin()
        orientation = cloud_to_robot * orientations[index]
        assert distances[index] < 0.5
        assert orientation.apply([0, 0, 1]) == pytest.approx([0, 0, 1], abs=1e-6)
        assert np.ptp(surfaces[index, :, 2]) == pytest.approx(true_box[5], abs=0.25)
        is_car = true_box[3] >= 2
        if is_car:
            true_heading = (np.cos(true_box[6]), np.sin(true_box[6]), 0)
            assert abs(orientation.apply([1, 0, 0]) @ true_heading) > 0.99


def test_velocities_are_along_the_axes_of_an_upside_down_cloud():
    pipeline = Pipeline(points=256, sensor_pose=[0, 0, 1.7, np.pi, 0, 0])
    car, _ = seen_object()
    for number in range(6):
        moved_left = np.add(car, (0, 0.3 * number, 0))
        result = pipeline.step(moved_left * (1, -1, -1), number * SCAN_PERIOD_NS)
    assert result.velocities[0] == pytest.approx((0, -3, 0), abs=1)


def test_sensor_origin_moves_the_result_with_the_cloud():
    points = seen_object()[0].astype(float)
    origin = np.array([4e5, 5e6, 120])
    at_zero = Pipeline().step(cloud(points))
    at_origin = Pipeline(sensor_origin=origin).step(cloud(points + origin))
    assert np.abs(points_of(at_origin.scan.rows) - origin - points_of(at_zero.scan.rows)).max() < 0.01
    assert at_origin.boxes[0, :3] - origin == pytest.approx(at_zero.boxes[0, :3], abs=0.01)


@given(pose=vectors(6), origin=vectors(3))
def test_the_ego_box_is_in_the_robot_s_frame_for_any_pose(pose, origin):
    mount = Mount(SensorSettings(sensor_pose=pose, sensor_origin=origin, ego_box=[-1, -0.5, 0, 2, 0.5, 1]))
    inside = [[1.9, 0.4, 0.9], [-0.9, -0.4, 0.1]]
    outside = [[2.1, 0, 0.5], [0, 0.6, 0.5], [0, 0, 1.1]]
    in_cloud = Rotation.from_euler("xyz", pose[3:]).inv().apply(np.array(inside + outside) - pose[:3])
    level_xyz = mount.points_to_level(in_cloud.T)
    assert mount.is_clear_of_robot(level_xyz).tolist() == [False, False, True, True, True]
    assert mount.points_to_cloud(level_xyz.T) == pytest.approx(in_cloud, abs=1e-9)


@pytest.mark.parametrize(
    "settings", [{"min_range": 8}, {"ego_box": [2, -2, 0, 8, 2, 3], "sensor_pose": [0, 0, 1.7, 0, 0, 0]}]
)
def test_a_part_of_the_robot_is_not_an_object_and_its_points_are_kept(settings):
    scan = simulate_scan([("car", 5, 0, 0), ("car", 0, 12, 0)])
    assert len(segment_and_complete(scan.points).boxes) == 2

    # With the settings, the first car counts as part of the robot.
    ids = Segmenter(**settings).label(scan.points)
    assert (ids[scan.instance_ids == 0] == -1).all()
    on_cars = scan.height > 0.2
    result = Pipeline(**settings).step(cloud(scan.points[on_cars], cluster_id=(scan.instance_ids[on_cars], "i4")))
    assert result.cluster_ids.tolist() == [1]
    assert (result.scan.rows["generated"] == 0).sum() == on_cars.sum()


def test_the_car_under_the_sensor_is_not_an_object_by_default():
    scan = simulate_scan(
        [("car", 0.3, 0, 0), ("pedestrian", 6, -3, 0)], lidar=Lidar(np.linspace(-45, 10, 64), height=2.2)
    )
    is_raised = (scan.instance_ids >= 0) & (scan.height > 0.2)
    result = Pipeline(track=False).step(cloud(scan.points[is_raised], cluster_id=(scan.instance_ids[is_raised], "i4")))
    assert result.cluster_ids.tolist() == [1]
    assert len(generated_points(result)) == 2048
    on_ego_car = result.scan.rows["cluster_id"] == 0
    assert (result.scan.rows["confidence"][on_ego_car] == 1).all()

    # A cloud with no IDs is given as one object, so the rule does not apply.
    assert len(Pipeline().step(scan.points[scan.instance_ids == 0]).boxes) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensor_pose": [0, 0, 1, 0, 15, 0]}, "radians"),
        ({"min_range": 20, "max_range": 10}, "under max_range"),
        ({"sensor_pose": [0, 0, 1]}, "sensor_pose.*6"),
        ({"ego_box": [-1, 1, -1, 1, 0, 2]}, "lowest x y z"),
    ],
)
def test_an_impossible_mount_is_refused(settings, message):
    with pytest.raises(PcnError, match=message):
        Segmenter(**settings)
