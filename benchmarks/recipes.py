"""Run the first steps of each thesis recipe: python benchmarks/recipes.py PAIRS [--size small] [RECIPE ...]"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from pcn_ros.training.recipe import load_recipe
from pcn_ros.training.run import train
from pcn_ros.training.thesis import TABLES


def first_steps(recipe, data, device):
    losses, times = {}, []

    def progress(part, step, steps, loss):
        losses.setdefault(part, []).append(loss)
        times.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder:
        train(recipe, data, Path(folder) / "run", device, False, progress)
        parameters = sum(value.numel() for value in load_file(Path(folder) / "run/weights.safetensors").values())
    return losses, float(np.median(np.diff(times))), parameters


def main():
    names = dict.fromkeys(row.recipe for table in TABLES.values() for row in (table.baseline, *table.rows) if row)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=list(names))
    parser.add_argument("--size", action="append", default=[], help="A recipe to put after each.")
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_intermixed_args()
    for name in arguments.recipes:
        recipe = load_recipe(name, *arguments.size)
        stage = recipe.shape.model_copy(update={"steps": arguments.steps, "batch": arguments.batch})
        losses, seconds, parameters = first_steps(
            recipe.model_copy(update={"shape": stage}), arguments.data, arguments.device
        )
        falls = ", ".join(
            f"{part} {np.mean(each[:4]):.3f} to {np.mean(each[-4:]):.3f}" for part, each in losses.items()
        )
        print(f"{name:24} {parameters / 1e6:5.1f} M parameters, {seconds:.2f} s a step; loss: {falls}", flush=True)


if __name__ == "__main__":
    main()
