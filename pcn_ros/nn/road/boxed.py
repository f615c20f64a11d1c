"""A network for aligned shapes as the shape part of a road model: the pose part's box does the aligning."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.road.shape import fill_box, points_in_box
from pcn_ros.nn.road.views import BLOCK, Views
from pcn_ros.nn.runtime.device import in_parts

# A box is scaled to a cube of this side, which leaves room for points that lie outside it.
SIDE = 0.8
# Between z up and y up, either way.
SWAP_UP = [0, 2, 1]
# Folding holds features for every point that it makes, so this bounds memory.
POINTS_AT_ONCE = 2**16


class BoxedNetwork(nn.Module):
    def __init__(self, plan: NetworkConfig, classes: list[str]) -> None:
        super().__init__()
        self.classes, self.network = len(classes), CompletionNetwork(plan, context=3 + len(classes))

    def forward(self, views: Views, class_ids: Tensor, boxes: Tensor, count: int) -> Tensor:
        """(B, 3, count) points in each box's own frame. They reach every face of the box and pass none."""
        objects = POINTS_AT_ONCE // max(count, self.network.plan.points)
        parts = zip(*(in_parts(each, objects) for each in self.inputs(views, class_ids, boxes)), strict=True)
        points = torch.cat([self.network(seen, context, count)[-1] for seen, context in parts])
        return fill_box(points[..., SWAP_UP].mT, boxes[:, 3:6])

    def inputs(self, views: Views, class_ids: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Each cluster's aligned points, and its class and size."""
        context = torch.cat([3 * boxes[:, 3:6].log() - 2, 3 * functional.one_hot(class_ids, self.classes)], 1)
        return to_aligned(dense_points(views, boxes, self.network.plan.input_points), boxes), context


def dense_points(views: Views, boxes: Tensor, count: int) -> Tensor:
    """(B, count, 3) points in each box's own frame, repeated where a cluster has fewer."""
    sizes = (
        BLOCK * views.owner.new_zeros(boxes.shape[0]).scatter_add(0, views.owner, torch.ones_like(views.owner))[:, None]
    )
    slots = torch.arange(count, device=sizes.device)
    return points_in_box(views, boxes).flatten(0, 1)[sizes.cumsum(0) - sizes + slots * sizes // count]


def to_aligned(points: Tensor, boxes: Tensor) -> Tensor:
    """From (B, N, 3) points in each box's own frame."""
    return (SIDE * points / boxes[:, None, 3:6])[..., SWAP_UP]
