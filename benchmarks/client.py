"""The nodes as processes, and a ROS client that times them from outside. All of it keeps to this machine."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from timing import status_megabytes

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import CLOUD_TYPE, stamp_of
from pcn_ros.io.recording import DEFAULT_PERIOD_NS, SCAN_TOPIC, Recording
from pcn_ros.ros import dds
from pcn_ros.ros.main import ros_session
from pcn_ros.ros.messages import cloud_message, message_type

QOS_DEPTH = 10
LAST_ANSWER_WAIT = 1  # seconds that `play` waits after its last scan


class BenchmarkClient:
    def __init__(self) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.processes: dict[str, subprocess.Popen] = {}
        self.answer_times: dict[int, float] = {}  # by the scan's stamp
        self.diagnostics: dict[str, dict[str, str]] = {}  # each node's latest values
        self._stamps = itertools.count(DEFAULT_PERIOD_NS, DEFAULT_PERIOD_NS)

        self.node = rclpy.create_node("benchmark")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        cloud_class = message_type(CLOUD_TYPE)
        diagnostics_class = message_type("diagnostic_msgs/msg/DiagnosticArray")
        self.scan_publisher = self.node.create_publisher(cloud_class, SCAN_TOPIC, QOS_DEPTH)
        self.node.create_subscription(cloud_class, "completed", self._on_completed, QOS_DEPTH)
        self.node.create_subscription(diagnostics_class, "/diagnostics", self._on_diagnostics, QOS_DEPTH)

    def start_node(self, name: str, *parameters: str) -> None:
        command = [sys.executable, "-m", "pcn_ros.ros.main", name, "--ros-args", "--log-level", "error"]
        for parameter in parameters:
            command += ["-p", parameter]
        self.processes[name] = subprocess.Popen(command)

    def start_pipeline(self) -> None:
        """Start segmentation and completion, and wait until both are ready."""
        self.start_node("segmentation")
        self.start_node("completion")
        self.spin_until(lambda: self.node.count_publishers("completed") and self.node.count_publishers("clusters"))

    def spin_for(self, seconds: float) -> None:
        remaining = seconds
        end_time = time.perf_counter() + seconds
        while remaining > 0:
            self._executor.spin_once(timeout_sec=remaining)
            remaining = end_time - time.perf_counter()

    def spin_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._executor.spin_once(timeout_sec=0.01)

    def play(self, clouds: list[np.ndarray], count: int, rate: float = 10) -> np.ndarray:
        """Publish `count` scans at `rate` Hz. Returns (count,) latencies in ms, with NaN for a scan with no answer."""
        send_times = {}
        start_time = time.perf_counter()
        for index in range(count):
            stamp = next(self._stamps)
            message = cloud_message(Scan(clouds[index % len(clouds)], stamp, "lidar"))
            send_times[stamp] = time.perf_counter()
            self.scan_publisher.publish(message)
            next_send_time = start_time + (index + 1) / rate
            self.spin_for(max(next_send_time - time.perf_counter(), 0.001))
        self.spin_for(LAST_ANSWER_WAIT)
        latencies = [self.answer_times.get(stamp, np.nan) - send_time for stamp, send_time in send_times.items()]
        return 1e3 * np.array(latencies)

    def node_megabytes(self, name: str, field: str = "VmHWM") -> float:
        return status_megabytes(field, self.processes[name].pid)

    def _on_completed(self, message) -> None:
        self.answer_times[stamp_of(message.header)] = time.perf_counter()

    def _on_diagnostics(self, message) -> None:
        for status in message.status:
            name = status.name.strip("/").removesuffix("_node")
            self.diagnostics[name] = {pair.key: pair.value for pair in status.values}


@contextmanager
def ros_client() -> Iterator[BenchmarkClient]:
    dds.isolate()
    with ros_session([]):
        client = BenchmarkClient()
        try:
            yield client
        finally:
            for process in client.processes.values():
                process.terminate()
                process.wait()


def first_clouds(recording: Recording, count: int) -> list[np.ndarray]:
    clouds = (event.content.rows for event in recording.play() if isinstance(event.content, Scan))
    return list(itertools.islice(clouds, count))
