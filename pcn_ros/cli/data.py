from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import progress_bar, remark
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import DataSettings


@with_settings(DataSettings)
def data(
    settings: DataSettings,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new data set's folder.")],
) -> None:
    """Write a seeded data set of labelled clusters from simulated streets."""
    from pcn_ros.training.generate import generate

    with progress_bar() as bar:
        task = bar.add_task("Simulating streets", total=settings.streets)
        clusters = generate(settings, output, remark, lambda streets: bar.advance(task, streets))
    print(f"{output}: {clusters} clusters from {settings.streets} simulated streets")
