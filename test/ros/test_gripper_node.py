import hashlib
import os

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from scipy.spatial.transform import Rotation
from shape_msgs.msg import Mesh
from support.parts import PLATE, arrays, block, saved
from support.ros import mesh_arrays, mesh_message
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.ros.grasp_topics import LATCHED

KINDS = {"grasps": PoseArray, "best_grasp": PoseStamped, "mesh": Mesh, "markers": MarkerArray}


class Planner:
    def __init__(self, robot, *parameters):
        self.robot, self.statuses = robot, []
        robot.start("gripper", *parameters)
        robot.node.create_subscription(DiagnosticStatus, "suction/status", self.hear, LATCHED)
        robot.until(lambda: self.statuses, "a status")

    def hear(self, status):
        self.statuses.append({each.key: each.value for each in status.values})

    def outcome(self, request, states=("ok", "none", "error")):
        def found():
            return [each for each in self.statuses if each["request"] == str(request) and each["state"] in states]

        return self.robot.until(found, f"request {request}")[-1]

    def latched(self):
        """What a planner that starts now would be given."""
        heard, node = {}, self.robot.node
        subscriptions = [
            node.create_subscription(kind, f"suction/{name}", lambda m, name=name: heard.update({name: m}), LATCHED)
            for name, kind in KINDS.items()
        ]
        self.robot.until(lambda: {"grasps", "mesh", "markers"} <= set(heard), "the latched topics")
        if heard["grasps"].poses:
            self.robot.until(lambda: "best_grasp" in heard, "the best grasp")
        for _ in range(10):
            self.robot.executor.spin_once(timeout_sec=0.03)
        for subscription in subscriptions:
            node.destroy_subscription(subscription)
        return heard

    def assert_nothing_latched(self):
        heard = self.latched()
        assert (heard["grasps"].poses, heard["mesh"].triangles, "best_grasp" in heard) == ([], [], False)
        assert [marker.action for marker in heard["markers"].markers] == [Marker.DELETEALL]

    def set(self, **values):
        changes = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.robot.call(SetParameters, "gripper_node/set_parameters", parameters=changes).results[0]

    def talk(self):
        publisher = self.robot.node.create_publisher(Mesh, "mesh", 10)
        self.robot.until(publisher.get_subscription_count, "a subscriber of mesh")
        for _ in range(10):
            self.robot.executor.spin_once(timeout_sec=0.03)
        return publisher


def message(solid):
    vertices, faces = arrays(solid)
    return mesh_message(vertices / 1000, faces)


def test_a_file_gives_latched_poses_mesh_and_markers_and_a_new_cup_replaces_them(robot, tmp_path):
    path = saved(PLATE, tmp_path / "my plate.stl")
    planner = Planner(robot, f"mesh:={path}", "frame_id:=plate")
    status, heard = planner.outcome(1), planner.latched()
    assert (status["state"], status["unit"], status["unit_source"]) == ("ok", "mm", "assumed")
    assert status["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()

    grasps, stamp = heard["grasps"], heard["grasps"].header.stamp
    assert (grasps.header.frame_id, status["stamp"]) == ("plate", f"{stamp.sec}.{stamp.nanosec:09}")
    assert (heard["best_grasp"].pose, heard["best_grasp"].header) == (grasps.poses[0], grasps.header)
    assert len(status["quality"].split()) == len(grasps.poses) > 4
    for pose in grasps.poses:
        tool_z = Rotation.from_quat([getattr(pose.orientation, name) for name in "xyzw"]).apply((0, 0, 1))
        assert pose.position.z * tool_z == pytest.approx([0, 0, -0.002], abs=1e-7)
    vertices, faces = mesh_arrays(heard["mesh"])
    assert (np.ptp(vertices, axis=0), len(faces)) == (pytest.approx([0.06, 0.04, 0.004]), PLATE.num_tri())
    clear, bad, good, *arrows = heard["markers"].markers
    assert (clear.action, good.type, len(arrows)) == (Marker.DELETEALL, Marker.TRIANGLE_LIST, len(grasps.poses))
    assert bad.color.r > 0.8 > good.color.r and good.color.b > 0.8 and good.color.a == 1

    assert "cup_diameter" in planner.set(cup_diameter=0.0).reason
    assert planner.set(cup_diameter=0.045).successful
    status, heard = planner.outcome(2), planner.latched()
    assert (status["state"], status["cause"]) == ("none", "a 45 mm cup seals nowhere on it")
    assert (heard["grasps"].poses, "best_grasp" in heard) == ([], False)
    assert [marker.ns for marker in heard["markers"].markers] == ["", "bad"]


def test_bad_meshes_are_reported_leave_nothing_latched_and_are_outlived(robot, tmp_path):
    planner = Planner(robot, "method:=seal")
    assert planner.outcome(0)["cause"] == "no mesh yet"
    publisher, not_finite, out_of_range = planner.talk(), message(PLATE), message(PLATE)
    not_finite.vertices[0].x, out_of_range.triangles[0].vertex_indices[0] = float("nan"), 9999
    (tmp_path / "empty.stl").touch()
    bad = {
        "no triangles": Mesh(),
        "not finite": not_finite,
        "out of range": out_of_range,
        "unit is probably wrong": mesh_message(*arrays(PLATE)),
        "empty": str(tmp_path / "empty.stl"),
        "no package 'nope'": "package://nope/a.stl",
    }
    for number, (cause, source) in enumerate(bad.items()):
        publisher.publish(message(PLATE))
        assert planner.outcome(2 * number + 1)["state"] == "ok"
        planner.set(mesh=source) if isinstance(source, str) else publisher.publish(source)
        status = planner.outcome(2 * number + 2)
        assert (status["state"], cause in status["cause"]) == ("error", True)
        planner.assert_nothing_latched()


def test_a_long_job_leaves_nothing_stale_and_gives_way_to_the_next(robot):
    planner = Planner(robot, "method:=seal")
    publisher, (vertices, faces) = planner.talk(), mesh_arrays(message(PLATE))
    publisher.publish(message(PLATE))
    expected = hashlib.sha256(vertices.astype("<f8").tobytes() + faces.astype("<u4").tobytes()).hexdigest()
    assert planner.outcome(1)["sha256"] == expected
    publisher.publish(message(block(3500, 3500, 5)))
    planner.outcome(2, ["busy"])
    planner.assert_nothing_latched()
    publisher.publish(message(block(30, 30, 30)))
    assert planner.outcome(3)["state"] == "ok"
    assert {each["state"] for each in planner.statuses if each["request"] == "2"} == {"busy"}
    # The node must end on Ctrl-C in the middle of this one.
    publisher.publish(message(block(3500, 3500, 5)))
    planner.outcome(4, ["busy"])


def test_a_mesh_latched_earlier_is_heard_once_and_an_inactive_node_offers_nothing(robot):
    publisher = robot.node.create_publisher(Mesh, "mesh", LATCHED)
    publisher.publish(message(PLATE))
    planner = Planner(robot, "method:=seal")
    assert planner.outcome(1)["state"] == "ok"
    publisher.publish(message(block(30, 30, 30)))
    planner.outcome(2)
    assert len(planner.latched()["mesh"].triangles) == 12
    assert planner.statuses[-1]["request"] == "2"

    robot.call(ChangeState, "gripper_node/change_state", transition=Transition(id=Transition.TRANSITION_DEACTIVATE))
    assert planner.outcome(2, ["none"])["cause"] == "the node is not active"
    planner.assert_nothing_latched()
    robot.call(ChangeState, "gripper_node/change_state", transition=Transition(id=Transition.TRANSITION_ACTIVATE))
    robot.until(lambda: planner.statuses[-1]["state"] == "ok", "the same part again")


def test_a_package_uri_is_found(robot, tmp_path, monkeypatch):
    for folder in ("share/ament_index/resource_index/packages", "share/my_parts"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/my_parts").touch()
    saved(PLATE, tmp_path / "share/my_parts/a.stl")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    assert Planner(robot, "method:=seal", "mesh:=package://my_parts/a.stl").outcome(1)["state"] == "ok"


def test_an_old_latched_mesh_does_not_come_back_when_the_node_is_activated_again(robot, tmp_path):
    planner, path = Planner(robot, "method:=seal"), saved(PLATE, tmp_path / "new.stl")
    reports, _ = robot.listen("/diagnostics", DiagnosticArray)
    robot.node.create_publisher(Mesh, "mesh", LATCHED).publish(message(block(30, 30, 30)))
    assert planner.outcome(1)["source"] == "mesh"
    for label in ("deactivate", "activate"):
        assert robot.call(ChangeState, "gripper_node/change_state", transition=Transition(label=label)).success
        assert label == "activate" or planner.set(mesh=str(path)).successful
    assert planner.outcome(2)["source"] == str(path)
    reports.clear()
    robot.until(lambda: len(reports) > 2, "two seconds")
    assert planner.statuses[-1]["request"] == "2"
    figures = {each.key: int(each.value) for each in reports[-1].status[0].values}
    assert (figures["received"], figures["dropped"], figures["latency_ms"] > 0) == (2, 0, True)

    planner.set(mesh=str(tmp_path / "gone.stl"))
    robot.until(lambda: "no such file" in reports[-1].status[0].message, "the error")
    assert reports[-1].status[0].level == DiagnosticStatus.WARN
