"""The completion node: it takes a cloud of clusters, and publishes each object whole."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

from rclpy.publisher import Publisher
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pcn_ros.cloud import Scan
from pcn_ros.errors import InputError
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.lidar.pipeline import Pipeline, Result
from pcn_ros.lidar.report import DETECTIONS_TYPE, detections, velocities
from pcn_ros.lidar.tracking.tracker import Tracker
from pcn_ros.ros.ground import GroundBuffer, ground_topic
from pcn_ros.ros.markers import box_markers, coloured_generated_points
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.ros.stream import QOS_DEPTH, StreamNode
from pcn_ros.settings import CompletionNodeSettings, PipelineSettings


class OptionalOutput(NamedTuple):
    """A topic whose message is built only while it has a subscriber."""

    publisher: Publisher
    to_message: Callable[[Result], Any]


class CompletionNode(StreamNode[CompletionNodeSettings, Pipeline]):
    settings_class = CompletionNodeSettings
    input_topic = "clusters"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._tracker: Tracker | None = None
        self._optional_outputs: list[OptionalOutput] = []
        self._ground_buffer = GroundBuffer(QOS_DEPTH)
        # Created before the subscription to clusters, so that it is served first when both have a message.
        self.create_subscription(PointCloud2, ground_topic(self), self._on_ground, QOS_DEPTH)

    def build_worker(self, settings: CompletionNodeSettings) -> Pipeline:
        pipeline = Pipeline(**settings.of(PipelineSettings))
        # On a GPU, a Completer warms itself up.
        if pipeline.completer.device.type == "cpu":
            pipeline.completer.warm_up()
        return pipeline

    def hand_over_to(self, worker: Pipeline) -> None:
        """The new pipeline starts with no tracks, but goes on counting, so that no track ID is used twice."""
        if self._tracker:
            worker.tracker.next_id = self._tracker.next_id
        self._tracker = worker.tracker

    def create_publishers(self) -> None:
        self._completed_publisher = self.create_publisher(PointCloud2, "completed", QOS_DEPTH)
        if find_spec("vision_msgs"):
            self._add_optional_output(message_type(DETECTIONS_TYPE), "completed/detections", _detections_message)
        self._add_optional_output(PointCloud2, "completed/velocities", _velocities_message)
        self._add_optional_output(PointCloud2, "completed/generated", _generated_points_message)
        self._add_optional_output(MarkerArray, "completed/markers", box_markers)

    def process_scan(self, scan: Scan) -> None:
        ground = self._ground_buffer.pop_matching(scan)
        result = self.worker.step(scan.rows, scan.stamp, scan.frame, ground=ground)
        self._completed_publisher.publish(cloud_message(result.scan))
        for output in self._optional_outputs:
            if output.publisher.get_subscription_count():
                output.publisher.publish(output.to_message(result))
        if result.advice:
            self.warn_once(result.advice)

    def _add_optional_output(self, message_class: Any, topic: str, to_message: Callable[[Result], Any]) -> None:
        publisher = self.create_publisher(message_class, topic, QOS_DEPTH)
        self._optional_outputs.append(OptionalOutput(publisher, to_message))

    def _on_ground(self, message: PointCloud2) -> None:
        try:
            self._ground_buffer.add(decode(message))
        except InputError as error:
            self.warn_once(f"skipped a cloud of ground: {error}")


def _detections_message(result: Result) -> Any:
    return detections(result, message_type)


def _velocities_message(result: Result) -> PointCloud2:
    return cloud_message(velocities(result))


def _generated_points_message(result: Result) -> PointCloud2:
    return cloud_message(coloured_generated_points(result.scan))
