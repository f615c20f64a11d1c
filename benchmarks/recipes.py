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
from pcn_ros.training.recipe import load_recipe
from pcn_ros.training.run import train


def with_few_held_out(data, folder):
    """The same training shapes, and four scans to judge on."""
    (folder / "train").symlink_to((data / "train").resolve())
    shapes = read_split(data, "test")
    for each in shapes[:: len(shapes) // 4 + 1]:
        write_shape(
            folder / "val", each.category, each.name, read_points(each.complete), [read_points(each.partials[0])]
        )


def try_recipe(recipe, data, device):
    torch.manual_seed(recipe.seed)
    untrained, times = AlignedJob(recipe, data), []
    before, parameters = untrained.judge(), sum(map(torch.numel, untrained.model["aligned"].parameters()))
    with tempfile.TemporaryDirectory() as folder:
        after = train(recipe, data, Path(folder) / "run", device, False, lambda *_: times.append(time.perf_counter()))[
            1
        ]
    losses = [name for name in ("chamfer_mean_unsquared", "coarse_emd") if name in before]
    falls = ", ".join(f"{name} {before[name]:.3f} to {after[name]:.3f}" for name in losses)
    return f"{parameters / 1e6:5.1f} M parameters, {np.median(np.diff(times)):.2f} s a step; held out: {falls}"


def main():
    names = dict.fromkeys(row.recipe for table in TABLES.values() for row in table.with_baseline)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=list(names))
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        with_few_held_out(arguments.data, Path(folder))
        for name in arguments.recipes:
            recipe = load_recipe(name)
            stage = recipe.shape.model_copy(update={"steps": arguments.steps, "batch": arguments.batch})
            print(
                f"{name:24}",
                try_recipe(recipe.model_copy(update={"shape": stage}), Path(folder), arguments.device),
                flush=True,
            )


if __name__ == "__main__":
    main()
