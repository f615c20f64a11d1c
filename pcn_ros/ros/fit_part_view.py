"""`fit_part_view OUT FIXED_FRAME PART_FRAME ROLL PITCH YAW` writes an RViz view of the gripper node's first part."""

import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from scipy.spatial.transform import Rotation
from shape_msgs.msg import Mesh

from pcn_ros.geometry import Array
from pcn_ros.ros.cdr import deserialise_mesh
from pcn_ros.ros.grasp_topics import LATCHED
from pcn_ros.ros.lifecycle import POLL_PERIOD
from pcn_ros.ros.main import ros_session
from pcn_ros.viewer.rviz_view import part_view

# Seconds to wait for a mesh, once the node has said that it has none.
MESH_TIMEOUT = 3.0


def main() -> None:
    output, fixed_frame, part_frame, *angles = sys.argv[1:7]
    rotation = Rotation.from_euler("xyz", [float(angle) for angle in angles])
    with ros_session(sys.argv) as shutdown_requested:
        vertices, approach = _wait_for_part(shutdown_requested)
    view = part_view(
        fixed_frame,
        part_frame,
        vertices @ rotation.as_matrix().T,
        None if approach is None else rotation.apply(approach),
    )
    Path(output).write_text(yaml.safe_dump(view))


def _wait_for_part(shutdown_requested: threading.Event) -> tuple[Array, Array | None]:
    """Its (V, 3) vertices, or none; and the best grasp's (3,) approach, if it has one."""
    node = rclpy.create_node("fit_part_view")
    latest: dict[str, Any] = {"vertices": np.zeros((0, 3)), "poses": [], "state": "busy"}
    node.create_subscription(
        Mesh, "suction/mesh", lambda data: latest.update(vertices=deserialise_mesh(data)[0]), LATCHED, raw=True
    )
    node.create_subscription(PoseArray, "suction/grasps", lambda grasps: latest.update(poses=grasps.poses), LATCHED)
    node.create_subscription(
        DiagnosticStatus, "suction/status", lambda status: latest.update(state=status.message), LATCHED
    )

    deadline = np.inf
    while not shutdown_requested.is_set() and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=POLL_PERIOD)
        if len(latest["vertices"]) and latest["poses"]:
            break
        deadline = np.inf if latest["state"] == "busy" else min(deadline, time.monotonic() + MESH_TIMEOUT)
    node.destroy_node()
    if not latest["poses"]:
        return latest["vertices"], None
    orientation = latest["poses"][0].orientation
    return latest["vertices"], Rotation.from_quat([getattr(orientation, name) for name in "xyzw"]).apply([0, 0, 1])
