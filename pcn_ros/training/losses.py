"""The losses of the pose and shape networks.

Boxes are (B, 7): centre x y z, length, width, height and yaw.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.classes import DECLINED
from pcn_ros.nn.ops.chamfer import nearest_distances
from pcn_ros.nn.ops.rotation import rotate_tensor_z
from pcn_ros.nn.road.pose import QUARTER_TURN, PoseOutput, pick_columns, size_after_quarter_turns

CAR_DIAGONAL = 4.7  # metres
# Labelled boxes are roomy and uneven. A real object mainly teaches its class.
REAL_BOX_WEIGHT = 0.1
# An estimated box counts as accurate above this IoU, and below this sine of its yaw error.
ACCURATE_IOU = 0.7
ACCURATE_YAW_SINE = 0.12
# A point counts as a miss from this distance to the other cloud, with a step this soft (metres, at a car's scale).
MISS_DISTANCE = 0.1
MISS_SOFTNESS = 0.025


class AxisAlignedBoxes(NamedTuple):
    """Boxes seen from a rotated frame, each turned to the nearest of that frame's axes."""

    low: Tensor  # (B, 3)
    high: Tensor  # (B, 3)
    quarter_turns: Tensor  # (B,): 0 to 3, from the frame to the box's heading
    yaw_residual: Tensor  # (B,): the yaw left over after the quarter turns


def _align_to_frame(boxes: Tensor, frame_yaw: Tensor) -> AxisAlignedBoxes:
    turns = ((boxes[:, 6] - frame_yaw) / QUARTER_TURN).round()
    quarter_turns = turns.long() % 4
    centre = rotate_tensor_z(boxes[:, :3], -frame_yaw)
    half_size = size_after_quarter_turns(boxes[:, 3:6], quarter_turns) / 2
    yaw_residual = boxes[:, 6] - frame_yaw - turns * QUARTER_TURN
    return AxisAlignedBoxes(centre - half_size, centre + half_size, quarter_turns, yaw_residual)


def axis_aligned_iou(low: Tensor, high: Tensor, true_low: Tensor, true_high: Tensor) -> Tensor:
    """(B,) IoU of axis-aligned boxes, given by their (B, 3) corners."""
    intersection = (torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp(min=0).prod(1)
    volume = (high - low).clamp(min=0.01).prod(1)
    true_volume = (true_high - true_low).prod(1)
    return intersection / (volume + true_volume - intersection)


def approximate_iou(boxes: Tensor, true_boxes: Tensor) -> Tensor:
    """(B,) IoU after turning each true box parallel to the estimated one. It is exact for parallel boxes."""
    truth = _align_to_frame(true_boxes, boxes[:, 6])
    estimate = _align_to_frame(boxes, boxes[:, 6])
    return axis_aligned_iou(estimate.low, estimate.high, truth.low, truth.high)


def pose_losses(pose: PoseOutput, class_ids: Tensor, boxes: Tensor, is_real: Tensor) -> dict[str, Tensor]:
    """Weighted scalar losses by name, against (B,) true classes and true boxes. Clutter has no box losses."""
    is_object = (class_ids != DECLINED).float()
    object_weight = is_object * torch.where(is_real, REAL_BOX_WEIGHT, 1)
    object_weight = object_weight / object_weight.sum().clamp(min=1)
    losses = {name: (loss * object_weight).sum() for name, loss in _box_losses(pose, class_ids, boxes).items()}
    losses["objectness"] = functional.binary_cross_entropy_with_logits(pose.objectness, is_object)
    losses["class"] = 2 * functional.cross_entropy(pose.class_logits, class_ids)
    return losses


def _box_losses(pose: PoseOutput, class_ids: Tensor, boxes: Tensor) -> dict[str, Tensor]:
    """(B,) losses by name."""
    truth = _align_to_frame(boxes, pose.frame_yaw)
    low, high = pose.corners(class_ids, truth.quarter_turns)

    heading_log_probabilities = pick_columns(pose.heading_logits, class_ids).log_softmax(1)
    # The right axis earns most of the credit, even if front and back are swapped.
    axis_log_probabilities = torch.logaddexp(heading_log_probabilities, heading_log_probabilities.roll(2, 1))

    # A round footprint has no clear sides, and its yaw matters little.
    length, width = boxes[:, 3], boxes[:, 4]
    yaw_weight = (length / width - 1).clamp(0.2, 1)

    # Four times the yaw is the same for all four sides of a box.
    true_sides = torch.stack([(4 * boxes[:, 6]).cos(), (4 * boxes[:, 6]).sin()], 1)
    sides_error = ((pose.side_direction - true_sides).square().sum(1) + 0.01).sqrt()
    face_errors = (low - truth.low).abs() + (high - truth.high).abs()
    relative_face_error = (face_errors / (truth.high - truth.low)).sum(1)
    iou = axis_aligned_iou(low, high, truth.low, truth.high)
    yaw_error = (pose.yaw_residual - truth.yaw_residual).abs()
    heading_scores = 0.3 * heading_log_probabilities + 0.7 * axis_log_probabilities
    true_heading_score = heading_scores.gather(1, truth.quarter_turns[:, None])[:, 0]
    return {
        "sides": 0.5 * yaw_weight * sides_error,
        "faces": relative_face_error,
        "overlap": 2 * (1 - iou),
        "yaw_residual": 4 * yaw_weight * yaw_error,
        "heading": -yaw_weight * true_heading_score,
    }


def box_correction_losses(boxes: Tensor, true_boxes: Tensor) -> dict[str, Tensor]:
    """(B,) losses by name, for (B, 7) boxes that may be turned by quarter turns from the true ones."""
    frame_yaw = boxes[:, 6].detach()
    truth = _align_to_frame(true_boxes, frame_yaw)
    estimate = _align_to_frame(boxes, frame_yaw)
    face_errors = (estimate.low - truth.low).abs() + (estimate.high - truth.high).abs()
    yaw_weight = (true_boxes[:, 3] / true_boxes[:, 4] - 1).clamp(0, 1)
    return {
        "faces": (face_errors / (truth.high - truth.low)).sum(1),
        "overlap": 2 * (1 - axis_aligned_iou(estimate.low, estimate.high, truth.low, truth.high)),
        "yaw_residual": 4 * yaw_weight * (estimate.yaw_residual - truth.yaw_residual).abs(),
    }


def surface_in_box(surfaces: Tensor, true_boxes: Tensor, boxes: Tensor) -> Tensor:
    """The (B, N, 3) true surfaces in the estimated boxes' frames, from surfaces that each fill a unit cube.

    Where the estimated box is inaccurate, the surface is stretched to fill it. Otherwise the shape network would learn
    to blur its output whenever the pose is uncertain.
    """
    yaw_error = true_boxes[:, 6] - boxes[:, 6]
    offset = rotate_tensor_z(true_boxes[:, :3] - boxes[:, :3], -boxes[:, 6])
    at_true_pose = rotate_tensor_z(surfaces * true_boxes[:, None, 3:6], yaw_error[:, None]) + offset[:, None]

    half_turn = torch.where(yaw_error.cos() < 0, torch.pi, 0.0)
    fitted_to_box = rotate_tensor_z(surfaces, half_turn[:, None]) * boxes[:, None, 3:6]

    is_accurate = (approximate_iou(boxes, true_boxes) > ACCURATE_IOU) & (yaw_error.sin().abs() < ACCURATE_YAW_SINE)
    return torch.where(is_accurate[:, None, None], at_true_pose, fitted_to_box)


def probed_distances(
    points: Tensor, truth: Tensor, probes: int | None, truth_is_shuffled: bool = False
) -> tuple[Tensor, Tensor]:
    """The two halves of a Chamfer loss between (B, N, 3) points and (B, M, 3) truth, estimated from random probes.

    Return the (B, probes) distances from the points to the truth, and from the truth to the points. With `probes`
    None, every point is a probe. A truth that is already in random order is not shuffled again.
    """
    to_truth = nearest_distances(_random_subset(points, probes), truth)
    truth_probes = truth[:, :probes] if truth_is_shuffled else _random_subset(truth, probes)
    from_truth = nearest_distances(truth_probes, points)
    return to_truth, from_truth


def _random_subset(clouds: Tensor, count: int | None) -> Tensor:
    return clouds[:, torch.randperm(clouds.shape[1])[:count]]


def shape_losses(points: Tensor, truth: Tensor, box_sizes: Tensor, probes: int = 256) -> dict[str, Tensor]:
    """Chamfer distance (mean of both directions, unsquared) and a soft share of misses, for symmetric shapes.

    `points` is (B, N, 3), `truth` is (B, M, 3) and `box_sizes` is (B, 3).
    """
    distances = torch.cat(probed_distances(_fold_onto_left(points), _fold_onto_left(truth), probes), 1)
    # Scaled as if every object were a car, so that people count as much as buses.
    scaled = distances * CAR_DIAGONAL / box_sizes.norm(dim=1, keepdim=True)
    return {
        "chamfer": 10 * scaled.mean(),
        "misses": 0.7 * torch.sigmoid((scaled - MISS_DISTANCE) / MISS_SOFTNESS).mean(),
    }


def _fold_onto_left(clouds: Tensor) -> Tensor:
    """Mirror the points with a negative y, so that half shapes are compared."""
    return torch.cat([clouds[..., :1], clouds[..., 1:2].abs(), clouds[..., 2:]], 2)
