"""The base of every node: it starts itself, says why a transition failed, and takes new parameters while running."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.timer import Timer

from pcn_ros.errors import PcnError
from pcn_ros.process import loading
from pcn_ros.reporting import OncePerCause
from pcn_ros.ros.diagnostics import Diagnosis, key_values
from pcn_ros.ros.parameters import declare_settings, read_settings
from pcn_ros.settings import NodeSettings

SettingsT = TypeVar("SettingsT", bound=NodeSettings)
WorkerT = TypeVar("WorkerT")

DIAGNOSTICS_PERIOD = 1.0  # seconds
DIAGNOSTICS_QOS_DEPTH = 10
POLL_PERIOD = 0.1  # seconds that a loop may block before it checks whether to stop


def describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, PcnError) else f"unexpected {type(error).__name__}: {error}"


class ManagedNode(LifecycleNode, Generic[SettingsT, WorkerT]):
    """A lifecycle node around a worker: the library object that does the node's job.

    configure    `build_worker`
    activate     `create_publishers` (the first time), `connect_inputs`, then `work` in the worker thread
    deactivate   `disconnect_inputs`, then the worker thread ends
    a parameter  `build_worker`, `on_settings_accepted`, the worker thread ends, `hand_over_to`, and it starts again

    Everything but `work` runs in the executor's thread.
    """

    settings_class: type[SettingsT]
    # These two exist once the node is configured.
    settings: SettingsT
    worker: WorkerT

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.stop_work = threading.Event()
        self._failed = False
        self._has_publishers = False
        self._worker_thread: threading.Thread | None = None
        self.warn_once = OncePerCause(lambda text: self.get_logger().warning(text))
        declare_settings(self, self.settings_class)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._answer_invalid_transitions()
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", DIAGNOSTICS_QOS_DEPTH)
        self.create_steady_timer(DIAGNOSTICS_PERIOD, self._publish_diagnostics)

    # What a node implements.

    def build_worker(self, settings: SettingsT) -> WorkerT:
        raise NotImplementedError

    def work(self) -> None:
        """The worker thread's loop. It must return soon after `stop_work` is set."""
        raise NotImplementedError

    def create_publishers(self) -> None:
        """Called once, on the first activation, so that others can take a publisher as a sign of a ready node."""
        raise NotImplementedError

    def connect_inputs(self) -> None:
        """Start taking input. Called on each activation, before the worker thread starts."""

    def disconnect_inputs(self) -> None:
        """Stop taking input. Called before the worker thread ends, and also on a node that was never active."""

    def on_settings_accepted(self, settings: SettingsT, changed_names: set[str]) -> None:
        """A worker has been built for these settings. The old one has been told to stop, but may still be running."""

    def hand_over_to(self, worker: WorkerT, settings: SettingsT) -> None:
        """Any old worker has stopped, and this one is about to take its place."""

    def diagnose(self) -> Diagnosis:
        """What to report on /diagnostics while active."""
        return Diagnosis(DiagnosticStatus.OK, "ok", {})

    # What a node may use.

    @property
    def is_active(self) -> bool:
        return self._worker_thread is not None

    @property
    def is_configured(self) -> bool:
        return hasattr(self, "worker")

    def create_steady_timer(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """A timer on the machine's clock, since simulated time stands still until a bag plays."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def run(self, shutdown_requested: threading.Event) -> bool:
        """Spin until the event is set. Returns False if the node could not start, or could not go on."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        try:
            if read_settings(self, self.settings_class).autostart and not self._configure_and_activate():
                return False
            while not shutdown_requested.is_set() and not self._failed:
                try:
                    executor.spin_once(timeout_sec=POLL_PERIOD)
                except Exception as error:
                    # rclpy itself raises on some messages, such as one whose frame_id is not UTF-8.
                    self.warn_once(f"skipped a message: {describe_error(error)}")
        finally:
            self._deactivate()
            executor.shutdown()
            self.destroy_node()
        return not self._failed

    # The lifecycle's transitions.

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self._try_transition("configure", self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self._try_transition("activate", self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self._try_transition("deactivate", self._deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return self._try_transition("clean up", self._clean_up)

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self._try_transition("shut down", self._deactivate)

    def _answer_invalid_transitions(self) -> None:
        """Before Kilted, rclpy raises on a transition that the state does not have, and its caller waits for ever."""
        (service,) = (service for service in self.services if service.srv_type is ChangeState)
        change_state: Any = service.callback

        def answer(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                return ChangeState.Response(success=False)

        service.callback = answer

    def _try_transition(self, name: str, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy would swallow an exception from a transition, so log it here."""
        try:
            transition()
        except Exception as error:
            self.get_logger().error(f"cannot {name}: {describe_error(error)}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure_and_activate(self) -> bool:
        success = TransitionCallbackReturn.SUCCESS
        with loading():
            return self.trigger_configure() == success and self.trigger_activate() == success

    def _configure(self) -> None:
        self._replace_worker(read_settings(self, self.settings_class), changed_names=set())

    def _activate(self) -> None:
        if not self._has_publishers:
            self.create_publishers()
            self._has_publishers = True
        self.connect_inputs()
        self._start_worker_thread()

    def _deactivate(self) -> None:
        self.stop_work.set()
        self.disconnect_inputs()
        self._join_worker_thread()

    def _clean_up(self) -> None:
        del self.worker

    # Parameters and diagnostics.

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = [parameter for parameter in parameters if parameter.name in self.settings_class.model_fields]
        try:
            settings = read_settings(self, self.settings_class, changes)
            if changes and self.is_configured:
                self._replace_worker(settings, {change.name for change in changes})
        except Exception as error:
            return SetParametersResult(successful=False, reason=describe_error(error))
        return SetParametersResult(successful=True)

    def _replace_worker(self, settings: SettingsT, changed_names: set[str]) -> None:
        """The old worker goes on until the new one is built. If building fails, nothing changes."""
        worker = self.build_worker(settings)
        was_active = self.is_active
        self.stop_work.set()
        self.on_settings_accepted(settings, changed_names)
        self._join_worker_thread()
        self.hand_over_to(worker, settings)
        self.settings = settings
        self.worker = worker
        self.warn_once.forget()
        if was_active:
            self._start_worker_thread()

    def _publish_diagnostics(self) -> None:
        diagnosis = self.diagnose() if self.is_active else Diagnosis(DiagnosticStatus.WARN, "not active", {})
        status = DiagnosticStatus(
            level=diagnosis.level,
            name=f"{self.get_namespace().rstrip('/')}/{self.get_name()}",
            message=diagnosis.message,
            values=key_values(diagnosis.values),
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics_publisher.publish(report)

    # The worker thread.

    def _start_worker_thread(self) -> None:
        self.stop_work.clear()
        self._worker_thread = threading.Thread(target=self._work_or_fail)
        self._worker_thread.start()

    def _join_worker_thread(self) -> None:
        """`stop_work` must be set first."""
        if self._worker_thread:
            self._worker_thread.join()
        self._worker_thread = None

    def _work_or_fail(self) -> None:
        try:
            self.work()
        except Exception as error:
            self.get_logger().error(describe_error(error))
            self._failed = True
