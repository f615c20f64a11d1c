"""What is near what: neighbouring places, connected groups, and the nearest thing in each direction."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array


def near_pairs(places: Array, others: Array, reach: float, count: int) -> tuple[Array, Array]:
    """Rows of (N, 2) places, each with the rows of up to `count` nearest others."""
    # A tree cannot part equal places, and would search them all for each.
    apart = others + 1e-7 * np.random.default_rng(0).random(others.shape)
    found = cKDTree(apart).query(places, list(range(1, count + 1)), distance_upper_bound=reach)[1]
    rows, columns = np.nonzero(found < len(others))
    return rows, found[rows, columns]


def components(neighbours: Array) -> Array:
    """The number of each thing's connected group, from (K, N) neighbours. A missing one is the thing itself."""
    ways, count = neighbours.shape
    starts = np.arange(count + 1, dtype=np.int32) * ways
    graph = csr_matrix((np.ones(neighbours.size), neighbours.T.ravel(), starts), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def nearest_by_sector(bearing: Array, distance: Array, sectors: int) -> Array:
    """The range of the nearest thing in each direction."""
    skyline = np.full(sectors, np.inf, distance.dtype)
    np.minimum.at(skyline, sector_of(bearing, sectors), distance)
    # A sensor's steps may be wider than a sector.
    return np.where(skyline < np.inf, skyline, np.maximum(np.roll(skyline, 1), np.roll(skyline, -1)))


def sector_of(bearing: Array, sectors: int) -> Array:
    return ((bearing + 3 * np.pi) * (sectors / 2 / np.pi)).astype(np.int32) % sectors
