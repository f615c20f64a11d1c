"""Points with normals on a surface, their scores, and the search for neighbours on the same side of the surface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array

SCORE_THRESHOLD = 0.5  # a place with a higher score is good: a cup may go there
MIN_THREADED_QUERIES = 4000  # a smaller search runs on one thread


@dataclass(frozen=True)
class SurfaceSamples:
    """Points with unit normals. They also stand for cup poses: the tip, and the axis pointing away from the part."""

    points: Array  # (N, 3)
    normals: Array  # (N, 3)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, selection: Any) -> "SurfaceSamples":
        return SurfaceSamples(self.points[selection], self.normals[selection])

    def __add__(self, other: "SurfaceSamples") -> "SurfaceSamples":
        """Concatenate, as lists do."""
        points = np.concatenate([self.points, other.points])
        normals = np.concatenate([self.normals, other.normals])
        return SurfaceSamples(points, normals)

    def flipped(self) -> "SurfaceSamples":
        """The same points, on the other side of the surface."""
        return SurfaceSamples(self.points, -self.normals)

    def features(self, normal_weight: float) -> Array:
        """(N, 6): position and weighted normal, so that distance also counts the difference between normals."""
        return np.hstack([self.points, normal_weight * self.normals])


# Gives (N,) scores from 0 to 1 for any N places on the surface.
ScoreField = Callable[[SurfaceSamples], Array]


class SampleTree:
    """A k-d tree over `SurfaceSamples.features`, in which the two sides of a thin wall are far apart."""

    def __init__(self, samples: SurfaceSamples, normal_weight: float) -> None:
        self.samples = samples
        self._normal_weight = normal_weight
        self._tree = cKDTree(samples.features(normal_weight), balanced_tree=False)

    def nearest(self, queries: SurfaceSamples, max_distance: float = np.inf, count: int = 1) -> tuple[Array, Array]:
        """The distances and indices of the nearest samples: (N,) each, or (N, count) if `count` is over 1.

        Where no sample is within `max_distance`, the distance is infinite and the index is `len(self.samples)`.
        """
        workers = -1 if len(queries) * count >= MIN_THREADED_QUERIES else 1
        features = queries.features(self._normal_weight)
        distances, indices = self._tree.query(features, count, distance_upper_bound=max_distance, workers=workers)
        return distances, indices
