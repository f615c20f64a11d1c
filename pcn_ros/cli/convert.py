"""`pcn_ros convert`: write any source of scans as a ROS 2 bag."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import play_with_progress, progress_bar
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import BagSettings


@with_settings(BagSettings)
def convert(
    settings: BagSettings,
    source: Annotated[str, typer.Argument(help="A KITTI folder, or any other source of scans.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new bag's folder.")],
) -> None:
    """Turn a KITTI folder into a bag that `ros2 bag play` plays."""
    from pcn_ros.io.recording import SCAN_TOPIC
    from pcn_ros.io.saving import scan_writer
    from pcn_ros.sources import open_source

    recording = open_source(source, settings.bag_topic)
    with scan_writer(output, "bag", recording.scans, SCAN_TOPIC) as save, progress_bar() as bar:
        save(play_with_progress(recording, bar, "Converting"))
    print(f"{output}: {recording.scans} scans on {SCAN_TOPIC}")
