"""The launch files, and the parameter files that they load."""

import sys

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import GetParameters
from support.common import ROOT, cloud, seen_object
from support.parts import PLATE, saved

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.grasp_topics import LATCHED
from pcn_ros.ros.messages import cloud_message
from pcn_ros.settings import (
    CompletionNodeSettings,
    GripperNodeSettings,
    MergeNodeSettings,
    ReplaySettings,
    SegmentationNodeSettings,
)

# Runs a launch file with `name:=value` arguments, as `ros2 launch` does.
LAUNCH_SCRIPT = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
arguments = [argument.split(":=", 1) for argument in sys.argv[2:]]
service = LaunchService()
included = IncludeLaunchDescription(sys.argv[1], launch_arguments=arguments)
service.include_launch_description(LaunchDescription([included]))
sys.exit(service.run())
"""


def launch(robot, *arguments, name="completion"):
    pytest.importorskip("launch_ros", reason="needs launch_ros, which only a full ROS 2 has")
    packages = pytest.importorskip("ament_index_python").get_packages_with_prefixes()
    if "pcn_ros" not in packages:
        pytest.skip("needs `make ros`, and install/setup.bash sourced")
    command = [sys.executable, "-c", LAUNCH_SCRIPT, ROOT / f"launch/{name}.launch.py"]
    robot.start_process("launch", [*command, "rviz:=false", f"namespace:={robot.namespace}", *arguments])


def test_launch_replays_a_drive_through_completion(robot, kitti):
    launch(robot, f"source:={kitti}", "topic:=points", "loop:=true", "device:=cpu")
    completed = robot.subscribe_and_wait("completed")
    robot.spin_until(lambda: len(completed) > 3, "a second lap")
    assert decode(completed[0]).rows["generated"].any()
    assert robot.node.count_publishers(f"{robot.namespace}/points") == 1


def test_launch_takes_outside_clusters_and_a_parameter_file(robot, tmp_path):
    params_file = tmp_path / "mine.yaml"
    params_file.write_text("/**/completion_node:\n  ros__parameters:\n    points: 300\n    model: nope\n")
    launch(
        robot,
        "segment:=false",
        "clusters_topic:=mine",
        f"params_file:={params_file}",
        "model:=default",
        "track:=false",
        "id_field:=ring",
    )
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("mine")
    car = cloud(seen_object()[0], ring=(9, "u2"))
    answer = decode(robot.publish_until_answered(publisher, cloud_message(Scan(car, 1, "lidar")), completed)).rows
    assert answer["generated"].sum() == 300
    assert set(answer["cluster_id"]) == {9}
    assert set(answer["track_id"]) == {-1}
    assert robot.node.count_publishers(f"{robot.namespace}/mine") == 1


def test_arguments_win_over_any_section_of_the_parameter_file_and_the_file_over_the_defaults(robot, tmp_path):
    params_file = tmp_path / "mine.yaml"
    params_file.write_text(
        "/**:\n  ros__parameters:\n    use_sim_time: true\n"
        "/**/completion_node:\n  ros__parameters:\n    model: nope\n    track: true\n"
    )
    launch(robot, "segment:=false", f"params_file:={params_file}", "model:=pcn", "track:=false")
    robot.subscribe_and_wait("completed")
    names = ["model", "track", "use_sim_time"]
    model, track, use_sim_time = robot.call(GetParameters, "completion_node/get_parameters", names=names).values
    assert (model.string_value, track.bool_value, use_sim_time.bool_value) == ("pcn", False, True)


def test_launch_ends_when_a_node_cannot_start(robot):
    launch(robot, "source:=nowhere")
    robot.processes["launch"].wait(60)
    assert "nowhere: no such file" in robot.log("launch")


def test_launch_merges_two_lidars(robot, scans):
    launch(robot, "topic:=front,rear")
    completed = robot.subscribe_and_wait("completed")
    publishers = [robot.advertise_and_wait(topic) for topic in ("front", "rear")]
    stamps = iter(range(10**9, 10**12, 10**8))

    def has_both_halves():
        stamp = next(stamps)
        for publisher, side in zip(publishers, (1, -1), strict=True):
            publisher.publish(cloud_message(Scan(cloud(scans[0][side * scans[0][:, 0] > 0, :3]), stamp, "lidar")))
        robot.spin_briefly()
        return completed and set(np.sign(decode(completed[-1]).rows["x"])) >= {-1, 1}

    robot.spin_until(has_both_halves, "both sensors' points")


def test_launch_finds_grasps_on_a_part(robot, tmp_path):
    mesh_file = saved(PLATE, tmp_path / "my part: 1.stl")
    launch(robot, f"mesh:={mesh_file}", "unit:=cm", "cup_diameter:=0.05", "frame_id:=7", name="gripper")
    received = []
    robot.node.create_subscription(PoseStamped, "suction/best_grasp", received.append, LATCHED)
    (best_grasp,) = robot.spin_until(lambda: received, "the best grasp")
    assert best_grasp.header.frame_id == "7"
    assert abs(best_grasp.pose.position.z) == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("node", "settings_class", "params_file", "pages"),
    [
        ("replay", ReplaySettings, "completion", ["nodes"]),
        ("segmentation", SegmentationNodeSettings, "completion", ["nodes"]),
        ("completion", CompletionNodeSettings, "completion", ["nodes"]),
        ("merge", MergeNodeSettings, "completion", ["nodes"]),
        ("gripper", GripperNodeSettings, "gripper", ["gripper", "suction"]),
    ],
)
def test_the_parameter_file_is_valid_and_the_manual_lists_every_parameter(node, settings_class, params_file, pages):
    sections = yaml.safe_load((ROOT / f"config/{params_file}.yaml").read_text())
    settings_class.checked(**sections[f"/**/{node}_node"]["ros__parameters"])
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    undocumented = [name for name in settings_class.model_fields if f"`{name}`" not in manual]
    assert undocumented == []
