"""What the referees leave out: boxes of pedestrians and cyclists, and the calibration of the confidence on real data.

python benchmarks/classes.py ../shared/referee
"""

import sys
from collections import Counter
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import NamedTuple

import numpy as np

from pcn_ros import Completer

KITTI_CLASSES = ("Car", "Van", "Truck", "Pedestrian", "Cyclist")
CLASSES_WITH_BOX_SCORES = ("Pedestrian", "Cyclist")
CONFIDENCE_BIN_EDGES = (0, 0.7, 0.9, 1)


class Prediction(NamedTuple):
    confidence: float
    is_correct: bool
    weight: float


def evaluate_class(completer: Completer, referee: ModuleType, kitti_class: str) -> list[Prediction]:
    """Print how the crops of one class were labelled, and return a prediction for each."""
    cases = referee.load(referee.DEFAULT, (kitti_class,))
    object_keys = [key for key, *_ in cases]
    crops = [points for _, points, *_ in cases]
    results = completer.complete(crops)

    label_counts = Counter(result.label for result in results)
    print(f"{kitti_class}: {len(cases)} crops, labelled {dict(label_counts)}")
    if kitti_class in CLASSES_WITH_BOX_SCORES:
        referee.show("  input box", referee.score(cases, [referee.l_shape(points) for points in crops]))
        referee.show("  pcn_ros", referee.score(cases, [(result.points, result.box[6]) for result in results]))

    # The crops of one track are near copies, so each physical object counts once.
    crops_per_object = Counter(object_keys)
    return [
        Prediction(result.confidence, result.label == kitti_class.lower(), 1 / crops_per_object[key])
        for result, key in zip(results, object_keys, strict=True)
    ]


def print_calibration(predictions: list[Prediction]) -> None:
    confidence, is_correct, weight = np.array(predictions, float).T
    for low, high in pairwise(CONFIDENCE_BIN_EDGES):
        in_bin = (confidence > low) & (confidence <= high)
        objects = weight[in_bin].sum()
        mean_confidence = np.average(confidence[in_bin], weights=weight[in_bin])
        accuracy = np.average(is_correct[in_bin], weights=weight[in_bin])
        print(f"confidence {low} to {high}: {objects:.0f} objects, mean {mean_confidence:.2f}, right {accuracy:.2f}")


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    completion_referee = import_module("completion")
    clutter_referee = import_module("clutter")
    completer = Completer()

    predictions = []
    for kitti_class in KITTI_CLASSES:
        predictions += evaluate_class(completer, completion_referee, kitti_class)
    clutter = clutter_referee.load(completion_referee.DEFAULT.parent)
    for result in completer.complete(clutter):
        predictions.append(Prediction(result.confidence, is_correct=not result.completed, weight=1))
    print_calibration(predictions)


if __name__ == "__main__":
    main()
