"""The segmentation network's input: a scan as a sparse grid of pillars. Training and inference both build it here.

A pillar is a square column of space that holds at least one point. Its features do not count points, so sensors of
any density, and dual returns, look alike.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array
from pcn_ros.nn.runtime.device import to_device

PILLAR_SIZE = 0.2  # metres
LEVELS = 5  # each has cells twice as wide as the one before
# The grid reaches this far from the sensor along x and y, in metres. With its empty border it is 2**10 cells wide.
GRID_REACH = 96.0
GRID_BITS = 10
# Heights over the ground are binned: finely up to a car's roof, then coarsely. The last bin has no top.
HEIGHT_STEP = 0.1
HEIGHT_EDGES = (0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.7, 1.9, 2.1, 2.4, 2.8, 3.3, 4.0, 5.0)
HEIGHT_BINS = len(HEIGHT_EDGES) + 1
# Only a point lower than this opens a pillar: what has nothing under it, such as a tree's crown, is no road user.
PILLAR_CEILING = 3.3
# The points below this describe where in its pillar a surface lies.
BODY_HEIGHT = 2.1
PILLAR_FEATURES = HEIGHT_BINS + 8
NO_PILLAR = -1

_BIN_OF_STEP = np.searchsorted(HEIGHT_EDGES, (np.arange(64) + 0.5) * HEIGHT_STEP)


@dataclass(frozen=True)
class Level:
    """The filled cells at one resolution. In each table, the number of cells stands for an empty one."""

    neighbours: Tensor  # (cells, 9): the 3 x 3 cells round each, x-major
    parents: Tensor  # (cells,): the cell of the next level that holds each; empty at the last level


@dataclass(frozen=True)
class PillarGrid:
    features: Tensor  # (pillars, PILLAR_FEATURES)
    levels: list[Level]

    def to(self, device: torch.device) -> "PillarGrid":
        tables = [table for level in self.levels for table in (level.neighbours, level.parents)]
        features, *tables = to_device([self.features, *tables], device)
        return PillarGrid(features, [Level(*pair) for pair in zip(tables[::2], tables[1::2], strict=True)])

    @classmethod
    def join(cls, grids: list["PillarGrid"]) -> "PillarGrid":
        """Several scans as one grid, in which no cell has a neighbour from another scan."""
        counts = torch.tensor([[len(level.neighbours) for level in grid.levels] + [0] for grid in grids])
        starts = counts.cumsum(0) - counts
        totals = counts.sum(0)
        levels = []
        for depth in range(LEVELS):
            neighbours = []
            parents = []
            for grid, count, start in zip(grids, counts, starts, strict=True):
                level = grid.levels[depth]
                is_empty = level.neighbours == count[depth]
                neighbours.append(torch.where(is_empty, totals[depth], level.neighbours + start[depth]))
                parents.append(level.parents + start[depth + 1])
            levels.append(Level(torch.cat(neighbours), torch.cat(parents)))
        return cls(torch.cat([grid.features for grid in grids]), levels)


@dataclass(frozen=True)
class Pillars:
    grid: PillarGrid
    centres: Array  # (pillars, 2): x and y, in metres
    of_points: Array  # (N,): each point's pillar, or NO_PILLAR


def build_pillars(x: Array, y: Array, height: Array) -> Pillars:
    """From (N,) coordinates about the level sensor and heights over the ground, of points that are not ground."""
    scaled_x = np.clip(x, -GRID_REACH, GRID_REACH) * (1 / PILLAR_SIZE) + (1 << GRID_BITS - 1)
    scaled_y = np.clip(y, -GRID_REACH, GRID_REACH) * (1 / PILLAR_SIZE) + (1 << GRID_BITS - 1)
    column_x = scaled_x.astype(np.int32)
    column_y = scaled_y.astype(np.int32)
    point_cells = (column_x << GRID_BITS | column_y).astype(np.intp)
    opens = (height < PILLAR_CEILING) & (np.maximum(np.abs(x), np.abs(y)) < GRID_REACH)

    cells, index_of_cell = _index_cells(point_cells[opens], GRID_BITS)
    of_points = index_of_cell.take(point_cells).astype(np.intp) - 1
    centres = (np.column_stack(_coordinates(cells, GRID_BITS)) + 0.5 - (1 << GRID_BITS - 1)) * PILLAR_SIZE

    features = np.empty((len(cells), PILLAR_FEATURES), np.float32)
    features[:, :HEIGHT_BINS] = _occupancy(of_points, height, len(cells))
    in_body = np.where(height < BODY_HEIGHT, of_points, NO_PILLAR)
    features[:, HEIGHT_BINS:-3] = _moments(in_body, scaled_x - column_x - 0.5, scaled_y - column_y - 0.5, len(cells))
    distance = np.hypot(*centres.T)
    features[:, -3:-1] = centres / distance[:, None]
    features[:, -1] = np.log1p(distance) - 3
    grid = PillarGrid(torch.from_numpy(features), _levels(cells, index_of_cell))
    return Pillars(grid, centres, of_points)


def _index_cells(cells: Array, bits: int) -> tuple[Array, Array]:
    """The distinct cells in order, and a table of the whole grid that numbers them from 1."""
    is_filled = np.zeros(1 << 2 * bits, bool)
    is_filled[cells] = True
    distinct = np.flatnonzero(is_filled)
    index_of_cell = np.zeros(len(is_filled), np.min_scalar_type(len(distinct)))
    index_of_cell[distinct] = np.arange(1, len(distinct) + 1)
    return distinct, index_of_cell


def _coordinates(cells: Array, bits: int) -> tuple[Array, Array]:
    return cells >> bits, cells & (1 << bits) - 1


def _occupancy(of_points: Array, height: Array, pillars: int) -> Array:
    """(pillars, HEIGHT_BINS): whether each bin holds a point."""
    steps = np.clip(height * (1 / HEIGHT_STEP), 0, len(_BIN_OF_STEP) - 1).astype(np.intp)
    # The spare last row takes the points with no pillar.
    occupied = np.zeros((pillars + 1) * HEIGHT_BINS, bool)
    occupied[of_points * HEIGHT_BINS + _BIN_OF_STEP.take(steps)] = True
    return occupied.reshape(-1, HEIGHT_BINS)[:-1]


def _moments(of_points: Array, x: Array, y: Array, pillars: int) -> Array:
    """(pillars, 5): the mean and the covariance of the points' places in each pillar, scaled to about 1."""
    slots = of_points + 1
    counts = np.bincount(slots, minlength=pillars + 1)[1:].clip(1)
    mean_x, mean_y, xx, yy, xy = (
        np.bincount(slots, values, pillars + 1)[1:] / counts for values in (x, y, x * x, y * y, x * y)
    )
    covariance = [xx - mean_x * mean_x, yy - mean_y * mean_y, xy - mean_x * mean_y]
    return np.column_stack([3 * mean_x, 3 * mean_y, *(12 * entry for entry in covariance)])


def _levels(cells: Array, index_of_cell: Array) -> list[Level]:
    levels: list[Level] = []
    for bits in range(GRID_BITS, GRID_BITS - LEVELS, -1):
        steps = np.arange(-1, 2)
        around = ((steps[:, None] << bits) + steps).ravel()
        # Number 0, an empty cell, becomes the index after the last.
        neighbours = np.roll(np.arange(len(cells) + 1), 1).take(index_of_cell.take(cells[:, None] + around))
        parents = np.zeros(0, np.int64)
        if len(levels) < LEVELS - 1:
            x, y = _coordinates(cells, bits)
            parent_cells = x >> 1 << bits - 1 | y >> 1
            cells, index_of_cell = _index_cells(parent_cells, bits - 1)
            parents = index_of_cell.take(parent_cells).astype(np.int64) - 1
        levels.append(Level(torch.from_numpy(neighbours), torch.from_numpy(parents)))
    return levels
