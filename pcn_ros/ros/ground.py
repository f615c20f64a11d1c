"""The ground that a segmenter took out of recent scans, kept until their clusters are processed."""

import threading
from collections import deque

from rclpy.node import Node

from pcn_ros.cloud import Scan
from pcn_ros.geometry import Array


def ground_topic(node: Node) -> str:
    """The topic under `clusters`, wherever that is remapped to."""
    return f"{node.resolve_topic_name('clusters')}/ground"


class GroundBuffer:
    """The executor's thread adds to it, and the worker thread takes from it."""

    def __init__(self, capacity: int) -> None:
        self._scans: deque[Scan] = deque(maxlen=capacity)
        self._lock = threading.Lock()

    def add(self, ground: Scan) -> None:
        with self._lock:
            self._scans.append(ground)

    def pop_matching(self, clusters: Scan) -> Array | None:
        """The ground cloud with the clusters' stamp and frame. It and all older ones leave the buffer.

        None unless exactly one matches: some drivers give every scan the same stamp.
        """
        with self._lock:
            matches = [
                index
                for index, ground in enumerate(self._scans)
                if ground.stamp == clusters.stamp and ground.frame == clusters.frame
            ]
            if not matches:
                return None
            for _ in range(matches[-1]):
                self._scans.popleft()
            newest_match = self._scans.popleft()
        return newest_match.rows if len(matches) == 1 else None
