"""Euclidean clustering on a polar voxel grid: points in touching voxels belong to the same cluster.

The grid has rings round the sensor, each ring has sectors, and each such cell has a stack of height layers.
Cells grow with range, as the gaps between a LiDAR's returns do.
"""

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.lidar.neighbours import components

NO_CLUSTER = -1
# In metres above the ground. The tall bottom layer holds cars and people whole, whatever the beam spacing.
# The thin layers over it keep branches from joining them.
LAYER_TOPS = (2.1, 2.6, 3.3, 4.3)
# One more layer lies over the last top. An empty one under each stack keeps it from touching the previous cell's.
VOXELS_PER_CELL = len(LAYER_TOPS) + 2
# How much a cell grows for each metre of range. Returns spread most along the beam, on surfaces at a glancing angle.
RADIAL_GROWTH = 0.014
TANGENTIAL_GROWTH = 0.003


class PolarGrid:
    """Cells are numbered ring by ring, from the sensor outwards, and voxels cell by cell, from the bottom up."""

    def __init__(self, cell_size: float, max_range: float) -> None:
        """`cell_size` is the size of a cell at the sensor, in metres."""
        self._cell_size = cell_size
        # Two spare rings, so that every point's ring has a next one, even after rounding.
        ring_count = int(self._ring_of(np.array(max_range))) + 3
        radii = np.expm1((np.arange(ring_count) + 0.5) * RADIAL_GROWTH) * cell_size / RADIAL_GROWTH
        cell_widths = cell_size + TANGENTIAL_GROWTH * radii
        self._sector_counts = np.ceil(2 * np.pi * radii / cell_widths).astype(np.int32)
        self._first_cells = np.cumsum(self._sector_counts, dtype=np.int32) - self._sector_counts
        self._voxel_count = self._sector_counts.sum() * VOXELS_PER_CELL + 1

    def cluster(self, azimuth: Array, ranges: Array, heights: Array, can_link: Array) -> Array:
        """The cluster ID of each of N points, (N,). All arguments are (N,), and `ranges` are horizontal.

        Only a point that `can_link` marks occupies its voxel. Any other point joins the cluster of its voxel if that
        is occupied, and otherwise gets NO_CLUSTER.
        """
        point_voxels = self._voxel_of(azimuth, ranges, heights)
        is_occupied = np.zeros(self._voxel_count, bool)
        is_occupied[point_voxels[can_link]] = True
        occupied = np.flatnonzero(is_occupied)

        # The occupied voxels are a graph's nodes. This table holds node + 1, or 0 for an empty voxel.
        # It is large and mostly empty, so it has the smallest type that fits.
        node_table = np.zeros(self._voxel_count, np.min_scalar_type(len(occupied)))
        node_table[occupied] = np.arange(1, len(occupied) + 1)
        neighbours = node_table.take(self._later_neighbours(occupied)).astype(np.int32) - 1
        nodes = np.arange(len(occupied), dtype=np.int32)
        node_clusters = components(np.where(neighbours < 0, nodes, neighbours))

        cluster_table = np.append(np.int32(NO_CLUSTER), node_clusters)
        return cluster_table.take(node_table.take(point_voxels))

    def _ring_of(self, ranges: Array) -> Array:
        return (np.log1p(ranges * (RADIAL_GROWTH / self._cell_size)) / RADIAL_GROWTH).astype(np.intp)

    def _voxel_of(self, azimuth: Array, ranges: Array, heights: Array) -> Array:
        ring = self._ring_of(ranges)
        sector_counts = self._sector_counts.take(ring)
        turns = azimuth * (0.5 / np.pi) + 0.5  # 0 to 1
        sector = np.minimum((turns * sector_counts).astype(np.int32), sector_counts - 1)
        cell = self._first_cells.take(ring) + sector
        # Counting the tops under each point is faster than a binary search. Layer 0 is the empty one.
        layer = 1 + sum((heights > top).view(np.int8) for top in LAYER_TOPS)
        return (cell * VOXELS_PER_CELL + layer).astype(np.intp)

    def _later_neighbours(self, voxels: Array) -> Array:
        """For (V,) voxels, the (13, V) that touch them from above, from the next sector or from the next ring.

        Links go both ways, so the other half of the neighbourhood is not needed.
        """
        cell, layer = np.divmod(voxels, VOXELS_PER_CELL)
        ring = np.searchsorted(self._first_cells, cell, side="right") - 1
        sector = cell - self._first_cells[ring]
        sector_count = self._sector_counts[ring]
        next_cell = self._first_cells[ring] + (sector + 1) % sector_count

        outer_sector_count = self._sector_counts[ring + 1]
        outer_sector = ((sector + 0.5) / sector_count * outer_sector_count).astype(np.intp)
        outer_cells = [self._first_cells[ring + 1] + (outer_sector + step) % outer_sector_count for step in (-1, 0, 1)]

        above = voxels + 1
        beside = [other * VOXELS_PER_CELL + layer + step for other in (next_cell, *outer_cells) for step in (-1, 0, 1)]
        return np.stack([above, *beside])


def drop_small_clusters(ids: Array, min_points: int) -> Array:
    """Give NO_CLUSTER to the points of clusters under `min_points`, and renumber the others from 0. `ids` is (N,)."""
    bins = ids + 1  # bin 0 is NO_CLUSTER
    is_kept = np.bincount(bins, minlength=1) >= min_points
    is_kept[0] = False
    new_ids = np.where(is_kept, np.cumsum(is_kept) - 1, NO_CLUSTER)
    return new_ids[bins]
