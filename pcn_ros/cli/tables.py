"""`pcn_ros tables`: train and compare the thesis's networks."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import log, progress_bar, requires_extra
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import ComparisonSettings


@with_settings(ComparisonSettings)
def tables(
    settings: ComparisonSettings,
    data: Annotated[Path, typer.Option(help="Pairs of clouds, with the folders train and test.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the runs. Finished ones are reused.")],
) -> None:
    """Rebuild the thesis's tables: train their networks, each on the same budget, and score them."""
    with requires_extra("train"):
        from pcn_ros.training.evaluation.comparison import compare

    with progress_bar() as bar:
        task = bar.add_task("Training", total=None)

        def set_progress(completed: int, total: int) -> None:
            bar.update(task, completed=completed, total=total)
            if bar.disable:
                log(f"{completed} of {total} runs are done")

        markdown = compare(settings, data, output, set_progress)
    print(markdown, end="")
