from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pcn_ros.classes import CLASSES
from pcn_ros.cli.console import play_with_progress, progress_bar, remark
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import BagSettings, PipelineSettings, SegmenterSettings

if TYPE_CHECKING:
    from pcn_ros.io.recording import Event


class CompleteSettings(BagSettings, SegmenterSettings, PipelineSettings):
    pass


@with_settings(CompleteSettings)
def complete(
    settings: CompleteSettings,
    source: Annotated[str, typer.Argument(help="A cloud file (.bin, .pcd, .ply, .npy), a KITTI folder or a bag.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A cloud file for one scan, or a new folder.")],
    cluster: Annotated[bool, typer.Option("--cluster", help="Treat each cloud as one object.")] = False,
    kind: Annotated[
        Literal["bag", "pcd", "ply", "npy", "bin"] | None,
        typer.Option("--format", help="What a new folder holds. Default: bag for a bag, else pcd."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing output file.")] = False,
) -> None:
    """Segment scans and complete their objects. Every measured point is kept."""
    from pcn_ros.io.saving import saver
    from pcn_ros.sources import is_bag, open_source

    recording = open_source(source, settings.bag_topic)
    kind = kind or ("bag" if is_bag(Path(source)) else "pcd")
    found: Counter[str] = Counter()
    with saver(output, kind, recording.scans, "/completed", force) as save, progress_bar() as bar:
        save(_completed(play_with_progress(recording, bar, "Completing"), settings, cluster, source, found))
    objects = ", ".join(f"{count} {label}" for label, count in found.most_common()) or "nothing"
    print(f"{output}: {recording.scans} scan{'s' * (recording.scans != 1)}; completed {objects}")


def _completed(
    events: Iterator["Event"], settings: CompleteSettings, one_object: bool, source: str, found: Counter[str]
) -> Iterator["Event"]:
    from pcn_ros.errors import InputError
    from pcn_ros.lidar.pipeline import Pipeline
    from pcn_ros.lidar.segment import NO_CLUSTER, Segmenter
    from pcn_ros.rows import Scan, names

    segmenter = Segmenter(**settings.of(SegmenterSettings))
    pipeline = Pipeline(**{**settings.of(PipelineSettings), "ignore_ids": [NO_CLUSTER, *settings.ignore_ids]})
    advice = ""
    for event in events:
        if isinstance(scan := event.content, Scan):
            grouped = one_object or settings.id_field or "cluster_id" in names(scan.rows)
            rows = scan.rows if grouped else segmenter.step(scan.rows, keep_all=True)
            try:
                result = pipeline.step(rows, scan.stamp, scan.frame, one_object)
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
            if grouped and result.advice and not advice:
                advice = f"{result.advice} (leave out --cluster)" if one_object else result.advice
                remark(f"{source}: {advice}")
            found.update(CLASSES[class_id] for class_id in result.class_ids)
            event = replace(event, content=result.scan)
        yield event
