import sys

import pytest
import yaml
from support import ROOT, cloud, seen_object

from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.messages import cloud_message
from pcn_ros.rows import Scan
from pcn_ros.settings import CompletionNodeSettings, ReplaySettings, SegmentationNodeSettings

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


def launch(robot, *arguments):
    pytest.importorskip("launch_ros", reason="needs launch_ros, which only a full ROS 2 has")
    packages = pytest.importorskip("ament_index_python").get_packages_with_prefixes()
    if "pcn_ros" not in packages:
        pytest.skip("needs `make ros`, and install/setup.bash sourced")
    path = ROOT / "launch/completion.launch.py"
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
    launch(robot, "segment:=false", "clusters_topic:=mine", f"params_file:={tmp_path / 'mine.yaml'}", "model:=default")
    heard, publisher = robot.hear("completed"), robot.talk("mine")
    answer = robot.ask(publisher, cloud_message(Scan(cloud(seen_object()[0]), 1, "lidar")), heard)
    assert decode(answer).rows["generated"].sum() == 300
    assert robot.node.count_publishers(f"{robot.namespace}/mine") == 1


def test_the_parameter_file_is_valid_and_the_manual_lists_every_parameter():
    kinds = {"replay": ReplaySettings, "segmentation": SegmentationNodeSettings, "completion": CompletionNodeSettings}
    shipped, manual = (
        yaml.safe_load((ROOT / "config/completion.yaml").read_text()),
        (ROOT / "docs/nodes.md").read_text(),
    )
    for name, kind in kinds.items():
        kind.checked(**shipped[f"/**/{name}_node"]["ros__parameters"])
        assert [field for field in kind.model_fields if f"`{field}`" not in manual] == []
