"""Segment scans, complete their objects and show them in RViz. `--show-args` lists the arguments."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).parent.parent / "config"
SCAN_TOPIC = "/kitti/velo/pointcloud"
ARGUMENTS = {
    "source": ("", "A KITTI folder, a bag or demo to replay. Empty: wait for `ros2 bag play` or a driver."),
    "segment": ("true", "false: take clusters from another segmenter, on clusters_topic."),
    "topic": (SCAN_TOPIC, "The raw scans."),
    "clusters_topic": ("clusters", "The clusters."),
    "fixed_frame": ("velo_link", "RViz's fixed frame: the scans' frame, or one that TF joins to it."),
    "rviz": ("true", "Start RViz."),
    "namespace": ("", "The namespace of every node."),
    "params_file": (str(CONFIG / "completion.yaml"), "The nodes' parameters."),
    "use_sim_time": ("false", "Follow /clock. Replay then publishes it."),
    "model": ("", "A shipped model's name, or a model folder. Empty: as in params_file."),
    "device": ("", "auto, cpu, cuda or cuda:N. Empty: as in params_file."),
    "track": ("", "false: complete each scan alone. Empty: as in params_file."),
    "id_field": ("", "The field that holds another segmenter's cluster IDs. Empty: as in params_file."),
    "loop": ("", "true or false: replay again after the last scan. Empty: as in params_file."),
}


def nodes(context: LaunchContext) -> list[Node]:
    def given(**types: type) -> dict[str, ParameterValue]:
        """An argument overrides params_file only when it has a value."""
        return {
            name: ParameterValue(LaunchConfiguration(name), value_type=kind)
            for name, kind in {"use_sim_time": bool, **types}.items()
            if context.launch_configurations[name]
        }

    topic, params_file = LaunchConfiguration("topic"), LaunchConfiguration("params_file")
    common = {
        "namespace": LaunchConfiguration("namespace"),
        "remappings": [
            (SCAN_TOPIC, topic),
            (SCAN_TOPIC[1:], topic),
            ("clusters", LaunchConfiguration("clusters_topic")),
        ],
    }
    ours = {"package": "pcn_ros", "output": "screen", **common}
    return [
        Node(
            executable="replay_node",
            parameters=[params_file, given(source=str, loop=bool)],
            condition=IfCondition(str("source" in given(source=str))),
            **ours,
        ),
        Node(
            executable="segmentation_node",
            parameters=[params_file, given()],
            condition=IfCondition(LaunchConfiguration("segment")),
            **ours,
        ),
        Node(
            executable="completion_node",
            parameters=[params_file, given(model=str, device=str, track=bool, id_field=str)],
            **ours,
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(CONFIG / "completion.rviz"), "-f", LaunchConfiguration("fixed_frame")],
            parameters=[given()],
            condition=IfCondition(LaunchConfiguration("rviz")),
            **common,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
