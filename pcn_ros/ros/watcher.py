"""Listen to the pipeline's topics, as RViz would, and hand each scan with its results to a browser view."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pcn_ros.cloud import points_of, take_points
from pcn_ros.io.pointcloud2 import decode, stamp_of
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.viewer.street import Frame, StreetView

TOPICS = {SCAN_TOPIC: PointCloud2, "completed": PointCloud2, "completed/markers": MarkerArray}
DEPTH = 5


class Watcher(Node):
    def __init__(self, view: StreetView) -> None:
        super().__init__("demo_viewer")
        self.heard: Counter[str] = Counter()
        self._view = view
        self._pending: dict[int, dict[str, Any]] = {}
        for topic, kind in TOPICS.items():
            self.create_subscription(kind, topic, partial(self._receive, topic), DEPTH)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def spin_once(self) -> None:
        self._spinner.spin_once(timeout_sec=0.1)

    def close(self) -> None:
        self._spinner.shutdown()
        self.destroy_node()

    def _receive(self, topic: str, message: Any) -> None:
        self.heard[topic] += 1
        stamp = stamp_of((message.markers[0] if isinstance(message, MarkerArray) else message).header)
        self._pending.setdefault(stamp, {})[topic] = message
        if len(self._pending[stamp]) == len(TOPICS):
            messages = self._pending.pop(stamp)
            self._view.show(partial(_frame, *(messages[name] for name in TOPICS)))
        elif len(self._pending) > DEPTH:
            del self._pending[next(iter(self._pending))]


def _frame(scan: PointCloud2, completed: PointCloud2, markers: MarkerArray) -> Frame:
    rows = decode(completed).rows
    made = take_points(rows, np.flatnonzero(rows["generated"]))
    boxes, labels = ([each for each in markers.markers if each.ns == ns] for ns in ("boxes", "labels"))
    return Frame(
        scan=points_of(decode(scan).rows),
        generated=points_of(made),
        class_ids=made["class_id"],
        edges=np.array([[(p.x, p.y, p.z) for p in box.points] for box in boxes]).reshape(-1, 12, 2, 3),
        labels=[(each.text, (each.pose.position.x, each.pose.position.y, each.pose.position.z)) for each in labels],
    )
