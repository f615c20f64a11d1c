"""A scan as a spherical image of ranges: how far the sensor's beams went in each direction."""

import numpy as np

from pcn_ros.geometry import Array

# Rows are as high as columns are wide, and cover 45 degrees down to 45 up. The first and last take what lies beyond.
COLUMNS = 1024
ROWS = COLUMNS // 4 + 2
PIXELS_PER_RADIAN = np.float32(COLUMNS / 2 / np.pi)
# How many rows from a pixel a beam is looked for. The beams of a 16-beam sensor are 6 rows apart.
BEAM_SEARCH = 3


class RangeImage:
    def __init__(self, returns: list[Array]) -> None:
        """From sets of (3, N) points about the level sensor."""
        # Empty rows above and below let a search pass the edge.
        self._ranges = np.full((ROWS + 2 * BEAM_SEARCH) * COLUMNS, np.inf, np.float32)
        for points in returns:
            np.minimum.at(self._ranges, *project(points.astype(np.float32, copy=False)))

    def proven_free(self, pixels: Array) -> Array:
        """The range up to which beams show each pixel to be empty. No return proves nothing: dark paint gives none."""
        ranges = self._ranges[pixels]
        # Between two rows of beams, both must have passed.
        between = np.flatnonzero(ranges == np.inf)
        below = self._ranges[pixels[between] - COLUMNS]
        above = self._ranges[pixels[between] + COLUMNS]
        ranges[between] = np.where(np.maximum(below, above) < np.inf, np.minimum(below, above), 0)
        return ranges

    def nearest_beam(self, pixels: Array) -> tuple[Array, Array]:
        """The range of the nearest beam above or below each pixel, or infinity; and how many rows away it is."""
        ranges = self._ranges.take(pixels)
        rows_away = np.zeros(len(pixels), np.float32)
        empty = np.flatnonzero(ranges == np.inf)
        for rows in range(1, BEAM_SEARCH + 1):
            searched = pixels[empty]
            found = np.minimum(
                self._ranges.take(searched - rows * COLUMNS), self._ranges.take(searched + rows * COLUMNS)
            )
            ranges[empty] = found
            rows_away[empty] = rows
            empty = empty[found == np.inf]
        return ranges, rows_away


def project(xyz: Array) -> tuple[Array, Array]:
    """The pixel and the range of each of (3, N) points."""
    x, y, z = xyz
    level_range = np.sqrt(x * x + y * y)
    column = (np.arctan2(y, x) * PIXELS_PER_RADIAN + COLUMNS / 2).astype(np.int32) & (COLUMNS - 1)
    row = (np.arctan2(z, level_range) * PIXELS_PER_RADIAN + (ROWS / 2 + 1)).astype(np.int32).clip(1, ROWS)
    return (row + (BEAM_SEARCH - 1)) * COLUMNS + column, np.sqrt(level_range * level_range + z * z)
