"""The objects of one scan, on their way from the networks, through the tracker, to surfaces."""

from dataclasses import dataclass, replace

import numpy as np

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.geometry import Array

UNTRACKED = -1


@dataclass(frozen=True)
class Estimates:
    """One row for each cluster. A declined one has the box round its points."""

    class_ids: Array
    probabilities: Array  # of every class
    boxes: Array
    judged: Array  # False: declined by rule
    too_large: Array
    shapes: Array  # of the objects alone: (objects, 3, points), each in a box of side 1

    @property
    def objects(self) -> Array:
        return np.flatnonzero(self.class_ids != DECLINED)

    @property
    def confidence(self) -> Array:
        return self.probabilities[np.arange(len(self.probabilities)), self.class_ids]

    def declining(self, unwanted: Array) -> "Estimates":
        """The same, with the objects that a mask marks declined by rule."""
        if not (dropped := unwanted[self.objects]).any():
            return self
        return replace(
            self,
            class_ids=np.where(unwanted, DECLINED, self.class_ids),
            probabilities=np.where(unwanted[:, None], np.eye(len(CLASSES))[DECLINED], self.probabilities),
            shapes=self.shapes[~dropped],
        )


@dataclass(frozen=True)
class ClusterLabels:
    """One row for each cluster."""

    track_ids: Array
    class_ids: Array
    confidence: Array


@dataclass(frozen=True)
class Objects:
    """One row for each cluster that gets a surface."""

    rows: Array
    boxes: Array
    velocities: Array
    shapes: Array


def untracked(found: Estimates) -> tuple[ClusterLabels, Objects]:
    rows, labels = found.objects, ClusterLabels(np.full(len(found.boxes), UNTRACKED), found.class_ids, found.confidence)
    return labels, Objects(rows, found.boxes[rows], np.full((len(rows), 3), np.nan), found.shapes)


def place(shapes: Array, boxes: Array) -> Array:
    """(objects, points, 3) surfaces that fill their boxes."""
    centre_x, centre_y, centre_z, length, width, height, yaw = boxes.T.astype(np.float32)[..., None]
    cos, sin, (x, y, z) = np.cos(yaw), np.sin(yaw), shapes.transpose(1, 0, 2)
    surfaces = np.empty((*x.shape, 3), np.float32)
    np.add(cos * length * x - sin * width * y, centre_x, out=surfaces[..., 0])
    np.add(sin * length * x + cos * width * y, centre_y, out=surfaces[..., 1])
    np.add(height * z, centre_z, out=surfaces[..., 2])
    return surfaces
