"""Run a few steps of each thesis recipe at full size: python benchmarks/recipes.py PAIRS [RECIPE ...]"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from pcn_ros.io.pairs import read_points, read_split, write_shape
from pcn_ros.training.evaluation.thesis import TABLES
from pcn_ros.training.jobs.aligned import AlignedJob
from pcn_ros.training.recipe import NetworkRecipe, load_recipe
from pcn_ros.training.run import train

VALIDATION_SCANS = 4
SHOWN_METRICS = ("chamfer_mean_unsquared", "coarse_emd")


def write_small_data_set(source: Path, folder: Path) -> None:
    """The same training shapes, and a few test scans to validate on."""
    (folder / "train").symlink_to((source / "train").resolve())
    shapes = read_split(source, "test")
    stride = len(shapes) // VALIDATION_SCANS + 1
    for shape in shapes[::stride]:
        complete = read_points(shape.complete)
        scan = read_points(shape.partials[0])
        write_shape(folder / "val", shape.category, shape.name, complete, [scan])


def load_shortened_recipe(name: str, steps: int, batch_size: int) -> NetworkRecipe:
    recipe = load_recipe(name)
    stage = recipe.shape.model_copy(update={"steps": steps, "batch": batch_size})
    return recipe.model_copy(update={"shape": stage})


def measure_recipe(recipe: NetworkRecipe, data: Path, device: str) -> str:
    """A line with the network's size, the time of a step, and the metrics before and after training."""
    torch.manual_seed(recipe.seed)
    untrained = AlignedJob(recipe, data)
    before = untrained.validate()
    parameter_count = sum(parameter.numel() for parameter in untrained.model["aligned"].parameters())

    step_times = []

    def record_time(*_: object) -> None:
        step_times.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder:
        after = train(recipe, data, Path(folder) / "run", device, resume=False, progress=record_time).metrics

    step_seconds = np.median(np.diff(step_times))
    changes = ", ".join(f"{name} {before[name]:.3f} to {after[name]:.3f}" for name in SHOWN_METRICS if name in before)
    return f"{parameter_count / 1e6:5.1f} M parameters, {step_seconds:.2f} s a step; held out: {changes}"


def main() -> None:
    thesis_recipes = dict.fromkeys(row.recipe for table in TABLES.values() for row in table.with_baseline)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=list(thesis_recipes))
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        write_small_data_set(arguments.data, data)
        for name in arguments.recipes:
            recipe = load_shortened_recipe(name, arguments.steps, arguments.batch)
            print(f"{name:24}", measure_recipe(recipe, data, arguments.device), flush=True)


if __name__ == "__main__":
    main()
