"""`pcn_ros complete`: run the LiDAR pipeline on files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pcn_ros.classes import CLASSES
from pcn_ros.cli.console import log, play_with_progress, progress_bar
from pcn_ros.cli.options import with_settings
from pcn_ros.errors import InputError, SettingsError
from pcn_ros.process import loading
from pcn_ros.reporting import OncePerCause
from pcn_ros.settings import BagSettings, ClusteringSettings, FrameSettings, PipelineSettings, SegmenterModelOption

if TYPE_CHECKING:
    from pcn_ros.io.recording import RecordedMessage
    from pcn_ros.lidar.pipeline import Result

COMPLETED_TOPIC = "/completed"


class CompleteSettings(BagSettings, SegmenterModelOption, ClusteringSettings, PipelineSettings, FrameSettings):
    """The settings that this command takes as options."""


@with_settings(CompleteSettings)
def complete(
    settings: CompleteSettings,
    source: Annotated[str, typer.Argument(help="A cloud file (.bin, .pcd, .ply, .npy), a KITTI folder or a bag.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A cloud file for one scan, or a new folder.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each scan's objects as a line of JSON.")] = False,
    one_object: Annotated[bool, typer.Option("--cluster", help="Treat each cloud as one object.")] = False,
    folder_format: Annotated[
        Literal["bag", "pcd", "ply", "npy", "bin"] | None,
        typer.Option("--format", help="What a new folder holds. Default: bag for a bag, else pcd."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing output file.")] = False,
) -> None:
    """Segment scans, and track and complete their objects. Every measured point is kept."""
    if not (output or as_json):
        raise SettingsError("give -o for the completed clouds, --json for the objects, or both")
    from pcn_ros.io.saving import SaveEvents, scan_writer
    from pcn_ros.sources import is_bag, open_source

    recording = open_source(source, settings.bag_topic)
    source_is_bag = is_bag(Path(source).expanduser())
    if one_object and not source_is_bag:
        # Such files have no times, and seldom show the same object.
        settings = settings.model_copy(update={"track": False})
    if folder_format is None:
        folder_format = "bag" if source_is_bag else "pcd"

    reporter = _ResultReporter(as_json)
    with ExitStack() as stack:
        save: SaveEvents = _discard
        if output:
            save = stack.enter_context(scan_writer(output, folder_format, recording.scans, COMPLETED_TOPIC, force))
        bar = stack.enter_context(progress_bar())
        events = play_with_progress(recording, bar, "Completing")
        save(_complete_scans(events, settings, one_object, source, reporter))
    reporter.print_summary(str(output or source), recording.scans)


class _ResultReporter:
    """Counts the completed objects. With `as_json`, it also prints each scan's, and the summary goes to stderr."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._class_counts: Counter[str] = Counter()
        self._scan_index = 0

    def add(self, result: "Result") -> None:
        self._class_counts.update(CLASSES[class_id] for class_id in result.class_ids)
        if self._as_json:
            from pcn_ros.lidar.report import json_line

            print(json_line(result, self._scan_index), flush=True)
        self._scan_index += 1

    def print_summary(self, name: str, scan_count: int) -> None:
        scans = "1 scan" if scan_count == 1 else f"{scan_count} scans"
        objects = ", ".join(f"{count} {label}" for label, count in self._class_counts.most_common())
        summary = f"{name}: {scans}; completed {objects or 'nothing'}"
        if self._as_json:
            log(summary)
        else:
            print(summary)


def _complete_scans(
    events: Iterable["RecordedMessage"],
    settings: CompleteSettings,
    one_object: bool,
    source: str,
    reporter: _ResultReporter,
) -> Iterator["RecordedMessage"]:
    """Replace each scan with its completion, as it is asked for. Other events pass through."""
    with loading():
        from pcn_ros.cloud import Scan, field_names
        from pcn_ros.io.transform_buffer import TransformBuffer
        from pcn_ros.lidar.frames import Frames
        from pcn_ros.lidar.pipeline import Pipeline
        from pcn_ros.lidar.segmentation.segmenter import NO_CLUSTER, Segmenter
        from pcn_ros.sources import with_transforms_ahead

    segmenter = Segmenter(model=settings.segmenter, device=settings.device, **settings.of(ClusteringSettings))
    pipeline_settings = {**settings.of(PipelineSettings), "ignore_ids": [NO_CLUSTER, *settings.ignore_ids]}
    pipeline = Pipeline(**pipeline_settings)
    warn = OncePerCause(lambda text: log(f"{source}: {text}"))
    transforms = TransformBuffer()
    frames = Frames(transforms, warn)
    for event in with_transforms_ahead(events, transforms, warn):
        scan = event.content
        if not isinstance(scan, Scan):
            yield event
            continue
        is_segmented = one_object or settings.id_field or "cluster_id" in field_names(scan.rows)
        try:
            placement = frames.placement(scan, settings)
            pose = frames.pose(scan, settings, settings.odom_frame)
            clusters = scan.rows if is_segmented else segmenter.step(scan.rows, keep_all=True, placement=placement)
            result = pipeline.step(clusters, scan.stamp, scan.frame, one_object, pose=pose, placement=placement)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        if is_segmented and result.advice:
            warn(result.advice + (" (leave out --cluster)" if one_object else ""))
        reporter.add(frames.in_output_frame(result, settings.output_frame))
        yield replace(event, content=result.scan)


def _discard(events: Iterable["RecordedMessage"]) -> None:
    """Run through the events without saving them."""
    for _ in events:
        pass
