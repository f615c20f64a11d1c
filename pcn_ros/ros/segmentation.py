"""Raw scans in, clusters and ground out."""

from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.lidar.segmentation.segmenter import Segmenter
from pcn_ros.ros.ground import ground_topic
from pcn_ros.ros.messages import cloud_message
from pcn_ros.ros.stream import DEPTH, StreamNode
from pcn_ros.settings import SegmentationNodeSettings, SegmenterSettings


class SegmentationNode(StreamNode[SegmentationNodeSettings, Segmenter]):
    kind = SegmentationNodeSettings
    topic = SCAN_TOPIC

    def build(self, settings: SegmentationNodeSettings) -> Segmenter:
        return Segmenter(**settings.of(SegmenterSettings))

    def advertise(self) -> None:
        self._clusters = self.create_publisher(PointCloud2, "clusters", DEPTH)
        self._ground = self.create_publisher(PointCloud2, ground_topic(self), DEPTH)

    def answer(self, scan: Scan) -> None:
        clusters, ground = self.worker.split(scan.rows)
        # The ground goes first, since completion does not wait for it.
        for publisher, rows in ((self._ground, ground), (self._clusters, clusters)):
            publisher.publish(cloud_message(Scan(rows, scan.stamp, scan.frame, finite=True)))
