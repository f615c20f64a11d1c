"""Scores of a classification or labelling model on held-out clouds."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import read_yaml, reading
from pcn_ros.io.shipped import RUN_FILE
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.recognition import RecognitionModel, to_unit_ball
from pcn_ros.training.data.augmentation import rotate_cloud
from pcn_ros.training.data.classification import read_classification_data
from pcn_ros.training.data.classification_sources import LabelledCloud
from pcn_ros.training.evaluation.report import OVERALL, EvaluationReport, Scores
from pcn_ros.training.recipe import RecognitionRecipe

# These definitions are stored in report.json.
MEASURES = {
    "overall_accuracy": "Share of the clouds, or for labelling of the points, that are classified correctly",
    "mean_class_accuracy": "Accuracy of each class or label, averaged over them",
    "mean_iou": "Each cloud's mean IoU over its category's labels, averaged over the clouds. A label that is neither "
    "present nor predicted counts as 1, as in the ShapeNet part benchmark",
}


class LabelCounts(NamedTuple):
    """(names,) counts over one cloud's points. In classification the whole cloud counts once."""

    correct: Array
    true: Array
    predicted: Array


def evaluate_recognition(
    models: dict[str, RecognitionModel], data: Path, warn: Callable[[str], None]
) -> EvaluationReport:
    """Each model's own recipe says which clouds are held out, and whether they are rotated."""
    report = EvaluationReport("Each model on the clouds that its recipe holds out.", MEASURES)
    for name, model in models.items():
        recipe = _recipe_of(name, model)
        dataset = read_classification_data(data, recipe, warn)
        if not _knows_names(model, dataset.names):
            model_names = ", ".join(model.config.names)
            data_names = ", ".join(dataset.names)
            raise InputError(f"'{name}' knows {model_names:.200}, but {data} has {data_names:.200}")
        report.scores[name] = score_clouds(model, dataset.test, recipe.turn)
    return report


def _recipe_of(name: str, model: RecognitionModel) -> RecognitionRecipe:
    """The recipe that the model trained with, or the default one if its folder has no record of the run."""
    record_path = Path(name).expanduser() / RUN_FILE
    record = read_yaml(record_path) if record_path.exists() else {"recipe": {}}
    with reading(record_path, "record of a run"):
        values = {**record["recipe"], "task": model.task, "network": model.config.network}
        return RecognitionRecipe.checked(**values)


def _knows_names(model: RecognitionModel, names: list[str]) -> bool:
    """Point labels are indices, so they must match exactly. Classes go by name, so any subset will do."""
    if model.task == "labelling":
        return names == model.config.names
    return set(names) <= set(model.config.names)


@torch.no_grad()
def score_clouds(model: RecognitionModel, clouds: list[LabelledCloud], rotation_axis: str) -> dict[str, Scores]:
    """Scores by category and overall. Each cloud is run once, with no voting. Labelling is scored on every point."""
    rng = np.random.default_rng(0)
    by_category: dict[str, list[LabelCounts]] = defaultdict(list)
    for cloud in clouds:
        by_category[cloud.category].append(_count_labels(model, cloud, rotation_axis, rng))

    scores = {}
    all_ious = []
    for category, counts in sorted(by_category.items()):
        scores[category] = _accuracies(counts)
        if model.task == "labelling":
            ious = _mean_iou_per_cloud(counts)
            scores[category]["mean_iou"] = float(ious.mean())
            all_ious.append(ious)
    scores[OVERALL] = _accuracies([count for counts in by_category.values() for count in counts])
    if all_ious:
        scores[OVERALL]["mean_iou"] = float(np.concatenate(all_ious).mean())
    return scores


def _count_labels(
    model: RecognitionModel, cloud: LabelledCloud, rotation_axis: str, rng: np.random.Generator
) -> LabelCounts:
    """Run the model on one cloud, and compare its answer with the truth."""
    names = model.config.names
    input_points = model.config.network.input_points
    points = to_unit_ball(rotate_cloud(cloud.points, rotation_axis, rng))
    if cloud.labels is None or model.task == "classification":
        truth = np.array([names.index(cloud.category)])
        inputs = resample(points, input_points, rng)
    else:
        truth = cloud.labels.astype(int)
        # A small cloud is padded by repeating its points.
        inputs = np.resize(points, (max(input_points, len(points)), points.shape[1]))

    device = next(model.parameters()).device
    logits = model(torch.from_numpy(inputs)[None].to(device))
    predicted = logits.argmax(-1).flatten()[: len(truth)].cpu().numpy()
    return LabelCounts(
        correct=np.bincount(truth[truth == predicted], minlength=len(names)),
        true=np.bincount(truth, minlength=len(names)),
        predicted=np.bincount(predicted, minlength=len(names)),
    )


def _accuracies(counts: list[LabelCounts]) -> Scores:
    correct, true, _ = np.sum(counts, axis=0)
    is_present = true > 0
    class_accuracies = correct[is_present] / true[is_present]
    return {
        "overall_accuracy": float(correct.sum() / true.sum()),
        "mean_class_accuracy": float(class_accuracies.mean()),
    }


def _mean_iou_per_cloud(counts: list[LabelCounts]) -> Array:
    """(clouds,) for the clouds of one category, over the labels that occur in that category."""
    correct, true, predicted = np.transpose(counts, (1, 0, 2))  # (clouds, names) each
    in_category = true.any(axis=0)
    intersection = correct[:, in_category]
    union = (true + predicted - correct)[:, in_category]
    ious = np.where(union > 0, intersection / np.maximum(union, 1), 1)
    return ious.mean(axis=1)
