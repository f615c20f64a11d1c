"""Keep generated points out of free space: the space that the sensor's beams have passed through.

The scan is projected into a range image. A generated point is in free space when the beams of its pixel went past it.
"""

import numpy as np

from pcn_ros.geometry import Array, group_starts

COLUMNS = 1024  # of the range image, over a full turn. It must be a power of two.
ROWS = COLUMNS // 4 + 2  # square pixels, from 45 degrees down to 45 degrees up
PIXELS_PER_RADIAN = np.float32(COLUMNS / 2 / np.pi)
CLEARANCE = 0.25  # m: how far past a point every beam of its pixel must have gone
NUDGE = 0.005  # m: about how far behind another point a moved one is put, so that the two are distinct
GOLDEN_RATIO_FRACTION = 0.6180339887  # its multiples, modulo 1, spread evenly over [0, 1)


def clear_free_space(surfaces: Array, returns: list[Array]) -> None:
    """Move the generated points that are in free space, in place. Each object keeps its number of points.

    `surfaces` is (M, points, 3), and `returns` holds (3, N) arrays of measured points. The sensor is at the origin.
    A beam with no return does not show that space is free, because dark paint gives no return either.
    """
    if not surfaces.size:
        return
    range_image = _range_image(returns)
    pixels, ranges = _project(surfaces.reshape(-1, 3).T)
    in_free_space = _free_range(range_image, pixels) > ranges + CLEARANCE
    in_free_space = in_free_space.reshape(surfaces.shape[:2])
    # An object that is wholly in free space has no point to move the others to, so it stays.
    in_free_space[in_free_space.all(axis=1)] = False
    _move_behind_other_points(surfaces, in_free_space, ranges)


def _range_image(returns: list[Array]) -> Array:
    """The range of the nearest return in each pixel, or infinity. It is flat, with an empty row above and below."""
    range_image = np.full((ROWS + 2) * COLUMNS, np.inf, np.float32)
    for xyz in returns:
        pixels, ranges = _project(xyz.astype(np.float32, copy=False))
        np.minimum.at(range_image, pixels, ranges)
    return range_image


def _free_range(range_image: Array, pixels: Array) -> Array:
    """How far space is known to be free in each of (N,) pixels. It is 0 where nothing is known."""
    free_range = range_image[pixels]
    # An empty pixel may lie between two scan lines. It is then free as far as both of them went.
    empty = np.flatnonzero(free_range == np.inf)
    below = range_image[pixels[empty] - COLUMNS]
    above = range_image[pixels[empty] + COLUMNS]
    both_returned = np.maximum(below, above) < np.inf
    free_range[empty] = np.where(both_returned, np.minimum(below, above), 0)
    return free_range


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


def _project(xyz: Array) -> tuple[Array, Array]:
    """For (3, N) points: the (N,) flat indices of their pixels, and their (N,) ranges."""
    x, y, z = xyz
    horizontal_range = np.sqrt(x * x + y * y)
    azimuth = np.arctan2(y, x)
    elevation = np.arctan2(z, horizontal_range)
    column = (azimuth * PIXELS_PER_RADIAN + COLUMNS / 2).astype(np.int32) & (COLUMNS - 1)
    row = (elevation * PIXELS_PER_RADIAN + (ROWS / 2 + 1)).astype(np.int32).clip(1, ROWS)
    return row * COLUMNS + column, np.sqrt(horizontal_range * horizontal_range + z * z)
