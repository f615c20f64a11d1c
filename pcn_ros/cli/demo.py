"""`pcn_ros demo`: run the replay, segmentation and completion nodes, and show their output."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Annotated

import typer

from pcn_ros.cli.console import log
from pcn_ros.cli.options import with_settings
from pcn_ros.cli.pages import DEFAULT_PORT, BrowserOption, PortOption, open_browser
from pcn_ros.errors import PcnError
from pcn_ros.settings import BagSettings, CompleterSettings, SegmenterModelOption, SensorSettings

STOP_TIMEOUT_SECONDS = 10  # a node that takes longer to stop is killed


class DemoSettings(BagSettings, SegmenterModelOption, SensorSettings, CompleterSettings):
    """The settings that this command takes as options."""


@with_settings(DemoSettings)
def demo(
    settings: DemoSettings,
    source: Annotated[
        str, typer.Argument(help="A KITTI folder, a bag or a cloud file. demo: a simulated street.")
    ] = "demo",
    port: PortOption = DEFAULT_PORT,
    browser: BrowserOption = True,
) -> None:
    """Run the three nodes and watch their topics in a browser. All of it stays on this machine."""
    from pcn_ros.ros import dds
    from pcn_ros.ros.main import ros_session
    from pcn_ros.sources import DEMO, open_source

    if source == DEMO:
        title = "Simulated street: not real sensor data"
    else:
        open_source(source, settings.bag_topic)  # refuse a bad source before any node starts
        title = f"Recording: {source}"
    parameters_by_node = {
        "replay": {"source": source, **settings.of(BagSettings)},
        "segmentation": {"model": settings.segmenter, "device": settings.device, **settings.of(SensorSettings)},
        "completion": {**settings.of(CompleterSettings), **settings.of(SensorSettings)},
    }
    dds.isolate()
    with ros_session([]) as stop, _running_nodes(parameters_by_node) as processes:
        from pcn_ros.ros.viewer_node import ViewerNode
        from pcn_ros.viewer.street import StreetView

        view = StreetView(title, port)
        watcher = ViewerNode(view)
        print(f"{title}\nWatch at {view.url} (ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']}). Ctrl-C stops.", flush=True)
        if browser:
            open_browser(view.url)
        try:
            while not stop.is_set():
                watcher.spin_once()
                for name, process in processes.items():
                    # Ctrl-C reaches the nodes too, so one that has exited since is not a failure.
                    if process.poll() is not None and not stop.is_set():
                        raise PcnError(f"{name}_node stopped; its reason is above")
        finally:
            watcher.close()
            view.close()
    message_counts = ", ".join(f"{count} on {topic}" for topic, count in watcher.message_counts.items())
    log(f"Messages heard: {message_counts or 'none'}")


@contextmanager
def _running_nodes(parameters_by_node: dict[str, dict[str, object]]) -> Iterator[dict[str, "subprocess.Popen[bytes]"]]:
    """Start each node in a process of its own, yield the processes by name, and stop them all at the end."""
    processes = {}
    try:
        for name, parameters in parameters_by_node.items():
            processes[name] = subprocess.Popen(_node_command(name, parameters))
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            try:
                process.wait(STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _node_command(name: str, parameters: dict[str, object]) -> list[str]:
    """Run a node with the launch file's parameter file, overridden by `parameters`."""
    parameter_file = files("pcn_ros") / "config/completion.yaml"
    command = [sys.executable, "-m", "pcn_ros.ros.main", name, "--ros-args", "--params-file", str(parameter_file)]
    for key, value in parameters.items():
        # ROS parses each value as YAML. JSON is valid YAML, and its quotes keep a path such as 0005 a string.
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    return command
