"""What is near what, seen from above: neighbouring places, and the nearest thing in each direction."""

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array


def near_pairs(places: Array, others: Array, reach: float, count: int) -> tuple[Array, Array]:
    """Rows of (N, 2) places, each with the rows of up to `count` nearest others."""
    found = cKDTree(others).query(places, list(range(1, count + 1)), distance_upper_bound=reach)[1]
    rows, columns = np.nonzero(found < len(others))
    return rows, found[rows, columns]


def nearest_by_sector(bearing: Array, distance: Array, sectors: int) -> Array:
    """The range of the nearest thing in each direction."""
    skyline = np.full(sectors, np.inf, distance.dtype)
    np.minimum.at(skyline, sector_of(bearing, sectors), distance)
    # A sensor's steps may be wider than a sector.
    return np.where(skyline < np.inf, skyline, np.maximum(np.roll(skyline, 1), np.roll(skyline, -1)))


def sector_of(bearing: Array, sectors: int) -> Array:
    return ((bearing + 3 * np.pi) * (sectors / 2 / np.pi)).astype(np.int32) % sectors
