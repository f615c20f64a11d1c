"""A node that answers each cloud it hears, and always works on the newest."""

import queue
import time
from typing import Any, TypeVar

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.lifecycle import ManagedNode, WorkerT, describe
from pcn_ros.rows import Scan
from pcn_ros.settings import SubscriberSettings

SettingsT = TypeVar("SettingsT", bound=SubscriberSettings)
# DDS drops in silence, so it gets room to spare, and the dropping happens here, where it is counted.
DEPTH = 10
LOOK_PERIOD, REPORT_PERIOD = 0.2, 2.0


class StreamNode(ManagedNode[SettingsT, WorkerT]):
    topic: str

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._waiting: queue.Queue[PointCloud2] = queue.Queue(maxsize=1)
        self._subscription: Any = None
        self._dropped = self._reported = 0
        self._next_report = 0.0
        self.create_timer(LOOK_PERIOD, self._look_round)

    def answer(self, scan: Scan) -> None:
        raise NotImplementedError

    def connect(self) -> None:
        qos = QoSProfile(depth=DEPTH, reliability=self._reliability())
        self._subscription = self.create_subscription(PointCloud2, self.topic, self._receive, qos)
        self.get_logger().info(f"listening on {self._subscription.topic_name} ({qos.reliability.name.lower()})")

    def disconnect(self) -> None:
        if self._subscription:
            self.destroy_subscription(self._subscription)
        self._subscription = None
        self._discard()

    def serve(self) -> None:
        while not self.halt.is_set():
            try:
                message = self._waiting.get(timeout=0.1)
            except queue.Empty:
                continue
            try:
                self.answer(decode(message))
            except Exception as error:
                self.warn_once(f"skipped a cloud: {describe(error)}")

    def _receive(self, message: PointCloud2) -> None:
        self._dropped += self._discard()
        self._waiting.put_nowait(message)

    def _discard(self) -> bool:
        try:
            self._waiting.get_nowait()
        except queue.Empty:
            return False
        return True

    def _reliability(self) -> ReliabilityPolicy:
        """A reliable subscriber hears no best-effort driver, and a best-effort one loses large clouds."""
        if self.settings.reliability != "auto":
            return ReliabilityPolicy[self.settings.reliability.upper()]
        offers = {each.qos_profile.reliability for each in self.get_publishers_info_by_topic(self.topic)}
        return ReliabilityPolicy.BEST_EFFORT if ReliabilityPolicy.BEST_EFFORT in offers else ReliabilityPolicy.RELIABLE

    def _look_round(self) -> None:
        if self._subscription and self._subscription.qos_profile.reliability != self._reliability():
            self.disconnect()
            self.connect()
        if self._dropped > self._reported and time.monotonic() > self._next_report:
            fresh, self._reported = self._dropped - self._reported, self._dropped
            self._next_report = time.monotonic() + REPORT_PERIOD
            self.get_logger().warning(f"falling behind: dropped {fresh} older scans ({self._dropped} in all)")
