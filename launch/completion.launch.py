"""Segment scans, complete their objects and show them in RViz. `--show-args` lists the arguments."""

from pathlib import Path

import yaml
from launch import LaunchContext, LaunchDescription
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from pcn_ros.ros.launching import (
    describe,
    namespace_of,
    our_node,
    overrides,
    parameter_in_file,
    rviz_node,
    scratch_file,
    text_parameter,
)

CONFIG = Path(__file__).parent.parent / "config"
SCAN_TOPIC = "/kitti/velo/pointcloud"
# Each argument's default and description.
ARGUMENTS = {
    "source": ("", "A KITTI folder, a bag or demo to replay. Empty: wait for `ros2 bag play` or a driver."),
    "segment": ("true", "false: take clusters from another segmenter, on clusters_topic."),
    "topic": (SCAN_TOPIC, "The raw scans. Several topics, with commas between, are merged."),
    "clusters_topic": ("clusters", "The clusters."),
    "fixed_frame": ("", "RViz's fixed frame, such as odom. Empty: a level frame at the sensor."),
    "rviz": ("true", "Start RViz."),
    "namespace": ("", "The namespace of every node."),
    "params_file": (str(CONFIG / "completion.yaml"), "The nodes' parameters."),
    "use_sim_time": ("", "true: follow /clock, which replay then publishes. Empty: as in params_file."),
    "model": ("", "A shipped model's name, or a model folder. Empty: as in params_file."),
    "segmenter": ("", "The segmentation node's model, or none: geometry alone. Empty: as in params_file."),
    "min_confidence": ("", "Decline objects with a lower confidence. Empty: as in params_file."),
    "device": ("", "auto, cpu, cuda or cuda:N. Empty: as in params_file."),
    "track": ("", "false: complete each scan alone. Empty: as in params_file."),
    "id_field": ("", "The field that holds another segmenter's cluster IDs. Empty: as in params_file."),
    "sensor_frame": ("", "The sensor's TF frame, for a cloud in another. Empty: as in params_file."),
    "output_frame": ("", "Publish the objects in this TF frame. Empty: as in params_file."),
    "loop": ("", "true or false: replay again after the last scan. Empty: as in params_file."),
}


def create_nodes(context: LaunchContext) -> list[Node]:
    arguments = context.launch_configurations
    sensor_topics = arguments["topic"].replace(",", " ").split()
    is_merged = len(sensor_topics) > 1
    scan_topic = "merged" if is_merged else sensor_topics[0]
    # Replay publishes under the relative name.
    remappings = [
        (SCAN_TOPIC, scan_topic),
        (SCAN_TOPIC.lstrip("/"), scan_topic),
        ("clusters", arguments["clusters_topic"]),
        ("clusters/ground", f"{arguments['clusters_topic']}/ground"),
    ]
    has_rviz = IfCondition(LaunchConfiguration("rviz")).evaluate(context)
    view_frame = f"{namespace_of(context)}/completion_view".strip("/")

    nodes = []
    if arguments["source"]:
        nodes.append(our_node(context, "replay_node", overrides(context, source=str, loop=bool), remappings=remappings))
    if is_merged:
        nodes.append(
            our_node(context, "merge_node", overrides(context) | {"topics": text_parameter(arguments["topic"])})
        )
    if IfCondition(LaunchConfiguration("segment")).evaluate(context):
        parameters = overrides(context, segmenter=str, device=str, sensor_frame=str)
        if "segmenter" in parameters:
            parameters["model"] = parameters.pop("segmenter")
        nodes.append(our_node(context, "segmentation_node", parameters, remappings=remappings))

    parameters = overrides(context, model=str, device=str, track=bool, id_field=str, min_confidence=float)
    parameters |= overrides(context, sensor_frame=str, output_frame=str)
    if has_rviz:
        parameters["view_frame"] = text_parameter(view_frame)
    nodes.append(our_node(context, "completion_node", parameters, remappings=remappings))
    if has_rviz:
        use_sim_time = parameters.get(
            "use_sim_time", parameter_in_file(context, "completion_node", "use_sim_time", False)
        )
        config = write_rviz_config(arguments["fixed_frame"] or view_frame, view_frame)
        nodes.append(rviz_node(context, config, use_sim_time, remappings=remappings))
    return nodes


def write_rviz_config(fixed_frame: str, view_frame: str) -> Path:
    """The shipped view, with a camera that follows the sensor."""
    config = yaml.safe_load((CONFIG / "completion.rviz").read_text())
    config["Visualization Manager"]["Global Options"]["Fixed Frame"] = fixed_frame
    config["Visualization Manager"]["Views"]["Current"]["Target Frame"] = view_frame
    path = scratch_file("completion.rviz")
    path.write_text(yaml.safe_dump(config))
    return path


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, create_nodes)
