"""The segmentation node: it takes raw scans, and publishes their clusters and their ground."""

from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.lidar.frames import Frames
from pcn_ros.lidar.segmentation.segmenter import Segmenter
from pcn_ros.ros.ground import ground_topic
from pcn_ros.ros.messages import cloud_message
from pcn_ros.ros.stream import QOS_DEPTH, StreamNode
from pcn_ros.settings import SegmentationNodeSettings, SegmenterSettings


class SegmentationNode(StreamNode[SegmentationNodeSettings, Segmenter]):
    settings_class = SegmentationNodeSettings
    upstream_nodes = ("replay_node", "merge_node")

    def input_topics(self) -> list[str]:
        return [SCAN_TOPIC]

    def build_worker(self, settings: SegmentationNodeSettings) -> Segmenter:
        segmenter = Segmenter(**settings.of(SegmenterSettings))
        # The kernels last, and a running node must not stop receiving for long.
        if not self.is_active:
            segmenter.warm_up()
        return segmenter

    def create_publishers(self) -> None:
        self._clusters_publisher = self.create_publisher(PointCloud2, "clusters", QOS_DEPTH)
        self._ground_publisher = self.create_publisher(PointCloud2, ground_topic(self), QOS_DEPTH)

    def process_scan(self, scan: Scan, topic: str) -> None:
        placement = Frames(self.transforms, self.report_problem).placement(scan, self.settings)
        clusters, ground = self.worker.split(scan.rows, placement)
        self._ground_publisher.publish(cloud_message(Scan(ground, scan.stamp, scan.frame, finite=True)))
        self._clusters_publisher.publish(cloud_message(Scan(clusters, scan.stamp, scan.frame, finite=True)))
