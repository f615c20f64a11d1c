"""Clouds in the frames of TF, through the library and the command line."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.common import run_cli, seen_object
from support.frames import PARKED_CARS, recorded_drive, scan_in

from pcn_ros import PcnError, Pipeline, Placement
from pcn_ros.geometry import pose_matrix, transform_points
from pcn_ros.io.bags import write_bag
from pcn_ros.io.transform_buffer import TransformBuffer
from pcn_ros.lidar.frames import Frames
from pcn_ros.lidar.mount import Mount
from pcn_ros.settings import MountFrameSettings


def complete_bag(folder, frame, *options):
    write_bag(folder / frame, recorded_drive(frame), "/points")
    return run_cli("complete", folder / frame, "--json", "--points", 256, *options)


def last_objects(process):
    assert process.returncode == 0, process.stderr
    report = json.loads(process.stdout.splitlines()[-1])
    return report["frame"], sorted(report["objects"], key=lambda each: each["box"][0])


def test_a_cloud_in_a_far_map_gives_the_objects_of_one_in_the_sensor_s_frame(tmp_path):
    frame, from_sensor = last_objects(complete_bag(tmp_path, "lidar", "--output-frame", "odom"))
    _, from_map = last_objects(complete_bag(tmp_path, "map", "--output-frame", "odom", "--sensor-frame", "lidar"))
    assert frame == "odom"
    assert [each["box"][:2] for each in from_sensor] == pytest.approx(np.array(sorted(PARKED_CARS)), abs=0.4)
    for expected, found in zip(from_sensor, from_map, strict=True):
        assert found["box"] == pytest.approx(expected["box"], abs=0.02)
        assert found["ground_velocity"] == [0, 0, 0]
        assert found["velocity"] == pytest.approx([-8, 0, 0], abs=0.01)
        assert found["age"] == pytest.approx(0.4)
        assert len(found["covariance"]) == 36


def test_a_cloud_in_a_fixed_frame_asks_for_the_sensor_s(tmp_path):
    process = complete_bag(tmp_path, "odom")
    assert process.returncode == 1
    assert "fixed frame 'odom': set sensor_frame" in process.stderr


def test_a_missing_frame_is_named_once_and_the_scans_are_completed(tmp_path):
    process = complete_bag(tmp_path, "lidar", "--output-frame", "nowhere")
    frame, objects = last_objects(process)
    assert (frame, len(objects)) == ("lidar", len(PARKED_CARS))
    assert process.stderr.count("nowhere") == 1


@pytest.mark.parametrize(("robot_frame", "is_clear"), [("", [False, True]), ("base_link", [True, False])])
def test_ego_box_is_in_the_cloud_s_frame_until_a_robot_frame_is_named(robot_frame, is_clear):
    transforms = TransformBuffer()
    transforms.add_all(next(recorded_drive("lidar")).content.items, True, pytest.fail)
    settings = MountFrameSettings(ego_box=[-0.3, -0.3, -0.3, 0.3, 0.3, 0.3], robot_frame=robot_frame)
    mount = Mount(settings, Frames(transforms, pytest.fail).placement(scan_in("lidar", 0), settings))
    sensor_and_robot_origins = np.array([[0, 0, 0], [-1, 0, -1.73]]).T
    assert mount.is_clear_of_robot(sensor_and_robot_origins).tolist() == is_clear


def test_a_placement_moves_every_output_with_the_cloud():
    points, _ = seen_object()
    rotation = Rotation.from_rotvec((0.4, -0.2, 1))
    sensor = pose_matrix(rotation.as_matrix(), (100, -50, 3))
    plain = Pipeline(points=256).step(points)
    moved = Pipeline(points=256).step(transform_points(sensor, points), placement=Placement(sensor))
    assert moved.boxes[:, :3] == pytest.approx(transform_points(sensor, plain.boxes[:, :3]), abs=0.01)
    turn = Rotation.from_quat(moved.orientations[0]) * Rotation.from_quat(plain.orientations[0]).inv()
    assert turn.as_rotvec() == pytest.approx(rotation.as_rotvec(), abs=0.01)
    expected = sensor[:3, :3] @ plain.covariances[0, :3, :3] @ sensor[:3, :3].T
    assert moved.covariances[0, :3, :3] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        (np.eye(3), "4 x 4"),
        ("odom", "numbers"),
        (np.full((4, 4), np.nan), "finite"),
        (np.diag([2, 2, 2, 1]), "rigid"),
        (pose_matrix(np.eye(3), (5, 0, 0)).T, "last column"),
    ],
)
def test_a_bad_pose_is_refused(pose, cause):
    with pytest.raises(PcnError, match=cause):
        Pipeline(points=256).step(seen_object()[0], pose=pose)
