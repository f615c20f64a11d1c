"""The ground's height near any place, from the returns that a segmenter took for ground."""

import numpy as np

from pcn_ros.geometry import Array

CELL = 1.0  # metres
REACH = 100  # cells, from the sensor along x and y
WINDOW = 4  # cells, from a place to the furthest that are looked at
# A cell counts for less with its distance from the place, and with its distance from the fitted plane, in metres.
NEARNESS = 2.0
OFF_PLANE = 0.15
# With less weight than this round a place, its ground is unknown.
MIN_WEIGHT = 0.5
MAX_RETURNS = 20_000

_SIDE = 2 * (REACH + WINDOW) + 1
_STEPS = np.indices((2 * WINDOW + 1,) * 2).reshape(2, -1) - WINDOW
_DESIGN = np.vstack([np.ones(_STEPS.shape[1]), _STEPS * CELL])
_PRODUCTS = (_DESIGN[:, None] * _DESIGN).reshape(9, -1)
_WEIGHTS = np.exp(-0.5 * np.square(_STEPS * CELL / NEARNESS).sum(axis=0))
# Returns that lie along one line say nothing of the slope across it.
_RIDGE = np.diag([1e-6, 1.0, 1.0])


class GroundMap:
    def __init__(self, returns: Array) -> None:
        """From (3, N) points about the level sensor. A few of them may be specks in the air."""
        x, y, z = returns[:, :: returns.shape[1] // MAX_RETURNS + 1]
        inside = np.maximum(np.abs(x), np.abs(y)) < REACH * CELL
        self._lowest = np.full(_SIDE * _SIDE, np.inf, np.float32)
        np.minimum.at(self._lowest, _cells(x[inside], y[inside]), z[inside].astype(np.float32))

    def heights(self, places: Array) -> Array:
        """(M,): the z of the ground at (M, 2) places, or NaN where too little of it was seen."""
        window = _cells(*places.clip(-REACH * CELL, REACH * CELL).T)[:, None] + _STEPS[0] * _SIDE + _STEPS[1]
        lowest = self._lowest[window]
        seen = np.isfinite(lowest)
        levels = np.where(seen, lowest, 0)
        # Specks lie above the ground, so the fit starts low.
        surface = np.take_along_axis(np.sort(lowest, axis=1), seen.sum(axis=1, keepdims=True) // 3, axis=1)
        surface = np.where(np.isfinite(surface), surface, 0)
        for tolerance in (3 * OFF_PLANE, OFF_PLANE):
            weights = seen * _WEIGHTS / np.square(1 + np.square((levels - surface) / tolerance))
            normal = (weights @ _PRODUCTS.T).reshape(-1, 3, 3) + _RIDGE
            plane = np.linalg.solve(normal, ((weights * levels) @ _DESIGN.T)[..., None])[..., 0]
            surface = plane @ _DESIGN
        return np.where(weights.sum(axis=1) >= MIN_WEIGHT, plane[:, 0], np.nan)


def _cells(x: Array, y: Array) -> Array:
    row = (x * (1 / CELL) + (REACH + WINDOW)).astype(np.intp)
    column = (y * (1 / CELL) + (REACH + WINDOW)).astype(np.intp)
    return np.asarray(row * _SIDE + column)
