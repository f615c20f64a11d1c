"""Calibrate a trained model's confidence on held-out clusters, and score it on them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.classes import DECLINED
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.training.data.batches import ClusterSampler
from pcn_ros.training.data.clusters import LabelledClusters
from pcn_ros.training.losses import approximate_iou

BATCH_SIZE = 512
FIT_STEPS = 300
CONFIDENCE_BINS = 10


class PosePredictions(NamedTuple):
    logits: Tensor  # (N, classes)
    true_classes: Tensor  # (N,)
    iou: Tensor  # (N,): of the box that is predicted for the true class


def calibrate(model: CompletionModel, held_out: LabelledClusters) -> dict[str, float]:
    """Fit the pose network's temperature and class priors, and return its metrics.

    The priors also correct for clutter being drawn less often in training than it occurs.
    """
    pose = model.cpu().eval().requires_grad_(False).pose
    pose.temperature.fill_(1)
    pose.prior.zero_()
    predictions = _predict(model, held_out)

    temperature, prior = _fit_temperature_and_prior(predictions.logits, predictions.true_classes)
    pose.temperature.copy_(temperature)
    pose.prior.copy_(prior)

    probabilities = (predictions.logits / pose.temperature + pose.prior).softmax(1)
    return _metrics(probabilities, predictions, model.config.threshold)


def _predict(model: CompletionModel, dataset: LabelledClusters) -> PosePredictions:
    sampler = ClusterSampler(dataset, model.config, BATCH_SIZE, clutter_weight=1)
    logits = []
    true_classes = []
    ious = []
    for indices in np.array_split(np.arange(len(dataset)), len(dataset) // BATCH_SIZE + 1):
        batch = sampler.without_augmentation(indices)
        output = model.pose(batch.views)
        logits.append(output.class_logits)
        true_classes.append(batch.class_ids)
        ious.append(approximate_iou(output.boxes(batch.class_ids), batch.boxes))
    return PosePredictions(torch.cat(logits), torch.cat(true_classes), torch.cat(ious))


def _fit_temperature_and_prior(logits: Tensor, true_classes: Tensor) -> tuple[Tensor, Tensor]:
    """Return a scalar temperature, and (classes,) offsets to the logits."""
    parameters = torch.zeros(1 + logits.shape[1], requires_grad=True)  # the log of the temperature, then the prior
    optimizer = torch.optim.Adam([parameters], lr=0.03)
    for _ in range(FIT_STEPS):
        optimizer.zero_grad()
        calibrated_logits = logits / parameters[0].exp() + parameters[1:]
        loss = functional.cross_entropy(calibrated_logits, true_classes, reduction="sum")
        # The penalty keeps a rare class from getting an extreme prior.
        penalty = parameters.square().sum()
        (loss + penalty).backward()
        optimizer.step()
    return parameters[0].detach().exp(), parameters[1:].detach()


def _metrics(probabilities: Tensor, predictions: PosePredictions, threshold: float) -> dict[str, float]:
    confidence, predicted_classes = probabilities.max(1)
    is_correct = (predicted_classes == predictions.true_classes).float()
    is_object = predictions.true_classes != DECLINED
    is_completed = 1 - probabilities[:, DECLINED] >= threshold
    metrics = {
        "objects_completed": is_completed[is_object].float().mean(),
        "clutter_completed": is_completed[~is_object].float().mean(),
        "class_accuracy": is_correct.mean(),
        "calibration_error": _expected_calibration_error(confidence, is_correct),
        "squared_up_iou": predictions.iou[is_object].mean(),
    }
    return {name: round(value.item(), 4) for name, value in metrics.items()}


def _expected_calibration_error(confidence: Tensor, is_correct: Tensor) -> Tensor:
    bins = (confidence * CONFIDENCE_BINS).long().clamp(max=CONFIDENCE_BINS - 1)
    overconfidence = torch.zeros(CONFIDENCE_BINS).index_add(0, bins, confidence - is_correct)
    return overconfidence.abs().sum() / len(confidence)
