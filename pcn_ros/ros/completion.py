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
from pcn_ros.io.transforms import Transform
from pcn_ros.lidar.frames import Frames
from pcn_ros.lidar.mount import Mount, Placement
from pcn_ros.lidar.pipeline import Pipeline, Result
from pcn_ros.lidar.report import DETECTIONS_TYPE, detections, velocities
from pcn_ros.ros.ground import GroundBuffer, ground_topic
from pcn_ros.ros.markers import box_markers, coloured_generated_points
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.ros.stream import QOS_DEPTH, StreamNode
from pcn_ros.ros.tf import HAS_TF, TransformPublisher
from pcn_ros.settings import CompletionNodeSettings, PipelineSettings

GROUND_TIMEOUT = 0.5  # seconds that clusters wait for their ground, if someone publishes it
# Tracks cannot outlast a change of these settings, most of which move the frame that they are kept in.
TRACK_BASIS = ("track", "sensor_origin", "sensor_pose", "sensor_frame", "robot_frame", "odom_frame")


class OptionalOutput(NamedTuple):
    """A topic whose message is built only while it has a subscriber."""

    publisher: Publisher
    to_message: Callable[[Result], Any]


class CompletionNode(StreamNode[CompletionNodeSettings, Pipeline]):
    settings_class = CompletionNodeSettings
    upstream_nodes = ("segmentation_node",)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._next_track_id = 0
        self._frames = Frames(self.transforms, self.report_problem)
        self._view_publisher: TransformPublisher | None = None
        self._optional_outputs: list[OptionalOutput] = []
        self._ground_buffer = GroundBuffer(QOS_DEPTH)
        self._ground_topic = ground_topic(self)
        self.create_subscription(PointCloud2, self._ground_topic, self._on_ground, QOS_DEPTH)

    def input_topics(self) -> list[str]:
        return ["clusters"]

    def build_worker(self, settings: CompletionNodeSettings) -> Pipeline:
        pipeline = Pipeline(**settings.of(PipelineSettings))
        # The kernels last, and a running node must not stop receiving for long. On a GPU, a Completer warms itself up.
        if not self.is_active and pipeline.completer.device.type == "cpu":
            pipeline.completer.warm_up()
        return pipeline

    def hand_over_to(self, worker: Pipeline, settings: CompletionNodeSettings) -> None:
        """The tracks go on if they can. Either way, no track ID is used twice."""
        worker.tracker.next_id = self._next_track_id
        if self.is_configured and all(getattr(settings, name) == getattr(self.settings, name) for name in TRACK_BASIS):
            worker.tracker.continue_from(self.worker.tracker)
        if settings.view_frame and HAS_TF and not self._view_publisher:
            self._view_publisher = TransformPublisher(self)

    def create_publishers(self) -> None:
        self._completed_publisher = self.create_publisher(PointCloud2, "completed", QOS_DEPTH)
        if find_spec("vision_msgs"):
            self._add_optional_output(message_type(DETECTIONS_TYPE), "completed/detections", _detections_message)
        self._add_optional_output(PointCloud2, "completed/velocities", _velocities_message)
        self._add_optional_output(PointCloud2, "completed/generated", _generated_points_message)
        self._add_optional_output(MarkerArray, "completed/markers", box_markers)

    def process_scan(self, scan: Scan, topic: str) -> None:
        settings = self.settings
        timeout = GROUND_TIMEOUT if self.count_publishers(self._ground_topic) else 0
        ground = self._ground_buffer.pop_matching(scan, timeout)
        placement = self._frames.placement(scan, settings)
        pose = self._frames.pose(scan, settings, settings.odom_frame)
        result = self.worker.step(scan.rows, scan.stamp, scan.frame, ground=ground, pose=pose, placement=placement)
        self._next_track_id = self.worker.tracker.next_id
        self._publish_view_frame(scan, placement)
        self._publish(self._frames.in_output_frame(result, settings.output_frame))

    def _publish(self, result: Result) -> None:
        self._completed_publisher.publish(cloud_message(result.scan))
        for output in self._optional_outputs:
            if output.publisher.get_subscription_count():
                output.publisher.publish(output.to_message(result))
        if result.advice:
            self.warn_once(result.advice)

    def _publish_view_frame(self, scan: Scan, placement: Placement) -> None:
        """With it, RViz shows the scene upright and in the middle without being told the cloud's frame."""
        settings = self.settings
        parent = settings.sensor_frame or scan.frame
        if self._view_publisher and settings.view_frame and parent:
            mount = Mount(settings, placement)
            pose = mount.level_in_sensor if settings.sensor_frame else mount.level_in_cloud
            self._view_publisher.publish([Transform.from_pose(0, parent, settings.view_frame, pose)], is_static=True)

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
