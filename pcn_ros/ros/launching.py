"""What both launch files need. `ros2 launch` runs in the system's Python, so this imports only what ROS brings."""

import atexit
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CANNOT_START = 1  # a node's exit status


def describe(
    arguments: dict[str, tuple[str, str]], create_actions: Callable[[LaunchContext], list[Any]]
) -> LaunchDescription:
    """`arguments` holds each one's default and description."""
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=create_actions)])


def overrides(context: LaunchContext, **value_types: type) -> dict[str, Any]:
    """use_sim_time and the named arguments, as parameters. An empty argument leaves the value in params_file."""
    return {
        name: ParameterValue(LaunchConfiguration(name), value_type=value_type)
        for name, value_type in {"use_sim_time": bool, **value_types}.items()
        if context.launch_configurations[name]
    }


def text_parameter(text: str) -> ParameterValue:
    """Text that stays text, even if it looks like a number."""
    return ParameterValue(text, value_type=str)


def namespace_of(context: LaunchContext) -> str:
    """The nodes' whole namespace, with any that an including launch file has pushed."""
    own = context.launch_configurations["namespace"]
    pushed = "" if own.startswith("/") else context.launch_configurations.get("ros_namespace", "")
    return "/" + "/".join(part for part in f"{pushed}/{own}".split("/") if part)


def our_node(context: LaunchContext, executable: str, parameters: dict[str, Any], **options: Any) -> Node:
    """With its whole name given, launch writes `parameters` under that name, where they win over params_file."""
    return Node(
        package="pcn_ros",
        executable=executable,
        name=executable,
        namespace=namespace_of(context),
        parameters=[LaunchConfiguration("params_file"), parameters],
        output="screen",
        on_exit=_shut_down_if_it_cannot_start,
        **options,
    )


def rviz_node(context: LaunchContext, config: Path, use_sim_time: Any, **options: Any) -> Node:
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace_of(context),
        arguments=["-d", str(config)],
        parameters=[{"use_sim_time": use_sim_time}],
        **options,
    )


def parameter_in_file(context: LaunchContext, node: str, name: str, default: Any) -> Any:
    """The value that params_file gives a node. As in ROS, a later section wins."""
    sections = yaml.safe_load(Path(context.launch_configurations["params_file"]).read_bytes()) or {}
    full_name = f"{namespace_of(context)}/{node}".strip("/")
    value = default
    for key, section in sections.items():
        if str(key).strip("/") in ("**", f"**/{node}", full_name):
            value = section.get("ros__parameters", {}).get(name, value)
    return value


def scratch_file(name: str) -> Path:
    """A path in a private folder, which is deleted when launch ends."""
    folder = tempfile.TemporaryDirectory(prefix="pcn_ros-")
    atexit.register(folder.cleanup)
    return Path(folder.name, name)


def _shut_down_if_it_cannot_start(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    """The other nodes would wait for it for ever."""
    return Shutdown(reason=f"{event.process_name} failed") if event.returncode == CANNOT_START else None
