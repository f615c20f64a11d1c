"""Detections, velocities and JSON lines."""

import json

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.common import FIRST_KITTI_STAMP, run_cli, seen_object
from support.drives import TENTH
from support.ros import car_message

from pcn_ros import Pipeline
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.lidar.report import DETECTIONS_TYPE, detections

# The fields of vision_msgs 4, which Humble and later have.
VISION = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}


def test_detections_survive_ros_s_wire_format():
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in VISION.items():
        store.register(get_types_from_msg(fields, f"vision_msgs/msg/{name}"))
    points, box = seen_object()
    result = Pipeline().step(points, 5, "lidar")
    sent = store.serialize_cdr(detections(result, store.types.__getitem__), DETECTIONS_TYPE)
    (car,) = store.deserialize_cdr(sent, DETECTIONS_TYPE).detections
    centre, turned, guess = car.bbox.center.position, car.bbox.center.orientation, car.results[0].hypothesis
    assert (car.id, car.header.frame_id, guess.class_id, guess.score) == ("0", "lidar", "car", result.confidence[0])
    assert (centre.x, centre.y, centre.z, car.bbox.size.x, car.bbox.size.y) == pytest.approx(box[:5], abs=0.4)
    assert 2 * np.arctan2(turned.z, turned.w) == pytest.approx(box[6], abs=0.1)


def test_the_node_publishes_detections(robot):
    messages = pytest.importorskip("vision_msgs.msg", reason="needs vision_msgs, which only a full ROS 2 has")
    robot.start("completion")
    heard = robot.hear("completed/detections", messages.Detection3DArray)
    (car,) = robot.ask(robot.talk("clusters"), car_message(1), heard).detections
    assert car.results[0].hypothesis.class_id == "car"


def test_the_node_publishes_velocities_and_tracking_can_be_switched_while_it_runs(robot):
    robot.start("completion")
    heard, publisher = robot.hear("completed/velocities"), robot.talk("clusters")

    def after(tenths):
        (row,) = decode(robot.ask(publisher, car_message(tenths * TENTH, ahead=0.5 * tenths), heard)).rows
        return row

    def track(value):
        change = [Parameter("track", value=value).to_parameter_msg()]
        assert robot.call(SetParameters, "completion_node/set_parameters", parameters=change).results[0].successful

    last = [after(tenths) for tenths in range(8)][-1]
    assert last[["vx", "vy", "vz", "track_id"]].tolist() == pytest.approx((5, 0, 0, 0), abs=0.5)
    track(False)
    assert after(8)["track_id"] == -1
    track(True)
    assert after(9)["track_id"] == 1


def test_json_lines_describe_the_clouds_that_are_saved(kitti, tmp_path):
    done = run_cli("complete", kitti, "--json", "-o", tmp_path / "out")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["scan"], line["stamp"] - FIRST_KITTI_STAMP) for line in lines] == [
        (i, 2 * i * TENTH) for i in range(3)
    ]
    for line, path in zip(lines, sorted((tmp_path / "out").iterdir()), strict=True):
        rows = read_cloud(path)
        made = rows[rows["generated"] == 1].reshape(-1, 2048)
        assert len(made) >= 5
        for found, points in zip(line["objects"], made, strict=True):
            assert all(found[name] == points[name][0] for name in ("track_id", "cluster_id", "class_id"))
            assert np.hypot(points["x"].mean() - found["box"][0], points["y"].mean() - found["box"][1]) < 2.5
            assert len(found["velocity"]) == 3


def test_untracked_objects_have_no_velocity_and_some_output_must_be_asked_for(tmp_path):
    np.save(tmp_path / "car.npy", seen_object()[0])
    (car,) = json.loads(run_cli("complete", tmp_path / "car.npy", "--cluster", "--json").stdout)["objects"]
    assert (car["label"], car["track_id"], car["velocity"]) == ("car", -1, None)
    assert "--json" in run_cli("complete", tmp_path / "car.npy").stderr
