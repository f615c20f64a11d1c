"""A node that answers each cloud it hears, and skips to the newest when it cannot keep up."""

import queue
import time
from contextlib import suppress
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import CLOUD_TYPE, decode
from pcn_ros.ros.health import Health
from pcn_ros.ros.lifecycle import ManagedNode, WorkerT, describe
from pcn_ros.settings import SubscriberSettings

SettingsT = TypeVar("SettingsT", bound=SubscriberSettings)
# DDS drops in silence, so it gets room to spare, and the dropping happens here, where it is counted.
DEPTH = 10
LOOK_PERIOD, REPORT_PERIOD = 0.2, 2.0
# A node that had time to spare within this many seconds has only stumbled. So many scans may wait while it catches up.
RECENTLY, BACKLOG = 1.0, 4


class StreamNode(ManagedNode[SettingsT, WorkerT]):
    topic: str

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._waiting: queue.Queue[tuple[Scan, float]] = queue.Queue()
        self._subscription: Any = None
        self._health, self._silence = Health(), ""
        self._reported, self._next_report, self._last_idle = 0, 0.0, 0.0
        self.every(LOOK_PERIOD, self._look_round)

    def answer(self, scan: Scan) -> None:
        raise NotImplementedError

    def connect(self) -> None:
        qos = QoSProfile(depth=DEPTH, reliability=self._reliability())
        self._subscription = self.create_subscription(PointCloud2, self.topic, self._receive, qos)
        self._health.last_heard = time.monotonic()
        self.get_logger().info(f"listening on {self._subscription.topic_name} ({qos.reliability.name.lower()})")

    def disconnect(self) -> None:
        if self._subscription:
            self.destroy_subscription(self._subscription)
        self._subscription = None
        self._discard(keep=0)

    def serve(self) -> None:
        while not self.halt.is_set():
            if self._waiting.empty():
                self._last_idle = time.monotonic()
            try:
                scan, heard = self._waiting.get(timeout=0.1)
            except queue.Empty:
                continue
            try:
                self.answer(scan)
                self._health.note_answer(heard)
            except Exception as error:
                self._health.failed += 1
                self._skip(error)

    def diagnosis(self) -> tuple[bytes, str, dict[str, object]]:
        level, message, values = self._health.status()
        return (DiagnosticStatus.WARN, self._silence, values) if self._silence else (level, message, values)

    def _receive(self, message: PointCloud2) -> None:
        """Decoding copies nothing. Doing it here keeps a malformed cloud from taking a waiting one's place."""
        health = self._health
        health.received, health.last_heard = health.received + 1, time.monotonic()
        try:
            scan = decode(message)
        except Exception as error:
            health.malformed += 1
            self._skip(error)
            return
        self._discard(keep=BACKLOG - 1 if health.last_heard - self._last_idle < RECENTLY else 0)
        self._waiting.put_nowait((scan, health.last_heard))

    def _skip(self, error: Exception) -> None:
        self._health.note_trouble(text := f"skipped a cloud: {describe(error)}")
        self.warn_once(text)

    def _discard(self, keep: int) -> None:
        with suppress(queue.Empty):
            while self._waiting.qsize() > keep:
                self._waiting.get_nowait()
                self._health.dropped += 1
                self._health.note_trouble("falling behind")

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
        silence = self._describe_silence() if self._subscription and self._health.silent else ""
        if silence and silence != self._silence:
            self.get_logger().warning(silence)
        self._silence, dropped = silence, self._health.dropped
        if dropped > self._reported and time.monotonic() > self._next_report:
            fresh, self._reported = dropped - self._reported, dropped
            self._next_report = time.monotonic() + REPORT_PERIOD
            self.get_logger().warning(f"falling behind: dropped {fresh} older scans ({dropped} in all)")

    def _describe_silence(self) -> str:
        wanted = self._subscription.topic_name
        own = {each.topic_name for each in self.publishers} | {each.topic_name for each in self.subscriptions}
        clouds = [name for name, types in self.get_topic_names_and_types() if CLOUD_TYPE in types and name not in own]
        others = ", ".join(sorted(name for name in clouds if self.count_publishers(name)))
        cause = "whose publisher is silent" if self.count_publishers(wanted) else "which has no publisher"
        return f"waiting for clouds on {wanted}, {cause}. Other cloud topics: {others or 'none'}"
