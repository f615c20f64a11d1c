"""The ground that a segmenter took out of recent scans, kept until their clusters are processed."""

import threading
from collections import deque

from rclpy.node import Node

from pcn_ros.cloud import Scan
from pcn_ros.geometry import Array

# Ground from further ahead than this is left over from before the stamps went back.
MAX_LEAD_NS = 1_000_000_000


def ground_topic(node: Node) -> str:
    """The topic under `clusters`, wherever that is remapped to."""
    return f"{node.resolve_topic_name('clusters')}/ground"


class GroundBuffer:
    """The executor's thread adds to it, and the worker thread takes from it."""

    def __init__(self, capacity: int) -> None:
        self._scans: deque[Scan] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        # The stamp and frame of the last clusters, if their ground has not come. No one waits until one does.
        self._unmatched: tuple[int, str] | None = None

    def add(self, ground: Scan) -> None:
        with self._changed:
            self._scans.append(ground)
            if self._unmatched == (ground.stamp, ground.frame):
                self._unmatched = None
            self._changed.notify()

    def pop_matching(self, clusters: Scan, timeout: float = 0.0) -> Array | None:
        """The ground cloud with the clusters' stamp and frame. It and all older ones leave the buffer.

        It waits up to `timeout` seconds, unless the ground of a later scan shows that this one's was lost.
        None unless exactly one matches: some drivers give every scan the same stamp.
        """
        with self._changed:
            if self._unmatched is None:
                self._changed.wait_for(lambda: self._has_reached(clusters), timeout)
            matches = [
                index
                for index, ground in enumerate(self._scans)
                if ground.stamp == clusters.stamp and ground.frame == clusters.frame
            ]
            self._unmatched = (clusters.stamp, clusters.frame) if timeout and not matches else None
            if not matches:
                return None
            for _ in range(matches[-1]):
                self._scans.popleft()
            newest_match = self._scans.popleft()
        return newest_match.rows if len(matches) == 1 else None

    def _has_reached(self, clusters: Scan) -> bool:
        return any(0 <= ground.stamp - clusters.stamp < MAX_LEAD_NS for ground in self._scans)
