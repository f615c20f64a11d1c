"""The replay node: it publishes a recording's scans and transforms at their recorded rate."""

import time

from rclpy.qos import qos_profile_sensor_data
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import NANOSECONDS_PER_SECOND, make_header
from pcn_ros.io.recording import DEFAULT_PERIOD_NS, SCAN_TOPIC, RecordedMessage, Recording
from pcn_ros.ros.lifecycle import ManagedNode
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.ros.stream import QOS_DEPTH
from pcn_ros.ros.tf import HAS_TF, TransformPublisher
from pcn_ros.settings import ReplaySettings
from pcn_ros.sources import DEMO, open_source

GRAPH_POLL_PERIOD = 0.05  # seconds between checks for a subscriber
DISCOVERY_DELAY = 0.7  # seconds for the other side of a new connection to finish its own discovery
# Seconds. When an event is later than this the schedule shifts, or a stall would end in a burst of scans.
MAX_LATENESS = 0.02


class ReplayNode(ManagedNode[ReplaySettings, Recording]):
    settings_class = ReplaySettings
    _is_waiting = False
    _probe: Subscription | None = None

    def build_worker(self, settings: ReplaySettings) -> Recording:
        recording = open_source(settings.source, settings.bag_topic, self.warn_once)
        source_name = "a simulated street" if settings.source == DEMO else settings.source
        self.get_logger().info(f"{recording.scans} scans of {source_name}")
        return recording

    def create_publishers(self) -> None:
        self._scan_publisher = self.create_publisher(PointCloud2, SCAN_TOPIC.lstrip("/"), QOS_DEPTH)
        use_sim_time = self.get_parameter("use_sim_time").value
        self._clock_publisher = self.create_publisher(Clock, "/clock", QOS_DEPTH) if use_sim_time else None
        self._transform_publisher = TransformPublisher(self) if HAS_TF else None
        self.create_steady_timer(GRAPH_POLL_PERIOD, self._watch_awaited_topic)

    def work(self) -> None:
        self._is_waiting = True
        while not (self.stop_work.is_set() or self._receivers_are_ready()):
            self.stop_work.wait(GRAPH_POLL_PERIOD)
        self._is_waiting = False
        start_time = time.monotonic() + DISCOVERY_DELAY
        while self._sleep_until(start_time):
            end_time = self._play_once(start_time)
            if not self.settings.loop and not self.stop_work.is_set():
                self.get_logger().info("played every scan")
                return
            start_time = end_time + self._playback_seconds(DEFAULT_PERIOD_NS)

    def _receivers_are_ready(self) -> bool:
        if not self._scan_publisher.get_subscription_count():
            return False
        awaited_topic = self.settings.wait_for
        return not awaited_topic or self.count_publishers(self.resolve_topic_name(awaited_topic)) > 0

    def _watch_awaited_topic(self) -> None:
        """Subscribe until playing begins. A discovery server tells a node only of the topics that it uses."""
        if self._is_waiting and self.settings.wait_for and self._probe is None:
            self._probe = self.create_subscription(
                PointCloud2, self.settings.wait_for, lambda _: None, qos_profile_sensor_data, raw=True
            )
        elif not self._is_waiting and self._probe is not None:
            self.destroy_subscription(self._probe)
            self._probe = None

    def _play_once(self, start_time: float) -> float:
        """Play the recording through, and return when its last event was due. Both times are by time.monotonic."""
        due_time = start_time
        previous_stamp = None
        for event in self.worker.play():
            if previous_stamp is not None:
                due_time += self._playback_seconds(max(event.time - previous_stamp, 0))
            due_time = max(due_time, time.monotonic() - MAX_LATENESS)
            if not self._sleep_until(due_time):
                break
            self._publish_event(event)
            previous_stamp = event.time
        return due_time

    def _playback_seconds(self, recorded_nanoseconds: int) -> float:
        return recorded_nanoseconds / NANOSECONDS_PER_SECOND / self.settings.rate

    def _sleep_until(self, due_time: float) -> bool:
        """Returns False, at once, if the worker is told to stop."""
        return not self.stop_work.wait(due_time - time.monotonic())

    def _publish_event(self, event: RecordedMessage) -> None:
        if self._clock_publisher:
            stamp = make_header(event.time, "", message_type).stamp
            self._clock_publisher.publish(Clock(clock=stamp))
        if isinstance(event.content, Scan):
            self._scan_publisher.publish(cloud_message(event.content))
            topic = self._scan_publisher.topic_name
            self.get_logger().info(f"playing on {topic} in the frame {event.content.frame}", once=True)
        elif self._transform_publisher:
            self._transform_publisher.publish(event.content.items, event.content.static)
