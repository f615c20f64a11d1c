from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import remark
from pcn_ros.cli.options import with_settings
from pcn_ros.cli.pages import Browser, Port, serve
from pcn_ros.errors import OutputError
from pcn_ros.settings import CupSettings, MethodSettings, PartSettings, SuctionSettings


class AnnotateSettings(MethodSettings, CupSettings, PartSettings):
    pass


@with_settings(AnnotateSettings)
def annotate(
    settings: AnnotateSettings,
    part: Annotated[Path, typer.Argument(help="A mesh file, or a label file to go on with.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of label files, or one .npz file.")] = Path(
        "labels"
    ),
    port: Port = 8080,
    browser: Browser = True,
) -> None:
    """Correct a part's computed labels in a browser, to train on. Each click is saved at once."""
    from pcn_ros.io.labels import SUFFIX, is_label_file
    from pcn_ros.suction.annotation import Annotation
    from pcn_ros.viewer.annotate import AnnotateView

    path = next((each for each in (part, output) if is_label_file(each)), output / f"{part.name}{SUFFIX}")
    if path != part and path.exists():
        _check_same(settings, part, path)
    elif path != part:
        _start(settings, part, path)
    annotation = Annotation(path)
    remark(f"FaceLabels: {path}")
    try:
        serve(AnnotateView(annotation, port), browser)
    finally:
        if annotation.unsaved:
            remark(f"{path} could not be written: the edits are in {annotation.rescue()}")


def _start(settings: AnnotateSettings, part: Path, path: Path) -> None:
    from pcn_ros.suction.analyse import SuctionAnalyzer
    from pcn_ros.suction.annotation import starting_labels

    analyzer = SuctionAnalyzer(**settings.of(SuctionSettings))
    starting_labels(analyzer.analyze(part, settings.unit), analyzer, part.name).save(path)


def _check_same(settings: AnnotateSettings, part: Path, path: Path) -> None:
    """Labels are reopened only for the file, unit and cup that they were made for."""
    import numpy as np

    from pcn_ros.io.labels import FaceLabels
    from pcn_ros.io.parts import file_hash, read_part

    labels = FaceLabels.load(path)
    same = labels.sha256 == file_hash(part)
    same &= settings.cup_diameter in (labels.cup_diameter, CupSettings().cup_diameter)
    if same and settings.unit:
        given = read_part(part, settings.unit)
        same = np.isclose(np.ptp(given.vertices[given.faces]), np.ptp(labels.vertices), rtol=0.2).item()
    if not same:
        raise OutputError(f"{path} is for another file, unit or cup: open it by its own name, or choose another -o")
