"""Training a classification or labelling model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from pcn_ros.geometry import unit_vectors
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.recognition import RecognitionConfig, RecognitionModel, to_unit_ball
from pcn_ros.training.data.classification import read_specimens
from pcn_ros.training.data.pair_batches import PairBatch
from pcn_ros.training.evaluation.recognition import score_specimens, turned
from pcn_ros.training.evaluation.report import ALL
from pcn_ros.training.recipe import RecognitionRecipe
from pcn_ros.training.tasks import Draw, NamingTask, Task


class RecognitionJob:
    def __init__(self, recipe: RecognitionRecipe, data: Path, report: Callable[[str], None]) -> None:
        self._recipe, self._specimens = recipe, read_specimens(data, recipe, report)
        self.model = RecognitionModel(
            recipe.task, RecognitionConfig(network=recipe.network, names=self._specimens.names)
        )
        self.data, self.stages = self._specimens.summary(), [str(recipe.task)]
        self.judged_on = f"{len(self._specimens.tested)} held-out clouds"

    def stage(self, part: str) -> tuple[Task, Draw]:
        task = NamingTask(self.model, self.model, part, self._recipe.shape)
        task.smoothing = 0.1 if part == "classification" else 0.0
        return task, self._draw

    def _draw(self, rng: Generator) -> PairBatch:
        recipe, (taught, _, names), clouds, targets = self._recipe, self._specimens, [], []
        for each in (taught[i] for i in rng.integers(len(taught), size=recipe.shape.batch)):
            rows = resample(np.arange(len(each.points)), recipe.network.input_points, rng)
            points, scale = each.points[rows], rng.uniform(1 - recipe.stretch, 1 + recipe.stretch, 3)
            stretched = [points[:, :3] * scale, *([unit_vectors(points[:, 3:] / scale)] if points.shape[1] > 3 else [])]
            clouds.append(to_unit_ball(turned(np.hstack(stretched), recipe.turn, rng)))
            labels = each.labels if recipe.task == "labelling" else None
            targets.append(names.index(each.category) if labels is None else labels[rows])
        return PairBatch(torch.from_numpy(np.stack(clouds)), torch.from_numpy(np.array(targets, np.int64)))

    def judge(self) -> dict[str, float]:
        scores = score_specimens(self.model.cpu().eval(), self._specimens.tested, self._recipe.turn)
        return {name: round(value, 4) for name, value in scores[ALL].items()}

    def save(self, folder: Path) -> None:
        self.model.save(folder)
