"""The base of every node: it starts itself, says why a transition failed, and takes new parameters while running."""

import re
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter

from pcn_ros.errors import PcnError
from pcn_ros.process import loading
from pcn_ros.ros import parameters
from pcn_ros.settings import NodeSettings

SettingsT = TypeVar("SettingsT", bound=NodeSettings)
WorkerT = TypeVar("WorkerT")
MAX_REMEMBERED = 100
DIAGNOSTICS_PERIOD = 1.0


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, PcnError) else f"unexpected {type(error).__name__}: {error}"


class ManagedNode(LifecycleNode, Generic[SettingsT, WorkerT]):
    """Configuring builds the worker. While active, `serve` runs in a thread of its own."""

    kind: type[SettingsT]
    settings: SettingsT
    worker: WorkerT

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.halt = threading.Event()
        self.failed = self._advertised = False
        self._thread: threading.Thread | None = None
        self._said: deque[str] = deque(maxlen=MAX_REMEMBERED)
        parameters.declare(self, self.kind)
        self.add_on_set_parameters_callback(self._change)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(DIAGNOSTICS_PERIOD, self._diagnose)

    def build(self, settings: SettingsT) -> WorkerT:
        raise NotImplementedError

    def serve(self) -> None:
        """Work until `halt` is set."""
        raise NotImplementedError

    def advertise(self) -> None:
        """Make the publishers. It is done once, when first activated, so that a publisher means a ready node."""
        raise NotImplementedError

    def connect(self) -> None:
        """Make the subscriptions."""

    def disconnect(self) -> None:
        """Drop the subscriptions."""

    def changing(self, settings: SettingsT, names: set[str]) -> None:
        """These parameters have been accepted, and the old worker is about to be stopped."""

    def succeed(self, worker: WorkerT) -> None:
        """The old worker has stopped, and this one is about to take its place."""

    def diagnosis(self) -> tuple[bytes, str, dict[str, object]]:
        """While active: a level, a message and figures for /diagnostics."""
        return DiagnosticStatus.OK, "ok", {}

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """By the machine's clock, since simulated time stands still until a bag plays."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def warn_once(self, text: str) -> None:
        """Once for each cause: texts that differ only in their numbers are one."""
        cause = re.sub(r"\d+", "", text)
        if cause not in self._said:
            self._said.append(cause)
            self.get_logger().warning(text)

    def run(self, stop: threading.Event) -> bool:
        """Spin until asked to stop. False: the node could not start, or could not go on."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        try:
            if parameters.read(self, self.kind, []).autostart:
                success = TransitionCallbackReturn.SUCCESS
                with loading():
                    self.failed = self.trigger_configure() != success or self.trigger_activate() != success
            while not stop.is_set() and not self.failed:
                try:
                    executor.spin_once(timeout_sec=0.1)
                except Exception as error:
                    # rclpy itself raises on some messages, such as one whose frame_id is not UTF-8.
                    self.warn_once(f"skipped a message: {describe(error)}")
        finally:
            self._stop()
            executor.shutdown()
            self.destroy_node()
        return not self.failed

    def on_configure(self, state: Any) -> Any:
        return self._transition("configure", lambda: self._rebuild(parameters.read(self, self.kind, []), set()))

    def on_activate(self, state: Any) -> Any:
        return self._transition("activate", self._start)

    def on_deactivate(self, state: Any) -> Any:
        return self._transition("deactivate", self._stop)

    def on_cleanup(self, state: Any) -> Any:
        return self._transition("clean up", lambda: delattr(self, "worker"))

    def on_shutdown(self, state: Any) -> Any:
        return self._transition("shut down", self._stop)

    def _diagnose(self) -> None:
        level, message, values = self.diagnosis() if self._thread else (DiagnosticStatus.WARN, "not active", {})
        name = f"{self.get_namespace().rstrip('/')}/{self.get_name()}"
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        report = DiagnosticArray(status=[DiagnosticStatus(level=level, name=name, message=message, values=pairs)])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _transition(self, name: str, action: Callable[[], None]) -> Any:
        try:
            action()
        except Exception as error:
            self.get_logger().error(f"cannot {name}: {describe(error)}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _rebuild(self, settings: SettingsT, names: set[str]) -> None:
        """The old worker serves on until the new one is built, and stays if it cannot be."""
        worker, active = self.build(settings), self._thread is not None
        self.halt.set()
        self.changing(settings, names)
        self._join()
        self.succeed(worker)
        self.settings, self.worker = settings, worker
        self._said.clear()
        if active:
            self._launch()

    def _change(self, changes: list[Parameter]) -> SetParametersResult:
        ours = [each for each in changes if each.name in self.kind.model_fields]
        try:
            settings = parameters.read(self, self.kind, ours)
            if ours and hasattr(self, "worker"):
                self._rebuild(settings, {each.name for each in ours})
        except Exception as error:
            return SetParametersResult(successful=False, reason=describe(error))
        return SetParametersResult(successful=True)

    def _start(self) -> None:
        if not self._advertised:
            self.advertise()
            self._advertised = True
        self.connect()
        self._launch()

    def _stop(self) -> None:
        self.halt.set()
        self.disconnect()
        self._join()

    def _launch(self) -> None:
        self.halt.clear()
        self._thread = threading.Thread(target=self._serve_or_fail)
        self._thread.start()

    def _join(self) -> None:
        self.halt.set()
        if self._thread:
            self._thread.join()
        self._thread = None

    def _serve_or_fail(self) -> None:
        try:
            self.serve()
        except Exception as error:
            self.get_logger().error(describe(error))
            self.failed = True
