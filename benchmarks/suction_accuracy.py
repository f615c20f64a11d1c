"""Each network against the seal model on real parts, by area; and what fine-tuning on a rule learns.

python benchmarks/suction_accuracy.py PARTS      a folder with an index.csv of `file` and `true_unit`
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
import trimesh

from pcn_ros import Analysis, SuctionAnalyzer
from pcn_ros.geometry import face_normals
from pcn_ros.nn.suction.faces import ARCHITECTURES
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.parts import random_part
from pcn_ros.suction.annotation import Annotation, starting_labels
from pcn_ros.training.recipe import load_recipe
from pcn_ros.training.run import train

POINTS, TAUGHT_PARTS = 4000, 12
TOP = np.cos(np.radians(30))


def good_at(part: Analysis, points: np.ndarray) -> np.ndarray:
    return part.good[RayCaster(part.vertices, part.faces).nearest(points)[1]]


def fine_tuned(folder: Path) -> Path:
    """On procedural parts, with every face that looks up marked bad."""
    seal = SuctionAnalyzer(method="seal")
    for number in range(TAUGHT_PARTS):
        name, vertices, faces = random_part(np.random.default_rng([98, number]))
        labels, path = starting_labels(seal.analyze_mesh(vertices, faces), seal, name), folder / f"{number}.labels.npz"
        labels.save(path)
        Annotation(path).mark(np.flatnonzero(face_normals(labels.vertices[labels.faces])[0][:, 2] > TOP), False)
    train(load_recipe("finetune"), folder, folder / "model", "cpu", False, lambda *_: None)
    return folder / "model"


def main(folder: Path) -> None:
    files = [(folder / row["file"], row["true_unit"]) for row in csv.DictReader((folder / "index.csv").open())]
    seal, points, truth, areas, on_top, reached = SuctionAnalyzer(method="seal"), [], [], [], [], []
    for file in files:
        part = seal.analyze(*file)
        mesh = trimesh.Trimesh(*part.solid, process=False)
        found, faces = trimesh.sample.sample_surface(mesh, POINTS, seed=0)
        normals = mesh.face_normals[faces]
        points.append(found), truth.append(good_at(part, found)), areas.append(mesh.area)
        on_top.append(normals[:, 2] > TOP)
        reached.append(~RayCaster(*part.solid).blocked(found + 5e-5 * normals, normals))
    truth, on_top = np.array(truth), np.array(on_top)

    def labels(**settings: object) -> np.ndarray:
        analyzer = SuctionAnalyzer(**settings)
        return np.array([good_at(analyzer.analyze(*file), at) for file, at in zip(files, points, strict=True)])

    def share(part: np.ndarray, whole: np.ndarray, weights: list) -> str:
        return f"{(part & whole).sum(axis=1) @ weights / max(whole.sum(axis=1) @ weights, 1e-12):.3f}"

    def row(name: str, said: np.ndarray) -> None:
        pairs = (truth, said), (said, truth), (said & truth, said | truth)
        print(name, *(share(*pair, weights) for weights in (areas, [1] * len(files)) for pair in pairs), sep=" | ")

    print("labels | precision | recall | IoU | the same with each part's area scaled to 1")
    row("all good", np.ones_like(truth))
    row("all that a line reaches", np.array(reached))
    for name in ARCHITECTURES:
        row(name, labels(method="network", model=name))
    row("verified", before := labels())
    with tempfile.TemporaryDirectory() as scratch:
        after = labels(model=fine_tuned(Path(scratch)))
    for name, said in {"before": before, "after": after}.items():
        kept = (share(said, truth & side, areas) for side in (on_top, ~on_top))
        print("{} fine-tuning, still good: {} of the sealing area on top, {} of the rest".format(name, *kept))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
