"""Each road model under the outside referees: python benchmarks/road_models.py ../shared/referee [MODEL ...]"""

import importlib
import sys

from timing import milliseconds

from pcn_ros import Completer

SHIPPED = ("default", "pcn", "ms_pcn", "edgeconv_pcn", "capsule_pcn", "multiview_pcn")


def main():
    sys.path.append(sys.argv[1])
    completion, shape = map(importlib.import_module, ("completion", "shape"))
    real, simulated = completion.load(completion.DEFAULT), shape.load(shape.DEFAULT)
    clusters = [case[1] for case in real]
    for name in sys.argv[2:] or SHIPPED:
        completer = Completer(name, "cpu")
        _, iou, unseen = completion.score(real, [(each.points, each.box[6]) for each in completer.complete(clusters)])[
            "30+"
        ]
        chamfer, f_score = shape.score(
            simulated, [each.points for each in completer.complete([c[0] for c in simulated])]
        )
        each_object = milliseconds(completer.complete, [clusters[start::30][:24] for start in range(20)]) / 24
        print(
            f"{name:14} IoU {iou:.3f}, unseen {unseen:.1f} cm, Chamfer (mean of both directions, unsquared) "
            f"{chamfer:.1f} cm, F-score {f_score:.3f}, {each_object:.2f} ms an object"
        )


if __name__ == "__main__":
    main()
