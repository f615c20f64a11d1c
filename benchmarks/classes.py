"""What the referees leave out: boxes of pedestrians and cyclists, and how honest the confidence is on real data.

python benchmarks/classes.py ../shared/referee
"""

import sys
from collections import Counter
from importlib import import_module
from itertools import pairwise

import numpy as np

from pcn_ros import Completer

KITTI_CLASSES = ("Car", "Van", "Truck", "Pedestrian", "Cyclist")


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    referee, clutter, completer = import_module("completion"), import_module("clutter"), Completer()
    answers = []
    for name in KITTI_CLASSES:
        cases = referee.load(referee.DEFAULT, (name,))
        done = completer.complete([points for _, points, _, _ in cases])
        # The crops of one track are near copies, so each physical object counts once.
        crops = Counter(key for key, *_ in cases)
        answers += [
            (d.confidence, d.label == name.lower(), 1 / crops[key]) for d, (key, *_) in zip(done, cases, strict=True)
        ]
        print(f"{name}: {len(cases)} crops, labelled {dict(Counter(d.label for d in done))}")
        if name in ("Pedestrian", "Cyclist"):
            referee.show("  input box", referee.score(cases, [referee.l_shape(points) for _, points, _, _ in cases]))
            referee.show("  pcn_ros", referee.score(cases, [(d.points, d.box[6]) for d in done]))
    answers += [(d.confidence, not d.completed, 1) for d in completer.complete(clutter.load(referee.DEFAULT.parent))]

    confidence, right, weight = np.array(answers, float).T
    for low, high in pairwise((0, 0.7, 0.9, 1)):
        inside = (confidence > low) & (confidence <= high)
        said, was = (np.average(values[inside], weights=weight[inside]) for values in (confidence, right))
        print(f"confidence {low} to {high}: {weight[inside].sum():.0f} objects, mean {said:.2f}, right {was:.2f}")


if __name__ == "__main__":
    main()
