"""Training an encoder and a decoder as the shape part of a road model, behind another model's pose part."""

from pathlib import Path

import numpy as np
import torch

from pcn_ros.errors import SettingsError
from pcn_ros.io.files import read_mapping
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.nn.road.boxed import BoxedNetwork, to_aligned
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.training.data.batches import Batch, Batches
from pcn_ros.training.data.dataset import INDEX, load_split
from pcn_ros.training.jobs.clouds import CHAMFER, CloudTask, Lesson, cloud_stages
from pcn_ros.training.jobs.completion import TRAINED_POINTS, boxes_and_surfaces
from pcn_ros.training.recipe import NetworkRecipe
from pcn_ros.training.tasks import Draw, Task

JUDGED_OBJECTS = 512


class RoadJob:
    def __init__(self, recipe: NetworkRecipe, data: Path) -> None:
        if recipe.pretext != "none" or recipe.share < 1 or recipe.network.autoencoder:
            raise SettingsError(f"pretext, share and autoencoder need pairs of clouds, and {data} holds streets")
        donor = CompletionModel.load(recipe.pose_from)
        self._recipe, self.model = recipe, CompletionModel(donor.config.model_copy(update={"shape": recipe.network}))
        self.model.pose.load_state_dict(donor.pose.state_dict())
        assert isinstance(self.model.shape, BoxedNetwork)
        self._boxed, (self._examples, self._held_out) = self.model.shape, load_split(data)
        self.data, self.stages = read_mapping(data / INDEX), cloud_stages(recipe)
        self.judged_on = "held-out simulated streets"

    def stage(self, part: str) -> tuple[Task, Draw]:
        stage = self._recipe.shape
        task = CloudTask(self.model, self._boxed.network, part, self._recipe, stage.steps, self._teach)
        return task, Batches(self._examples, self.model.config, stage.batch, clutter_weight=0).draw

    def _teach(self, batch: Batch) -> Lesson:
        """Losses are taken in true proportions, with each box's diagonal as 1."""
        boxes, truth = boxes_and_surfaces(self.model, batch)
        seen, context = self._boxed.inputs(batch.views, batch.class_ids, boxes)
        scale = to_aligned(torch.ones_like(truth[:, :1]), boxes) * boxes[:, None, 3:6].norm(dim=2, keepdim=True)
        outputs = (cloud / scale for cloud in self._boxed.network.outputs(seen, context))
        return Lesson(seen / scale, outputs, to_aligned(truth[:, torch.randperm(truth.shape[1])], boxes) / scale)

    @torch.no_grad()
    def judge(self) -> dict[str, float]:
        model, rng = self.model.cpu().eval(), np.random.default_rng(0)
        batches, distances = Batches(self._held_out, model.config, 8, clutter_weight=0), []
        for batch in (batches.draw(rng) for _ in range(JUDGED_OBJECTS // 8)):
            boxes, truth = boxes_and_surfaces(model, batch)
            distances.append(chamfer(model.shape(batch.views, batch.class_ids, boxes, TRAINED_POINTS).mT, truth))
        return {f"{CHAMFER}_m": round(torch.cat(distances).mean().item(), 4)}

    def save(self, folder: Path) -> None:
        self.model.save(folder)
