"""Train each encoder on one budget: python benchmarks/encoder_accuracy.py PAIRS VEHICLES [ENCODER ...]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from pcn_ros.nn import ENCODERS
from pcn_ros.training.recipe import FOLDS, load_recipe
from pcn_ros.training.run import train


def figures(task, encoder, data, **changes):
    recipe = load_recipe(task, encoder, "quick").model_copy(update=changes)
    with tempfile.TemporaryDirectory() as folder:
        return train(recipe, Path(data), Path(folder) / "run", "auto", False, lambda *_: None)[1]


def main():
    pairs, vehicles, *names = sys.argv[1:]
    for name in names or ENCODERS:
        for title, changes in {"whole shapes": {}, "one view, any yaw": {"scans": True, "turn": "y"}}.items():
            folds = [figures("modelnet40", name, pairs, fold=fold + 1, **changes) for fold in range(FOLDS)]
            overall, by_class = np.array([list(each.values()) for each in folds]).T
            spread = f"{overall.mean():.1%} ± {overall.std(ddof=1):.1%}"
            print(f"{name:10} {title}: overall {spread}, mean class {by_class.mean():.1%}", flush=True)
        print(f"{name:10} vehicle parts, any yaw: {figures('shapenet_part', name, vehicles, turn='y')}", flush=True)


if __name__ == "__main__":
    main()
