"""What the stages of the pipeline hand on. A scan has K clusters, and M of them are objects that get a surface.

The networks give `Estimates`. The tracker, or `without_tracking`, turns them into `ClusterLabels` and `Objects`.
Everything is in the level frame (see `mount.py`).
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.geometry import Array, Clusters

UNTRACKED = -1  # the track ID of a cluster or a point that belongs to no track


@dataclass(frozen=True)
class Estimates:
    """What the networks make of each cluster, from one scan alone."""

    class_ids: Array  # (K,)
    probabilities: Array  # (K, classes)
    boxes: Array  # (K, 7). A cluster that the networks decline, or never see, has the box round its points.
    is_classified: Array  # (K,): False where a rule declined the cluster before the networks saw it
    is_too_large: Array  # (K,): True where the cluster is too large to be one object
    shapes: Array  # (M, 3, points): the objects' surfaces, each scaled into a box of side 1

    @property
    def objects(self) -> Array:
        """(M,): the indices of the clusters that are not declined."""
        return np.flatnonzero(self.class_ids != DECLINED)

    @property
    def confidence(self) -> Array:
        """(K,): the probability of each cluster's own class."""
        return self.probabilities[np.arange(len(self.probabilities)), self.class_ids]

    def without(self, mask: Array, clusters: Clusters) -> "Estimates":
        """The same estimates, with the objects that a (K,) mask marks declined. Their probabilities stay."""
        if not mask[self.objects].any():
            return self
        return replace(
            self,
            class_ids=np.where(mask, DECLINED, self.class_ids),
            boxes=np.where(mask[:, None], axis_aligned_boxes(clusters), self.boxes),
            shapes=self.shapes[~mask[self.objects]],
        )

    def with_declined(self, mask: Array, clusters: Clusters) -> "Estimates":
        """The same estimates, with the objects that a (K,) mask marks declined with a probability of 1."""
        if not mask[self.objects].any():
            return self
        certainly_declined = np.eye(len(CLASSES))[DECLINED]
        probabilities = np.where(mask[:, None], certainly_declined, self.probabilities)
        return replace(self.without(mask, clusters), probabilities=probabilities)


@dataclass(frozen=True)
class ClusterLabels:
    """The labels that each cluster's points are published with."""

    track_ids: Array  # (K,)
    class_ids: Array  # (K,)
    confidence: Array  # (K,)


@dataclass(frozen=True)
class Objects:
    """The objects that get a surface."""

    cluster_indices: Array  # (M,): the index of each one's cluster
    boxes: Array  # (M, 7)
    shapes: Array  # (M, 3, points), each in a box of side 1
    # The rest come from the tracker, and are NaN where they are unknown.
    velocities: Array  # (M, 3): relative to the sensor
    ground_velocities: Array  # (M, 3)
    ages: Array  # (M,): seconds since its track began
    covariances: Array  # (M, 6, 6): of the centre, and of rotations about x, y and z
    velocity_covariances: Array  # (M, 3, 3)

    def select(self, mask: Array) -> "Objects":
        return Objects(*(getattr(self, field.name)[mask] for field in fields(self)))


def without_tracking(estimates: Estimates) -> tuple[ClusterLabels, Objects]:
    """Take one scan's estimates as they are, with no track IDs and no velocities."""
    track_ids = np.full(len(estimates.boxes), UNTRACKED)
    labels = ClusterLabels(track_ids, estimates.class_ids, estimates.confidence)
    indices = estimates.objects

    def unknown(*shape: int) -> Array:
        return np.full((len(indices), *shape), np.nan)

    return labels, Objects(
        cluster_indices=indices,
        boxes=estimates.boxes[indices],
        shapes=estimates.shapes,
        velocities=unknown(3),
        ground_velocities=unknown(3),
        ages=unknown(),
        covariances=unknown(6, 6),
        velocity_covariances=unknown(3, 3),
    )


def withdraw(labels: ClusterLabels, objects: Objects, mask: Array) -> tuple[ClusterLabels, Objects]:
    """Leave out the objects that an (M,) mask marks. Their clusters, and other pieces of their tracks, are declined."""
    if not mask.any():
        return labels, objects
    indices = objects.cluster_indices[mask]
    is_withdrawn = np.isin(labels.track_ids, labels.track_ids[indices]) & (labels.track_ids != UNTRACKED)
    is_withdrawn[indices] = True
    labels = ClusterLabels(
        np.where(is_withdrawn, UNTRACKED, labels.track_ids),
        np.where(is_withdrawn, DECLINED, labels.class_ids),
        np.where(is_withdrawn, 1 - labels.confidence, labels.confidence),
    )
    return labels, objects.select(~mask)


def axis_aligned_boxes(clusters: Clusters) -> Array:
    """The (K, 7) boxes round the clusters' points, with a yaw of 0."""
    low, high = clusters.bounds
    with np.errstate(over="ignore"):
        centres = low / 2 + high / 2  # halved first, since the sum may overflow
        sizes = high - low
    return np.column_stack([centres, sizes, np.zeros(len(clusters))])


def fit_to_boxes(unit_shapes: Array, boxes: Array) -> Array:
    """Scale, rotate and move (M, 3, points) shapes so that they fill their (M, 7) boxes. Return (M, points, 3)."""
    centre_x, centre_y, centre_z, length, width, height, yaw = boxes.T.astype(np.float32)[..., None]
    cos, sin = np.cos(yaw), np.sin(yaw)
    x, y, z = unit_shapes.transpose(1, 0, 2)
    surfaces = np.empty((*x.shape, 3), np.float32)
    np.add(cos * length * x - sin * width * y, centre_x, out=surfaces[..., 0])
    np.add(sin * length * x + cos * width * y, centre_y, out=surfaces[..., 1])
    np.add(height * z, centre_z, out=surfaces[..., 2])
    return surfaces
