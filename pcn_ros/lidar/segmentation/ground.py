"""The height of the ground under every point, from one scan, on hills too and with no assumed mounting height.

Each grid cell keeps its lowest point. Tests of shape and of line of sight pick the cells that may be ground.
A thin-plate spline is fitted to those by iteratively reweighted least squares, and local means add kerbs and camber.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg, ndimage

from pcn_ros.geometry import Array

CELL_SIZE = 0.75  # m
UPRIGHT_BAND = (0.25, 1.8)  # m over a cell's lowest point; anything higher may be a ceiling or a tree's crown
MAX_STEP = 0.3  # m over the lowest neighbour
LEVEL_TOLERANCE = 0.15  # m between neighbours on one surface
MIN_LEVEL_NEIGHBOURS = 2  # cells; a lone scan line gives two
ISOLATED_WEIGHT = 0.1  # of a supported cell's weight

ENVELOPE_BLOCK = 2  # cells to a side
ENVELOPE_SHIFTS = (1, 2)  # blocks; their sum is the envelope's reach
MAX_GRADE = 0.17  # m per m
ENVELOPE_TOLERANCE = 0.25  # m

SECTORS = 120  # to a turn
RANGE_BIN = 3.0  # m
OVERHANG_CLEARANCE = 0.3  # m between a cell and a ray that passes under it
MIN_CEILING_SHARE = 0.1  # of the flat, supported cells
CEILING_TOLERANCE = 0.4  # m
SAME_BEAM_TOLERANCE = 0.002  # m per m of range
MIN_RUN = 3.0  # m that the ground must go on behind a cell
MIN_CLIMB = 0.7  # m over the ground near the sensor

# The spline is finer near the sensor, where the points are. Beyond the last knot it is level.
KNOTS = np.array([-300.0, -110, -64, -44, -31, -21, -13, -6, 0, 6, 13, 21, 31, 44, 64, 110, 300])  # m, in x and in y
STIFFNESS = 35.0  # m^2, the cost of bending
TENSION = 0.008  # the cost of a slope, which levels the spline where no ground is seen
RIDGE = 1e-9  # keeps the equations solvable when no cell has any weight
SPLINE_TOLERANCES = (1.2, 0.7, 0.4, 0.25)  # m, one for each reweighting
BELOW_TOLERANCE_RATIO = 2.5  # of the tolerance above the surface
BELOW_WEIGHT = 0.4  # of any cell under the spline, ground or not

REFINEMENTS = ((3.0, 0.28), (1.2, 0.19))  # m: the spacing of a correction, and its tolerance
REJECTED_WEIGHT = 0.03  # in a refinement, of a cell that failed the tests
PRIOR_WEIGHT = 0.3  # cells' worth of evidence that no correction is needed


@dataclass(frozen=True)
class _Cells:
    """The M occupied cells of a grid, in row-major order."""

    index: Array  # (2, M) row and column
    xy: Array  # (2, M) centre
    z: Array  # (M,) of the lowest point
    flat: Array  # (M,) nothing stands in the cell, and it is no step above a neighbour
    supported: Array  # (M,) some neighbours are at its level


def height_over_ground(x: Array, y: Array, z: Array) -> Array:
    """The (N,) heights of N >= 1 finite points, given as (N,) coordinates with the sensor at the origin and z up."""
    cells, cell_of_point = _rasterize(x, y, z)
    sector, distance = _polar(cells.xy)
    candidate = cells.flat & _near_lower_envelope(cells) & ~_overhead(cells, sector, distance)
    confirmed = _confirm(cells, candidate, sector, distance)
    support = np.where(cells.supported, 1.0, ISOLATED_WEIGHT)
    ground = _fit_spline(cells, confirmed, support)
    ground = _refine(cells, ground, np.maximum(candidate * support, REJECTED_WEIGHT))
    return np.asarray(z - ground.astype(z.dtype).take(cell_of_point))


def _rasterize(x: Array, y: Array, z: Array) -> tuple[_Cells, Array]:
    """The occupied cells, and (N,) which of them holds each point."""
    row, column = (np.floor(axis * (1 / CELL_SIZE)).astype(np.int32) for axis in (x, y))
    corner = np.array([[row.min()], [column.min()]])
    row -= corner[0, 0]
    column -= corner[1, 0]
    # An empty last row and column stand beside every edge, since indices wrap round.
    length, width = int(row.max()) + 2, int(column.max()) + 2
    key = (row * width + column).astype(np.intp)
    lowest = np.full(length * width, np.inf, z.dtype)
    np.minimum.at(lowest, key, z)
    occupied = np.flatnonzero(lowest < np.inf)
    floor = lowest[occupied]

    numbering = np.empty(len(lowest), np.intp)
    numbering[occupied] = np.arange(len(occupied))
    cell_of_point = numbering.take(key)

    rise = z - floor.take(cell_of_point)
    upright = np.zeros(len(occupied), bool)
    upright[cell_of_point[(rise > UPRIGHT_BAND[0]) & (rise < UPRIGHT_BAND[1])]] = True

    neighbours = np.array([-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1])
    steps = floor - lowest.take(neighbours[:, None] + occupied)
    flat = ~upright & (steps.max(axis=0) < MAX_STEP)
    supported = (np.abs(steps) < LEVEL_TOLERANCE).sum(axis=0) >= MIN_LEVEL_NEIGHBOURS

    index = np.stack(np.divmod(occupied, width))
    centre = (index + corner + 0.5) * CELL_SIZE
    return _Cells(index, centre, floor.astype(np.float64), flat, supported), cell_of_point


def _polar(xy: Array) -> tuple[Array, Array]:
    """The (M,) sector and (M,) range of (2, M) cell centres, none of which lies on an axis."""
    turns = np.arctan2(xy[1], xy[0]) / (2 * np.pi) + 0.5
    return (turns * SECTORS).astype(np.intp), np.sqrt(np.square(xy).sum(axis=0))


def _near_lower_envelope(cells: _Cells) -> Array:
    """(M,) whether a road could climb to each cell from every flat patch near it."""
    row, column = cells.index // ENVELOPE_BLOCK
    envelope = np.full((row.max() + 1, column.max() + 1), np.inf)
    block = row * envelope.shape[1] + column
    # A reflection digs a crater in the envelope. Few are flat and supported, and the short reach confines those.
    seeds = cells.flat & cells.supported
    np.minimum.at(envelope.ravel(), block[seeds], cells.z[seeds])
    for _ in range(2):
        for shift in ENVELOPE_SHIFTS:
            raised = envelope + shift * ENVELOPE_BLOCK * CELL_SIZE * MAX_GRADE
            np.minimum(envelope[shift:], raised[:-shift], out=envelope[shift:])
            np.minimum(envelope[:-shift], raised[shift:], out=envelope[:-shift])
        envelope = np.ascontiguousarray(envelope.T)
    return np.asarray(cells.z < envelope.take(block) + ENVELOPE_TOLERANCE)


def _overhead(cells: _Cells, sector: Array, distance: Array) -> Array:
    """(M,) whether each cell is a ceiling or a crown: no ray passes under the ground."""
    elevation = cells.z / distance
    ring = (distance / RANGE_BIN).astype(np.intp)
    key = ring * SECTORS + sector
    # Only rising rays count, because the ray to a reflection does seem to pass under the road.
    lowest_ray = np.full((ring.max() + 2, SECTORS), np.inf)
    np.minimum.at(lowest_ray.ravel(), key, np.where(elevation > 0, elevation, np.inf))
    lowest_ray = np.minimum.accumulate(lowest_ray[::-1])[::-1]
    overhead = cells.z > lowest_ray.take(key + SECTORS) * distance + OVERHANG_CLEARANCE

    # No ray passes under the farthest scan line on a ceiling, but it is level with the others.
    patches = cells.flat & cells.supported
    ceiling = cells.z[overhead & patches]
    if len(ceiling) > MIN_CEILING_SHARE * patches.sum():
        overhead |= np.abs(cells.z - np.median(ceiling)) < CEILING_TOLERANCE
    return np.asarray(overhead)


def _confirm(cells: _Cells, candidate: Array, sector: Array, distance: Array) -> Array:
    """(M,) the candidates without each sector's last scan line, unless the ground before that line already climbs.

    One scan line on a far car or hedge looks like one on a hill, and a patch of reflections like a dip.
    Only real ground goes on behind them.
    """
    elevation = cells.z / distance
    patches = candidate & cells.supported
    seen_above = elevation < _sector_max(elevation, sector, patches) - SAME_BEAM_TOLERANCE
    seen_behind = distance < _sector_max(distance, sector, patches) - MIN_RUN
    confirmed = candidate & seen_above & seen_behind
    if not confirmed.any():
        return candidate
    nearby_z = np.average(cells.z[confirmed], weights=distance[confirmed] ** -3)
    climbing = _sector_max(cells.z, sector, confirmed & cells.supported) > nearby_z + MIN_CLIMB
    return np.asarray(confirmed | (candidate & climbing))


def _sector_max(values: Array, sector: Array, chosen: Array) -> Array:
    """(M,) the greatest of the (M,) values among the `chosen` cells in each cell's sector."""
    greatest = np.full(SECTORS, -np.inf)
    np.maximum.at(greatest, sector[chosen], values[chosen])
    return greatest.take(sector)


def _fit_spline(cells: _Cells, trusted: Array, support: Array) -> Array:
    """(M,) the z of a stiff surface through the (M,) `trusted` cells, each of which weighs its (M,) `support`."""
    spline = _Spline(cells.xy)
    # Where no cell has any weight, the spline falls back to this level.
    base = cells.z.min()
    z = cells.z - base
    above_weight = trusted * support
    # Nothing real lies under the ground, so even the foot of a wall may pull the surface down.
    below_weight = np.maximum(trusted, BELOW_WEIGHT) * support
    surface = spline.fit(z, above_weight)
    for tolerance in SPLINE_TOLERANCES:
        residual = z - surface
        weight = np.where(residual > 0, above_weight, below_weight)
        surface = spline.fit(z, weight * _inlier_weight(residual, tolerance))
    return np.asarray(surface + base)


class _Spline:
    """Weighted least squares for a surface that is bilinear between the KNOTS, at (2, M) fixed places."""

    def __init__(self, xy: Array) -> None:
        side = len(KNOTS)
        position = np.interp(xy, KNOTS, np.arange(side))
        patch = np.minimum(position.astype(np.intp), side - 2)
        u, v = position - patch
        self._basis = np.stack([(1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v])

        # Cells come in runs that share a patch. Summing each run first is much faster than scattering every cell.
        first_knot = patch[0] * side + patch[1]
        self._run_starts = np.flatnonzero(np.diff(first_knot, prepend=-1))
        self._run_lengths = np.diff(self._run_starts, append=len(first_knot))
        self._knots = first_knot[self._run_starts] + np.array([[0], [1], [side], [side + 1]])

        first, second = np.array([[0, 0, 0, 0, 1, 1, 1, 2, 2, 3], [0, 1, 2, 3, 1, 2, 3, 2, 3, 3]])
        self._products = self._basis[first] * self._basis[second]
        diagonal = self._knots[second] - self._knots[first]
        self._band_entries = diagonal * side**2 + self._knots[first]

    def fit(self, z: Array, weight: Array) -> Array:
        """(M,) the fitted z, from (M,) measurements and their (M,) weights."""
        penalty = _spline_penalty()
        normal = self._scatter(self._products * weight, self._band_entries, penalty.size).reshape(penalty.shape)
        target = self._scatter(self._basis * (weight * z), self._knots, penalty.shape[1])
        knot_z = linalg.solveh_banded(normal + penalty, target, lower=True, check_finite=False)
        corner_z = np.repeat(knot_z[self._knots], self._run_lengths, axis=1)
        return np.asarray(np.einsum("ij,ij->j", corner_z, self._basis))

    def _scatter(self, values: Array, entries: Array, size: int) -> Array:
        """(size,) the sums of (K, M) values, by the (K, runs) entries that they belong to."""
        run_sums = np.add.reduceat(values, self._run_starts, axis=1)
        return np.bincount(entries.ravel(), run_sums.ravel(), size)


@cache
def _spline_penalty() -> Array:
    """(diagonals, knots): the lower band of the quadratic form that charges for bending and for slope."""
    side = len(KNOTS)
    gaps = np.diff(KNOTS)[:, None]
    spans = (gaps[1:] + gaps[:-1]) / 2
    first_derivative = np.diff(np.eye(side), axis=0) / gaps
    second_derivative = np.diff(first_derivative, axis=0) / spans
    # The integrals of z^2, z'^2 and z''^2 along one axis.
    level = np.diag(np.gradient(KNOTS))
    slope = first_derivative.T @ (gaps * first_derivative)
    curvature = second_derivative.T @ (spans * second_derivative)

    bending = np.kron(curvature, level) + 2 * np.kron(slope, slope) + np.kron(level, curvature)
    stretching = np.kron(slope, level) + np.kron(level, slope)
    penalty = STIFFNESS * bending + TENSION * stretching + RIDGE * np.eye(side**2)
    return np.stack([np.pad(penalty.diagonal(-offset), (0, offset)) for offset in range(2 * side + 1)])


def _refine(cells: _Cells, ground: Array, weight: Array) -> Array:
    """(M,) the z of the `ground`, with the detail that the spline is too stiff for."""
    for spacing, tolerance in REFINEMENTS:
        residual = cells.z - ground
        position = (cells.index + 0.5) * (CELL_SIZE / spacing)
        ground = ground + _local_mean(position, residual, weight * _inlier_weight(residual, tolerance))
    return ground


def _inlier_weight(residual: Array, tolerance: float) -> Array:
    """Things stand on the ground, so a cell above it is doubted sooner; one far below is a reflection."""
    scaled = residual / np.where(residual > 0, tolerance, BELOW_TOLERANCE_RATIO * tolerance)
    # The cap avoids subnormal numbers, which are slow.
    return np.asarray(np.exp(-2 * np.minimum(np.square(scaled), 20)))


def _local_mean(position: Array, values: Array, weight: Array) -> Array:
    """(M,) the weighted mean of (M,) values round (2, M) positions on a unit grid. With no weight it fades to 0."""
    row, column = np.rint(position).astype(np.intp)
    shape = (row.max() + 2, column.max() + 2)
    key = row * shape[1] + column
    total = _blur(np.bincount(key, weight * values, shape[0] * shape[1]).reshape(shape))
    mass = _blur(np.bincount(key, weight, shape[0] * shape[1]).reshape(shape))
    return np.asarray(ndimage.map_coordinates(total / (mass + PRIOR_WEIGHT), position, order=1, mode="nearest"))


def _blur(grid: Array) -> Array:
    for _ in range(2):
        half = 0.5 * grid
        blurred = grid.copy()
        blurred[1:] += half[:-1]
        blurred[:-1] += half[1:]
        grid = blurred.T
    return grid
