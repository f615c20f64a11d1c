"""The node executables. `python -m pcn_ros.ros.main NAME` runs one too."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pcn_ros.errors import MissingDependencyError, PcnError
from pcn_ros.process import keep_freed_memory, loading
from pcn_ros.ros import dds

if TYPE_CHECKING:
    from pcn_ros.ros.lifecycle import ManagedNode

STOP_TIMEOUT = 3.0  # seconds


@contextmanager
def ros_session(arguments: list[str]) -> Iterator[threading.Event]:
    """`_rclpy_session` with our DDS profile, for nodes that start at any time. Ctrl-C sets the event."""
    shutdown_requested = _catch_shutdown_signals()
    with _rclpy_session(arguments), dds.applied_profile():
        yield shutdown_requested


@contextmanager
def _rclpy_session(arguments: list[str]) -> Iterator[None]:
    """Start rclpy without its signal handlers, so that nothing is torn down until the caller is done."""
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise MissingDependencyError(
            f"ROS 2 does not load ({error}): source your distribution, or install pcn_ros with the extra [ros]"
        ) from None
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        one_line = " ".join(str(error).split())
        raise PcnError(f"ROS does not start: {one_line}") from None
    try:
        yield
    finally:
        rclpy.try_shutdown()
        # `loading` hid the node from the garbage collector. DDS frees its shared memory only if the node is collected.
        gc.unfreeze()


def _catch_shutdown_signals() -> threading.Event:
    shutdown_requested = threading.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, SIGHUP is ignored and must stay so.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    for signal_number in signals:
        signal.signal(signal_number, lambda *_: shutdown_requested.set())
    return shutdown_requested


def run_node(name: str) -> int:
    """Run the node of the module `pcn_ros.ros.<name>` until it is stopped, and return the exit status."""
    # The nodes share a few cores, and idle maths threads would spin on them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    keep_freed_memory()
    shutdown_requested = _catch_shutdown_signals()
    threading.Thread(target=_exit_if_slow_to_stop, args=[shutdown_requested], daemon=True).start()
    try:
        with _rclpy_session(sys.argv):
            with loading():
                node = _create_node(name)
            succeeded = node.run(shutdown_requested)
            return 0 if succeeded else 1
    except PcnError as error:
        print(f"{name}_node: {error}", file=sys.stderr)
        return 1


def _exit_if_slow_to_stop(shutdown_requested: threading.Event) -> None:
    """Loading a model cannot be interrupted, and launch kills a node that takes 5 s to stop. A node stores nothing."""
    shutdown_requested.wait()
    time.sleep(STOP_TIMEOUT)
    os._exit(0)


def _create_node(name: str) -> "ManagedNode[Any, Any]":
    """Only this node's module is imported: replay starts faster without PyTorch."""
    module = import_module(f"pcn_ros.ros.{name}")
    node_class = getattr(module, f"{name.title()}Node")
    # The profile's file exists only for this moment, so a node that is killed later does not leave it behind.
    with dds.applied_profile():
        return node_class(f"{name}_node")


def replay() -> int:
    return run_node("replay")


def segmentation() -> int:
    return run_node("segmentation")


def completion() -> int:
    return run_node("completion")


def merge() -> int:
    return run_node("merge")


def gripper() -> int:
    return run_node("gripper")


if __name__ == "__main__":
    sys.exit(run_node(sys.argv.pop(1)))
