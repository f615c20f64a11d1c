"""Keep generated points out of free space: the space that the sensor's beams have passed through.

The scan is projected into a range image. A generated point is in free space when the beams of its pixel went past it.
"""

import numpy as np

from pcn_ros.geometry import Array, group_starts
from pcn_ros.lidar.range_image import RangeImage, project

CLEARANCE = 0.25  # m: how far past a point every beam of its pixel must have gone
NUDGE = 0.005  # m: about how far behind another point a moved one is put, so that the two are distinct
GOLDEN_RATIO_FRACTION = 0.6180339887  # its multiples, modulo 1, spread evenly over [0, 1)


def clear_free_space(surfaces: Array, beams: RangeImage) -> None:
    """Move the generated points that are in free space, in place. Each object keeps its number of points.

    `surfaces` is (M, points, 3), with the sensor at the origin.
    A beam with no return does not show that space is free, because dark paint gives no return either.
    """
    if not surfaces.size:
        return
    pixels, ranges = project(surfaces.reshape(-1, 3).T)
    in_free_space = beams.proven_free(pixels) > ranges + CLEARANCE
    in_free_space = in_free_space.reshape(surfaces.shape[:2])
    # An object that is wholly in free space has no point to move the others to, so it stays.
    in_free_space[in_free_space.all(axis=1)] = False
    _move_behind_other_points(surfaces, in_free_space, ranges)


def _move_behind_other_points(surfaces: Array, mask: Array, ranges: Array) -> None:
    """Put each point that an (M, points) mask marks just behind an unmarked point of the same object."""
    points = surfaces.reshape(-1, 3)
    moved = np.flatnonzero(mask)
    kept = np.flatnonzero(~mask)
    kept_counts = (~mask).sum(axis=1)

    # Spread the moved points evenly over the kept ones, with no random numbers.
    object_indices = moved // surfaces.shape[1]
    fractions = moved * GOLDEN_RATIO_FRACTION % 1
    offsets = (fractions * kept_counts[object_indices]).astype(np.intp)
    targets = kept[group_starts(kept_counts)[object_indices] + offsets]

    nudges = NUDGE * (0.2 + fractions)
    scales = 1 + nudges / np.maximum(ranges[targets], 1)
    points[moved] = points[targets] * scales[:, None]
