"""Find suction grasps on a part and show them in RViz. `--show-args` lists the arguments."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).parent.parent / "config"
# Each argument's default and description.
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
# The arguments that override a parameter of the same name, unless they are empty.
OVERRIDE_TYPES = {
    "cup_diameter": float,
    "use_sim_time": bool,
    "mesh": str,
    "unit": str,
    "method": str,
    "model": str,
    "device": str,
    "frame_id": str,
}
POSE_OPTIONS = ("--x", "--y", "--z", "--roll", "--pitch", "--yaw")


def static_transform_options(pose_text: str, parent_frame: str, child_frame: str) -> list[str]:
    """The command line of static_transform_publisher. The pose may have brackets and commas."""
    pose = pose_text.strip("[] ").replace(",", " ").split()
    if len(pose) != len(POSE_OPTIONS):
        raise ValueError(f"pose needs six numbers, x y z roll pitch yaw, not '{pose_text}'")
    is_identity = all(float(number) == 0 for number in pose)
    if not is_identity and not parent_frame:
        raise ValueError("pose needs parent_frame too")
    options = []
    for option, number in zip(POSE_OPTIONS, pose, strict=True):
        options += [option, number]
    return [*options, "--frame-id", parent_frame, "--child-frame-id", child_frame]


def create_nodes(context: LaunchContext) -> list[Node]:
    arguments = context.launch_configurations
    parent_frame = arguments["parent_frame"]
    part_frame = arguments["frame_id"]
    namespace = LaunchConfiguration("namespace")
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=value_type)
        for name, value_type in OVERRIDE_TYPES.items()
        if arguments[name]
    }

    gripper = Node(
        package="pcn_ros",
        executable="gripper_node",
        namespace=namespace,
        parameters=[LaunchConfiguration("params_file"), overrides],
        output="screen",
    )
    static_transform = Node(
        package="tf2_ros",
        executable="static_transform_publisher",
        namespace=namespace,
        arguments=static_transform_options(arguments["pose"], parent_frame, part_frame),
        condition=IfCondition(str(bool(parent_frame))),
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(CONFIG / "gripper.rviz"), "-f", parent_frame or part_frame],
        parameters=[{"use_sim_time": overrides["use_sim_time"]}],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return [gripper, static_transform, rviz]


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=create_nodes)])
