"""Publish a recording's scans and transforms at their recorded rate."""

import time
from importlib.util import find_spec

from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import NANOSECONDS, header
from pcn_ros.io.recording import PERIOD, SCAN_TOPIC, Event, Recording, Transforms
from pcn_ros.io.transforms import TF, TF_STATIC, TF_TYPE, Transform, encode_transforms
from pcn_ros.ros.lifecycle import ManagedNode
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.ros.stream import DEPTH
from pcn_ros.settings import ReplaySettings
from pcn_ros.sources import DEMO, open_source

# Seconds for the other side of a new connection to finish its own discovery.
SETTLE = 0.7
# Later than this, the schedule moves on; otherwise a stall would end in a burst of scans.
MAX_LATENESS = 0.02


class ReplayNode(ManagedNode[ReplaySettings, Recording]):
    kind = ReplaySettings

    def build(self, settings: ReplaySettings) -> Recording:
        recording = open_source(settings.source, settings.bag_topic, self.warn_once)
        self.get_logger().info(
            f"{recording.scans} scans of {'a simulated street' if settings.source == DEMO else settings.source}"
        )
        return recording

    def advertise(self) -> None:
        self._scans = self.create_publisher(PointCloud2, SCAN_TOPIC.lstrip("/"), DEPTH)
        self._sim_clock = (
            self.create_publisher(Clock, "/clock", DEPTH) if self.get_parameter("use_sim_time").value else None
        )
        self._static: dict[str, Transform] = {}
        self._transforms = {}
        # The pip wheels of ROS have no tf2_msgs, and then nothing in this environment could listen either.
        if find_spec("tf2_msgs"):
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._transforms[False] = self.create_publisher(message_type(TF_TYPE), TF, 100)
            self._transforms[True] = self.create_publisher(message_type(TF_TYPE), TF_STATIC, latched)

    def serve(self) -> None:
        wait_for = self.settings.wait_for
        while not self._scans.get_subscription_count() or (wait_for and not self.count_publishers(wait_for)):
            if self.halt.wait(0.05):
                return
        due = time.monotonic() + SETTLE
        while not self.halt.wait(due - time.monotonic()):
            due = self._play_once(due) + PERIOD / NANOSECONDS / self.settings.rate
            if not self.settings.loop and not self.halt.is_set():
                self.get_logger().info("played every scan")
                return

    def _play_once(self, due: float) -> float:
        """Play from a moment on, and return when the last event was due."""
        previous = None
        for event in self.worker.play():
            if previous is not None:
                due += max(event.time - previous, 0) / NANOSECONDS / self.settings.rate
            previous, due = event.time, max(due, time.monotonic() - MAX_LATENESS)
            if self.halt.wait(due - time.monotonic()):
                break
            self._publish(event)
        return due

    def _publish(self, event: Event) -> None:
        if self._sim_clock:
            self._sim_clock.publish(Clock(clock=header(event.time, "", message_type).stamp))
        if isinstance(event.content, Scan):
            self._scans.publish(cloud_message(event.content))
            self.get_logger().info(f"playing on {self._scans.topic_name} in the frame {event.content.frame}", once=True)
        elif self._transforms:
            self._forward(event.content)

    def _forward(self, transforms: Transforms) -> None:
        items = transforms.items
        if transforms.static:
            # A late listener gets only the last message, so that must hold them all.
            self._static.update({each.child: each for each in items})
            items = list(self._static.values())
        self._transforms[transforms.static].publish(encode_transforms(items, message_type))
