import sys

import pytest
import yaml
from geometry_msgs.msg import PoseStamped
from support.common import ROOT, cloud, seen_object
from support.parts import PLATE, saved

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.grasp_topics import LATCHED
from pcn_ros.ros.messages import cloud_message
from pcn_ros.settings import CompletionNodeSettings, GripperNodeSettings, ReplaySettings, SegmentationNodeSettings

LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
arguments = [each.split(":=", 1) for each in sys.argv[2:]]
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
    path = ROOT / f"launch/{name}.launch.py"
    robot.run(
        "launch", [sys.executable, "-c", LAUNCH, path, "rviz:=false", f"namespace:={robot.namespace}", *arguments]
    )


def test_launch_replays_a_drive_to_completion(robot, kitti):
    launch(robot, f"source:={kitti}", "topic:=points", "loop:=true", "device:=cpu")
    heard = robot.hear("completed")
    robot.until(lambda: len(heard) > 3, "a second lap")
    assert decode(heard[0]).rows["generated"].any()
    assert robot.node.count_publishers(f"{robot.namespace}/points") == 1


def test_launch_takes_outside_clusters_and_a_parameter_file(robot, tmp_path):
    (tmp_path / "mine.yaml").write_text("/**/completion_node:\n  ros__parameters:\n    points: 300\n    model: nope\n")
    launch(
        robot,
        "segment:=false",
        "clusters_topic:=mine",
        f"params_file:={tmp_path / 'mine.yaml'}",
        "model:=default",
        "track:=false",
        "id_field:=ring",
    )
    heard, publisher = robot.hear("completed"), robot.talk("mine")
    answer = robot.ask(publisher, cloud_message(Scan(cloud(seen_object()[0], ring=(9, "u2")), 1, "lidar")), heard)
    assert decode(answer).rows["generated"].sum() == 300
    assert set(decode(answer).rows[["cluster_id", "track_id"]].tolist()) == {(9, -1)}
    assert robot.node.count_publishers(f"{robot.namespace}/mine") == 1


def test_launch_finds_grasps_on_a_part(robot, tmp_path):
    mesh = saved(PLATE, tmp_path / "my part: 1.stl")
    launch(robot, f"mesh:={mesh}", "unit:=cm", "cup_diameter:=0.05", "frame_id:=7", name="gripper")
    heard = []
    robot.node.create_subscription(PoseStamped, "suction/best_grasp", heard.append, LATCHED)
    (best,) = robot.until(lambda: heard, "the best grasp")
    assert (best.header.frame_id, abs(best.pose.position.z)) == ("7", pytest.approx(0.02))


@pytest.mark.parametrize(
    ("name", "kind", "launched", "pages"),
    [
        ("replay", ReplaySettings, "completion", ["nodes"]),
        ("segmentation", SegmentationNodeSettings, "completion", ["nodes"]),
        ("completion", CompletionNodeSettings, "completion", ["nodes"]),
        ("gripper", GripperNodeSettings, "gripper", ["gripper", "suction"]),
    ],
)
def test_the_parameter_file_is_valid_and_the_manual_lists_every_parameter(name, kind, launched, pages):
    kind.checked(
        **yaml.safe_load((ROOT / f"config/{launched}.yaml").read_text())[f"/**/{name}_node"]["ros__parameters"]
    )
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    assert [field for field in kind.model_fields if f"`{field}`" not in manual] == []
