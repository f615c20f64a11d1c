"""The gripper node: it takes a part's mesh, and publishes suction grasps."""

import threading
import time
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from rclpy.qos import DurabilityPolicy
from shape_msgs.msg import Mesh
from std_msgs.msg import Header

from pcn_ros.ros.cdr import serialise_mesh
from pcn_ros.ros.diagnostics import Diagnosis
from pcn_ros.ros.grasp_request import NO_MESH, GraspRequest, MeshSource, ReceivedMesh
from pcn_ros.ros.grasp_topics import LATCHED, GraspMessages, GraspTopics
from pcn_ros.ros.lifecycle import POLL_PERIOD, ManagedNode, describe_error
from pcn_ros.ros.part_messages import part_markers, tip_pose
from pcn_ros.settings import GripperNodeSettings, SuctionSettings
from pcn_ros.suction.analyse import Analysis, SuctionAnalyzer
from pcn_ros.suction.cancellation import Cancelled, cancellable
from pcn_ros.suction.report import summary

MESH_TOPIC = "mesh"
MESH_QOS_DEPTH = 10
PUBLISHER_CHECK_PERIOD = 0.2  # seconds between searches for a latched publisher


class MeshDelivery(NamedTuple):
    sha256: str
    latched: bool  # which of the two subscriptions received it


class GripperNode(ManagedNode[GripperNodeSettings, SuctionAnalyzer]):
    """A new mesh or setting cancels the current request and clears its result at once, whatever the worker is doing.

    The executor's thread submits requests, and the worker thread answers the newest one.
    """

    settings_class = GripperNodeSettings

    def __init__(self, name: str) -> None:
        super().__init__(name)
        # Held while the request changes or anything is published, so that a cancelled request publishes nothing.
        self._request_lock = threading.Lock()
        self._request_submitted = threading.Event()
        self._request = GraspRequest(0, NO_MESH, Header())
        self._newest_source: MeshSource = NO_MESH
        self._mesh_parameter = ""
        self._file_with_unit = ""  # the file that the parameter `unit` was set for; empty until one is named
        self._last_delivery: MeshDelivery | None = None
        self._dropped_requests = 0
        self._latency_ms = 0

    def build_worker(self, settings: GripperNodeSettings) -> SuctionAnalyzer:
        return SuctionAnalyzer(**settings.of(SuctionSettings))

    def create_publishers(self) -> None:
        self._topics = GraspTopics(self)
        # The subscriptions outlast deactivation: new ones would receive an old latched mesh as if it were the newest.
        self.create_subscription(
            Mesh, MESH_TOPIC, lambda data: self._on_mesh(data, latched=False), MESH_QOS_DEPTH, raw=True
        )
        self._publisher_check_timer = self.create_steady_timer(PUBLISHER_CHECK_PERIOD, self._subscribe_if_latched)

    def connect_inputs(self) -> None:
        self._read_mesh_parameter(self.settings, was_set=False)
        self._submit_request(self._newest_source, self.settings)

    def disconnect_inputs(self) -> None:
        if self.is_active:
            self._submit_request(NO_MESH, self.settings, no_mesh_cause="the node is not active")

    def on_settings_accepted(self, settings: GripperNodeSettings, changed_names: set[str]) -> None:
        if "unit" in changed_names or not self._file_with_unit:
            self._file_with_unit = settings.mesh
        self._read_mesh_parameter(settings, was_set="mesh" in changed_names)
        if self.is_active:
            self._submit_request(self._newest_source, settings)

    def diagnose(self) -> Diagnosis:
        status = self._topics.last_status
        level = DiagnosticStatus.WARN if status.level == DiagnosticStatus.ERROR else DiagnosticStatus.OK
        values: dict[str, object] = {
            "received": self._request.number,
            "dropped": self._dropped_requests,
            "latency_ms": self._latency_ms,
        }
        return Diagnosis(level, status.message, values)

    def work(self) -> None:
        while not self.stop_work.is_set():
            if not self._request_submitted.wait(POLL_PERIOD):
                continue
            with self._request_lock:
                if self.stop_work.is_set():
                    # The request was made for new settings. Leave it to the next worker.
                    return
                self._request_submitted.clear()
                request = self._request
            if request.has_mesh:
                self._answer_request(request)

    def _read_mesh_parameter(self, settings: GripperNodeSettings, was_set: bool) -> None:
        """The parameter becomes the newest source whenever it is set, even to the same value."""
        if was_set or settings.mesh != self._mesh_parameter:
            self._mesh_parameter = settings.mesh
            self._newest_source = settings.mesh
            self._last_delivery = None

    def _subscribe_if_latched(self) -> None:
        """Add a latched subscription once a latched publisher appears.

        Both are needed: a volatile one misses a mesh that was latched earlier, and a latched one does not match a
        volatile publisher.
        """
        durabilities = [publisher.qos_profile.durability for publisher in self.get_publishers_info_by_topic(MESH_TOPIC)]
        if DurabilityPolicy.TRANSIENT_LOCAL in durabilities:
            self.create_subscription(
                Mesh, MESH_TOPIC, lambda data: self._on_mesh(data, latched=True), LATCHED, raw=True
            )
            self._publisher_check_timer.cancel()

    def _on_mesh(self, serialised: bytes, latched: bool) -> None:
        mesh = ReceivedMesh.from_bytes(serialised)
        # A latched publisher's message reaches both subscriptions, and counts as one request.
        is_duplicate = self._last_delivery == MeshDelivery(mesh.sha256, not latched)
        if is_duplicate:
            self._last_delivery = None
            return
        self._last_delivery = MeshDelivery(mesh.sha256, latched)
        self._newest_source = mesh
        if self.is_active:
            self._submit_request(mesh, self.settings)

    def _submit_request(
        self, source: MeshSource, settings: GripperNodeSettings, no_mesh_cause: str = "no mesh yet"
    ) -> None:
        """Cancel the current request, clear its result and wake the worker. With NO_MESH, no new work starts."""
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=settings.frame_id)
        with self._request_lock:
            previous = self._request
            previous.cancelled.set()
            if previous.is_pending:
                self._dropped_requests += 1
                self._topics.publish_status("cancelled", "a newer request replaced it", previous.status_values())
            if source == NO_MESH:
                self._request = GraspRequest(previous.number, source, header)
                self._topics.publish_status("none", no_mesh_cause, self._request.status_values())
            else:
                self._request = GraspRequest(previous.number + 1, source, header)
                self._topics.publish_status("busy", "", self._request.status_values())
            self._topics.clear_result(header)
            self._request_submitted.set()

    def _answer_request(self, request: GraspRequest) -> None:
        try:
            with cancellable(request.cancelled):
                part = request.load_part(self.settings.unit if request.source == self._file_with_unit else "")
                analysis = self.worker.analyze_part(part)
                messages = _result_messages(analysis, request.header)
            self._publish_result(request, analysis, messages)
        except Cancelled:
            pass
        except Exception as error:
            self._publish_error(request, describe_error(error))
        if not request.cancelled.is_set():
            self._latency_ms = round(1e3 * (time.monotonic() - request.start_time))

    def _publish_result(self, request: GraspRequest, analysis: Analysis, messages: GraspMessages) -> None:
        values = {
            **request.status_values(),
            "unit": analysis.unit,
            "unit_source": analysis.unit_source,
            "quality": " ".join(f"{grasp.quality:.3f}" for grasp in analysis.grasps),
        }
        with self._request_lock:
            if request.cancelled.is_set():
                return
            self._topics.publish_result(messages)
            self._topics.publish_status("ok" if analysis.grasps else "none", analysis.cause, values)
            request.answered = True
            self.get_logger().info(summary(request.source_name, analysis))

    def _publish_error(self, request: GraspRequest, cause: str) -> None:
        with self._request_lock:
            if request.cancelled.is_set():
                return
            self._topics.clear_result(request.header)
            self._topics.publish_status("error", cause, request.status_values())
            request.answered = True
            self.get_logger().error(cause)


def _result_messages(analysis: Analysis, header: Header) -> GraspMessages:
    return GraspMessages(
        grasps=PoseArray(header=header, poses=[tip_pose(grasp) for grasp in analysis.grasps]),
        mesh=serialise_mesh(*analysis.solid),
        markers=part_markers(analysis, header),
    )
