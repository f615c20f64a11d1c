"""`pcn_ros annotate`: edit a part's suction labels."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import log
from pcn_ros.cli.options import with_settings
from pcn_ros.cli.pages import DEFAULT_PORT, BrowserOption, PortOption, serve
from pcn_ros.errors import OutputError
from pcn_ros.settings import CupSettings, MethodSettings, PartSettings, SuctionSettings

DEFAULT_LABEL_FOLDER = Path("labels")


class AnnotateSettings(MethodSettings, CupSettings, PartSettings):
    """The settings that this command takes as options."""


@with_settings(AnnotateSettings)
def annotate(
    settings: AnnotateSettings,
    part: Annotated[Path, typer.Argument(help="A mesh file, or a label file to continue editing.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder of label files, or one .npz file.")
    ] = DEFAULT_LABEL_FOLDER,
    port: PortOption = DEFAULT_PORT,
    browser: BrowserOption = True,
) -> None:
    """Correct a part's computed labels in a browser, to train on. Each click is saved at once."""
    from pcn_ros.suction.annotation import LabelEditor
    from pcn_ros.viewer.annotate import AnnotateView

    label_path = _prepare_label_file(settings, part, output)
    annotation = LabelEditor(label_path)
    log(f"Labels: {label_path}")
    try:
        serve(AnnotateView(annotation, port), browser)
    finally:
        if annotation.unsaved:
            log(f"{label_path} could not be written: the edits are in {annotation.save_to_temporary_file()}")


def _prepare_label_file(settings: AnnotateSettings, part: Path, output: Path) -> Path:
    """Return the label file to edit, creating it if this part has none yet."""
    from pcn_ros.io.labels import LABEL_FILE_SUFFIX, is_label_file

    if is_label_file(part):
        return part
    label_path = output if is_label_file(output) else output / f"{part.name}{LABEL_FILE_SUFFIX}"
    if not label_path.exists():
        _create_labels(settings, part, label_path)
    elif not _labels_match(settings, part, label_path):
        raise OutputError(
            f"{label_path} is for another file, unit or cup: open it by its own name, or choose another -o"
        )
    return label_path


def _create_labels(settings: AnnotateSettings, part: Path, label_path: Path) -> None:
    from pcn_ros.suction.analyse import SuctionAnalyzer
    from pcn_ros.suction.annotation import initial_labels

    analyzer = SuctionAnalyzer(**settings.of(SuctionSettings))
    analysis = analyzer.analyze(part, settings.unit)
    initial_labels(analysis, analyzer, part.name).save(label_path)


def _labels_match(settings: AnnotateSettings, part: Path, label_path: Path) -> bool:
    """Whether existing labels were made for this file, and for the cup and the unit if those are given."""
    import numpy as np

    from pcn_ros.io.labels import FaceLabels
    from pcn_ros.io.parts import file_hash, read_part

    labels = FaceLabels.load(label_path)
    if labels.sha256 != file_hash(part):
        return False
    is_cup_given = settings.cup_diameter != CupSettings().cup_diameter
    if is_cup_given and settings.cup_diameter != labels.cup_diameter:
        return False
    if not settings.unit:
        return True
    # A label file does not record the unit, so compare the sizes.
    mesh = read_part(part, settings.unit)
    return bool(np.isclose(np.ptp(mesh.vertices[mesh.faces]), np.ptp(labels.vertices), rtol=0.2))
