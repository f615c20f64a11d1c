"""The gripper node's latched topics. They hold the newest request's result, or nothing."""

from typing import Literal, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from shape_msgs.msg import Mesh
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pcn_ros.ros.diagnostics import key_values
from pcn_ros.ros.part_messages import delete_all_markers

RequestState = Literal["busy", "ok", "none", "error", "cancelled"]

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATUS_LEVELS = {
    "busy": DiagnosticStatus.STALE,
    "ok": DiagnosticStatus.OK,
    "none": DiagnosticStatus.WARN,
    "cancelled": DiagnosticStatus.WARN,
    "error": DiagnosticStatus.ERROR,
}


class GraspMessages(NamedTuple):
    grasps: PoseArray
    mesh: bytes  # a serialised shape_msgs/Mesh
    markers: bytes  # a serialised visualization_msgs/MarkerArray


class GraspTopics:
    def __init__(self, node: Node) -> None:
        self.last_status = DiagnosticStatus()
        self._node = node
        self._best_grasp_is_latched = False
        self._grasps_publisher = node.create_publisher(PoseArray, "suction/grasps", LATCHED)
        self._best_grasp_publisher = self._create_best_grasp_publisher()
        self._mesh_publisher = node.create_publisher(Mesh, "suction/mesh", LATCHED)
        self._markers_publisher = node.create_publisher(MarkerArray, "suction/markers", LATCHED)
        self._status_publisher = node.create_publisher(DiagnosticStatus, "suction/status", LATCHED)

    def clear_result(self, header: Header) -> None:
        self._grasps_publisher.publish(PoseArray(header=header))
        if self._best_grasp_is_latched:
            # A PoseStamped cannot be empty, so the only way to withdraw one is to replace its publisher.
            self._node.destroy_publisher(self._best_grasp_publisher)
            self._best_grasp_publisher = self._create_best_grasp_publisher()
            self._best_grasp_is_latched = False
        self._mesh_publisher.publish(Mesh())
        self._markers_publisher.publish(delete_all_markers(header))

    def publish_result(self, messages: GraspMessages) -> None:
        grasps = messages.grasps
        self._mesh_publisher.publish(messages.mesh)
        self._markers_publisher.publish(messages.markers)
        self._grasps_publisher.publish(grasps)
        if grasps.poses:
            self._best_grasp_publisher.publish(PoseStamped(header=grasps.header, pose=grasps.poses[0]))
            self._best_grasp_is_latched = True

    def publish_status(self, state: RequestState, cause: str, values: dict[str, object]) -> None:
        self.last_status = DiagnosticStatus(
            level=STATUS_LEVELS[state],
            name="suction",
            message=f"{state}: {cause}" if cause else state,
            values=key_values({"state": state, "cause": cause, **values}),
        )
        self._status_publisher.publish(self.last_status)

    def _create_best_grasp_publisher(self) -> Publisher:
        return self._node.create_publisher(PoseStamped, "suction/best_grasp", LATCHED)
