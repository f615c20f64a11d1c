"""The height of the ground under every point, from one scan and with no assumed mounting height."""

import numpy as np
from scipy import ndimage

from pcn_ros.geometry import Array, Clusters

CELL = 0.75
NEAR = 25.0
AROUND = np.array([-1, 0, 1])
# Coarse to fine: the spacing of a correction, and how far from the surface a cell still counts as ground.
LEVELS = ((12.0, 0.6), (8.0, 0.4), (5.0, 0.3), (3.0, 0.25), (2.0, 0.2), (1.0, 0.15))
# The heights of the ground against most training sensors, and of a cluster's lowest point over it.
USUAL_GROUND, FOOT, LEAST_FEET = (-2.2, -1.0), 0.35, 20


def height_over_ground(x: Array, y: Array, z: Array) -> Array:
    """Fit a smooth surface to the lowest point of each cell, and measure every point from it."""
    corner = np.array([[x.min()], [y.min()]])
    row, column = (((axis - least) * (1 / CELL)).astype(np.int32) for axis, least in zip((x, y), corner, strict=True))
    # An empty last row and column stand beside every edge, since indices wrap round.
    rows, width = int(row.max()) + 2, int(column.max()) + 2
    cell = (row * width + column).astype(np.intp)
    lowest = np.full(rows * width, np.inf, z.dtype)
    np.minimum.at(lowest, cell, z)
    filled = np.flatnonzero(lowest < np.inf)
    floor = lowest[filled].astype(np.float64)
    place = (np.stack(np.divmod(filled, width)) + 0.5) * CELL

    # A cell well above its neighbours is a roof or a bush, however flat it is.
    step = floor - lowest.take(np.add.outer((AROUND[:, None] * width + AROUND).ravel(), filled)).min(axis=0)
    trust = np.where(step < 0.3, 1.0, 0.05)
    surface = _plane(place + corner, floor, trust)
    for spacing, reach in LEVELS:
        residual = floor - surface
        surface += _smooth(place / spacing, residual, trust * _belief(residual, reach))
    lowest[filled] = surface
    return z - lowest.take(cell)


def lift_to_usual_height(clusters: Clusters) -> Array:
    """How far to raise each cluster, so that the ground under it is where the networks learnt to expect it.

    The ground is a plane through the clusters' feet. A few clusters say nothing of it, and are left where they are.
    """
    low, high = clusters.bounds
    places = (low + high)[:, :2].T / 2
    near = np.hypot(*places) < 4 * NEAR
    if near.sum() < LEAST_FEET:
        return np.zeros(len(clusters))
    ground = _plane(places, low[:, 2], near.astype(float)) - FOOT
    return np.asarray(ground.clip(*USUAL_GROUND) - ground)


def _belief(residual: Array, reach: float) -> Array:
    """Things stand on the ground, so a cell above it is doubted sooner; one far below is a reflection."""
    scaled = np.square(residual / np.where(residual > 0, reach, 2.5 * reach))
    return np.exp(-2 * np.minimum(scaled, 20))


def _plane(place: Array, floor: Array, trust: Array) -> Array:
    trust = trust / (1 + np.square(np.square(place).sum(axis=0) / NEAR**2))
    order = np.argsort(floor)
    share = np.cumsum(trust[order])
    level = floor[order[np.searchsorted(share, 0.3 * share[-1])]]
    design = np.vstack([place, np.ones_like(floor)])
    plane = np.full_like(floor, level)
    for reach in (1.0, 0.6, 0.4, 0.3):
        weighted = design * (trust * _belief(floor - plane, reach))
        plane += np.linalg.solve(weighted @ design.T + np.diag([50, 50, 1e-3]), weighted @ (floor - plane)) @ design
    return plane


def _smooth(place: Array, residual: Array, weight: Array) -> Array:
    """The weighted local mean at each place, on a unit grid. It fades to 0 where there is no ground."""
    row, column = np.rint(place).astype(np.intp)
    shape = (row.max() + 2, column.max() + 2)
    cell = row * shape[1] + column
    total, mass = (
        _blur(np.bincount(cell, values, shape[0] * shape[1]).reshape(shape)) for values in (weight * residual, weight)
    )
    return np.asarray(ndimage.map_coordinates(total / (mass + 0.3), place, order=1, mode="nearest"))


def _blur(grid: Array) -> Array:
    for _ in range(2):
        blurred = grid.copy()
        blurred[1:] += 0.5 * grid[:-1]
        blurred[:-1] += 0.5 * grid[1:]
        grid = blurred.T
    return grid
