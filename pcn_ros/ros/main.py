"""The node executables. `python -m pcn_ros.ros.main NAME` runs one too."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from pcn_ros.errors import MissingDependencyError, PcnError
from pcn_ros.process import keep_freed_memory, loading
from pcn_ros.ros import dds


@contextmanager
def ros_session(arguments: list[str]) -> Iterator[threading.Event]:
    """Start rclpy, and yield an event that Ctrl-C sets. Nothing is torn down until the caller is done."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stop.set())
    dds.apply_profile()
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
        raise PcnError(f"ROS does not start: {' '.join(str(error).split())}") from None
    try:
        yield stop
    finally:
        rclpy.try_shutdown()
        # `loading` froze the node. Unless it is collected at exit, DDS leaves its shared memory behind.
        gc.unfreeze()


def run(name: str) -> int:
    # The nodes share a few cores, and idle maths threads would spin on them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    keep_freed_memory()
    try:
        with ros_session(sys.argv) as stop:
            with loading():
                node = getattr(import_module(f"pcn_ros.ros.{name}"), f"{name.title()}Node")(f"{name}_node")
            return 0 if node.run(stop) else 1
    except PcnError as error:
        print(f"{name}_node: {error}", file=sys.stderr)
        return 1


def replay() -> int:
    return run("replay")


def segmentation() -> int:
    return run("segmentation")


def completion() -> int:
    return run("completion")


def gripper() -> int:
    return run("gripper")


if __name__ == "__main__":
    sys.exit(run(sys.argv.pop(1)))
