"""An occupancy grid of the ground, which keeps the objects of a street from standing inside each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcn_ros.geometry import Array, yaw_matrix

CELL_SIZE = 0.2  # metres
GRID_SHAPE = (1000, 600)
ORIGIN_CELL = (500, 300)
LAST_CELL = (GRID_SHAPE[0] - 1, GRID_SHAPE[1] - 1)
# The spacing of the samples on a footprint, in metres. Marking one must reach its cells; a check can be coarser.
MARK_SPACING = 0.18
CHECK_SPACING = 0.4

Size = Sequence[float] | Array


class Footprint(NamedTuple):
    centre: Array  # (2,)
    yaw: float
    size: Array  # (2,): length and width


class OccupancyGrid:
    """A footprint is a rectangle, given by its (2,) centre, its yaw, and its length and width."""

    def __init__(self) -> None:
        self._occupied = np.zeros(GRID_SHAPE, bool)

    def is_free(self, centre: Array, yaw: float, size: Size) -> bool:
        return not self._occupied[_footprint_cells(centre, yaw, size, CHECK_SPACING)].any()

    def try_occupy(self, centre: Array, yaw: float, size: Size) -> bool:
        """Mark the footprint as occupied and return True, unless some of it already is."""
        cells = _footprint_cells(centre, yaw, size, MARK_SPACING)
        if self._occupied[cells].any():
            return False
        self._occupied[cells] = True
        return True


def _footprint_cells(centre: Array, yaw: float, size: Size, spacing: float) -> tuple[Array, ...]:
    """The x and y indices of the cells under a footprint. What lies outside the grid falls on its border."""
    along, across = (np.arange(-extent / 2, extent / 2 + 0.1, spacing) for extent in size)
    forward, left = yaw_matrix(yaw)[:2, :2].T
    samples = centre + along[:, None, None] * forward + across[:, None] * left
    cells = np.clip(samples.reshape(-1, 2) / CELL_SIZE + ORIGIN_CELL, 0, LAST_CELL)
    return tuple(cells.astype(int).T)
