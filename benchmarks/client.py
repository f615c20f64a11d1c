"""The nodes as processes, and a ROS client that times them from outside. All of it keeps to this machine."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from timing import status_megabytes

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import CLOUD_TYPE, stamp_of
from pcn_ros.io.recording import PERIOD, SCAN_TOPIC
from pcn_ros.ros import dds
from pcn_ros.ros.main import ros_session
from pcn_ros.ros.messages import cloud_message, message_type


class Client:
    def __init__(self) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.node, self._executor = rclpy.create_node("benchmark"), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.processes: dict[str, subprocess.Popen] = {}
        self.answered: dict[int, float] = {}
        self.reports: dict[str, dict[str, str]] = {}
        self.publisher, self._number = self.node.create_publisher(message_type(CLOUD_TYPE), SCAN_TOPIC, 10), 0
        self.node.create_subscription(message_type(CLOUD_TYPE), "completed", self._answer, 10)
        self.node.create_subscription(
            message_type("diagnostic_msgs/msg/DiagnosticArray"), "/diagnostics", self._report, 10
        )

    def start(self, name: str, *parameters: str) -> None:
        flags = [word for each in parameters for word in ("-p", each)]
        command = [sys.executable, "-m", "pcn_ros.ros.main", name, "--ros-args", "--log-level", "error", *flags]
        self.processes[name] = subprocess.Popen(command)

    def spin(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def until(self, condition) -> None:
        while not condition():
            self._executor.spin_once(timeout_sec=0.01)

    def play(self, scans: list[np.ndarray], count: int, rate: float = 10) -> np.ndarray:
        """The milliseconds that each answer took: NaN for a scan with none."""
        sent, start = {}, time.perf_counter()
        for i in range(count):
            self._number += 1
            message = cloud_message(Scan(scans[i % len(scans)], self._number * PERIOD, "lidar"))
            sent[self._number * PERIOD] = time.perf_counter()
            self.publisher.publish(message)
            self.spin(max(start + (i + 1) / rate - time.perf_counter(), 0.001))
        self.spin(1)
        return 1e3 * np.array([self.answered.get(stamp, np.nan) - when for stamp, when in sent.items()])

    def megabytes(self, name: str, kind: str = "VmHWM") -> float:
        return status_megabytes(kind, self.processes[name].pid)

    def _answer(self, message) -> None:
        self.answered[stamp_of(message.header)] = time.perf_counter()

    def _report(self, message) -> None:
        for status in message.status:
            self.reports[status.name.strip("/").removesuffix("_node")] = {
                each.key: each.value for each in status.values
            }


@contextmanager
def ros_client() -> Iterator[Client]:
    dds.isolate()
    with ros_session([]):
        client = Client()
        try:
            yield client
        finally:
            for process in client.processes.values():
                process.terminate()
                process.wait()
