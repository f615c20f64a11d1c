"""Batches of clusters from simulated streets, varied at random."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array, Clusters
from pcn_ros.nn.road.model import ModelConfig
from pcn_ros.nn.road.views import MAX_SPAN, Views, view
from pcn_ros.training.data.dataset import LabelledClusters

# The simulated cars average 4.03 m. This brings them near 3.9 m, the usual figure for KITTI's.
MEAN_STRETCH = 0.96


@dataclass(frozen=True)
class Batch:
    views: Views
    class_ids: Tensor
    boxes: Tensor  # in each view's frame
    surfaces: Tensor | None  # (B, N, 3), each in a box of side 1

    def to(self, device: torch.device) -> "Batch":
        surfaces = None if self.surfaces is None else self.surfaces.to(device)
        return Batch(self.views.to(device), self.class_ids.to(device), self.boxes.to(device), surfaces)


class Batches:
    """`clutter_weight` is how much less often than an object a piece of clutter is drawn. At 0, surfaces come too."""

    def __init__(self, examples: LabelledClusters, config: ModelConfig, size: int, clutter_weight: float) -> None:
        self._examples, self._config, self._size = examples, config, size
        self._with_surfaces = clutter_weight == 0
        self._edges = np.cumsum(np.where(examples.class_ids == DECLINED, clutter_weight, 1.0))

    def draw(self, rng: Generator) -> Batch:
        rows = np.searchsorted(self._edges, rng.random(self._size) * self._edges[-1], side="right")
        clusters, boxes = _vary(self._examples.clusters(rows), self._examples.boxes[rows], rng)
        clusters, boxes = _stretch(clusters, boxes, rng)
        return self._batch(rows, _hide(clusters, self._config.min_points, rng), boxes)

    def plain(self, rows: Array) -> Batch:
        return self._batch(rows, self._examples.clusters(rows), self._examples.boxes[rows])

    def _batch(self, rows: Array, clusters: Clusters, boxes: Array) -> Batch:
        low, high = clusters.bounds
        fits = (high - low).max(axis=1) <= MAX_SPAN
        views, rows, examples = view(clusters.select(fits), self._config.input_points), rows[fits], self._examples
        surfaces = torch.from_numpy(examples.surfaces[examples.surface_ids[rows]]) if self._with_surfaces else None
        class_ids = torch.from_numpy(examples.class_ids[rows])
        return Batch(views, class_ids, views.boxes_from_sensor(boxes[fits]), surfaces)


def _vary(clusters: Clusters, boxes: Array, rng: Generator) -> tuple[Clusters, Array]:
    """Mirror half, and change each one's size and height a little."""
    side, size = rng.choice([-1.0, 1.0], len(clusters)), rng.normal(1, 0.012, len(clusters))
    scale, lift = np.stack([size, size * side, size]), rng.normal(0, 0.08, len(clusters))
    xyz = clusters.xyz * clusters.per_point(scale)
    xyz[2] += clusters.per_point(lift)
    boxes = np.column_stack([boxes[:, :3] * scale.T, boxes[:, 3:6] * size[:, None], boxes[:, 6] * side])
    boxes[:, 2] += lift
    return Clusters(xyz, clusters.counts), boxes


def _stretch(clusters: Clusters, boxes: Array, rng: Generator) -> tuple[Clusters, Array]:
    """Change length and height apart, so that the simulator's proportions are not learnt too exactly."""
    longer, taller = rng.normal((MEAN_STRETCH - 1, 0), (0.04, 0.03), (len(clusters), 2)).T
    low, high = clusters.bounds
    forward = np.stack([np.cos(boxes[:, 6]), np.sin(boxes[:, 6])])

    def stretched(xyz: Array, spread: Callable[[Array], Array]) -> Array:
        offset, axis = xyz - spread((low + high).T / 2), spread(forward)
        along = spread(longer) * (offset[:2] * axis).sum(axis=0)
        return xyz + np.vstack([along * axis, spread(taller) * offset[2]])

    size = boxes[:, 3:6] * (1 + np.column_stack([longer, 0 * longer, taller]))
    boxes = np.column_stack([stretched(boxes[:, :3].T, np.asarray).T, size, boxes[:, 6]])
    return Clusters(stretched(clusters.xyz, clusters.per_point), clusters.counts), boxes


def _hide(clusters: Clusters, min_points: int, rng: Generator) -> Clusters:
    """Hide a side of some clusters, the foot of some, and random points of some."""
    count, (x, y, z) = len(clusters), clusters.xyz
    pivot_x, pivot_y, pivot_z = clusters.xyz[:, clusters.starts + rng.integers(clusters.counts)]
    side = rng.choice([-1, 0, 1], count, p=[0.04, 0.92, 0.04])
    kept = clusters.per_point(side * pivot_x) * y >= clusters.per_point(side * pivot_y) * x
    kept &= z >= clusters.per_point(np.where(rng.random(count) < 0.04, pivot_z, -np.inf))
    kept &= rng.random(len(x), np.float32) < clusters.per_point(np.minimum(rng.uniform(0.3, 3.5, count), 1))
    too_few = np.add.reduceat(kept, clusters.starts, dtype=np.intp) < min_points
    return clusters.keep_points(kept | clusters.per_point(too_few))
