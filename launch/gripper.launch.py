"""Find suction grasps on a part and show them in RViz. `--show-args` lists the arguments."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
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
)

CONFIG = Path(__file__).parent.parent / "config"
# Each argument's default and description.
ARGUMENTS = {
    "mesh": ("", "A mesh file's path or package:// URI. Empty: as in params_file, or wait for the topic mesh."),
    "unit": ("", "The file's unit: m, cm, mm, um, in or ft. Empty: as in params_file."),
    "cup_diameter": ("", "In metres. Empty: as in params_file."),
    "method": ("", "verified, network or seal. Empty: as in params_file."),
    "model": ("", "A shipped suction model's name, or a model folder. Empty: as in params_file."),
    "device": ("", "auto, cpu, cuda or cuda:N. Empty: as in params_file."),
    "frame_id": ("", "The part's frame. Empty: as in params_file, or else part."),
    "parent_frame": ("", "Place the part in this frame, with a static transform. Empty: publish none."),
    "pose": ("0 0 0 0 0 0", "The part's pose in parent_frame: x y z in metres, then roll pitch yaw in radians."),
    "rviz": ("true", "Start RViz."),
    "namespace": ("", "The namespace of every node."),
    "params_file": (str(CONFIG / "gripper.yaml"), "The node's parameters."),
    "use_sim_time": ("", "true: follow /clock. Empty: as in params_file."),
}
POSE_OPTIONS = ("--x", "--y", "--z", "--roll", "--pitch", "--yaw")


def parse_pose(text: str) -> list[str]:
    """Its six numbers. It may have brackets and commas."""
    pose = text.strip("[] ").replace(",", " ").split()
    if len(pose) != len(POSE_OPTIONS):
        raise ValueError(f"pose needs six numbers, x y z roll pitch yaw, not '{text}'")
    return [str(float(number)) for number in pose]


def static_transform(context: LaunchContext, pose: list[str], parent_frame: str, child_frame: str) -> Node:
    options = [word for option_and_number in zip(POSE_OPTIONS, pose, strict=True) for word in option_and_number]
    return Node(
        package="tf2_ros",
        executable="static_transform_publisher",
        namespace=namespace_of(context),
        arguments=[*options, "--frame-id", parent_frame, "--child-frame-id", child_frame],
    )


def create_nodes(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    parent_frame = arguments["parent_frame"]
    part_frame = arguments["frame_id"] or str(parameter_in_file(context, "gripper_node", "frame_id", "part"))
    pose = parse_pose(arguments["pose"])
    if any(map(float, pose)) and not parent_frame:
        raise ValueError("pose needs parent_frame too")
    parameters = overrides(
        context, mesh=str, unit=str, cup_diameter=float, method=str, model=str, device=str, frame_id=str
    )

    nodes = [our_node(context, "gripper_node", parameters)]
    if parent_frame:
        nodes.append(static_transform(context, pose, parent_frame, part_frame))
    if not IfCondition(LaunchConfiguration("rviz")).evaluate(context):
        return nodes
    if not parent_frame:
        # RViz warns of a fixed frame that TF has never heard of. A child leaves the part free to get a parent.
        nodes.append(static_transform(context, pose, part_frame, f"{part_frame}_view"))

    # RViz cannot be told later how far to zoom, so it starts once its view has been fitted to the part.
    config = scratch_file("gripper.rviz")
    use_sim_time = parameters.get("use_sim_time", parameter_in_file(context, "gripper_node", "use_sim_time", False))
    rviz = rviz_node(context, config, use_sim_time)
    view_fitter = Node(
        package="pcn_ros",
        executable="fit_part_view",
        namespace=namespace_of(context),
        arguments=[str(config), parent_frame or part_frame, part_frame, *pose[3:]],
        on_exit=lambda _, context: None if context.is_shutdown else rviz,
    )
    return [*nodes, view_fitter]


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, create_nodes)
