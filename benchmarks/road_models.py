"""Each road model under the outside referees: python benchmarks/road_models.py ../shared/referee [MODEL ...]"""

import importlib
import sys

from timing import median_milliseconds

from pcn_ros import Completer

SHIPPED_MODELS = ("default", "pcn", "ms_pcn", "edgeconv_pcn", "capsule_pcn", "multiview_pcn")
TIMED_BATCH_SIZE = 24


def main():
    referee_folder, *models = sys.argv[1:]
    sys.path.append(referee_folder)
    completion_referee = importlib.import_module("completion")
    shape_referee = importlib.import_module("shape")
    real_cases = completion_referee.load(completion_referee.DEFAULT)
    simulated_cases = shape_referee.load(shape_referee.DEFAULT)
    real_clusters = [case[1] for case in real_cases]
    simulated_clusters = [case[0] for case in simulated_cases]
    timed_batches = [real_clusters[start::30][:TIMED_BATCH_SIZE] for start in range(20)]

    for model in models or SHIPPED_MODELS:
        completer = Completer(model, "cpu")
        surfaces_and_yaws = [(result.points, result.box[6]) for result in completer.complete(real_clusters)]
        _, iou, unseen_cm = completion_referee.score(real_cases, surfaces_and_yaws)["30+"]
        surfaces = [result.points for result in completer.complete(simulated_clusters)]
        chamfer_cm, f_score = shape_referee.score(simulated_cases, surfaces)
        ms_per_object = median_milliseconds(completer.complete, timed_batches) / TIMED_BATCH_SIZE
        print(
            f"{model:14} IoU {iou:.3f}, unseen {unseen_cm:.1f} cm, Chamfer (mean of both directions, unsquared) "
            f"{chamfer_cm:.1f} cm, F-score {f_score:.3f}, {ms_per_object:.2f} ms an object"
        )


if __name__ == "__main__":
    main()
