from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import extra, progress_bar, remark

LOG_EVERY = 500


def train(
    recipes: Annotated[
        list[str], typer.Argument(help="Shipped recipes' names or YAML files. Each changes those before: ms_pcn small.")
    ],
    data: Annotated[Path, typer.Option(help="A folder that `pcn_ros data` or `pcn_ros annotate` wrote, or PCN's.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder, which ends as a model folder.")],
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a run that was cut short.")] = False,
    processes: Annotated[int, typer.Option(min=1, help="On each machine: one for each GPU, or CPU processes.")] = 1,
    machines: Annotated[int, typer.Option(min=1, help="Each runs this command; see docs/training.md.")] = 1,
) -> None:
    """Train a model for completion, suction, classification or labelling."""
    from pcn_ros.training.recipe import load_recipe

    chosen = load_recipe(*recipes)
    with extra("train"):
        from pcn_ros.training import run

    with progress_bar() as bar:
        task = bar.add_task("Loading", total=None)

        def show(part: str, step: int, steps: int, loss: float | None) -> None:
            state = "reading" if loss is None else f"loss {loss:.3f}"
            bar.update(task, description=f"{part}: {state}", completed=step, total=steps)
            if bar.disable and step % LOG_EVERY == 0:
                remark(f"{part}: step {step} of {steps}, {state}")

        judged_on, figures = run.train(chosen, data, output, device, resume, show, processes, machines, remark)
    if figures:
        print(f"{output}: on {judged_on}, " + ", ".join(f"{name} {value}" for name, value in figures.items()))
