"""Find suction grasps on a part and show them in RViz. `--show-args` lists the arguments."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).parent.parent / "config"
ARGUMENTS = {
    "mesh": ("", "A mesh file's path or package:// URI. Empty: as in params_file, or wait for the topic mesh."),
    "unit": ("", "The file's unit: m, cm, mm, um, in or ft. Empty: as in params_file."),
    "cup_diameter": ("", "In metres. Empty: as in params_file."),
    "method": ("", "verified, network or seal. Empty: as in params_file."),
    "model": ("", "A shipped suction model's name, or a model folder. Empty: as in params_file."),
    "device": ("", "auto, cpu, cuda or cuda:N. Empty: as in params_file."),
    "frame_id": ("part", "The part's frame."),
    "parent_frame": ("", "Place the part in this frame, with a static transform. Empty: publish none."),
    "pose": ("0 0 0 0 0 0", "The part's pose in parent_frame: x y z in metres, then roll pitch yaw in radians."),
    "rviz": ("true", "Start RViz."),
    "namespace": ("", "The namespace of every node."),
    "params_file": (str(CONFIG / "gripper.yaml"), "The node's parameters."),
    "use_sim_time": ("false", "Follow /clock."),
}
OVERRIDES = {"cup_diameter": float, "use_sim_time": bool} | dict.fromkeys(
    ("mesh", "unit", "method", "model", "device", "frame_id"), str
)


def nodes(context: LaunchContext) -> list[Node]:
    values = context.launch_configurations
    given = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, kind in OVERRIDES.items()
        if values[name]
    }
    pose = values["pose"].strip("[] ").replace(",", " ").split()
    if len(pose) != 6:
        raise ValueError(f"pose needs six numbers, x y z roll pitch yaw, not '{values['pose']}'")
    if any(map(float, pose)) and not values["parent_frame"]:
        raise ValueError("pose needs parent_frame too")
    placing = zip(
        ("--x", "--y", "--z", "--roll", "--pitch", "--yaw", "--frame-id", "--child-frame-id"),
        (*pose, values["parent_frame"], values["frame_id"]),
        strict=True,
    )
    namespace = LaunchConfiguration("namespace")
    return [
        Node(
            package="pcn_ros",
            executable="gripper_node",
            namespace=namespace,
            parameters=[LaunchConfiguration("params_file"), given],
            output="screen",
        ),
        Node(
            package="tf2_ros",
            executable="static_transform_publisher",
            namespace=namespace,
            arguments=[word for pair in placing for word in pair],
            condition=IfCondition(str(bool(values["parent_frame"]))),
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["-d", str(CONFIG / "gripper.rviz"), "-f", values["parent_frame"] or values["frame_id"]],
            parameters=[{"use_sim_time": given["use_sim_time"]}],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
