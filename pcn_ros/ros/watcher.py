"""Listen to the pipeline's topics, as RViz would, and hand what they hold to a browser view."""

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pcn_ros.io.pointcloud2 import decode
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.rows import pick, points_of
from pcn_ros.viewer.street import StreetView


class Watcher(Node):
    def __init__(self, view: StreetView) -> None:
        super().__init__("demo_viewer")
        self.scans = self.answers = 0
        self._view = view
        self.create_subscription(PointCloud2, SCAN_TOPIC, self._on_scan, 2)
        self.create_subscription(PointCloud2, "completed", self._on_completed, 2)
        self.create_subscription(MarkerArray, "completed/markers", self._on_markers, 2)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def spin_once(self) -> None:
        self._spinner.spin_once(timeout_sec=0.1)

    def close(self) -> None:
        self._spinner.shutdown()
        self.destroy_node()

    def _on_scan(self, message: PointCloud2) -> None:
        self.scans += 1
        self._view.show_scan(points_of(decode(message).rows))

    def _on_completed(self, message: PointCloud2) -> None:
        self.answers += 1
        rows = decode(message).rows
        made = pick(rows, np.flatnonzero(rows["generated"]))
        self._view.show_generated(points_of(made), made["class_id"])

    def _on_markers(self, message: MarkerArray) -> None:
        boxes, labels = ([each for each in message.markers if each.ns == ns] for ns in ("boxes", "labels"))
        self._view.show_boxes(
            edges=np.array([[(p.x, p.y, p.z) for p in box.points] for box in boxes]).reshape(-1, 12, 2, 3),
            colours=np.array([(box.color.r, box.color.g, box.color.b) for box in boxes]).reshape(-1, 3),
            labels=[(each.text, (each.pose.position.x, each.pose.position.y, each.pose.position.z)) for each in labels],
        )
