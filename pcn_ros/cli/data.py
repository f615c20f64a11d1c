from functools import partial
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
    """Write a seeded data set: simulated streets, CAD parts, vehicles with labelled parts, or pairs of clouds."""
    with progress_bar() as bar:
        task = bar.add_task("Simulating", total=settings.vehicles or settings.parts or settings.streets)
        advance = partial(bar.advance, task)
        if settings.pairs:
            from pcn_ros.training.data.pairs import generate_pairs

            counts = generate_pairs(
                settings, output, remark, lambda done, total: bar.update(task, completed=done, total=total)
            )
            shapes = ", ".join(f"{count} {split}" for split, count in counts.items())
            made = f"{settings.views} partial clouds and a complete one of each shape ({shapes})"
        elif settings.vehicles:
            from pcn_ros.training.data.vehicles import generate_vehicles

            generate_vehicles(settings, output, advance)
            made = f"{settings.vehicles} procedural vehicles, with parts labelled by their generator"
        elif settings.parts:
            from pcn_ros.training.data.parts import generate_parts

            generate_parts(settings, output, advance)
            made = f"{settings.parts} procedural parts, labelled by the seal model"
        else:
            from pcn_ros.training.data.streets import generate

            made = f"{generate(settings, output, remark, advance)} clusters from {settings.streets} simulated streets"
    print(f"{output}: {made}")
