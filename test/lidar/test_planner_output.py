"""Detections, velocities and JSON lines: `lidar/report.py`."""

import json

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.common import FIRST_KITTI_STAMP, run_cli, seen_object
from support.drives import SCAN_PERIOD_NS
from support.ros import car_message

from pcn_ros import Pipeline
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.lidar.report import DETECTIONS_TYPE, detections

# The message definitions of vision_msgs 4, which Humble and later have.
VISION_MSGS = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}


def test_detections_survive_cdr_serialisation():
    typestore = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in VISION_MSGS.items():
        typestore.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))
    points, true_box = seen_object()
    result = Pipeline().step(points, 5, "lidar")
    serialised = typestore.serialize_cdr(detections(result, typestore.types.__getitem__), DETECTIONS_TYPE)
    (car,) = typestore.deserialize_cdr(serialised, DETECTIONS_TYPE).detections

    assert car.id == "0"
    assert car.header.frame_id == "lidar"
    hypothesis = car.results[0].hypothesis
    assert hypothesis.class_id == "car"
    assert hypothesis.score == result.confidence[0]
    centre = car.bbox.center.position
    assert (centre.x, centre.y, centre.z) == pytest.approx(true_box[:3], abs=0.4)
    assert (car.bbox.size.x, car.bbox.size.y) == pytest.approx(true_box[3:5], abs=0.4)
    orientation = car.bbox.center.orientation
    assert 2 * np.arctan2(orientation.z, orientation.w) == pytest.approx(true_box[6], abs=0.1)


def test_the_node_publishes_detections(robot):
    vision_msgs = pytest.importorskip("vision_msgs.msg", reason="needs vision_msgs, which only a full ROS 2 has")
    robot.start("completion")
    received = robot.subscribe_and_wait("completed/detections", vision_msgs.Detection3DArray)
    (car,) = robot.publish_until_answered(robot.advertise_and_wait("clusters"), car_message(1), received).detections
    assert car.results[0].hypothesis.class_id == "car"


def test_the_node_publishes_velocities_and_tracking_can_be_switched_while_it_runs(robot):
    robot.start("completion")
    received = robot.subscribe_and_wait("completed/velocities")
    publisher = robot.advertise_and_wait("clusters")

    def send_scan(number):
        """Send a scan of a car that drives at 5 m/s, and return its point of the velocity cloud."""
        message = car_message(number * SCAN_PERIOD_NS, ahead=0.5 * number)
        (car,) = decode(robot.publish_until_answered(publisher, message, received)).rows
        return car

    def set_tracking(enabled):
        parameters = [Parameter("track", value=enabled).to_parameter_msg()]
        response = robot.call(SetParameters, "completion_node/set_parameters", parameters=parameters)
        assert response.results[0].successful

    for number in range(8):
        car = send_scan(number)
    assert car[["vx", "vy", "vz"]].tolist() == pytest.approx((5, 0, 0), abs=0.5)
    assert car["track_id"] == 0
    set_tracking(False)
    assert send_scan(8)["track_id"] == -1
    set_tracking(True)
    assert send_scan(9)["track_id"] == 1


def test_json_lines_describe_the_clouds_that_are_saved(kitti, tmp_path):
    process = run_cli("complete", kitti, "--json", "-o", tmp_path / "out")
    reports = [json.loads(line) for line in process.stdout.splitlines()]
    assert [report["scan"] for report in reports] == [0, 1, 2]
    assert [report["stamp"] - FIRST_KITTI_STAMP for report in reports] == [0, 2 * SCAN_PERIOD_NS, 4 * SCAN_PERIOD_NS]
    for report, path in zip(reports, sorted((tmp_path / "out").iterdir()), strict=True):
        saved = read_cloud(path)
        surfaces = saved[saved["generated"] == 1].reshape(-1, 2048)
        assert len(surfaces) >= 5
        for reported, surface in zip(report["objects"], surfaces, strict=True):
            for name in ("track_id", "cluster_id", "class_id"):
                assert reported[name] == surface[name][0]
            x, y = reported["box"][:2]
            assert np.hypot(surface["x"].mean() - x, surface["y"].mean() - y) < 2.5
            assert len(reported["velocity"]) == 3


def test_an_untracked_object_has_no_velocity_in_json(tmp_path):
    np.save(tmp_path / "car.npy", seen_object()[0])
    process = run_cli("complete", tmp_path / "car.npy", "--cluster", "--json")
    (car,) = json.loads(process.stdout)["objects"]
    assert car["label"] == "car"
    assert car["track_id"] == -1
    assert car["velocity"] is None


def test_the_command_suggests_json_when_no_output_is_asked_for(tmp_path):
    np.save(tmp_path / "car.npy", seen_object()[0])
    assert "--json" in run_cli("complete", tmp_path / "car.npy").stderr
