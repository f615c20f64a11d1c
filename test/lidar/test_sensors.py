"""Sensors of other makes, and in other places on a robot."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from support.common import cloud, run_cli, seen_object
from support.drives import TENTH, row_at, scan_of

from pcn_ros import PcnError, Pipeline, Segmenter
from pcn_ros.cloud import points_of
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.lidar.mount import Mount
from pcn_ros.settings import SensorSettings
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.solids import block

USERS = [("car", 10, 4, 0.5), ("car", -9, -5, 2), ("pedestrian", 6, -3, 0)]
REAL = {
    "luminar.bag": 5,
    "ouster_os1_64": 1,
    "packed26": 1,
    "nuscenes/scan.pcd.bin": 1,
    "sustech/000950.pcd": 1,
}


def completed(points, **sensor):
    return Pipeline(**sensor).step(Segmenter(**sensor).step(points), TENTH)


@pytest.mark.parametrize(
    ("height", "angles"), [(1.7, (0, 0.262, 0)), (1.7, (np.pi, 0, 0)), (0.4, (0, 0, 0)), (0.4, (np.pi, -0.262, 1))]
)
def test_a_pitched_upside_down_or_low_sensor_gives_the_same_objects(height, angles):
    scan = scan_of(USERS, lidar=Lidar(np.linspace(-22.5, 22.5, 64), 0.35, height))
    mount = Rotation.from_euler("xyz", angles)
    result = completed(mount.inv().apply(scan.points).astype("f4"), sensor_pose=[0.3, 0, height, *angles])
    centres, fronts = mount.apply(result.boxes[:, :3]), mount * Rotation.from_quat(result.orientations)
    made = mount.apply(points_of(result.scan.rows[result.scan.rows["generated"] == 1])).reshape(-1, 2048, 3)
    assert sorted(result.class_ids) == [1, 1, 5]
    x, y, _ = Rotation.from_quat(result.orientations).apply([1, 0, 0]).T
    assert np.cos(np.arctan2(y, x) - result.boxes[:, 6]) == pytest.approx(1)
    for box in scan.boxes:
        row = np.linalg.norm(centres - box[:3], axis=1).argmin()
        assert np.linalg.norm(centres[row] - box[:3]) < 0.5
        assert fronts[row].apply([0, 0, 1]) == pytest.approx([0, 0, 1], abs=1e-6)
        assert np.ptp(made[row, :, 2]) == pytest.approx(box[5], abs=0.25)
        assert box[3] < 2 or abs(fronts[row].apply([1, 0, 0])[:2] @ (np.cos(box[6]), np.sin(box[6]))) > 0.99


@given(*(st.lists(st.floats(-3, 3), min_size=size, max_size=size) for size in (6, 3)))
def test_the_ego_box_is_in_the_robot_s_frame_for_any_pose(pose, origin):
    mount = Mount(SensorSettings(sensor_pose=pose, sensor_origin=origin, ego_box=[-1, -0.5, 0, 2, 0.5, 1]))
    on_robot = np.array([[1.9, 0.4, 0.9], [-0.9, -0.4, 0.1], [2.1, 0, 0.5], [0, 0.6, 0.5], [0, 0, 1.1]])
    seen = Rotation.from_euler("xyz", pose[3:]).inv().apply(on_robot - pose[:3])
    assert mount.clear_of_robot(mount.levelled(seen.T)).tolist() == [False, False, True, True, True]
    assert mount.points_to_cloud(mount.levelled(seen.T).T) == pytest.approx(seen, abs=1e-9)


@pytest.mark.parametrize(
    "sensor", [{"min_range": 8}, {"ego_box": [2, -2, 0, 8, 2, 3], "sensor_pose": [0, 0, 1.7, 0, 0, 0]}]
)
def test_a_part_of_the_robot_is_no_object_and_its_points_are_kept(sensor):
    scan = scan_of([("car", 5, 0, 0), ("car", 0, 12, 0)])
    assert len(completed(scan.points).boxes) == 2
    assert not (Segmenter(**sensor).label(scan.points)[scan.owner == 0] >= 0).any()
    own = scan.height > 0.2
    result = Pipeline(**sensor).step(cloud(scan.points[own], cluster_id=(scan.owner[own], "i4")))
    assert result.cluster_ids.tolist() == [1]
    assert (result.scan.rows["generated"] == 0).sum() == own.sum()


def test_the_car_under_the_sensor_is_no_object_by_default():
    scan = scan_of([("car", 0.3, 0, 0)], lidar=Lidar(np.linspace(-45, 10, 64), height=2.2))
    body = scan.points[scan.owner == 0]
    assert len(Pipeline().step(cloud(body, cluster_id=(0, "i4"))).boxes) == 0
    assert len(Pipeline().step(body).boxes) == 1, "a cloud that is given as one object is taken at its word"


def test_the_height_of_a_sensor_on_a_mast_is_estimated():
    posts = [block((x, y, 0), (x + 0.3, y + 0.3, 1.2)) for x in range(-27, 30, 9) for y in (-21, -15, 15, 21)]
    scan = scan_of(USERS, posts, Lidar(np.linspace(-50, 0, 128), height=6))
    result = completed(scan.points)
    assert [result.class_ids[row_at(result, box)] for box in scan.boxes] == [1, 1, 5]


@pytest.mark.parametrize(
    ("sensor", "cause"),
    [
        ({"sensor_pose": [0, 0, 1, 0, 15, 0]}, "radians"),
        ({"min_range": 20, "max_range": 10}, "under max_range"),
        ({"sensor_pose": [0, 0, 1]}, "sensor_pose.*6"),
        ({"ego_box": [-1, 1, -1, 1, 0, 2]}, "lowest x y z"),
    ],
)
def test_a_mount_that_cannot_be_meant_is_refused(sensor, cause):
    with pytest.raises(PcnError, match=cause):
        Segmenter(**sensor)


def test_no_generated_point_stands_before_a_wall_that_was_seen(completer):
    """The car's left half is missing, and beams reached the wall through where it would be."""
    points, _ = seen_object(x=12.0, y=0.0, yaw=np.pi / 2)
    half = points[points[:, 1] < 0.8]
    y, z = np.meshgrid(np.arange(1.7, 8, 0.04), np.arange(-4, 1, 0.04))
    wall = np.column_stack([np.full(y.size, 20), y.ravel(), z.ravel()])
    both = cloud(np.vstack([half, wall]), cluster_id=(np.repeat([0, 1], [len(half), len(wall)]), "i4"))
    rows = Pipeline().step(both).scan.rows[len(both) :]
    guessed = completer.complete([half])[0].points
    assert (guessed[:, 1] / guessed[:, 0] > 1.8 / 20).sum() > 100
    assert (rows["y"] / rows["x"] > 1.8 / 20).sum() == 0
    assert len(np.unique(points_of(rows), axis=0)) > 0.99 * 2048
    assert cKDTree(guessed).query(points_of(rows))[0].max() < 0.02


def test_no_generated_point_stands_before_ground_that_was_seen():
    """The same, with nothing behind the car but the road."""
    points, _ = seen_object(x=12.0, y=0.0, yaw=np.pi / 2)
    half = points[points[:, 1] < 0.8]
    bearing, dip = np.meshgrid(np.arange(0.085, 0.4, 0.003), np.arange(0.02, 0.2, 0.003))
    road = np.column_stack([np.cos(bearing.ravel()), np.sin(bearing.ravel()), -dip.ravel()]) * 1.73 / dip.reshape(-1, 1)

    def over_the_road(**ground):
        x, y, z = points_of(Pipeline().step(half, **ground).scan.rows[len(half) :]).T
        return ((y / x > 0.092) & (z / x < -0.03) & (z > -1.6)).sum()

    assert over_the_road() > 100
    assert over_the_road(ground=road) == 0


@pytest.mark.parametrize(("name", "scans"), REAL.items())
def test_real_recordings_go_through_the_command_and_the_nodes(shared, robot, name, scans):
    source = shared / "data/clouds" / name
    heard, _ = robot.listen("completed")
    robot.start("segmentation")
    robot.start("completion")
    robot.replay_when_linked([heard], f"source:={source}", "rate:=0.3")
    lines = [json.loads(line) for line in run_cli("complete", source, "--json").stdout.splitlines()]
    robot.until(lambda: len(heard) == scans, "every scan's answer")
    for message, line in zip(heard, lines, strict=True):
        rows = decode(message).rows
        assert set(rows["track_id"][rows["generated"] == 1]) == {each["track_id"] for each in line["objects"]} != set()
        assert all(np.hypot(*each["box"][:2]) > 2 for each in line["objects"])
