"""Training an encoder and a decoder as a road model's shape network, behind another model's pose network."""

from pathlib import Path

import numpy as np
import torch

from pcn_ros.errors import SettingsError
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.nn.road.boxed import BoxedNetwork, to_aligned
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.training.data.batches import ClusterBatch, ClusterSampler
from pcn_ros.training.data.clusters import load_clusters
from pcn_ros.training.data.dataset import StreetDataset
from pcn_ros.training.jobs.clouds import CHAMFER_METRIC, CloudPrediction, CloudTask, cloud_stage_names
from pcn_ros.training.jobs.completion import OUTPUT_POINTS, estimate_boxes_and_targets
from pcn_ros.training.recipe import NetworkRecipe
from pcn_ros.training.tasks import DrawBatch, TrainingTask

VALIDATION_OBJECTS = 512
VALIDATION_BATCH_SIZE = 8


class RoadJob:
    def __init__(self, recipe: NetworkRecipe, data: Path) -> None:
        if recipe.pretext != "none" or recipe.share < 1 or recipe.network.autoencoder:
            raise SettingsError(f"pretext, share and autoencoder need pairs of clouds, and {data} holds streets")
        self._recipe = recipe

        pretrained = CompletionModel.load(recipe.pose_from)
        self.model = CompletionModel(
            pretrained.config.model_copy(update={"shape": recipe.network, "surroundings": None})
        )
        self.model.pose.load_state_dict(pretrained.pose.state_dict())
        assert isinstance(self.model.shape, BoxedNetwork)
        self._boxed = self.model.shape

        dataset = StreetDataset(data)
        self._training_set, self._held_out = load_clusters(dataset, recipe.segmenter)
        self.stage_names = cloud_stage_names(recipe)
        self.data_summary = dataset.index
        self.validated_on = dataset.held_out_description

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        stage = self._recipe.shape
        task = CloudTask(self.model, self._boxed.network, name, stage, self._recipe, self._predict)
        sampler = ClusterSampler(self._training_set, self.model.config, stage.batch, clutter_weight=0)
        return task, sampler.draw

    def _predict(self, batch: ClusterBatch) -> CloudPrediction:
        boxes, truth = estimate_boxes_and_targets(self.model, batch)
        inputs, context = self._boxed.inputs(batch.views, batch.class_ids, boxes)
        outputs = self._boxed.network.outputs(inputs, context)
        shuffled_truth = to_aligned(truth[:, torch.randperm(truth.shape[1])], boxes)

        # The network sees each box as a cube. The losses use true proportions, with the box's diagonal as the unit.
        cube_units_per_metre = to_aligned(torch.ones_like(truth[:, :1]), boxes)
        diagonal = boxes[:, None, 3:6].norm(dim=2, keepdim=True)
        scale = cube_units_per_metre * diagonal
        return CloudPrediction(inputs / scale, (cloud / scale for cloud in outputs), shuffled_truth / scale)

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        model = self.model.cpu().eval()
        sampler = ClusterSampler(self._held_out, model.config, VALIDATION_BATCH_SIZE, clutter_weight=0)
        rng = np.random.default_rng(0)
        distances = []
        for _ in range(VALIDATION_OBJECTS // VALIDATION_BATCH_SIZE):
            batch = sampler.draw(rng)
            boxes, truth = estimate_boxes_and_targets(model, batch)
            points = model.shape(batch.views, batch.class_ids, boxes, OUTPUT_POINTS).mT
            distances.append(chamfer(points, truth))
        return {f"{CHAMFER_METRIC}_m": round(torch.cat(distances).mean().item(), 4)}

    def save(self, folder: Path) -> None:
        """Behind the parts of `pose_from`, unless the run resumed from a checkpoint that had another pose network."""
        shared = CompletionModel.behind_pose_of(self._recipe.pose_from, self._recipe.network)
        pairs = zip(shared.pose.parameters(), self.model.pose.parameters(), strict=True)
        if all(torch.equal(shipped, trained_behind) for shipped, trained_behind in pairs):
            shared.shape = self.model.shape
            shared.save(folder)
        else:
            self.model.save(folder)
