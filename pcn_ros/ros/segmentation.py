"""Raw scans in, clusters out."""

from sensor_msgs.msg import PointCloud2

from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.lidar.segment import Segmenter
from pcn_ros.ros.messages import cloud_message
from pcn_ros.ros.stream import DEPTH, StreamNode
from pcn_ros.rows import Scan
from pcn_ros.settings import SegmentationNodeSettings, SegmenterSettings


class SegmentationNode(StreamNode[SegmentationNodeSettings, Segmenter]):
    kind = SegmentationNodeSettings
    topic = SCAN_TOPIC

    def build(self, settings: SegmentationNodeSettings) -> Segmenter:
        return Segmenter(**settings.of(SegmenterSettings))

    def advertise(self) -> None:
        self._clusters = self.create_publisher(PointCloud2, "clusters", DEPTH)

    def answer(self, scan: Scan) -> None:
        self._clusters.publish(cloud_message(Scan(self.worker.step(scan.rows), scan.stamp, scan.frame, finite=True)))
