"""The base of the nodes that answer each cloud they receive, and skip to the newest when they cannot keep up."""

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.diagnostics import Diagnosis, StreamStatistics
from pcn_ros.ros.lifecycle import POLL_PERIOD, ManagedNode, WorkerT, describe_error
from pcn_ros.ros.silence import SILENCE_TIMEOUT, START_UP_TIMEOUT, describe_silence, has_upstream_node
from pcn_ros.ros.tf import listen_to_transforms
from pcn_ros.settings import SubscriberSettings

SettingsT = TypeVar("SettingsT", bound=SubscriberSettings)

QOS_DEPTH = 10
# DDS drops messages in silence. So its queue is generous, and scans are dropped here, where they are counted.
INPUT_QOS_DEPTH = 200
WATCHDOG_PERIOD = 0.2  # seconds between checks of the input
DROP_WARNING_PERIOD = 2.0  # the fewest seconds between two warnings of dropped scans
# A worker that was idle within this many seconds has only stalled briefly. After that it counts as overloaded.
MAX_STALL = 1.0
MAX_BACKLOG = 4  # scans that may wait during a brief stall


class QueuedScan(NamedTuple):
    scan: Scan
    topic: str
    receive_time: float  # by time.monotonic


class StreamNode(ManagedNode[SettingsT, WorkerT]):
    """The executor's thread decodes and queues each cloud, and the worker thread calls `process_scan` on it."""

    upstream_nodes: tuple[str, ...] = ()  # the names of our nodes that may feed it

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._scan_queue: queue.Queue[QueuedScan] = queue.Queue()
        self._input_subscriptions: dict[str, Subscription] = {}
        self._statistics = StreamStatistics()
        self._last_idle_time = 0.0
        self._silence_warning = ""  # empty while clouds arrive
        self._drops_logged = 0
        self._next_drop_warning_time = 0.0
        self.transforms = listen_to_transforms(self, self.report_problem)
        self.create_steady_timer(WATCHDOG_PERIOD, self._check_input)

    def input_topics(self) -> list[str]:
        raise NotImplementedError

    def process_scan(self, scan: Scan, topic: str) -> None:
        """Compute and publish the answer to one scan, which came on one of `input_topics`."""
        raise NotImplementedError

    def report_problem(self, text: str) -> None:
        """Log it once, and show it on /diagnostics for as long as it recurs."""
        self._statistics.record_warning(text)
        self.warn_once(text)

    def connect_inputs(self) -> None:
        for topic, reliability in self._wanted_inputs().items():
            qos = QoSProfile(depth=INPUT_QOS_DEPTH, reliability=reliability)
            subscription = self.create_subscription(PointCloud2, topic, self._receiver(topic), qos)
            self._input_subscriptions[topic] = subscription
            self.get_logger().info(f"listening on {subscription.topic_name} ({reliability.name.lower()})")
        self._statistics.last_receive_time = time.monotonic()

    def disconnect_inputs(self) -> None:
        for subscription in self._input_subscriptions.values():
            self.destroy_subscription(subscription)
        self._input_subscriptions.clear()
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
                self.process_scan(queued.scan, queued.topic)
                self._statistics.record_answer(queued.receive_time)
            except Exception as error:
                self._statistics.failed += 1
                self._report_skipped_cloud(error)

    def diagnose(self) -> Diagnosis:
        diagnosis = self._statistics.diagnose()
        if self._silence_warning:
            return Diagnosis(DiagnosticStatus.WARN, self._silence_warning, diagnosis.values)
        return diagnosis

    def _receiver(self, topic: str) -> Callable[[PointCloud2], None]:
        return lambda message: self._on_cloud(message, topic)

    def _on_cloud(self, message: PointCloud2, topic: str) -> None:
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
        backlog = len(self._input_subscriptions) * (1 if is_overloaded else MAX_BACKLOG)
        self._drop_oldest_scans(keep=backlog - 1)
        self._scan_queue.put_nowait(QueuedScan(scan, topic, receive_time))

    def _report_skipped_cloud(self, error: Exception) -> None:
        self.report_problem(f"skipped a cloud: {describe_error(error)}")

    def _drop_oldest_scans(self, keep: int) -> None:
        # The worker thread may take a scan between the two calls.
        with suppress(queue.Empty):
            while self._scan_queue.qsize() > keep:
                self._scan_queue.get_nowait()
                self._statistics.dropped += 1
                self._statistics.record_warning("falling behind")

    def _wanted_inputs(self) -> dict[str, ReliabilityPolicy]:
        return {topic: self._choose_reliability(topic) for topic in self.input_topics()}

    def _choose_reliability(self, topic: str) -> ReliabilityPolicy:
        """Reliable, unless a publisher is best effort.

        A reliable subscriber does not match a best-effort driver, but a best-effort subscriber loses large clouds.
        """
        if self.settings.reliability != "auto":
            return ReliabilityPolicy[self.settings.reliability.upper()]
        publishers = self.get_publishers_info_by_topic(topic)
        if any(publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for publisher in publishers):
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE

    def _check_input(self) -> None:
        self._resubscribe_if_inputs_changed()
        self._warn_of_silence()
        self._warn_of_drops()

    def _resubscribe_if_inputs_changed(self) -> None:
        inputs = {
            topic: subscription.qos_profile.reliability for topic, subscription in self._input_subscriptions.items()
        }
        if inputs and inputs != self._wanted_inputs():
            self.disconnect_inputs()
            self.connect_inputs()

    def _warn_of_silence(self) -> None:
        is_silent = self._input_subscriptions and self._statistics.silence > self._allowed_silence()
        warning = describe_silence(self, list(self._input_subscriptions.values())) if is_silent else ""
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

    def _allowed_silence(self) -> float:
        """Longer before the first cloud, if one of our nodes that feeds this one may still be starting."""
        is_starting = not self._statistics.received and has_upstream_node(self, self.upstream_nodes)
        return START_UP_TIMEOUT if is_starting else SILENCE_TIMEOUT
