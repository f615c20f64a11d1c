"""`pcn_ros data`: generate training data."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import log, progress_bar
from pcn_ros.cli.options import with_settings
from pcn_ros.settings import DataSettings


@with_settings(DataSettings)
def data(
    settings: DataSettings,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new data set's folder.")],
) -> None:
    """Write a seeded data set: simulated streets, CAD parts, vehicles with labelled parts, or pairs of clouds."""
    with progress_bar() as bar:
        task = bar.add_task("Simulating", total=settings.vehicles or settings.parts or settings.streets)

        def advance(count: int) -> None:
            bar.advance(task, count)

        def set_progress(completed: int, total: int) -> None:
            bar.update(task, completed=completed, total=total)

        if settings.pairs:
            from pcn_ros.training.data.pairs import generate_pairs

            shape_counts = generate_pairs(settings, output, log, set_progress)
            splits = ", ".join(f"{count} {split}" for split, count in shape_counts.items())
            summary = f"{settings.views} partial clouds and a complete one of each shape ({splits})"
        elif settings.vehicles:
            from pcn_ros.training.data.vehicles import generate_vehicles

            generate_vehicles(settings, output, advance)
            summary = f"{settings.vehicles} procedural vehicles, with parts labelled by their generator"
        elif settings.parts:
            from pcn_ros.training.data.parts import generate_parts

            generate_parts(settings, output, advance)
            summary = f"{settings.parts} procedural parts, labelled by the seal model"
        else:
            from pcn_ros.training.data.streets import generate_streets

            scan_count = generate_streets(settings, output, log, advance)
            summary = f"{scan_count} labelled scans from {settings.streets} simulated streets"
            if settings.scans:
                summary += f" and the real scans in {settings.scans}"
    print(f"{output}: {summary}")
