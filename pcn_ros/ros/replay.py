"""The replay node: it publishes a recording's scans and transforms at their recorded rate."""

import time
from importlib.util import find_spec

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import NANOSECONDS_PER_SECOND, make_header
from pcn_ros.io.recording import DEFAULT_PERIOD_NS, SCAN_TOPIC, RecordedMessage, Recording, Transforms
from pcn_ros.io.transforms import TF_STATIC_TOPIC, TF_TOPIC, TF_TYPE, Transform, encode_transforms
from pcn_ros.ros.lifecycle import ManagedNode
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.ros.stream import QOS_DEPTH
from pcn_ros.settings import ReplaySettings
from pcn_ros.sources import DEMO, open_source

GRAPH_POLL_PERIOD = 0.05  # seconds between checks for a subscriber
DISCOVERY_DELAY = 0.7  # seconds for the other side of a new connection to finish its own discovery
# Seconds. When an event is later than this the schedule shifts, or a stall would end in a burst of scans.
MAX_LATENESS = 0.02
TF_QOS_DEPTH = 100


class TransformPublisher:
    """Publishes recorded transforms on /tf and /tf_static."""

    def __init__(self, node: Node) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._dynamic_publisher = node.create_publisher(message_type(TF_TYPE), TF_TOPIC, TF_QOS_DEPTH)
        self._static_publisher = node.create_publisher(message_type(TF_TYPE), TF_STATIC_TOPIC, latched)
        self._static_by_child: dict[str, Transform] = {}

    def publish(self, transforms: Transforms) -> None:
        if not transforms.static:
            self._dynamic_publisher.publish(encode_transforms(transforms.items, message_type))
            return
        # A late subscriber gets only the last message, so that must hold every static transform so far.
        self._static_by_child.update({transform.child: transform for transform in transforms.items})
        self._static_publisher.publish(encode_transforms(list(self._static_by_child.values()), message_type))


class ReplayNode(ManagedNode[ReplaySettings, Recording]):
    settings_class = ReplaySettings

    def build_worker(self, settings: ReplaySettings) -> Recording:
        recording = open_source(settings.source, settings.bag_topic, self.warn_once)
        source_name = "a simulated street" if settings.source == DEMO else settings.source
        self.get_logger().info(f"{recording.scans} scans of {source_name}")
        return recording

    def create_publishers(self) -> None:
        self._scan_publisher = self.create_publisher(PointCloud2, SCAN_TOPIC.lstrip("/"), QOS_DEPTH)
        use_sim_time = self.get_parameter("use_sim_time").value
        self._clock_publisher = self.create_publisher(Clock, "/clock", QOS_DEPTH) if use_sim_time else None
        # The pip wheels of ROS have no tf2_msgs, and then nothing in this environment could subscribe either.
        self._transform_publisher = TransformPublisher(self) if find_spec("tf2_msgs") else None

    def work(self) -> None:
        while not self._receivers_are_ready():
            if self.stop_work.wait(GRAPH_POLL_PERIOD):
                return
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
        return not awaited_topic or self.count_publishers(awaited_topic) > 0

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
            self._transform_publisher.publish(event.content)
