"""`pcn_ros evaluate`: score models on a data set."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import log, progress_bar
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import EvaluationSettings


@with_settings(EvaluationSettings)
def evaluate(
    settings: EvaluationSettings,
    models: Annotated[list[str], typer.Argument(help="Shipped models' names, or model folders.")],
    data: Annotated[Path, typer.Option(help="A data set, a raw KITTI drive with tracklets, or an .npz of crops.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder for the tables, JSON and a picture sheet.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
) -> None:
    """Score completion models on pairs of clouds or on KITTI's cars, or classification and labelling models."""
    from pcn_ros.io.files import require_free
    from pcn_ros.training.evaluation.evaluate import evaluate as evaluate_models

    if output:
        require_free(output)
    with progress_bar() as bar:
        task = bar.add_task("Scoring", total=None)

        def set_progress(completed: int, total: int) -> None:
            bar.update(task, completed=completed, total=total)

        report = evaluate_models(models, data, settings, set_progress, log)
    print(report.as_json() if as_json else report.as_tables())
    if "mmd" in report.measures and not settings.cars:
        log("For the minimal matching distance, give --cars a data set of pairs that has cars.")
    if output:
        report.save(output)
