"""What the pose and shape networks are trained to lower."""

import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.classes import DECLINED
from pcn_ros.nn.ops.chamfer import nearest_distances
from pcn_ros.nn.road.cluster_encoder import rotate_tensor_z
from pcn_ros.nn.road.pose import QUARTER, PoseOutput, pick_columns, swap_sides

CAR_DIAGONAL = 4.7


def aligned_iou(low: Tensor, high: Tensor, other_low: Tensor, other_high: Tensor) -> Tensor:
    common = (torch.minimum(high, other_high) - torch.maximum(low, other_low)).clamp(min=0).prod(1)
    return common / ((high - low).clamp(min=0.01).prod(1) + (other_high - other_low).prod(1) - common)


def _in_frame(boxes: Tensor, frame: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """A box seen from a frame: its corners once squared up, its quarter turns, and the yaw left over."""
    turns = ((boxes[:, 6] - frame) / QUARTER).round()
    quarters = turns.long() % 4
    centre, half = rotate_tensor_z(boxes[:, :3], -frame), swap_sides(boxes[:, 3:6], quarters) / 2
    return centre - half, centre + half, quarters, boxes[:, 6] - frame - turns * QUARTER


def pose_losses(pose: PoseOutput, class_ids: Tensor, boxes: Tensor) -> dict[str, Tensor]:
    is_object = (class_ids != DECLINED).float()
    weight = is_object / is_object.sum().clamp(min=1)
    true_low, true_high, quarters, yaw_residual = _in_frame(boxes, pose.frame)
    low, high = pose.corners(class_ids, quarters)
    heading = pick_columns(pose.heading_logits, class_ids).log_softmax(1)
    axis = torch.logaddexp(heading, heading.roll(2, 1))
    sides = torch.stack([(4 * boxes[:, 6]).cos(), (4 * boxes[:, 6]).sin()], 1)
    length, width = boxes[:, 3], boxes[:, 4]
    # A round footprint has no clear sides, and its yaw matters little.
    oblong = (length / width - 1).clamp(0.2, 1)
    of_objects = {
        "sides": 0.5 * oblong * ((pose.sides - sides).square().sum(1) + 0.01).sqrt(),
        "faces": (((low - true_low).abs() + (high - true_high).abs()) / (true_high - true_low)).sum(1),
        "overlap": 2 * (1 - aligned_iou(low, high, true_low, true_high)),
        "yaw_residual": 4 * oblong * (pose.yaw_residual - yaw_residual).abs(),
        "heading": -oblong * (0.3 * heading + 0.7 * axis).gather(1, quarters[:, None])[:, 0],
    }
    losses = {name: (value * weight).sum() for name, value in of_objects.items()}
    losses["objectness"] = functional.binary_cross_entropy_with_logits(pose.objectness, is_object)
    losses["class"] = 2 * functional.cross_entropy(pose.class_logits, class_ids)
    return losses


def box_overlap(boxes: Tensor, true_boxes: Tensor) -> Tensor:
    """IoU once the true box is squared up to the other: exact when their sides are parallel."""
    true_low, true_high, _, _ = _in_frame(true_boxes, boxes[:, 6])
    low, high, _, _ = _in_frame(boxes, boxes[:, 6])
    return aligned_iou(low, high, true_low, true_high)


def surface_in_box(surfaces: Tensor, true_boxes: Tensor, boxes: Tensor) -> Tensor:
    """The true surface in an estimated box's frame. Where the box is far off, the surface is fitted to it.

    Otherwise the shape network would learn to answer a doubtful pose with a blur.
    """
    yaw = true_boxes[:, 6] - boxes[:, 6]
    offset = rotate_tensor_z(true_boxes[:, :3] - boxes[:, :3], -boxes[:, 6])
    in_place = rotate_tensor_z(surfaces * true_boxes[:, None, 3:6], yaw[:, None]) + offset[:, None]
    fitted = rotate_tensor_z(surfaces, torch.pi * (yaw.cos() < 0)[:, None]) * boxes[:, None, 3:6]
    near = (box_overlap(boxes, true_boxes) > 0.7) & (yaw.sin().abs() < 0.12)
    return torch.where(near[:, None, None], in_place, fitted)


def shape_losses(points: Tensor, truth: Tensor, size: Tensor, probes: int = 256) -> dict[str, Tensor]:
    """Chamfer distance between half shapes (mean of both directions, unsquared), from random probe points."""
    points, truth = (torch.cat([p[..., :1], p[..., 1:2].abs(), p[..., 2:]], 2) for p in (points, truth))
    distances = [
        nearest_distances(source[:, torch.randperm(source.shape[1])[:probes]], target)
        for source, target in ((points, truth), (truth, points))
    ]
    # Scaled as if every object were a car, so that people count as much as buses.
    scaled = torch.cat(distances, 1) * CAR_DIAGONAL / size.norm(dim=1, keepdim=True)
    return {"chamfer": 10 * scaled.mean(), "misses": 0.7 * torch.sigmoid((scaled - 0.1) / 0.025).mean()}
