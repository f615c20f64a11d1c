"""The tracker's input: the clusters of one scan, with what the networks estimated for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array, Clusters
from pcn_ros.lidar.objects import Estimates
from pcn_ros.lidar.tracking.kalman import LENGTH, SIZE, WIDTH, Measurements, X, Y

# The standard deviation of a detected yaw is the first, plus the second over the root of the point count (rad).
MIN_YAW_STD = 0.015
SINGLE_POINT_YAW_STD = 0.4
# A footprint with a lower ratio of length to width is round. It says little about the yaw, whose deviation grows.
ROUND_ASPECT_RATIO = 1.5
ROUND_YAW_STD_FACTOR = 4


@dataclass(frozen=True)
class Detections:
    """One row for each cluster. Declined clusters have rows too, since one may be a fragment of a tracked object."""

    clusters: Clusters
    boxes: Array  # (C, 7); for a declined cluster, the box round its points
    margins: Array  # (C, 6): see `face_margins`; zeros for a declined cluster
    class_ids: Array  # (C,)
    probabilities: Array  # (C, classes)
    is_object: Array  # (C,): its class is not DECLINED
    is_classified: Array  # (C,): the network gave its probabilities, and no rule such as too few points
    is_too_large: Array  # (C,): for any single object
    object_shapes: Array  # (objects, 3, P): only for the clusters that are objects

    @classmethod
    def from_estimates(cls, clusters: Clusters, estimates: Estimates) -> "Detections":
        is_object = estimates.class_ids != DECLINED
        margins = np.zeros((len(clusters), 6))
        margins[is_object] = face_margins(clusters.select(is_object), estimates.boxes[is_object])
        return cls(
            clusters=clusters,
            boxes=estimates.boxes,
            margins=margins,
            class_ids=estimates.class_ids,
            probabilities=estimates.probabilities,
            is_object=is_object,
            is_classified=estimates.is_classified,
            is_too_large=estimates.is_too_large,
            object_shapes=estimates.shapes,
        )

    def __len__(self) -> int:
        return len(self.clusters)

    @property
    def point_counts(self) -> Array:
        """(C,)"""
        return self.clusters.counts

    @cached_property
    def extents(self) -> Array:
        """(C,): the horizontal diagonal of the bounds of each cluster's points (m)."""
        low, high = self.clusters.bounds
        spans = high - low
        return np.asarray(np.hypot(spans[:, X], spans[:, Y]))

    def shapes(self, indices: Array) -> Array:
        """(N, 3, P): the generated shapes of these N clusters, which must be objects."""
        object_indices = np.cumsum(self.is_object) - 1
        return np.asarray(self.object_shapes[object_indices[indices]])

    def measurements(self, indices: Array) -> Measurements:
        """These clusters as the Kalman filter takes them."""
        boxes = self.boxes[indices]
        yaw_std = MIN_YAW_STD + SINGLE_POINT_YAW_STD / np.sqrt(self.point_counts[indices])
        is_round = boxes[:, LENGTH] < ROUND_ASPECT_RATIO * boxes[:, WIDTH]
        yaw_std[is_round] *= ROUND_YAW_STD_FACTOR
        return Measurements(boxes, self.margins[indices], yaw_std)


def face_margins(clusters: Clusters, boxes: Array) -> Array:
    """(N, 6): how far each of (N, 7) boxes reaches past its cluster's points: rear, right, bottom, front, left, top."""
    low, high = clusters.in_boxes(boxes).bounds
    half_sizes = boxes[:, SIZE] / 2
    return np.hstack([half_sizes + low, half_sizes - high])
