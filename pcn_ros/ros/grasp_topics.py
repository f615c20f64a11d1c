"""The gripper's latched topics. They hold the newest request's result, or nothing."""

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseArray, PoseStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from shape_msgs.msg import Mesh
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pcn_ros.ros.part_messages import no_markers

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LEVELS = {"ok": DiagnosticStatus.OK, "none": DiagnosticStatus.WARN, "error": DiagnosticStatus.ERROR}


class GraspTopics:
    def __init__(self, node: Node) -> None:
        self._node, self._holds_best = node, False
        self.status = DiagnosticStatus()
        self._grasps = node.create_publisher(PoseArray, "suction/grasps", LATCHED)
        self._best = node.create_publisher(PoseStamped, "suction/best_grasp", LATCHED)
        self._mesh = node.create_publisher(Mesh, "suction/mesh", LATCHED)
        self._markers = node.create_publisher(MarkerArray, "suction/markers", LATCHED)
        self._status = node.create_publisher(DiagnosticStatus, "suction/status", LATCHED)

    def clear(self, header: Header) -> None:
        self._grasps.publish(PoseArray(header=header))
        if self._holds_best:
            # No pose means "none", so the only way to withdraw one is to drop its publisher.
            self._node.destroy_publisher(self._best)
            self._best = self._node.create_publisher(PoseStamped, "suction/best_grasp", LATCHED)
            self._holds_best = False
        self._mesh.publish(Mesh())
        self._markers.publish(no_markers(header))

    def show(self, grasps: PoseArray, mesh: bytes, markers: bytes) -> None:
        self._mesh.publish(mesh)
        self._markers.publish(markers)
        self._grasps.publish(grasps)
        if grasps.poses:
            self._best.publish(PoseStamped(header=grasps.header, pose=grasps.poses[0]))
            self._holds_best = True

    def report(self, state: str, cause: str, **facts: object) -> None:
        values = [
            KeyValue(key=key, value=str(value)) for key, value in {"state": state, "cause": cause, **facts}.items()
        ]
        level, message = LEVELS.get(state, DiagnosticStatus.STALE), f"{state}: {cause}" if cause else state
        self.status = DiagnosticStatus(level=level, name="suction", message=message, values=values)
        self._status.publish(self.status)
