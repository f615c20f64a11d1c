"""`pcn_ros train`: run a training recipe."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import log, progress_bar, requires_extra

LOG_INTERVAL_STEPS = 500  # when there is no terminal for a progress bar


def train(
    recipes: Annotated[
        list[str],
        typer.Argument(help="Shipped recipes' names or YAML files. Later ones override earlier ones: ms_pcn small."),
    ],
    data: Annotated[
        Path, typer.Option(help="A folder that `pcn_ros data` or `pcn_ros annotate` wrote, or the PCN data set.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. It becomes a model folder.")],
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Continue a run that was interrupted.")] = False,
    processes: Annotated[
        int, typer.Option(min=1, help="Processes on each machine: one for each GPU, or several on the CPU.")
    ] = 1,
    machines: Annotated[
        int, typer.Option(min=1, help="Machines that train together. Each runs this command; see docs/training.md.")
    ] = 1,
) -> None:
    """Train a model for completion, suction, classification or labelling."""
    from pcn_ros.training.recipe import load_recipe

    recipe = load_recipe(*recipes)
    with requires_extra("train"):
        from pcn_ros.training import run

    with progress_bar() as bar:
        task = bar.add_task("Loading", total=None)

        def show_progress(stage: str, step: int, total_steps: int, loss: float | None) -> None:
            status = "reading" if loss is None else f"loss {loss:.3f}"
            bar.update(task, description=f"{stage}: {status}", completed=step, total=total_steps)
            if bar.disable and step % LOG_INTERVAL_STEPS == 0:
                log(f"{stage}: step {step} of {total_steps}, {status}")

        validation_set, metrics = run.train(
            recipe, data, output, device, resume, show_progress, processes, machines, log
        )
    if metrics:
        scores = ", ".join(f"{name} {value}" for name, value in metrics.items())
        print(f"{output}: on {validation_set}, {scores}")
