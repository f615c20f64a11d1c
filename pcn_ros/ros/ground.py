"""The ground that a segmenter took out of recent scans, kept until their clusters are served."""

import threading
from collections import deque

from rclpy.node import Node

from pcn_ros.cloud import Scan
from pcn_ros.geometry import Array


def ground_topic(node: Node) -> str:
    """It follows `clusters` wherever that is remapped."""
    return f"{node.resolve_topic_name('clusters')}/ground"


class RecentGround:
    def __init__(self, most: int) -> None:
        self._scans: deque[Scan] = deque(maxlen=most)
        self._lock = threading.Lock()

    def add(self, ground: Scan) -> None:
        with self._lock:
            self._scans.append(ground)

    def take(self, clusters: Scan) -> Array | None:
        """The ground with this header. Several tell nothing: some drivers give every scan one stamp."""
        with self._lock:
            same = [
                i for i, each in enumerate(self._scans) if (each.stamp, each.frame) == (clusters.stamp, clusters.frame)
            ]
            done = [self._scans.popleft() for _ in range(max(same, default=-1) + 1)]
        return done[-1].rows if len(same) == 1 else None
