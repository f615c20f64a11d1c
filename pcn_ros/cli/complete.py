from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pcn_ros.classes import CLASSES
from pcn_ros.cli.console import play_with_progress, progress_bar, remark
from pcn_ros.cli.options import with_settings
from pcn_ros.errors import InputError, SettingsError
from pcn_ros.process import loading
from pcn_ros.settings import BagSettings, PipelineSettings, SegmenterSettings

if TYPE_CHECKING:
    from pcn_ros.io.recording import Event
    from pcn_ros.lidar.pipeline import Result


class CompleteSettings(BagSettings, SegmenterSettings, PipelineSettings):
    pass


@with_settings(CompleteSettings)
def complete(
    settings: CompleteSettings,
    source: Annotated[str, typer.Argument(help="A cloud file (.bin, .pcd, .ply, .npy), a KITTI folder or a bag.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A cloud file for one scan, or a new folder.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each scan's objects as a line of JSON.")] = False,
    cluster: Annotated[bool, typer.Option("--cluster", help="Treat each cloud as one object.")] = False,
    kind: Annotated[
        Literal["bag", "pcd", "ply", "npy", "bin"] | None,
        typer.Option("--format", help="What a new folder holds. Default: bag for a bag, else pcd."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing output file.")] = False,
) -> None:
    """Segment scans, and track and complete their objects. Every measured point is kept."""
    if not (output or as_json):
        raise SettingsError("give -o for the completed clouds, --json for the objects, or both")
    from pcn_ros.io.saving import saver
    from pcn_ros.sources import is_bag, open_source

    recording, from_bag = open_source(source, settings.bag_topic), is_bag(Path(source).expanduser())
    # Files of one object each have no times, and are seldom one object's.
    settings = settings.model_copy(update={"track": settings.track and (from_bag or not cluster)})
    found: Counter[str] = Counter()
    numbers = count()

    def note(result: "Result") -> None:
        found.update(CLASSES[class_id] for class_id in result.class_ids)
        if as_json:
            from pcn_ros.lidar.report import json_line

            print(json_line(result, next(numbers)), flush=True)

    kind = kind or ("bag" if from_bag else "pcd")
    with ExitStack() as stack:
        save = output and stack.enter_context(saver(output, kind, recording.scans, "/completed", force))
        played = play_with_progress(recording, stack.enter_context(progress_bar()), "Completing")
        events = _completed(played, settings, cluster, source, note)
        if save:
            save(events)
        else:
            deque(events, maxlen=0)
    objects = ", ".join(f"{number} {label}" for label, number in found.most_common()) or "nothing"
    summary = f"{output or source}: {recording.scans} scan{'s' * (recording.scans != 1)}; completed {objects}"
    (remark if as_json else print)(summary)


def _completed(
    events: Iterator["Event"],
    settings: CompleteSettings,
    one_object: bool,
    source: str,
    note: Callable[["Result"], None],
) -> Iterator["Event"]:
    with loading():
        from pcn_ros.cloud import Scan, field_names
        from pcn_ros.lidar.pipeline import Pipeline
        from pcn_ros.lidar.segmentation.segmenter import NO_CLUSTER, Segmenter

    segmenter = Segmenter(**settings.of(SegmenterSettings))
    pipeline = Pipeline(**{**settings.of(PipelineSettings), "ignore_ids": [NO_CLUSTER, *settings.ignore_ids]})
    advice = ""
    for event in events:
        if isinstance(scan := event.content, Scan):
            grouped = one_object or settings.id_field or "cluster_id" in field_names(scan.rows)
            try:
                rows = scan.rows if grouped else segmenter.step(scan.rows, keep_all=True)
                result = pipeline.step(rows, scan.stamp, scan.frame, one_object)
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
            if grouped and result.advice and not advice:
                advice = f"{result.advice} (leave out --cluster)" if one_object else result.advice
                remark(f"{source}: {advice}")
            note(result)
            event = replace(event, content=result.scan)
        yield event
