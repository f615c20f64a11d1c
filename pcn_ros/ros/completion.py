"""Clusters in, whole objects out."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pcn_ros.cloud import Scan
from pcn_ros.errors import InputError
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.lidar.pipeline import Pipeline, Result
from pcn_ros.lidar.report import DETECTIONS_TYPE, detections, velocities
from pcn_ros.lidar.tracking.tracker import Tracker
from pcn_ros.ros.ground import RecentGround, ground_topic
from pcn_ros.ros.markers import box_markers, coloured_points
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.ros.stream import DEPTH, StreamNode
from pcn_ros.settings import CompletionNodeSettings, PipelineSettings


class CompletionNode(StreamNode[CompletionNodeSettings, Pipeline]):
    kind = CompletionNodeSettings
    topic = "clusters"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._tracker: Tracker | None = None
        self._ground = RecentGround(DEPTH)
        # Made before the subscription to clusters, so that it is served first when both have a message.
        self.create_subscription(PointCloud2, ground_topic(self), self._receive_ground, DEPTH)

    def build(self, settings: CompletionNodeSettings) -> Pipeline:
        pipeline = Pipeline(**settings.of(PipelineSettings))
        # On a GPU, every Completer starts warm.
        if pipeline.completer.device.type == "cpu":
            pipeline.completer.warm_up()
        return pipeline

    def succeed(self, worker: Pipeline) -> None:
        """Tracks start afresh, but no ID is used twice."""
        if self._tracker:
            worker.tracker.next_id = self._tracker.next_id
        self._tracker = worker.tracker

    def advertise(self) -> None:
        self._completed = self.create_publisher(PointCloud2, "completed", DEPTH)
        extras: dict[str, tuple[Any, Callable[[Result], Any]]] = {}
        if find_spec("vision_msgs"):
            extras["detections"] = (message_type(DETECTIONS_TYPE), lambda result: detections(result, message_type))
        extras["velocities"] = (PointCloud2, lambda result: cloud_message(velocities(result)))
        extras["generated"] = (PointCloud2, lambda result: cloud_message(coloured_points(result.scan)))
        extras["markers"] = (MarkerArray, box_markers)
        self._extras = [
            (self.create_publisher(kind, f"completed/{name}", DEPTH), make) for name, (kind, make) in extras.items()
        ]

    def answer(self, scan: Scan) -> None:
        result = self.worker.step(scan.rows, scan.stamp, scan.frame, ground=self._ground.take(scan))
        self._completed.publish(cloud_message(result.scan))
        for publisher, make in self._extras:
            if publisher.get_subscription_count():
                publisher.publish(make(result))
        if result.advice:
            self.warn_once(result.advice)

    def _receive_ground(self, message: PointCloud2) -> None:
        try:
            self._ground.add(decode(message))
        except InputError as error:
            self.warn_once(f"skipped a cloud of ground: {error}")
