"""Calibrate a trained model's confidence on held-out examples, and score it on them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from pcn_ros.classes import DECLINED
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.training.data.batches import Batch, Batches
from pcn_ros.training.data.dataset import LabelledClusters
from pcn_ros.training.losses import box_overlap


def _all_batches(model: CompletionModel, examples: LabelledClusters) -> Iterator[Batch]:
    batches = Batches(examples, model.config, size=512, clutter_weight=1)
    for rows in np.array_split(np.arange(len(examples)), len(examples) // 512 + 1):
        yield batches.plain(rows)


def calibrate(model: CompletionModel, examples: LabelledClusters) -> dict[str, float]:
    """Fit a temperature and class priors, which also undo the rarer drawing of clutter. Return figures."""
    pose = model.cpu().eval().requires_grad_(False).pose
    pose.temperature.fill_(1)
    pose.prior.zero_()
    columns = []
    for batch in _all_batches(model, examples):
        output = pose(batch.views)
        columns.append((output.class_logits, batch.class_ids, box_overlap(output.boxes(batch.class_ids), batch.boxes)))
    logits, truth, overlap = (torch.cat(column) for column in zip(*columns, strict=True))

    fitted = torch.zeros(1 + logits.shape[1], requires_grad=True)
    optimizer = torch.optim.Adam([fitted], lr=0.03)
    for _ in range(300):
        optimizer.zero_grad()
        loss = functional.cross_entropy(logits / fitted[0].exp() + fitted[1:], truth, reduction="sum")
        # The penalty keeps a class that few examples show from getting an extreme prior.
        (loss + fitted.square().sum()).backward()
        optimizer.step()
    pose.temperature.copy_(fitted[0].detach().exp())
    pose.prior.copy_(fitted[1:].detach())

    chance = (logits / pose.temperature + pose.prior).softmax(1)
    confidence, label = chance.max(1)
    is_object, accepted = truth != DECLINED, 1 - chance[:, DECLINED] >= model.config.threshold
    gaps = torch.zeros(10).index_add(0, (confidence * 10).long().clamp(max=9), confidence - (label == truth).float())
    figures = {
        "objects_completed": accepted[is_object].float().mean(),
        "clutter_completed": accepted[~is_object].float().mean(),
        "class_accuracy": (label == truth).float().mean(),
        "calibration_error": gaps.abs().sum() / len(truth),
        "squared_up_iou": overlap[is_object].mean(),
    }
    return {name: round(value.item(), 4) for name, value in figures.items()}
