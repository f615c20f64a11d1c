"""A part in, suction grasps out."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from rclpy.qos import DurabilityPolicy
from shape_msgs.msg import Mesh
from std_msgs.msg import Header

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.parts import file_hash, mesh_hash, part_of, read_part
from pcn_ros.ros.cdr import mesh_arrays, mesh_bytes
from pcn_ros.ros.grasp_topics import LATCHED, GraspTopics
from pcn_ros.ros.lifecycle import ManagedNode, describe
from pcn_ros.ros.part_messages import part_markers, tip_pose
from pcn_ros.settings import GripperNodeSettings, SuctionSettings
from pcn_ros.suction.analyse import SuctionAnalyzer
from pcn_ros.suction.cancellation import Interrupted, interruptible
from pcn_ros.suction.report import summary

LOOK_PERIOD = 0.2
Source = str | tuple[Array, Array]  # a file's name or URI, or a message's vertices and faces


@dataclass
class Request:
    number: int
    source: Source
    header: Header
    sha256: str = ""
    withdrawn: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=time.monotonic)

    @property
    def name(self) -> str:
        return self.source if isinstance(self.source, str) else "mesh"

    def facts(self) -> dict[str, object]:
        stamp = f"{self.header.stamp.sec}.{self.header.stamp.nanosec:09}"
        return {"request": self.number, "sha256": self.sha256, "source": self.name, "stamp": stamp}


class GripperNode(ManagedNode[GripperNodeSettings, SuctionAnalyzer]):
    """A new mesh or setting withdraws the request in hand at once, whatever the worker is doing."""

    kind = GripperNodeSettings

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lock, self._waiting = threading.Lock(), threading.Event()
        self._request = Request(0, "", Header())
        self._source: Source = ""
        self._named = ""
        self._active, self._dropped, self._latency = False, 0, 0
        self._last_heard: tuple[str, bool] | None = None

    def build(self, settings: GripperNodeSettings) -> SuctionAnalyzer:
        return SuctionAnalyzer(**settings.of(SuctionSettings))

    def advertise(self) -> None:
        self._topics = GraspTopics(self)
        # The subscriptions outlast deactivation. New ones would take an old latched mesh for the newest.
        self.create_subscription(Mesh, "mesh", lambda mesh: self._receive(mesh, False), 10, raw=True)
        self._following = self.every(LOOK_PERIOD, self._follow_latched_publishers)

    def connect(self) -> None:
        self._active = True
        self.changing(self.settings, set())

    def disconnect(self) -> None:
        if self._active:
            self._ask("", self.settings, "the node is not active")
        self._active = False

    def diagnosis(self) -> tuple[bytes, str, dict[str, object]]:
        status = self._topics.status
        level = DiagnosticStatus.WARN if status.level == DiagnosticStatus.ERROR else DiagnosticStatus.OK
        return (
            level,
            status.message,
            {"received": self._request.number, "dropped": self._dropped, "latency_ms": self._latency},
        )

    def changing(self, settings: GripperNodeSettings, names: set[str]) -> None:
        if "mesh" in names or settings.mesh != self._named:
            self._source = self._named = settings.mesh
            self._last_heard = None
        if self._active:
            self._ask(self._source, settings)

    def serve(self) -> None:
        while not self.halt.is_set():
            if not self._waiting.wait(0.1):
                continue
            with self._lock:
                if self.halt.is_set():
                    return
                self._waiting.clear()
                request = self._request
            if request.source:
                self._answer(request)
                if not request.withdrawn.is_set():
                    self._latency = round(1e3 * (time.monotonic() - request.began))

    def _follow_latched_publishers(self) -> None:
        """A plain subscriber misses a mesh latched before it came, and a latched one hears no plain publisher."""
        offers = [each.qos_profile.durability for each in self.get_publishers_info_by_topic("mesh")]
        if DurabilityPolicy.TRANSIENT_LOCAL in offers:
            self.create_subscription(Mesh, "mesh", lambda mesh: self._receive(mesh, True), LATCHED, raw=True)
            self._following.cancel()

    def _receive(self, mesh: Any, latched: bool) -> None:
        arrays = mesh_arrays(mesh)
        heard, before = mesh_hash(*arrays), self._last_heard
        # Both subscriptions hear a latched publisher, and that is one request.
        self._last_heard = None if before == (heard, not latched) else (heard, latched)
        if self._last_heard:
            self._source = arrays
            if self._active:
                self._ask(arrays, self.settings)

    def _ask(self, source: Source, settings: GripperNodeSettings, why_none: str = "no mesh yet") -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=settings.frame_id)
        with self._lock:
            self._dropped += self._topics.status.message == "busy"
            self._request.withdrawn.set()
            self._request = Request(self._request.number + bool(source), source, header)
            self._request.sha256 = "" if isinstance(source, str) else mesh_hash(*source)
            self._topics.report("busy" if source else "none", "" if source else why_none, **self._request.facts())
            self._topics.clear(header)
            self._waiting.set()

    def _answer(self, request: Request) -> None:
        try:
            with interruptible(request.withdrawn):
                if isinstance(request.source, str):
                    path = _resolve(request.source)
                    request.sha256 = file_hash(path)
                    part = self.worker.analyze_part(read_part(path, self.settings.unit))
                else:
                    part = self.worker.analyze_part(part_of(*request.source))
                grasps = PoseArray(header=request.header, poses=[tip_pose(grasp) for grasp in part.grasps])
                messages = grasps, mesh_bytes(*part.solid), part_markers(part, request.header)
            with self._lock:
                if not request.withdrawn.is_set():
                    self._topics.show(*messages)
                    quality = " ".join(f"{grasp.quality:.3f}" for grasp in part.grasps)
                    facts = {**request.facts(), "unit": part.unit, "unit_source": part.unit_source, "quality": quality}
                    self._topics.report("ok" if part.grasps else "none", part.cause, **facts)
                    self.get_logger().info(summary(request.name, part))
        except Interrupted:
            pass
        except Exception as error:
            with self._lock:
                if not request.withdrawn.is_set():
                    self._topics.clear(request.header)
                    self._topics.report("error", describe(error), **request.facts())
                    self.get_logger().error(describe(error))


def _resolve(name: str) -> Path:
    if name.startswith("package://"):
        from ament_index_python import get_package_share_directory

        package, _, rest = name.removeprefix("package://").partition("/")
        try:
            return Path(get_package_share_directory(package)) / unquote(rest)
        except (KeyError, OSError, ValueError):
            raise InputError(f"{name}: no package '{package}' is found: source its workspace") from None
    return Path(unquote(name.removeprefix("file://")) if name.startswith("file://") else name).expanduser()
