"""Training the segmentation network on whole labelled scans."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.nn.road.segmentation import BACKGROUND, PILLAR_CLASSES, PillarOutput, SegmentationModel
from pcn_ros.training.data.dataset import StreetDataset, read_scans
from pcn_ros.training.data.pillar_batches import PillarBatch, PillarBatches, PillarTargets, RaisedScan
from pcn_ros.training.recipe import SegmentationRecipe
from pcn_ros.training.tasks import DrawBatch, Progress, TrainingTask

VALIDATION_SECTORS_PER_SCAN = 3


class SegmentationTask(TrainingTask):
    def losses(self, batch: PillarBatch) -> dict[str, Tensor]:
        return segmentation_losses(self.network(batch.grid), batch.targets)


class SegmentationJob:
    def __init__(self, recipe: SegmentationRecipe, data: Path, progress: Progress) -> None:
        self._recipe = recipe
        dataset = StreetDataset(data)
        dataset.require_scans("segmentation")
        self._training_set: list[RaisedScan] = []
        for done, shard in enumerate(dataset.training_shards, 1):
            self._training_set += map(RaisedScan.of, read_scans([shard]))
            progress("reading", done, len(dataset.training_shards), None)
        self._held_out = [RaisedScan.of(scan) for scan in read_scans(dataset.held_out_shards)]
        self.model = SegmentationModel(recipe.model)
        self.stage_names = ["pillars"]
        self.data_summary = dataset.index
        self.validated_on = dataset.held_out_description

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        stage = self._recipe.pillars
        return SegmentationTask(self.model, self.model, name, stage), PillarBatches(
            self._training_set, stage.batch
        ).draw

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """The IoU of each class, counted in pillars."""
        model = self.model.cpu().eval()
        batches = PillarBatches(self._held_out, VALIDATION_SECTORS_PER_SCAN)
        rng = np.random.default_rng(0)
        class_count = len(PILLAR_CLASSES)
        confusion = np.zeros((class_count, class_count))
        for _ in self._held_out:
            batch = batches.draw(rng)
            counted = batch.targets.weights > 0
            predicted = model(batch.grid).logits.argmax(1)
            np.add.at(confusion, (batch.targets.class_ids[counted].numpy(), predicted[counted].numpy()), 1)
        intersections = confusion.diagonal()
        unions = confusion.sum(axis=0) + confusion.sum(axis=1) - intersections
        ious = intersections / unions.clip(1)
        return {f"{name}_iou": round(float(iou), 4) for name, iou in zip(PILLAR_CLASSES, ious, strict=True)}

    def save(self, folder: Path) -> None:
        self.model.save(folder)


def segmentation_losses(output: PillarOutput, targets: PillarTargets) -> dict[str, Tensor]:
    cross_entropy = functional.cross_entropy(output.logits, targets.class_ids, reduction="none")
    on_objects = targets.weights * (targets.class_ids != BACKGROUND)
    on_objects = on_objects / on_objects.sum().clamp(min=1)
    length, width = targets.log_sizes.exp().unbind(1)
    # A round footprint has no clear axis.
    oblong = (length / width - 1).clamp(0, 1)
    box_errors = {
        "offset": (output.offsets - targets.offsets).norm(dim=1) / width.clamp(min=0.6),
        "size": 0.5 * (output.log_sizes - targets.log_sizes).abs().sum(1),
        "axis": 0.3 * oblong * (output.axes - targets.axes).norm(dim=1),
        "top": 0.3 * (output.tops - targets.tops).abs(),
    }
    losses = {name: (error * on_objects).sum() for name, error in box_errors.items()}
    losses["class"] = 5 * (cross_entropy * targets.weights).sum() / targets.weights.sum().clamp(min=1)
    return losses
