"""What earlier scans saw of an object: the newest point in each cell of a grid that is fixed to its box."""

import numpy as np

from pcn_ros.geometry import Array, Clusters, index_in_group

GRID = np.array([16, 7, 6])
CELLS = int(GRID.prod())
# Points are kept as shares of the box's size, so those on a face stay on it when the size is corrected.
REACH, POINTS_PER_SCAN = 0.54, 512
# A point is on the outer surface when it is this far out to a side, or this far up.
SKIN, TOP = 0.4, 0.35


def remember(memory: Array, rows: Array, clusters: Clusters, boxes: Array) -> None:
    """Write clusters, which have these boxes, into these rows of (tracks, CELLS, 3)."""
    local = clusters.thinned(POINTS_PER_SCAN).in_boxes(boxes)
    shares = local.xyz / local.per_point(boxes[:, 3:6].T)
    inside = (np.abs(shares) < REACH).all(axis=0)
    shares = shares[:, inside]
    cells = np.ravel_multi_index(((shares / REACH + 1) / 2 * GRID[:, None]).astype(np.intp), GRID, mode="clip")
    memory[local.per_point(rows)[inside], cells] = shares.T


def weave(memory: Array, shapes: Array) -> None:
    """In place: put the remembered points among (objects, 3, points) generated ones, in place of up to a quarter.

    Seats that were seen through a window are no part of the outer surface, and are left out.
    """
    outer = (np.maximum(np.abs(memory[..., 0]), np.abs(memory[..., 1])) > SKIN) | (memory[..., 2] > TOP)
    earlier = Clusters(memory[outer].T.clip(-0.5, 0.5), outer.sum(axis=1)).thinned(shapes.shape[2] // 4)
    shapes[earlier.per_point(np.arange(len(earlier))), :, 3 * index_in_group(earlier.counts)] = earlier.xyz.T
