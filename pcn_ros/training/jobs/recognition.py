"""Training a classification or labelling model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.recognition import RecognitionConfig, RecognitionModel, to_unit_ball
from pcn_ros.training.data.augmentation import rotate_cloud, stretch_cloud
from pcn_ros.training.data.classification import read_classification_data
from pcn_ros.training.data.classification_sources import LabelledCloud
from pcn_ros.training.data.pair_batches import CloudBatch
from pcn_ros.training.evaluation.recognition import score_clouds
from pcn_ros.training.evaluation.report import OVERALL
from pcn_ros.training.recipe import RecognitionRecipe
from pcn_ros.training.tasks import ClassificationTask, DrawBatch, TrainingTask

CLASS_LABEL_SMOOTHING = 0.1


class RecognitionJob:
    def __init__(self, recipe: RecognitionRecipe, data: Path, report: Callable[[str], None]) -> None:
        self._recipe = recipe
        self._data = read_classification_data(data, recipe, report)
        config = RecognitionConfig(network=recipe.network, names=self._data.names)
        self.model = RecognitionModel(recipe.task, config)
        self.stage_names = [str(recipe.task)]
        self.data_summary = self._data.summary()
        self.validated_on = f"{len(self._data.test)} held-out clouds"

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        task = ClassificationTask(self.model, self.model, name, self._recipe.shape)
        if name == "classification":
            task.label_smoothing = CLASS_LABEL_SMOOTHING
        return task, self._draw_batch

    def _draw_batch(self, rng: Generator) -> CloudBatch:
        inputs = []
        targets = []
        for index in rng.integers(len(self._data.train), size=self._recipe.shape.batch):
            points, target = self._draw_example(self._data.train[index], rng)
            inputs.append(points)
            targets.append(target)
        return CloudBatch(torch.from_numpy(np.stack(inputs)), torch.from_numpy(np.array(targets, np.int64)))

    def _draw_example(self, cloud: LabelledCloud, rng: Generator) -> tuple[Array, Array | int]:
        """Augmented (input_points, 3 or 6) points, and their (input_points,) labels or the cloud's class."""
        recipe = self._recipe
        indices = resample(np.arange(len(cloud.points)), recipe.network.input_points, rng)
        points = stretch_cloud(cloud.points[indices], recipe.stretch, rng)
        points = to_unit_ball(rotate_cloud(points, recipe.turn, rng))
        if recipe.task == "labelling" and cloud.labels is not None:
            return points, cloud.labels[indices]
        return points, self._data.names.index(cloud.category)

    def validate(self) -> dict[str, float]:
        scores = score_clouds(self.model.cpu().eval(), self._data.test, self._recipe.turn)
        return {name: round(value, 4) for name, value in scores[OVERALL].items()}

    def save(self, folder: Path) -> None:
        self.model.save(folder)
