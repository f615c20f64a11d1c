"""Scores of a classification or labelling model on held-out clouds."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import read_mapping, reading
from pcn_ros.io.shipped import RUN
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.recognition import RecognitionModel, to_unit_ball
from pcn_ros.training.data.classification import Specimen, read_specimens
from pcn_ros.training.evaluation.report import ALL, Report
from pcn_ros.training.recipe import RecognitionRecipe

MEASURES = {
    "overall_accuracy": "Share of the clouds, or for labelling of the points, that got the right name",
    "mean_class_accuracy": "The same for each class or label alone, and the mean of those",
    "mean_iou": "Each cloud's mean IoU over its category's labels, and the mean of those. An absent label that was "
    "not given counts 1, as in the ShapeNet part benchmark",
}


def on_specimens(models: dict[str, RecognitionModel], data: Path, remark: Callable[[str], None]) -> Report:
    """A model's own run says which clouds are held out, and whether they are turned."""
    report = Report("Each model on the clouds that its recipe holds out.", MEASURES)
    for name, model in models.items():
        run = Path(name).expanduser() / RUN
        began = read_mapping(run) if run.exists() else {"recipe": {}}
        with reading(run, "record of a run"):
            recipe = RecognitionRecipe.checked(
                **{**began["recipe"], "task": model.task, "network": model.config.network}
            )
        _, tested, names = read_specimens(data, recipe, remark)
        known = model.config.names
        if names != known and (model.task == "labelling" or not set(names) <= set(known)):
            raise InputError(f"'{name}' knows {', '.join(known):.200}, but {data} has {', '.join(names):.200}")
        report.scores[name] = score_specimens(model, tested, recipe.turn)
    return report


def turned(points: Array, axis: str, rng: np.random.Generator) -> Array:
    """By any angle about x, y or z, with the normals. `none` leaves them."""
    if axis == "none":
        return points
    matrix = Rotation.from_euler(axis, rng.uniform(0, 2 * np.pi)).as_matrix()
    return (points.reshape(-1, 3) @ matrix.T).reshape(points.shape)


@torch.no_grad()
def score_specimens(model: RecognitionModel, tested: list[Specimen], turn: str) -> dict[str, dict[str, float]]:
    """By category and over all. Each cloud is seen once, with no vote; labelling is scored on all its points."""
    rng, size, names = np.random.default_rng(0), model.config.network.input_points, model.config.names
    device, tables = next(model.parameters()).device, defaultdict(list)
    for each in tested:
        points = to_unit_ball(turned(each.points, turn, rng))
        if each.labels is None or model.task == "classification":
            truth, seen = np.array([names.index(each.category)]), resample(points, size, rng)
        else:
            truth, seen = each.labels.astype(int), np.resize(points, (max(size, len(points)), points.shape[1]))
        said = model(torch.from_numpy(seen)[None].to(device)).argmax(-1).flatten()[: len(truth)].cpu().numpy()
        counts = [np.bincount(values, minlength=len(names)) for values in (truth[truth == said], truth, said)]
        tables[each.category].append(counts)
    scores, overlaps = {}, []
    for category, table in sorted(tables.items()):
        hits, true, given = np.transpose(table, (1, 0, 2))
        scores[category] = _accuracies(hits, true)
        if model.task == "labelling":
            union = (true + given - hits)[:, true.any(axis=0)]
            overlaps.append(np.where(union, hits[:, true.any(axis=0)] / np.maximum(union, 1), 1).mean(axis=1))
            scores[category]["mean_iou"] = float(overlaps[-1].mean())
    hits, true, _ = np.concatenate(list(tables.values())).transpose(1, 0, 2)
    scores[ALL] = _accuracies(hits, true) | ({"mean_iou": float(np.concatenate(overlaps).mean())} if overlaps else {})
    return scores


def _accuracies(hits: Array, true: Array) -> dict[str, float]:
    hits, true = hits.sum(axis=0), true.sum(axis=0)
    by_class = hits[true > 0] / true[true > 0]
    return {"overall_accuracy": float(hits.sum() / true.sum()), "mean_class_accuracy": float(by_class.mean())}
