"""Clusters in, whole objects out."""

import numpy as np
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pcn_ros.lidar.pipeline import Pipeline
from pcn_ros.ros.markers import box_markers, coloured_points
from pcn_ros.ros.messages import cloud_message
from pcn_ros.ros.stream import DEPTH, StreamNode
from pcn_ros.rows import Scan
from pcn_ros.settings import CompletionNodeSettings, PipelineSettings


class CompletionNode(StreamNode[CompletionNodeSettings, Pipeline]):
    kind = CompletionNodeSettings
    topic = "clusters"

    def build(self, settings: CompletionNodeSettings) -> Pipeline:
        pipeline = Pipeline(**settings.of(PipelineSettings))
        # The first call loads kernels, which should not delay the first scan.
        pipeline.completer.complete([np.random.default_rng(0).normal(10, 1, (200, 3))])
        return pipeline

    def advertise(self) -> None:
        self._completed = self.create_publisher(PointCloud2, "completed", DEPTH)
        self._generated = self.create_publisher(PointCloud2, "completed/generated", DEPTH)
        self._markers = self.create_publisher(MarkerArray, "completed/markers", DEPTH)

    def answer(self, scan: Scan) -> None:
        result = self.worker.step(scan.rows, scan.stamp, scan.frame)
        self._completed.publish(cloud_message(result.scan))
        if self._generated.get_subscription_count():
            self._generated.publish(cloud_message(coloured_points(result.scan)))
        if self._markers.get_subscription_count():
            self._markers.publish(box_markers(result))
        if result.advice:
            self.warn_once(result.advice)
