"""The gripper node as a process, seen from a planner."""

import hashlib
import os
from functools import partial

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped
from lifecycle_msgs.msg import Transition
from rclpy.qos import QoSProfile
from scipy.spatial.transform import Rotation
from shape_msgs.msg import Mesh
from support.parts import PLATE, arrays, block, saved
from support.ros import mesh_arrays, mesh_message, status_values
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.ros.grasp_topics import LATCHED

RESULT_TOPICS = {"grasps": PoseArray, "best_grasp": PoseStamped, "mesh": Mesh, "markers": MarkerArray}
FINAL_STATES = ("ok", "none", "error")
CUBE = block(30, 30, 30)
SLOW_PART = block(3500, 3500, 5)  # its analysis takes long enough to be interrupted

# Deep enough for statuses that follow one another at once.
STATUS_QOS = QoSProfile(depth=10, durability=LATCHED.durability)


class GripperClient:
    """Starts the node, and records every status that it publishes."""

    def __init__(self, robot, *parameters):
        self.robot = robot
        self.statuses = []
        robot.start("gripper", *parameters)
        robot.node.create_subscription(DiagnosticStatus, "suction/status", self._on_status, STATUS_QOS)
        robot.spin_until(lambda: self.statuses, "a status")

    def wait_for_status(self, request, states=FINAL_STATES):
        def matching():
            return [status for status in self.statuses_of(request) if status["state"] in states]

        return self.robot.spin_until(matching, f"request {request}")[-1]

    def statuses_of(self, request):
        return [status for status in self.statuses if status["request"] == str(request)]

    def latched_messages(self):
        """What a planner that starts now would receive, by topic."""
        node = self.robot.node
        messages = {}

        def keep(name, message):
            messages[name] = message

        subscriptions = [
            node.create_subscription(message_class, f"suction/{name}", partial(keep, name), LATCHED)
            for name, message_class in RESULT_TOPICS.items()
        ]
        self.robot.spin_until(lambda: {"grasps", "mesh", "markers"} <= set(messages), "the latched topics")
        if messages["grasps"].poses:
            self.robot.spin_until(lambda: "best_grasp" in messages, "the best grasp")
        self.robot.spin_briefly()
        for subscription in subscriptions:
            node.destroy_subscription(subscription)
        return messages

    def assert_no_result_is_latched(self):
        latched = self.latched_messages()
        assert latched["grasps"].poses == []
        assert latched["mesh"].triangles == []
        assert "best_grasp" not in latched
        assert [marker.action for marker in latched["markers"].markers] == [Marker.DELETEALL]

    def set_parameter(self, name, value):
        return self.robot.set_parameter("gripper", name, value)

    def create_mesh_publisher(self):
        publisher = self.robot.node.create_publisher(Mesh, "mesh", 10)
        self.robot.spin_until(publisher.get_subscription_count, "a subscriber of mesh")
        self.robot.spin_briefly()
        return publisher

    def _on_status(self, status):
        self.statuses.append(status_values(status))


def message_in_metres(solid):
    vertices, faces = arrays(solid)
    return mesh_message(vertices / 1000, faces)


def test_a_file_gives_latched_poses_mesh_and_markers_and_a_new_cup_replaces_them(robot, tmp_path):
    path = saved(PLATE, tmp_path / "my plate.stl")
    client = GripperClient(robot, f"mesh:={path}", "frame_id:=plate")
    status = client.wait_for_status(1)
    assert status["state"] == "ok"
    assert (status["unit"], status["unit_source"]) == ("mm", "assumed")
    assert status["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()

    latched = client.latched_messages()
    grasps = latched["grasps"]
    assert grasps.header.frame_id == "plate"
    assert status["stamp"] == f"{grasps.header.stamp.sec}.{grasps.header.stamp.nanosec:09}"
    assert latched["best_grasp"] == PoseStamped(header=grasps.header, pose=grasps.poses[0])
    assert len(status["quality"].split()) == len(grasps.poses) > 4
    for pose in grasps.poses:
        # The tip is on the top or the bottom face, 2 mm from the middle, and its +Z points into the plate.
        tool_z = Rotation.from_quat([getattr(pose.orientation, name) for name in "xyzw"]).apply((0, 0, 1))
        assert pose.position.z * tool_z == pytest.approx([0, 0, -0.002], abs=1e-7)

    vertices, faces = mesh_arrays(latched["mesh"])
    assert np.ptp(vertices, axis=0) == pytest.approx([0.06, 0.04, 0.004])
    assert len(faces) == PLATE.num_tri()

    delete_all, bad_faces, good_faces, *arrows = latched["markers"].markers
    assert delete_all.action == Marker.DELETEALL
    assert good_faces.type == Marker.TRIANGLE_LIST
    assert len(arrows) == len(grasps.poses)
    assert bad_faces.color.r > 0.8 > good_faces.color.r
    assert good_faces.color.b > 0.8
    assert good_faces.color.a == 1

    assert "cup_diameter" in client.set_parameter("cup_diameter", 0.0).reason
    assert client.set_parameter("cup_diameter", 0.045).successful
    status = client.wait_for_status(2)
    assert (status["state"], status["cause"]) == ("none", "a 45 mm cup seals nowhere on it")
    latched = client.latched_messages()
    assert latched["grasps"].poses == []
    assert "best_grasp" not in latched
    assert [marker.ns for marker in latched["markers"].markers] == ["", "bad"]


def test_a_bad_mesh_is_reported_and_clears_the_result_and_the_node_goes_on(robot, tmp_path):
    client = GripperClient(robot, "method:=seal")
    assert client.wait_for_status(0)["cause"] == "no mesh yet"
    publisher = client.create_mesh_publisher()
    not_finite = message_in_metres(PLATE)
    not_finite.vertices[0].x = float("nan")
    out_of_range = message_in_metres(PLATE)
    out_of_range.triangles[0].vertex_indices[0] = 9999
    (tmp_path / "empty.stl").touch()
    bad_sources = {
        "no triangles": Mesh(),
        "not finite": not_finite,
        "out of range": out_of_range,
        "unit is probably wrong": mesh_message(*arrays(PLATE)),
        "empty": str(tmp_path / "empty.stl"),
        "no package 'nope'": "package://nope/a.stl",
    }
    for index, (cause, source) in enumerate(bad_sources.items()):
        publisher.publish(message_in_metres(PLATE))
        assert client.wait_for_status(2 * index + 1)["state"] == "ok"
        if isinstance(source, str):
            client.set_parameter("mesh", source)
        else:
            publisher.publish(source)
        status = client.wait_for_status(2 * index + 2)
        assert status["state"] == "error"
        assert cause in status["cause"]
        client.assert_no_result_is_latched()


def test_a_slow_request_clears_the_old_result_and_is_dropped_for_the_next(robot):
    client = GripperClient(robot, "method:=seal")
    reports, _ = robot.subscribe("/diagnostics", DiagnosticArray)
    publisher = client.create_mesh_publisher()
    plate = message_in_metres(PLATE)
    publisher.publish(plate)
    vertices, faces = mesh_arrays(plate)
    expected_hash = hashlib.sha256(vertices.astype("<f8").tobytes() + faces.astype("<u4").tobytes()).hexdigest()
    assert client.wait_for_status(1)["sha256"] == expected_hash

    publisher.publish(message_in_metres(SLOW_PART))
    client.wait_for_status(2, ["busy"])
    client.assert_no_result_is_latched()
    publisher.publish(message_in_metres(CUBE))
    assert client.wait_for_status(3)["state"] == "ok"
    assert [status["state"] for status in client.statuses_of(2)] == ["busy", "cancelled"]
    robot.spin_until(lambda: reports and status_values(reports[-1].status[0]).get("received") == "3", "a new report")
    assert status_values(reports[-1].status[0])["dropped"] == "1"

    # The fixture presses Ctrl-C in the middle of this request, and the node must end cleanly.
    publisher.publish(message_in_metres(SLOW_PART))
    client.wait_for_status(4, ["busy"])


def test_a_latched_mesh_counts_as_one_request_and_an_inactive_node_offers_no_result(robot):
    publisher = robot.node.create_publisher(Mesh, "mesh", LATCHED)
    publisher.publish(message_in_metres(PLATE))
    client = GripperClient(robot, "method:=seal")
    assert client.wait_for_status(1)["state"] == "ok"
    publisher.publish(message_in_metres(CUBE))
    client.wait_for_status(2)
    assert len(client.latched_messages()["mesh"].triangles) == 12
    assert client.statuses[-1]["request"] == "2"

    robot.change_state("gripper", id=Transition.TRANSITION_DEACTIVATE)
    assert client.wait_for_status(2, ["none"])["cause"] == "the node is not active"
    client.assert_no_result_is_latched()
    robot.change_state("gripper", id=Transition.TRANSITION_ACTIVATE)
    robot.spin_until(lambda: client.statuses[-1]["state"] == "ok", "the same part again")


def test_a_package_uri_is_resolved(robot, tmp_path, monkeypatch):
    package_index = tmp_path / "share/ament_index/resource_index/packages"
    package_index.mkdir(parents=True)
    (package_index / "my_parts").touch()
    (tmp_path / "share/my_parts").mkdir()
    saved(PLATE, tmp_path / "share/my_parts/a.stl")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    client = GripperClient(robot, "method:=seal", "mesh:=package://my_parts/a.stl")
    assert client.wait_for_status(1)["state"] == "ok"


def test_an_old_latched_mesh_does_not_come_back_when_the_node_is_activated_again(robot, tmp_path):
    client = GripperClient(robot, "method:=seal")
    path = saved(PLATE, tmp_path / "new.stl")
    reports, _ = robot.subscribe("/diagnostics", DiagnosticArray)
    robot.node.create_publisher(Mesh, "mesh", LATCHED).publish(message_in_metres(CUBE))
    assert client.wait_for_status(1)["source"] == "mesh"

    assert robot.change_state("gripper", label="deactivate")
    assert client.set_parameter("mesh", str(path)).successful
    assert robot.change_state("gripper", label="activate")
    assert client.wait_for_status(2)["source"] == str(path)
    reports.clear()
    robot.spin_until(lambda: len(reports) > 2, "two seconds")
    assert client.statuses[-1]["request"] == "2"
    values = status_values(reports[-1].status[0])
    assert values["received"] == "2"
    assert values["dropped"] == "0"
    assert int(values["latency_ms"]) > 0

    client.set_parameter("mesh", str(tmp_path / "gone.stl"))
    robot.spin_until(lambda: "no such file" in reports[-1].status[0].message, "the error")
    assert reports[-1].status[0].level == DiagnosticStatus.WARN


def test_a_unit_applies_to_the_file_that_it_was_set_for(robot, tmp_path):
    client = GripperClient(robot, f"mesh:={saved(PLATE, tmp_path / 'first.stl')}", "unit:=cm", "cup_diameter:=0.03")
    assert client.wait_for_status(1)["unit"] == "cm"
    assert client.set_parameter("mesh", str(saved(PLATE, tmp_path / "second.stl"))).successful
    assert client.wait_for_status(2)["unit"] == "mm"
    assert client.set_parameter("unit", "cm").successful
    assert client.wait_for_status(3)["unit"] == "cm"
