"""Neighbour searches: nearest neighbours, connected components, and the nearest range in each azimuth sector."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array

JITTER = 1e-7  # m
IRRATIONAL_STEPS = np.array([0.7548776662, 0.5698402910])  # their multiples, modulo 1, spread evenly over a square


def near_pairs(queries: Array, points: Array, max_distance: float, max_neighbours: int) -> tuple[Array, Array]:
    """Pair each of (N, 2) queries with its nearest neighbours among (M, 2) points.

    Return the query's index and the point's index for each of the P pairs, (P,) each.
    """
    # A k-d tree cannot split equal points, and would search all of them for each query.
    jittered = points + JITTER * (np.arange(len(points))[:, None] * IRRATIONAL_STEPS % 1)
    ranks = list(range(1, max_neighbours + 1))
    _, neighbours = cKDTree(jittered).query(queries, ranks, distance_upper_bound=max_distance)
    # SciPy marks a missing neighbour with the index M.
    query_indices, rank_indices = np.nonzero(neighbours < len(points))
    return query_indices, neighbours[query_indices, rank_indices]


def components(neighbours: Array) -> Array:
    """The connected component of each of N nodes, (N,).

    `neighbours` is (K, N): K node indices for each node. A node with fewer neighbours repeats its own index.
    """
    degree, node_count = neighbours.shape
    row_starts = np.arange(node_count + 1, dtype=np.int32) * degree
    adjacency = csr_matrix((np.ones(neighbours.size), neighbours.T.ravel(), row_starts), (node_count, node_count))
    _, labels = connected_components(adjacency, directed=False)
    return np.asarray(labels)


def nearest_by_sector(azimuth: Array, ranges: Array, sector_count: int) -> Array:
    """The smallest of (N,) ranges in each azimuth sector, (sector_count,). It is infinite where there is none."""
    nearest = np.full(sector_count, np.inf, ranges.dtype)
    np.minimum.at(nearest, sector_of(azimuth, sector_count), ranges)
    # The sensor's azimuth step may be wider than a sector, so an empty one takes the further of its two neighbours.
    further_neighbour = np.maximum(np.roll(nearest, 1), np.roll(nearest, -1))
    return np.where(nearest < np.inf, nearest, further_neighbour)


def sector_of(azimuth: Array, sector_count: int) -> Array:
    """The sector of each azimuth. Sector 0 starts at -pi."""
    sectors_per_radian = sector_count / 2 / np.pi
    # An extra turn keeps the angle positive, so that truncation rounds down.
    return ((azimuth + 3 * np.pi) * sectors_per_radian).astype(np.int32) % sector_count
