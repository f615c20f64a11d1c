"""Clusters from above: columns of a fine grid, and the rectangles round them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcn_ros.geometry import Array, Clusters
from pcn_ros.lidar.neighbours import components

COLUMN, AXIS_BITS = 0.1, 13
ANGLES = 18
_YAWS = np.arange(2 * ANGLES) * (np.pi / 2 / ANGLES)
# (2, ANGLES, 2): both axes of a rectangle, at each angle.
AXES = np.stack([np.cos(_YAWS), np.sin(_YAWS)], axis=1, dtype=np.float32).reshape(2, ANGLES, 2)
ON_A_SIDE = 0.12


@dataclass(frozen=True)
class Footprints:
    columns: Clusters  # x, y and the height of the highest point
    feet: Array  # the height of each column's lowest point

    @classmethod
    def of(cls, ids: Array, xyz: Array) -> tuple["Footprints", Array]:
        """From points of x, y and height within 400 m. Also gives each point's column."""
        x, y = (xyz[:2] * (1 / COLUMN) + (1 << AXIS_BITS - 1)).astype(np.int64)
        key = (ids.astype(np.int64) << AXIS_BITS | x) << AXIS_BITS | y
        order = np.argsort(key)
        key, height = key[order], xyz[2, order]
        opens = np.concatenate([[True], key[1:] != key[:-1]])
        starts, column = np.flatnonzero(opens), np.empty(len(ids), np.intp)
        column[order] = np.cumsum(opens) - 1
        places = (np.stack([x[order[starts]], y[order[starts]]]) - (1 << AXIS_BITS - 1) + 0.5) * COLUMN
        counts = np.bincount(key[starts] >> 2 * AXIS_BITS)
        columns = np.vstack([places, np.maximum.reduceat(height, starts)], dtype=np.float32)
        return cls(Clusters(columns, counts[counts > 0]), np.minimum.reduceat(height, starts)), column

    def touching(self) -> Array:
        """Each column's group of touching ones, within its cluster. The columns must be in the order of `of`."""
        x, y = np.floor(self.columns.xyz[:2] * (1 / COLUMN)).astype(np.int64)
        key = ((self.columns.per_point(np.arange(len(self.columns))) << AXIS_BITS) + x << AXIS_BITS) + y
        later = key + np.array([[1], *((1 << AXIS_BITS) + np.array([[-1], [0], [1]]))])
        found = np.searchsorted(key, later).clip(max=len(key) - 1)
        return components(np.where(key[found] == later, found, np.arange(len(key))))

    @cached_property
    def _along(self) -> Array:
        return np.asarray(AXES @ self.columns.xyz[:2])

    @cached_property
    def reach(self) -> Array:
        """(2, 2, ANGLES, clusters): how far each goes against and along each axis. Of a union, it is the larger."""
        along, starts = self._along, self.columns.starts
        return np.stack([-np.minimum.reduceat(along, starts, axis=2), np.maximum.reduceat(along, starts, axis=2)])

    @cached_property
    def angle(self) -> Array:
        """For each cluster, the angle at which most of it lies on its rectangle's sides."""
        # In place, since fresh memory for each step would cost more than the arithmetic.
        against, along = gaps = self.columns.per_point(self.reach)
        against += self._along
        along -= self._along
        inside = gaps.min(axis=(0, 1))
        nearness = np.reciprocal(inside.clip(ON_A_SIDE, out=inside), out=inside)
        return np.asarray(np.add.reduceat(nearness, self.columns.starts, axis=1).argmax(0))


def fits(reach: Array, length: Array | float, width: Array | float) -> Array:
    first, second = reach[0] + reach[1]
    return np.asarray((np.maximum(first, second) <= length) & (np.minimum(first, second) <= width))
