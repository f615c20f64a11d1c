"""The base of the nodes that answer each cloud they receive, and skip to the newest when they cannot keep up."""

import queue
import time
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import CLOUD_TYPE, decode
from pcn_ros.ros.diagnostics import Diagnosis, StreamStatistics
from pcn_ros.ros.lifecycle import POLL_PERIOD, ManagedNode, WorkerT, describe_error
from pcn_ros.settings import SubscriberSettings

SettingsT = TypeVar("SettingsT", bound=SubscriberSettings)

# DDS drops messages in silence. So its queue is generous, and scans are dropped here, where they are counted.
QOS_DEPTH = 10
WATCHDOG_PERIOD = 0.2  # seconds between checks of the input
DROP_WARNING_PERIOD = 2.0  # the fewest seconds between two warnings of dropped scans
# A worker that was idle within this many seconds has only stalled briefly. After that it counts as overloaded.
MAX_STALL = 1.0
MAX_BACKLOG = 4  # scans that may wait during a brief stall


class QueuedScan(NamedTuple):
    scan: Scan
    receive_time: float  # by time.monotonic


class StreamNode(ManagedNode[SettingsT, WorkerT]):
    """The executor's thread decodes and queues each cloud, and the worker thread calls `process_scan` on it."""

    input_topic: str

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._scan_queue: queue.Queue[QueuedScan] = queue.Queue()
        self._input_subscription: Any = None
        self._statistics = StreamStatistics()
        self._last_idle_time = 0.0
        self._silence_warning = ""  # empty while clouds arrive
        self._drops_logged = 0
        self._next_drop_warning_time = 0.0
        self.create_steady_timer(WATCHDOG_PERIOD, self._check_input)

    def process_scan(self, scan: Scan) -> None:
        """Compute and publish the answer to one scan."""
        raise NotImplementedError

    def connect_inputs(self) -> None:
        qos = QoSProfile(depth=QOS_DEPTH, reliability=self._choose_reliability())
        self._input_subscription = self.create_subscription(PointCloud2, self.input_topic, self._on_cloud, qos)
        self._statistics.last_receive_time = time.monotonic()
        self.get_logger().info(f"listening on {self._input_subscription.topic_name} ({qos.reliability.name.lower()})")

    def disconnect_inputs(self) -> None:
        if self._input_subscription:
            self.destroy_subscription(self._input_subscription)
        self._input_subscription = None
        self._drop_oldest_scans(keep=0)

    def work(self) -> None:
        while not self.stop_work.is_set():
            if self._scan_queue.empty():
                self._last_idle_time = time.monotonic()
            try:
                queued = self._scan_queue.get(timeout=POLL_PERIOD)
            except queue.Empty:
                continue
            try:
                self.process_scan(queued.scan)
                self._statistics.record_answer(queued.receive_time)
            except Exception as error:
                self._statistics.failed += 1
                self._report_skipped_cloud(error)

    def diagnose(self) -> Diagnosis:
        diagnosis = self._statistics.diagnose()
        if self._silence_warning:
            return Diagnosis(DiagnosticStatus.WARN, self._silence_warning, diagnosis.values)
        return diagnosis

    def _on_cloud(self, message: PointCloud2) -> None:
        receive_time = time.monotonic()
        self._statistics.received += 1
        self._statistics.last_receive_time = receive_time
        try:
            # Decoding copies nothing. Doing it here keeps a malformed cloud from pushing a good one out of the queue.
            scan = decode(message)
        except Exception as error:
            self._statistics.malformed += 1
            self._report_skipped_cloud(error)
            return
        is_overloaded = receive_time - self._last_idle_time >= MAX_STALL
        self._drop_oldest_scans(keep=0 if is_overloaded else MAX_BACKLOG - 1)
        self._scan_queue.put_nowait(QueuedScan(scan, receive_time))

    def _report_skipped_cloud(self, error: Exception) -> None:
        warning = f"skipped a cloud: {describe_error(error)}"
        self._statistics.record_warning(warning)
        self.warn_once(warning)

    def _drop_oldest_scans(self, keep: int) -> None:
        # The worker thread may take a scan between the two calls.
        with suppress(queue.Empty):
            while self._scan_queue.qsize() > keep:
                self._scan_queue.get_nowait()
                self._statistics.dropped += 1
                self._statistics.record_warning("falling behind")

    def _choose_reliability(self) -> ReliabilityPolicy:
        """Reliable, unless a publisher is best effort.

        A reliable subscriber does not match a best-effort driver, but a best-effort subscriber loses large clouds.
        """
        if self.settings.reliability != "auto":
            return ReliabilityPolicy[self.settings.reliability.upper()]
        publishers = self.get_publishers_info_by_topic(self.input_topic)
        if any(publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for publisher in publishers):
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE

    def _check_input(self) -> None:
        self._resubscribe_if_reliability_changed()
        self._warn_of_silence()
        self._warn_of_drops()

    def _resubscribe_if_reliability_changed(self) -> None:
        subscription = self._input_subscription
        if subscription and subscription.qos_profile.reliability != self._choose_reliability():
            self.disconnect_inputs()
            self.connect_inputs()

    def _warn_of_silence(self) -> None:
        is_silent = self._input_subscription and self._statistics.input_is_silent
        warning = self._describe_silence() if is_silent else ""
        if warning and warning != self._silence_warning:
            self.get_logger().warning(warning)
        self._silence_warning = warning

    def _warn_of_drops(self) -> None:
        total_drops = self._statistics.dropped
        new_drops = total_drops - self._drops_logged
        if new_drops and time.monotonic() > self._next_drop_warning_time:
            self._drops_logged = total_drops
            self._next_drop_warning_time = time.monotonic() + DROP_WARNING_PERIOD
            self.get_logger().warning(f"falling behind: dropped {new_drops} older scans ({total_drops} in all)")

    def _describe_silence(self) -> str:
        topic = self._input_subscription.topic_name
        cause = "whose publisher is silent" if self.count_publishers(topic) else "which has no publisher"
        other_topics = ", ".join(self._other_cloud_topics()) or "none"
        return f"waiting for clouds on {topic}, {cause}. Other cloud topics: {other_topics}"

    def _other_cloud_topics(self) -> list[str]:
        """The PointCloud2 topics that have a publisher, and that this node does not use."""
        own_topics = {publisher.topic_name for publisher in self.publishers}
        own_topics |= {subscription.topic_name for subscription in self.subscriptions}
        return sorted(
            topic
            for topic, types in self.get_topic_names_and_types()
            if CLOUD_TYPE in types and topic not in own_topics and self.count_publishers(topic)
        )
