"""Train each encoder on one budget: python benchmarks/encoder_accuracy.py PAIRS VEHICLES [ENCODER ...]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from pcn_ros.nn import ENCODERS
from pcn_ros.training.recipe import FOLDS, load_recipe
from pcn_ros.training.run import train

# Each case's changes to the recipe.
CLASSIFICATION_CASES = {"whole shapes": {}, "one view, any yaw": {"scans": True, "turn": "y"}}


def train_and_score(task_recipe, encoder, data, **changes):
    """The scores on held-out data, by name."""
    recipe = load_recipe(task_recipe, encoder, "quick").model_copy(update=changes)
    with tempfile.TemporaryDirectory() as folder:
        return train(recipe, Path(data), Path(folder) / "run", "auto", False, lambda *_: None)[1]


def report_classification(encoder, pairs):
    for title, changes in CLASSIFICATION_CASES.items():
        folds = [train_and_score("modelnet40", encoder, pairs, fold=fold, **changes) for fold in range(1, FOLDS + 1)]
        overall, mean_class = np.array([list(scores.values()) for scores in folds]).T
        print(
            f"{encoder:10} {title}: overall {overall.mean():.1%} ± {overall.std(ddof=1):.1%}, "
            f"mean class {mean_class.mean():.1%}",
            flush=True,
        )


def main():
    pairs, vehicles, *encoders = sys.argv[1:]
    for encoder in encoders or ENCODERS:
        report_classification(encoder, pairs)
        part_scores = train_and_score("shapenet_part", encoder, vehicles, turn="y")
        print(f"{encoder:10} vehicle parts, any yaw: {part_scores}", flush=True)


if __name__ == "__main__":
    main()
