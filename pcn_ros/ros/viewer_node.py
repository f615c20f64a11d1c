"""The demo's viewer node. It subscribes as RViz would, and hands each scan with its results to a browser view."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.cloud import points_of, take_points
from pcn_ros.geometry import Array
from pcn_ros.io.pointcloud2 import decode, stamp_of
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.viewer.street import BoxLabel, StreetFrame, StreetView

# In the order of the arguments of `_street_frame`.
MESSAGE_CLASSES = {SCAN_TOPIC: PointCloud2, "completed": PointCloud2, "completed/markers": MarkerArray}
QOS_DEPTH = 5
MAX_PENDING_STAMPS = 5  # scans that may wait for the rest of their messages
SPIN_TIMEOUT = 0.1  # seconds


class ViewerNode(Node):
    def __init__(self, view: StreetView) -> None:
        super().__init__("demo_viewer")
        self.message_counts: Counter[str] = Counter()  # the number of messages on each topic
        self._view = view
        self._pending: dict[int, dict[str, Any]] = {}  # messages by stamp, then by topic
        for topic, message_class in MESSAGE_CLASSES.items():
            self.create_subscription(message_class, topic, partial(self._on_message, topic), QOS_DEPTH)
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)

    def spin_once(self) -> None:
        self._own_executor.spin_once(timeout_sec=SPIN_TIMEOUT)

    def close(self) -> None:
        self._own_executor.shutdown()
        self.destroy_node()

    def _on_message(self, topic: str, message: Any) -> None:
        """Show a scan once every topic has delivered a message with its stamp."""
        self.message_counts[topic] += 1
        header = message.markers[0].header if isinstance(message, MarkerArray) else message.header
        stamp = stamp_of(header)
        messages = self._pending.setdefault(stamp, {})
        messages[topic] = message
        if len(messages) == len(MESSAGE_CLASSES):
            del self._pending[stamp]
            in_order = [messages[name] for name in MESSAGE_CLASSES]
            self._view.show(partial(_street_frame, *in_order))
        elif len(self._pending) > MAX_PENDING_STAMPS:
            oldest_stamp = next(iter(self._pending))
            del self._pending[oldest_stamp]


def _street_frame(scan: PointCloud2, completed: PointCloud2, markers: MarkerArray) -> StreetFrame:
    completed_cloud = decode(completed).rows
    generated = take_points(completed_cloud, np.flatnonzero(completed_cloud["generated"]))
    return StreetFrame(
        scan=points_of(decode(scan).rows),
        generated=points_of(generated),
        class_ids=generated["class_id"],
        box_edges=_box_edges([marker for marker in markers.markers if marker.ns == "boxes"]),
        labels=[_box_label(marker) for marker in markers.markers if marker.ns == "labels"],
    )


def _box_edges(boxes: list[Marker]) -> Array:
    """(M, 12, 2, 3): both ends of each edge of each box."""
    line_ends = [[(point.x, point.y, point.z) for point in box.points] for box in boxes]
    return np.array(line_ends).reshape(-1, 12, 2, 3)


def _box_label(marker: Marker) -> BoxLabel:
    position = marker.pose.position
    return BoxLabel(marker.text, (position.x, position.y, position.z))
