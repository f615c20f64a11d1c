"""The merge node: it takes the scans of several LiDARs, and publishes them as one."""

from sensor_msgs.msg import PointCloud2

from pcn_ros.cloud import Scan
from pcn_ros.errors import SettingsError
from pcn_ros.lidar.merge import ScanSynchroniser, merge_scans
from pcn_ros.ros.messages import cloud_message
from pcn_ros.ros.stream import QOS_DEPTH, StreamNode
from pcn_ros.settings import MergeNodeSettings


class MergeNode(StreamNode[MergeNodeSettings, ScanSynchroniser]):
    settings_class = MergeNodeSettings

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._frame = ""  # the first sensor's, which lasts if that sensor falls silent

    def input_topics(self) -> list[str]:
        return self.settings.topic_names

    def build_worker(self, settings: MergeNodeSettings) -> ScanSynchroniser:
        if len(settings.topic_names) < 2:
            raise SettingsError(f"topics must name two or more topics, with commas between, not '{settings.topics}'")
        return ScanSynchroniser(settings.topic_names, settings.max_skew, self.report_problem)

    def create_publishers(self) -> None:
        self._merged_publisher = self.create_publisher(PointCloud2, "merged", QOS_DEPTH)

    def process_scan(self, scan: Scan, topic: str) -> None:
        if topic not in self.input_topics():
            return
        if topic == self.input_topics()[0] or not self._frame:
            self._frame = scan.frame
        for scans in self.worker.add(topic, scan):
            merged = merge_scans(scans, self._frame, self.transforms, self.settings.odom_frame, self.report_problem)
            self._merged_publisher.publish(cloud_message(merged))
