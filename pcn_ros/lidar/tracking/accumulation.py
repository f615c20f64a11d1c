"""Accumulate the points that earlier scans measured on each track, and add them to its generated shape.

Each track has a voxel grid that is fixed to its box. A voxel keeps its newest point, or NaN. Points are stored in box
units: divided by the box's size, so that the faces are at -0.5 and 0.5. A point on a face then stays on that face when
the size is corrected.
"""

import numpy as np

from pcn_ros.geometry import Array, Clusters, index_in_group
from pcn_ros.lidar.tracking.kalman import SIZE, X, Y, Z

GRID_SHAPE = np.array([16, 7, 6])  # along the length, width and height
VOXELS = int(GRID_SHAPE.prod())
# In box units. The grid is a little larger than the box, since noise puts half of a face's points outside it.
GRID_HALF_SIZE = 0.54
# A cluster is thinned to this many points first, which bounds the work.
MAX_POINTS_PER_SCAN = 512
# In box units: a point is on the outer surface if it is this far out to a side, or this far up.
OUTER_SIDE = 0.4
OUTER_TOP = 0.35
# Accumulated points replace every third point of a shape, and a quarter of its points at most.
REPLACEMENT_STRIDE = 3
MAX_REPLACED_SHARE = 0.25


def empty_grids(count: int) -> Array:
    """(count, VOXELS, 3) grids with no points."""
    return np.full((count, VOXELS, 3), np.nan, np.float32)


def accumulate(grids: Array, track_indices: Array, clusters: Clusters, boxes: Array) -> None:
    """Write N clusters into (T, VOXELS, 3) grids, in place. They belong to (N,) tracks that have (N, 7) boxes."""
    local = clusters.thinned(MAX_POINTS_PER_SCAN).in_boxes(boxes)
    xyz = local.xyz / local.per_point(boxes[:, SIZE].T)
    is_in_grid = (np.abs(xyz) < GRID_HALF_SIZE).all(axis=0)
    xyz = xyz[:, is_in_grid]
    track_of_point = local.per_point(track_indices)[is_in_grid]

    grid_coordinates = (xyz / GRID_HALF_SIZE + 1) / 2 * GRID_SHAPE[:, None]
    voxel_of_point = np.ravel_multi_index(grid_coordinates.astype(np.intp), GRID_SHAPE, mode="clip")
    grids[track_of_point, voxel_of_point] = xyz.T


def insert_accumulated_points(shapes: Array, grids: Array) -> None:
    """Replace some points of (N, 3, P) generated shapes with those of their (N, VOXELS, 3) grids, in place.

    Only points on the outer surface are used. That leaves out a seat that was seen through a window.
    """
    is_on_side = np.maximum(np.abs(grids[..., X]), np.abs(grids[..., Y])) > OUTER_SIDE
    is_on_top = grids[..., Z] > OUTER_TOP
    is_outer = is_on_side | is_on_top
    outer_points = Clusters(grids[is_outer].T.clip(-0.5, 0.5), is_outer.sum(axis=1))
    inserted = outer_points.thinned(int(MAX_REPLACED_SHARE * shapes.shape[2]))

    shape_of_point = inserted.per_point(np.arange(len(inserted)))
    slot_of_point = REPLACEMENT_STRIDE * index_in_group(inserted.counts)
    shapes[shape_of_point, :, slot_of_point] = inserted.xyz.T
