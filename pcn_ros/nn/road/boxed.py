"""A completion network for aligned shapes, used as a road model's shape network. The estimated box aligns its input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.road.shape import fit_to_box, points_in_box, size_features
from pcn_ros.nn.road.views import BLOCK_POINTS, Views
from pcn_ros.nn.runtime.device import in_chunks

# A box is scaled to a cube of this side, which leaves room for points that lie outside it.
CUBE_SIDE = 0.8
# The order of axes that converts z up to y up, and back.
SWAP_Y_Z = [0, 2, 1]
# A folding decoder holds features for every output point, so this bounds memory.
MAX_POINTS_PER_CHUNK = 2**16


class BoxedNetwork(nn.Module):
    """Wraps a `CompletionNetwork`, so that it is called like `ShapeNet`."""

    def __init__(self, config: NetworkConfig, classes: list[str]) -> None:
        super().__init__()
        self.class_count = len(classes)
        self.network = CompletionNetwork(config, context=3 + self.class_count)

    def forward(self, views: Views, class_ids: Tensor, boxes: Tensor, count: int) -> Tensor:
        """(B, 3, count) points in each box's own frame. Their bounds are exactly the box."""
        partial, context = self.inputs(views, class_ids, boxes)
        objects_per_chunk = MAX_POINTS_PER_CHUNK // max(count, self.network.config.points)
        chunks = zip(in_chunks(partial, objects_per_chunk), in_chunks(context, objects_per_chunk), strict=True)
        completed = torch.cat([self.network(points, point_context, count)[-1] for points, point_context in chunks])
        return fit_to_box(completed[..., SWAP_Y_Z].mT, boxes[:, 3:6])

    def inputs(self, views: Views, class_ids: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, input_points, 3) aligned points, and a (B, 3 + classes) context of size and class."""
        class_features = 3 * functional.one_hot(class_ids, self.class_count)
        context = torch.cat([size_features(boxes[:, 3:6]), class_features], 1)
        points = fixed_count_points(views, boxes, self.network.config.input_points)
        return to_aligned(points, boxes), context


def fixed_count_points(views: Views, boxes: Tensor, count: int) -> Tensor:
    """(B, count, 3) points in each box's own frame, taken at even strides. They repeat where a cluster has fewer."""
    cluster_index = views.cluster_index
    block_counts = cluster_index.new_zeros(boxes.shape[0]).scatter_add(0, cluster_index, torch.ones_like(cluster_index))
    point_counts = BLOCK_POINTS * block_counts[:, None]
    starts = point_counts.cumsum(0) - point_counts
    offsets = torch.arange(count, device=point_counts.device) * point_counts // count
    return points_in_box(views, boxes).flatten(0, 1)[starts + offsets]


def to_aligned(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N, 3) points, from each box's own frame to the network's: y up, with the box as a cube."""
    in_cube = CUBE_SIDE * points / boxes[:, None, 3:6]
    return in_cube[..., SWAP_Y_Z]
