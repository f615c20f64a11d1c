"""Places on a surface, and the search for those near each other on the same side of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array

THREADED_FROM = 4000


@dataclass(frozen=True)
class Spots:
    points: Array
    normals: Array

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Any) -> "Spots":
        return Spots(self.points[rows], self.normals[rows])

    def __add__(self, other: "Spots") -> "Spots":
        return Spots(np.concatenate([self.points, other.points]), np.concatenate([self.normals, other.normals]))

    def keys(self, weight: float) -> Array:
        """Points in six dimensions, where distance counts the change of normal too, `weight` times."""
        return np.hstack([self.points, weight * self.normals])


# A score from 0 to 1 for each spot. Over GOOD, a cup may go there.
Field = Callable[[Spots], Array]
GOOD = 0.5


class SpotIndex:
    """It searches by `Spots.keys`, so the two faces of a thin wall are far apart."""

    def __init__(self, spots: Spots, weight: float) -> None:
        self.spots, self._weight = spots, weight
        self._tree = cKDTree(spots.keys(weight), balanced_tree=False)

    def nearest(self, spots: Spots, within: float = np.inf, count: int = 1) -> tuple[Array, Array]:
        """Distances and rows. Where there is none, the distance is infinite and the row is past the end."""
        workers = -1 if len(spots) * count >= THREADED_FROM else 1
        distance, row = self._tree.query(spots.keys(self._weight), count, distance_upper_bound=within, workers=workers)
        return distance, row
