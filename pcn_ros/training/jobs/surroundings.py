"""Training a road model's surroundings network, behind its trained pose network."""

import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.nn.road.surroundings import SurroundingsNet
from pcn_ros.training.data.candidates import LabelledCandidates
from pcn_ros.training.losses import approximate_iou, box_correction_losses
from pcn_ros.training.tasks import TrainingTask

# A box that is further off than this cannot be mended by moving its faces.
MIN_CORRECTABLE_IOU = 0.3


class SurroundingsTask(TrainingTask):
    def losses(self, batch: LabelledCandidates) -> dict[str, Tensor]:
        logits, boxes = self.network(batch.candidates)
        is_correctable = approximate_iou(batch.candidates.boxes, batch.true_boxes) > MIN_CORRECTABLE_IOU
        weights = (batch.is_object & is_correctable).float()
        weights = weights / weights.sum().clamp(min=1)
        losses = {name: (loss * weights).sum() for name, loss in box_correction_losses(boxes, batch.true_boxes).items()}
        losses["objectness"] = 2 * functional.binary_cross_entropy_with_logits(logits, batch.is_object.float())
        return losses


@torch.no_grad()
def score_surroundings(network: SurroundingsNet, held_out: LabelledCandidates) -> dict[str, float]:
    """Of the candidates, before the network has judged them and after."""
    logits, boxes = network(held_out.candidates)
    is_kept = logits.sigmoid() >= network.config.threshold
    is_object = held_out.is_object
    metrics = {
        "candidate_objects_kept": is_kept[is_object].float().mean(),
        "candidate_clutter_kept": is_kept[~is_object].float().mean(),
        "candidate_iou_before": approximate_iou(held_out.candidates.boxes, held_out.true_boxes)[is_object].mean(),
        "candidate_iou_after": approximate_iou(boxes, held_out.true_boxes)[is_object].mean(),
    }
    return {name: round(value.item(), 4) for name, value in metrics.items()}
