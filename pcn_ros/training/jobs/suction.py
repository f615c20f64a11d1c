"""Training a suction model on a folder of label files, from scratch or by fine-tuning another model."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.errors import InputError, ModelError
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours
from pcn_ros.nn.suction.model import SuctionConfig, SuctionModel
from pcn_ros.suction.network import predict
from pcn_ros.training.data.patch_batches import LabelledPatches, PatchBatch, PatchSampler, read_label_folder
from pcn_ros.training.recipe import SuctionRecipe
from pcn_ros.training.tasks import PRETEXT_STAGE, DrawBatch, Progress, TrainingTask

# Every twentieth part is held out. A smaller set has too few labels to spare any.
HOLD_OUT_EVERY = 20
# The seal model cannot reject a place that only a user's rule forbids, so a model with such rules must not propose it.
STRICT_PROPOSAL = 0.3
RELIEF_NEIGHBOURS = 13
RELIEF_FEATURES = 3


class FaceTask(TrainingTask):
    """Predict whether a cup seals on each face."""

    def losses(self, batch: PatchBatch) -> dict[str, Tensor]:
        logits = self.network(batch.patches)[batch.in_core]
        target = batch.good[batch.in_core].float()
        return {"cross_entropy": functional.binary_cross_entropy_with_logits(logits, target)}


class ReliefTask(TrainingTask):
    """A pretext task that needs no labels: predict the shape of the surface around each face."""

    def losses(self, batch: PatchBatch) -> dict[str, Tensor]:
        centres, _, normals, _ = batch.patches
        with torch.no_grad(), torch.autocast(centres.device.type, enabled=False):
            relief = _measure_relief(centres, normals)
        # On a log scale, shifted to lie near zero.
        target = (relief[batch.in_core] + 0.05).log() + 2
        predicted = self.network(batch.patches).float()[batch.in_core]
        return {"relief": functional.smooth_l1_loss(predicted, target)}


def _measure_relief(centres: Tensor, normals: Tensor) -> Tensor:
    """(B, P, RELIEF_FEATURES) from (B, P, 3) faces: how one-sided, uneven and curved each neighbourhood is."""
    neighbours = approximate_knn(centres, centres, RELIEF_NEIGHBOURS)
    offsets = gather_neighbours(centres, neighbours) - centres[:, :, None]
    heights = (offsets * normals[:, :, None]).sum(3)
    normal_cosines = (gather_neighbours(normals, neighbours) * normals[:, :, None]).sum(3)

    centroid_offset = offsets.mean(2).norm(dim=2)
    max_height = heights.abs().amax(2)
    max_bend = 1 - normal_cosines.amin(2)
    return torch.stack([centroid_offset, max_height, max_bend], 2)


class SuctionJob:
    def __init__(self, recipe: SuctionRecipe, data: Path, progress: Progress) -> None:
        self._recipe = recipe
        self._suction = _initial_model(recipe)
        self.model: nn.Module = self._suction
        self.stage_names = ["faces"]
        if recipe.pretext_steps:
            self._relief_head = nn.Linear(self._suction.faces.local_width, RELIEF_FEATURES)
            self.model = nn.ModuleList([self._suction, self._relief_head])
            self.stage_names.insert(0, PRETEXT_STAGE)

        folder = read_label_folder(data, self._suction.config, lambda done, total: progress("parts", done, total, None))
        if folder.has_own_rules:
            overrides = {"own_rules": True, "proposal": STRICT_PROPOSAL, **recipe.model}
            self._suction.config = _override(self._suction.config, overrides)

        training_parts, held_out = _hold_out(folder.parts)
        labelled_count = max(round(recipe.share * len(training_parts)), 1)
        self._training_set = LabelledPatches.concatenate(training_parts[:labelled_count])
        if not self._training_set.good.any():
            raise InputError(f"{data}: its label files mark nothing good that a cup can reach")
        self._pretext_set = self._training_set
        if recipe.pretext_steps and recipe.share < 1:
            self._pretext_set = LabelledPatches.concatenate(training_parts)
        self._validation_set = LabelledPatches.concatenate(held_out) if held_out else self._training_set

        self.data_summary = {"label_files": len(folder.parts), "labels_sha256": folder.sha256}
        self.validated_on = f"{len(held_out)} held-out parts" if held_out else "the parts that it trained on"

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        pretext, main = self._recipe.faces.split_pretext(self._recipe.pretext_steps)
        if name == PRETEXT_STAGE:
            network = nn.Sequential(self._suction.faces, self._relief_head)
            sampler = PatchSampler(self._pretext_set.without_labels(), pretext.batch)
            return ReliefTask(self.model, network, name, pretext), sampler.draw
        sampler = PatchSampler(self._training_set, main.batch)
        return FaceTask(self.model, self._suction, name, main), sampler.draw

    def validate(self) -> dict[str, float]:
        model = self._suction.cpu().eval()
        truth = self._validation_set.good
        predicted = predict(model, self._validation_set.patchwork, torch.device("cpu")) > model.config.threshold
        true_positives = (predicted & truth).sum()
        denominators = {"precision": predicted.sum(), "recall": truth.sum(), "iou": (predicted | truth).sum()}
        return {name: round(float(true_positives / max(count, 1)), 3) for name, count in denominators.items()}

    def save(self, folder: Path) -> None:
        self._suction.save(folder)


def _initial_model(recipe: SuctionRecipe) -> SuctionModel:
    if not recipe.start_from:
        return SuctionModel(SuctionConfig.checked(**recipe.model))
    pretrained = SuctionModel.load(recipe.start_from)
    config = _override(pretrained.config, recipe.model)
    if config.architecture != pretrained.config.architecture or config.width != pretrained.config.width:
        raise ModelError(f"a recipe that starts from '{recipe.start_from}' cannot change its architecture or width")
    model = SuctionModel(config)
    model.load_state_dict(pretrained.state_dict())
    return model


def _override(config: SuctionConfig, overrides: dict[str, Any]) -> SuctionConfig:
    return SuctionConfig.checked(**(config.model_dump() | overrides))


def _hold_out(parts: list[LabelledPatches]) -> tuple[list[LabelledPatches], list[LabelledPatches]]:
    """The parts to train on, and those held out."""
    training = [part for number, part in enumerate(parts, 1) if number % HOLD_OUT_EVERY != 0]
    held_out = [part for number, part in enumerate(parts, 1) if number % HOLD_OUT_EVERY == 0]
    return training, held_out
