import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Annotated

import typer

from pcn_ros.cli.console import remark
from pcn_ros.cli.options import with_settings
from pcn_ros.cli.pages import Browser, Port, open_browser
from pcn_ros.errors import PcnError
from pcn_ros.settings import BagSettings, CompleterSettings, SensorSettings

STOP_SECONDS = 10


class DemoSettings(BagSettings, SensorSettings, CompleterSettings):
    pass


@with_settings(DemoSettings)
def demo(
    settings: DemoSettings,
    source: Annotated[
        str, typer.Argument(help="A KITTI folder, a bag or a cloud file. demo: a simulated street.")
    ] = "demo",
    port: Port = 8080,
    browser: Browser = True,
) -> None:
    """Run the three nodes and watch their topics in a browser. All of it stays on this machine."""
    from pcn_ros.ros import dds
    from pcn_ros.ros.main import ros_session
    from pcn_ros.sources import DEMO, open_source

    if source != DEMO:
        open_source(source, settings.bag_topic)
    title = "Simulated street: not real sensor data" if source == DEMO else f"Recording: {source}"
    parameters = {
        "replay": {"source": source, **settings.of(BagSettings)},
        "segmentation": settings.of(SensorSettings),
        "completion": {**settings.of(CompleterSettings), **settings.of(SensorSettings)},
    }
    dds.isolate()
    with ros_session([]) as stop, _nodes(parameters) as nodes:
        from pcn_ros.ros.watcher import Watcher
        from pcn_ros.viewer.street import StreetView

        view = StreetView(title, port)
        watcher = Watcher(view)
        print(f"{title}\nWatch at {view.url} (ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']}). Ctrl-C stops.", flush=True)
        if browser:
            open_browser(view.url)
        try:
            while not stop.is_set():
                watcher.spin_once()
                if ended := [name for name, node in nodes.items() if node.poll() is not None and not stop.is_set()]:
                    raise PcnError(f"{ended[0]}_node stopped; its reason is above")
        finally:
            watcher.close()
            view.close()
    remark("Messages heard: " + (", ".join(f"{count} on {topic}" for topic, count in watcher.heard.items()) or "none"))


@contextmanager
def _nodes(parameters: dict[str, dict[str, object]]) -> Iterator[dict[str, "subprocess.Popen[bytes]"]]:
    """The launch file's nodes, with its parameter file."""
    nodes = {}
    try:
        for name, values in parameters.items():
            command = [sys.executable, "-m", "pcn_ros.ros.main", name, "--ros-args"]
            command += ["--params-file", str(files("pcn_ros") / "config/completion.yaml")]
            for key, value in values.items():
                # ROS reads each value as YAML, of which JSON is a part; so a path stays text.
                command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
            nodes[name] = subprocess.Popen(command)
        yield nodes
    finally:
        for node in nodes.values():
            node.terminate()
        for node in nodes.values():
            try:
                node.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                node.kill()
