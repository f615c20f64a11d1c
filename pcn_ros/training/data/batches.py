"""Batches of clusters from the street data set."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array, Clusters
from pcn_ros.io.labelled_scans import NO_SURFACE
from pcn_ros.nn.road.model import CompletionModelConfig
from pcn_ros.nn.road.views import MAX_SPAN, Views, make_views
from pcn_ros.training.data.augmentation import deform_small_clusters, mirror_and_jitter, occlude, stretch_clusters
from pcn_ros.training.data.clusters import LabelledClusters

# Sparse clusters are the hardest, and the cheapest to train on.
SPARSE_POINTS = 40
SPARSE_WEIGHT = 1.7


@dataclass(frozen=True)
class ClusterBatch:
    views: Views
    class_ids: Tensor  # (B,)
    boxes: Tensor  # (B, 7), each in its view's frame
    is_real: Tensor  # (B,): its box was labelled, and not computed by the simulator
    surfaces: Tensor | None  # (B, N, 3), each scaled to a unit cube

    def to(self, device: torch.device) -> "ClusterBatch":
        surfaces = None if self.surfaces is None else self.surfaces.to(device)
        class_ids, boxes, is_real = (labels.to(device) for labels in (self.class_ids, self.boxes, self.is_real))
        return ClusterBatch(self.views.to(device), class_ids, boxes, is_real, surfaces)


class ClusterSampler:
    def __init__(
        self, dataset: LabelledClusters, config: CompletionModelConfig, batch_size: int, clutter_weight: float
    ) -> None:
        """`clutter_weight` is how likely a piece of clutter is to be drawn, relative to an object.

        With a weight of 0, batches carry the true surfaces, and hold only the simulated objects, which have one.
        """
        self._dataset = dataset
        self._config = config
        self._batch_size = batch_size
        self._with_surfaces = clutter_weight == 0
        weights = np.where(dataset.class_ids == DECLINED, clutter_weight, 1.0)
        weights[dataset.counts < SPARSE_POINTS] *= SPARSE_WEIGHT
        if self._with_surfaces:
            weights[dataset.surface_ids == NO_SURFACE] = 0
        self._cumulative_weights = np.cumsum(weights)

    def draw(self, rng: Generator) -> ClusterBatch:
        """A random batch, with augmentation."""
        draws = rng.random(self._batch_size) * self._cumulative_weights[-1]
        indices = np.searchsorted(self._cumulative_weights, draws, side="right")
        clusters, boxes = mirror_and_jitter(self._dataset.clusters(indices), self._dataset.boxes[indices], rng)
        clusters, boxes = stretch_clusters(clusters, boxes, rng)
        if not self._with_surfaces:
            clusters, boxes = deform_small_clusters(clusters, boxes, rng)
        clusters = occlude(clusters, self._config.min_points, rng)
        return self._collate(indices, clusters, boxes)

    def without_augmentation(self, indices: Array) -> ClusterBatch:
        return self._collate(indices, self._dataset.clusters(indices), self._dataset.boxes[indices])

    def _collate(self, indices: Array, clusters: Clusters, boxes: Array) -> ClusterBatch:
        """Clusters that are too large for the network are left out."""
        low, high = clusters.bounds
        fits = (high - low).max(axis=1) <= MAX_SPAN
        indices = indices[fits]
        views = make_views(clusters.select(fits), self._config.input_points, self._dataset.lifts[indices])
        class_ids = torch.from_numpy(self._dataset.class_ids[indices])
        surfaces = None
        if self._with_surfaces:
            surfaces = torch.from_numpy(self._dataset.surfaces[self._dataset.surface_ids[indices]])
        is_real = torch.from_numpy(self._dataset.surface_ids[indices] == NO_SURFACE)
        return ClusterBatch(views, class_ids, views.boxes_from_sensor(boxes[fits]), is_real, surfaces)
