"""Training the default road model: its pose network, its shape network, then any surroundings network."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from pcn_ros.classes import DECLINED
from pcn_ros.errors import SettingsError
from pcn_ros.nn.road.boxed import SWAP_Y_Z, fixed_count_points
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.training.data.batches import ClusterBatch, ClusterSampler
from pcn_ros.training.data.candidates import collect_candidates
from pcn_ros.training.data.clusters import load_clusters
from pcn_ros.training.data.dataset import StreetDataset, read_scans
from pcn_ros.training.jobs.calibration import calibrate
from pcn_ros.training.jobs.surroundings import SurroundingsTask, score_surroundings
from pcn_ros.training.losses import pose_losses, shape_losses, surface_in_box
from pcn_ros.training.recipe import CompletionRecipe
from pcn_ros.training.tasks import DrawBatch, TrainingTask

OUTPUT_POINTS = 2048  # of a shape network, in training and in validation
SHOWN_INPUT_POINTS = 128  # in TensorBoard


@torch.no_grad()
def estimate_boxes_and_targets(model: CompletionModel, batch: ClusterBatch) -> tuple[Tensor, Tensor]:
    """The pose network's (B, 7) boxes, and the (B, N, 3) true surfaces in those boxes' frames.

    A shape network trains on estimated boxes, because those are what it gets at inference.
    """
    assert batch.surfaces is not None
    pose = model.pose(batch.views, batch.class_ids != DECLINED)
    boxes = pose.boxes(batch.class_ids)
    return boxes, surface_in_box(batch.surfaces.float(), batch.boxes, boxes)


class PoseTask(TrainingTask):
    def losses(self, batch: ClusterBatch) -> dict[str, Tensor]:
        pose = self.network(batch.views, batch.class_ids != DECLINED)
        return pose_losses(pose, batch.class_ids, batch.boxes, batch.is_real)


class ShapeTask(TrainingTask):
    model: CompletionModel

    def losses(self, batch: ClusterBatch) -> dict[str, Tensor]:
        boxes, truth = estimate_boxes_and_targets(self.model, batch)
        points = self.network(batch.views, batch.class_ids, boxes, OUTPUT_POINTS)  # (B, 3, OUTPUT_POINTS)
        clouds = {
            "input": fixed_count_points(batch.views, boxes, SHOWN_INPUT_POINTS),
            "output": points.detach().mT,
            "truth": truth,
        }
        self.sample_clouds = {name: cloud[..., SWAP_Y_Z] for name, cloud in clouds.items()}
        # The second half of the points is the mirror image of the first.
        half_shape = points[..., : OUTPUT_POINTS // 2].mT
        return shape_losses(half_shape, truth, boxes[:, 3:6])


class CompletionJob:
    def __init__(self, recipe: CompletionRecipe, data: Path) -> None:
        self._recipe = recipe
        self._dataset = StreetDataset(data)
        self.model = CompletionModel(recipe.model)
        if recipe.start_from:
            self._copy_weights_of(recipe.start_from)
        self.stage_names = ["pose", "shape"]
        if recipe.model.surroundings:
            self._dataset.require_scans("surroundings")
            self.stage_names.append("surroundings")
        self._training_set, self._held_out = load_clusters(self._dataset, recipe.segmenter)
        self.data_summary = self._dataset.index
        self.validated_on = self._dataset.held_out_description

    def _copy_weights_of(self, name: str) -> None:
        start = CompletionModel.load(name)
        for part in ("classes", "pose", "shape"):
            if getattr(start.config, part) != getattr(self.model.config, part):
                raise SettingsError(f"start_from: the {part} settings of '{name}' differ from the recipe's")
        self.model.pose.load_state_dict(start.pose.state_dict())
        self.model.shape.load_state_dict(start.shape.state_dict())
        # Training needs the logits as they were before their calibration.
        self.model.pose.temperature.fill_(1)
        self.model.pose.prior.zero_()

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        recipe = self._recipe
        if name == "pose":
            sampler = ClusterSampler(self._training_set, recipe.model, recipe.pose.batch, recipe.clutter_weight)
            return PoseTask(self.model, self.model.pose, name, recipe.pose), sampler.draw
        if name == "surroundings":
            return self._build_surroundings_stage(name)
        sampler = ClusterSampler(self._training_set, recipe.model, recipe.shape.batch, clutter_weight=0)
        return ShapeTask(self.model, self.model.shape, name, recipe.shape), sampler.draw

    def _build_surroundings_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        assert self.model.surroundings
        # The network must see the probabilities that it will get at inference.
        calibrate(self.model, self._held_out)
        candidates = collect_candidates(read_scans(self._dataset.training_shards), self.model, self._recipe.segmenter)
        stage = self._recipe.surroundings
        return SurroundingsTask(self.model, self.model.surroundings, name, stage), partial(candidates.draw, stage.batch)

    def validate(self) -> dict[str, float]:
        """This also calibrates the model's confidence, so it must run before `save`."""
        metrics = calibrate(self.model, self._held_out)
        if self.model.surroundings:
            held_out = collect_candidates(read_scans(self._dataset.held_out_shards), self.model, self._recipe.segmenter)
            metrics |= score_surroundings(self.model.surroundings, held_out)
        return metrics

    def save(self, folder: Path) -> None:
        self.model.save(folder)
