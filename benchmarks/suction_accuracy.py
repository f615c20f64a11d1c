"""Compare each network with the seal model on real parts, by area, and measure what fine-tuning on a rule learns.

python benchmarks/suction_accuracy.py PARTS      a folder with an index.csv of `file` and `true_unit`

Labels are boolean arrays of shape (parts, POINTS_PER_PART).
"""

import csv
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from pcn_ros import Analysis, SuctionAnalyzer
from pcn_ros.geometry import face_normals
from pcn_ros.nn.suction.faces import ARCHITECTURES
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.parts import random_part
from pcn_ros.suction.annotation import LabelEditor, initial_labels
from pcn_ros.training.recipe import load_recipe
from pcn_ros.training.run import train

POINTS_PER_PART = 4000
FINE_TUNING_PARTS = 12
MIN_TOP_NORMAL_Z = np.cos(np.radians(30))
RAY_OFFSET = 5e-5  # m


@dataclass(frozen=True)
class ReferencePart:
    """Random points on a part, labelled by the seal model."""

    path: Path
    unit: str
    area: float
    points: np.ndarray  # (POINTS_PER_PART, 3)
    good: np.ndarray  # this and the next two are (POINTS_PER_PART,) masks
    on_top: np.ndarray
    reachable: np.ndarray  # by a straight line along the normal


def labels_at(analysis: Analysis, points: np.ndarray) -> np.ndarray:
    _, nearest_faces = RayCaster(analysis.vertices, analysis.faces).nearest(points)
    return analysis.good[nearest_faces]


def reference_part(path: Path, unit: str) -> ReferencePart:
    analysis = SuctionAnalyzer(method="seal").analyze(path, unit)
    mesh = trimesh.Trimesh(*analysis.solid, process=False)
    points, faces = trimesh.sample.sample_surface(mesh, POINTS_PER_PART, seed=0)
    normals = mesh.face_normals[faces]
    return ReferencePart(
        path=path,
        unit=unit,
        area=mesh.area,
        points=points,
        good=labels_at(analysis, points),
        on_top=normals[:, 2] > MIN_TOP_NORMAL_Z,
        reachable=~RayCaster(*analysis.solid).blocked(points + RAY_OFFSET * normals, normals),
    )


def predict_labels(parts: list[ReferencePart], **settings: object) -> np.ndarray:
    analyzer = SuctionAnalyzer(**settings)
    return np.array([labels_at(analyzer.analyze(part.path, part.unit), part.points) for part in parts])


def fine_tune(folder: Path) -> Path:
    """Train on procedural parts whose upward faces are all marked bad. Returns the model's folder."""
    analyzer = SuctionAnalyzer(method="seal")
    for number in range(FINE_TUNING_PARTS):
        name, vertices, faces = random_part(np.random.default_rng([98, number]))
        labels = initial_labels(analyzer.analyze_mesh(vertices, faces), analyzer, name)
        path = folder / f"{number}.labels.npz"
        labels.save(path)
        normals, _ = face_normals(labels.vertices[labels.faces])
        LabelEditor(path).mark(np.flatnonzero(normals[:, 2] > MIN_TOP_NORMAL_Z), False)
    train(load_recipe("finetune"), folder, folder / "model", "cpu", False, lambda *_: None)
    return folder / "model"


def weighted_share(selected: np.ndarray, population: np.ndarray, part_weights: list[float]) -> float:
    """The share of the population that is also selected."""
    selected_total = (selected & population).sum(axis=1) @ part_weights
    population_total = population.sum(axis=1) @ part_weights
    return selected_total / max(population_total, 1e-12)


def print_accuracy(name: str, predicted: np.ndarray, truth: np.ndarray, areas: list[float]) -> None:
    metrics = []
    for weights in (areas, [1.0] * len(areas)):
        precision = weighted_share(truth, predicted, weights)
        recall = weighted_share(predicted, truth, weights)
        iou = weighted_share(predicted & truth, predicted | truth, weights)
        metrics += [precision, recall, iou]
    print(name, *(f"{metric:.3f}" for metric in metrics), sep=" | ")


def main(folder: Path) -> None:
    with (folder / "index.csv").open() as index:
        parts = [reference_part(folder / entry["file"], entry["true_unit"]) for entry in csv.DictReader(index)]
    truth = np.array([part.good for part in parts])
    areas = [part.area for part in parts]

    print("labels | precision | recall | IoU | the same with each part's area scaled to 1")
    print_accuracy("all good", np.ones_like(truth), truth, areas)
    print_accuracy("all that a line reaches", np.array([part.reachable for part in parts]), truth, areas)
    for architecture in ARCHITECTURES:
        print_accuracy(architecture, predict_labels(parts, method="network", model=architecture), truth, areas)
    before = predict_labels(parts, method="verified")
    print_accuracy("verified", before, truth, areas)

    with tempfile.TemporaryDirectory() as scratch:
        after = predict_labels(parts, method="verified", model=fine_tune(Path(scratch)))
    on_top = np.array([part.on_top for part in parts])
    for when, predicted in {"before": before, "after": after}.items():
        top = weighted_share(predicted, truth & on_top, areas)
        rest = weighted_share(predicted, truth & ~on_top, areas)
        print(f"{when} fine-tuning, still good: {top:.3f} of the sealing area on top, {rest:.3f} of the rest")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
