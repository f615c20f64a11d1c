"""Estimate the ground from one scan, with no assumed mounting height.

A robust plane is fitted to the lowest point of each grid cell, and then bent to the terrain from coarse to fine.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pcn_ros.geometry import Array, Clusters


class Refinement(NamedTuple):
    spacing: float  # m, of the grid on which the correction is smoothed
    tolerance: float  # m: about how far above the surface a cell still counts as ground


CELL_SIZE = 0.75  # m
# A cell that is this far above its lowest neighbour is probably a roof or a bush, and gets a low weight.
MAX_STEP = 0.3  # m
RAISED_CELL_WEIGHT = 0.05
# Things stand on the ground and not under it, so the tolerance below the surface is this many times wider.
BELOW_TOLERANCE_FACTOR = 2.5

HALF_WEIGHT_RANGE = 25.0  # m: in the plane fit, a cell this far from the sensor counts half
INITIAL_QUANTILE = 0.3  # the plane starts level, at this weighted quantile of the heights
PLANE_TOLERANCES = (1.0, 0.6, 0.4, 0.3)  # m, one for each iteration
PLANE_DAMPING = np.diag([50, 50, 1e-3])  # on both slopes and on the height: a few cells cannot tilt the plane far

REFINEMENTS = (
    Refinement(spacing=12.0, tolerance=0.6),
    Refinement(spacing=8.0, tolerance=0.4),
    Refinement(spacing=5.0, tolerance=0.3),
    Refinement(spacing=3.0, tolerance=0.25),
    Refinement(spacing=2.0, tolerance=0.2),
    Refinement(spacing=1.0, tolerance=0.15),
)
NO_CORRECTION_WEIGHT = 0.3  # the weight of a prior correction of 0, which prevails where little ground is seen

TRAINING_GROUND_HEIGHTS = (-2.2, -1.0)  # m: the lowest and highest z of the ground in most training scans
CLUSTER_BOTTOM_HEIGHT = 0.35  # m: how far a cluster's lowest point usually is above the ground
MIN_CLUSTERS_FOR_LIFT = 20
MAX_RANGE_FOR_LIFT = 100.0  # m


def height_over_ground(x: Array, y: Array, z: Array) -> Array:
    """The height of each of N points above the ground, (N,). `x`, `y` and `z` are (N,), in the level frame."""
    grid_origin = np.array([[x.min()], [y.min()]])
    row = ((x - grid_origin[0]) * (1 / CELL_SIZE)).astype(np.int32)
    column = ((y - grid_origin[1]) * (1 / CELL_SIZE)).astype(np.int32)
    # Flat indices wrap round, so one empty row and column at the end pad all four edges.
    row_count = int(row.max()) + 2
    column_count = int(column.max()) + 2
    point_cells = (row * column_count + column).astype(np.intp)

    grid = np.full(row_count * column_count, np.inf, z.dtype)
    np.minimum.at(grid, point_cells, z)
    occupied = np.flatnonzero(grid < np.inf)
    lowest_z = grid[occupied].astype(np.float64)
    centres = (np.stack(np.divmod(occupied, column_count)) + 0.5) * CELL_SIZE  # (2, cells), from the grid's origin

    step_up = lowest_z - _lowest_neighbour(grid, occupied, column_count)
    weights = np.where(step_up < MAX_STEP, 1.0, RAISED_CELL_WEIGHT)
    ground_z = _fit_plane(centres + grid_origin, lowest_z, weights)
    for spacing, tolerance in REFINEMENTS:
        residuals = lowest_z - ground_z
        ground_z += _local_mean(centres / spacing, residuals, weights * _inlier_weights(residuals, tolerance))

    grid[occupied] = ground_z
    return z - grid.take(point_cells)


def lift_to_usual_height(clusters: Clusters) -> Array:
    """How far to raise each of K clusters, (K,), to put the ground under it at a height that the networks know.

    The ground is taken to be a plane under the clusters' lowest points. With too few clusters to fit it, the lift is 0.
    """
    low, high = clusters.bounds
    centres = (low + high)[:, :2].T / 2
    in_range = np.hypot(*centres) < MAX_RANGE_FOR_LIFT
    if in_range.sum() < MIN_CLUSTERS_FOR_LIFT:
        return np.zeros(len(clusters))
    ground_z = _fit_plane(centres, low[:, 2], in_range.astype(float)) - CLUSTER_BOTTOM_HEIGHT
    return np.asarray(ground_z.clip(*TRAINING_GROUND_HEIGHTS) - ground_z)


def _lowest_neighbour(grid: Array, cells: Array, column_count: int) -> Array:
    """The lowest value in the 3 x 3 cells round each of (C,) cells of a flat grid."""
    steps = np.array([-1, 0, 1])
    offsets = (steps[:, None] * column_count + steps).ravel()
    return grid.take(np.add.outer(offsets, cells)).min(axis=0)


def _inlier_weights(residuals: Array, tolerance: float) -> Array:
    """Gaussian weights: near 1 on the surface, and near 0 for an obstacle above it or a reflection far below it."""
    scales = np.where(residuals > 0, tolerance, BELOW_TOLERANCE_FACTOR * tolerance)
    squared = np.square(residuals / scales)
    return np.exp(-2 * np.minimum(squared, 20))  # capped, so that no weight underflows


def _fit_plane(xy: Array, z: Array, weights: Array) -> Array:
    """Fit a plane to (C,) heights at (2, C) positions by iteratively reweighted least squares. Return its (C,) z."""
    squared_range = np.square(xy).sum(axis=0)
    weights = weights / (1 + np.square(squared_range / HALF_WEIGHT_RANGE**2))
    plane_z = np.full_like(z, _weighted_quantile(z, weights, INITIAL_QUANTILE))
    design = np.vstack([xy, np.ones_like(z)])
    for tolerance in PLANE_TOLERANCES:
        residuals = z - plane_z
        weighted_design = design * (weights * _inlier_weights(residuals, tolerance))
        update = np.linalg.solve(weighted_design @ design.T + PLANE_DAMPING, weighted_design @ residuals)
        plane_z += update @ design
    return plane_z


def _weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return values[order[np.searchsorted(cumulative, quantile * cumulative[-1])]]


def _local_mean(positions: Array, values: Array, weights: Array) -> Array:
    """The weighted mean of (C,) values round each of their (2, C) positions, which are in grid units.

    It fades to 0 where the weights are small.
    """
    row, column = np.rint(positions).astype(np.intp)
    row_count = row.max() + 2
    column_count = column.max() + 2
    cells = row * column_count + column

    def blurred_sum(terms: Array) -> Array:
        sums = np.bincount(cells, terms, row_count * column_count)
        return _blur(sums.reshape(row_count, column_count))

    means = blurred_sum(weights * values) / (blurred_sum(weights) + NO_CORRECTION_WEIGHT)
    return np.asarray(ndimage.map_coordinates(means, positions, order=1, mode="nearest"))


def _blur(grid: Array) -> Array:
    """Convolve a 2D grid with the kernel (0.5, 1, 0.5) along both axes."""
    for _ in range(2):
        blurred = grid.copy()
        blurred[1:] += 0.5 * grid[:-1]
        blurred[:-1] += 0.5 * grid[1:]
        grid = blurred.T
    return grid
