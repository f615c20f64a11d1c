"""Keep generated points out of the space that the sensor's beams have passed through."""

import numpy as np

from pcn_ros.geometry import Array

# A depth image of this many columns, with rows of the same angle from 45 degrees down to 45 up.
COLUMNS = 1024
ROWS = COLUMNS // 4 + 2
# A point is in free space when every beam of its pixel went this much further, in metres.
CLEARANCE = 0.25
NUDGE = 0.005


def clear_free_space(surfaces: Array, measured: list[Array]) -> None:
    """In place: move those of (objects, points, 3) that sets of (3, N) returns lie beyond. All are about the sensor.

    Each goes just behind another point of its object, so the count stays. No return proves nothing: dark paint gives
    none.
    """
    if not surfaces.size:
        return
    depth = np.full((ROWS + 2) * COLUMNS, np.inf, np.float32)
    for returns in measured:
        np.minimum.at(depth, *_project(returns.astype(np.float32, copy=False)))
    pixel, distance = _project(surfaces.reshape(-1, 3).T)
    reached = depth[pixel]
    # Between two rows of beams, both must have passed.
    between = np.flatnonzero(reached == np.inf)
    below, above = depth[pixel[between] - COLUMNS], depth[pixel[between] + COLUMNS]
    reached[between] = np.where(np.maximum(below, above) < np.inf, np.minimum(below, above), 0)
    free = (reached > distance + CLEARANCE).reshape(surfaces.shape[:2])
    free[free.all(axis=1)] = False

    moved, staying, counts = np.flatnonzero(free), np.flatnonzero(~free), (~free).sum(axis=1)
    owner, shares = moved // surfaces.shape[1], moved * 0.6180339887 % 1
    source = staying[(np.cumsum(counts) - counts)[owner] + (shares * counts[owner]).astype(np.intp)]
    points = surfaces.reshape(-1, 3)
    points[moved] = points[source] * (1 + NUDGE * (0.2 + shares) / np.maximum(distance[source], 1))[:, None]


def _project(xyz: Array) -> tuple[Array, Array]:
    x, y, z = xyz
    flat, steps = np.sqrt(x * x + y * y), np.float32(COLUMNS / 2 / np.pi)
    column = (np.arctan2(y, x) * steps + COLUMNS / 2).astype(np.int32) & (COLUMNS - 1)
    row = (np.arctan2(z, flat) * steps + (ROWS / 2 + 1)).astype(np.int32).clip(1, ROWS)
    return row * COLUMNS + column, np.sqrt(flat * flat + z * z)
