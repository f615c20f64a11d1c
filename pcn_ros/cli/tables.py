from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import extra, progress_bar, remark
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import ComparisonSettings


@with_settings(ComparisonSettings)
def tables(
    settings: ComparisonSettings,
    data: Annotated[Path, typer.Option(help="Pairs of clouds, with the folders train and test.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the runs. Finished ones are reused.")],
) -> None:
    """Rebuild the thesis's tables: train and score their networks on one budget."""
    with extra("train"):
        from pcn_ros.training.evaluation.comparison import compare

    with progress_bar() as bar:
        task = bar.add_task("Training", total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if bar.disable:
                remark(f"{done} of {total} runs are done")

        text = compare(settings, data, output, advance)
    print(text, end="")
