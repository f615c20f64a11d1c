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
# Each argument's default and description.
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
    "segmenter": ("", "The segmentation node's model, or none: geometry alone. Empty: as in params_file."),
    "min_confidence": ("", "Decline objects with a lower confidence. Empty: as in params_file."),
    "device": ("", "auto, cpu, cuda or cuda:N. Empty: as in params_file."),
    "track": ("", "false: complete each scan alone. Empty: as in params_file."),
    "id_field": ("", "The field that holds another segmenter's cluster IDs. Empty: as in params_file."),
    "loop": ("", "true or false: replay again after the last scan. Empty: as in params_file."),
}


def parameter_overrides(context: LaunchContext, **value_types: type) -> dict[str, ParameterValue]:
    """use_sim_time and the named arguments, as parameters. An empty argument leaves the value in params_file."""
    return {
        name: ParameterValue(LaunchConfiguration(name), value_type=value_type)
        for name, value_type in {"use_sim_time": bool, **value_types}.items()
        if context.launch_configurations[name]
    }


def create_nodes(context: LaunchContext) -> list[Node]:
    params_file = LaunchConfiguration("params_file")
    namespace = LaunchConfiguration("namespace")
    remappings = [
        (SCAN_TOPIC, LaunchConfiguration("topic")),
        # Replay publishes under the relative name.
        (SCAN_TOPIC.lstrip("/"), LaunchConfiguration("topic")),
        ("clusters", LaunchConfiguration("clusters_topic")),
    ]
    shared_options = {"package": "pcn_ros", "output": "screen", "namespace": namespace, "remappings": remappings}
    has_source = bool(context.launch_configurations["source"])

    replay = Node(
        executable="replay_node",
        parameters=[params_file, parameter_overrides(context, source=str, loop=bool)],
        condition=IfCondition(str(has_source)),
        **shared_options,
    )
    segmentation_overrides = parameter_overrides(context, segmenter=str, device=str)
    if "segmenter" in segmentation_overrides:
        segmentation_overrides["model"] = segmentation_overrides.pop("segmenter")
    segmentation = Node(
        executable="segmentation_node",
        parameters=[params_file, segmentation_overrides],
        condition=IfCondition(LaunchConfiguration("segment")),
        **shared_options,
    )
    completion = Node(
        executable="completion_node",
        parameters=[
            params_file,
            parameter_overrides(context, model=str, device=str, track=bool, id_field=str, min_confidence=float),
        ],
        **shared_options,
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        remappings=remappings,
        arguments=["-d", str(CONFIG / "completion.rviz"), "-f", LaunchConfiguration("fixed_frame")],
        parameters=[parameter_overrides(context)],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return [replay, segmentation, completion, rviz]


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=create_nodes)])
