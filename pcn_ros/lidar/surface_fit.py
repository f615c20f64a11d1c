"""Bend generated surfaces onto the measured points: one step of non-rigid registration, with no neighbour search.

Points correspond if they lie in the same direction from the middle of the box's floor. The directions are laid out
on a square grid (a hemi-octahedral map). It has no seams, so smoothing over the surface is two matrix products.
The maps of many objects lie side by side, as (GRID, objects, GRID) cells, and are kept flat.
"""

from functools import cache

import numpy as np
import torch

from pcn_ros.geometry import Array, Clusters

GRID = 40  # cells along each side of a map; a cell covers about 12 cm of a car
HEIGHT_WEIGHT = 0.7  # a ratio, which makes the cells about equally large on the roof and on the sides
SURFACE_SIGMA = 0.4  # cells; just enough to fill the cells that hold no generated point
FIT_SIGMA = 0.65  # cells
STIFFNESS = 0.04  # measured cells; where fewer than this are near, the surface mostly stays
MIRROR_WEIGHT = 0.04  # of a measured cell, for its mirror image
SLIDE = 0.7  # share of the way along the surface that a point moves towards the returns near it
SLIDE_POINTS = 2048  # generated points; a denser surface has smaller gaps to close, so it slides less
MAP_POINTS = 2048  # about this many generated points are enough to say where the surface is
MAX_RESIDUAL = 0.3  # m; a return further from the surface is a stray
MAX_WINDOW_DEPTH = 0.15  # m; a return from deeper behind a window is a seat or a passenger
BELT_LINE = 0.55  # share of the box's height above which there may be windows
MAX_APPROACH = 0.95  # share of its gap to a face of the box that a point may close; under 1 keeps points apart
ON_FACE = 0.49999  # box sides from the centre
CHUNK_POINTS = 49_152  # generated points at a time, which keeps the work in cache
CHUNK_OBJECTS = 12  # objects at a time, likewise
NEGLIGIBLE = 1e-6  # box sides, or a weight


def fit_to_measurements(shapes: Array, boxes: Array, clusters: Clusters) -> None:
    """Move (objects, 3, points) float32 shapes, each filling a box of side 1, onto their clusters, in place.

    The (objects, 7) boxes and the clusters, one for each object and of finite points, are in the sensor's frame.
    """
    step = min(max(CHUNK_POINTS // shapes.shape[2], 1), CHUNK_OBJECTS)
    for start in range(0, len(shapes), step):
        stop = start + step
        _fit(shapes[start:stop], boxes[start:stop], clusters.slice(start, stop))


def _fit(shapes: Array, boxes: Array, clusters: Clusters) -> None:
    objects, _, points = shapes.shape
    generated = shapes.transpose(1, 0, 2)
    cells = _cells(generated, np.arange(objects)[:, None], objects)
    # An odd stride visits every patch of the shape network's.
    stride = points // MAP_POINTS | 1
    surface = _surface_map(generated[..., ::stride], cells[:, ::stride])
    seen, residuals = _midranges(*_inlier_residuals(surface, boxes, clusters), surface.shape[1])
    displacements = _displacement_map(surface, seen, residuals, SLIDE * min(SLIDE_POINTS / points, 1))
    for coordinates, displacement in zip(generated, displacements, strict=True):
        _move_within_box(coordinates, displacement.take(cells, mode="wrap"))


def _cells(xyz: Array, owners: Array, objects: int) -> Array:
    """The cell of each of (3, ...) points in a box of side 1. `owners` says which object each belongs to."""
    x, y = xyz[:2]
    z = HEIGHT_WEIGHT * (xyz[2] + 0.5)
    # Just under half of the grid, so that directions along the floor do not round past its edge.
    scale = (GRID / 2 - 0.01) / (np.abs(x) + np.abs(y) + np.abs(z) + NEGLIGIBLE)
    rows = ((x + y) * scale + GRID / 2).astype(np.int32)
    columns = ((x - y) * scale + GRID / 2).astype(np.int32)
    return (rows * (objects * GRID) + columns + GRID * owners.astype(np.int32)).astype(np.intp)


def _surface_map(generated: Array, cells: Array) -> Array:
    """(3, cells): the local mean of (3, objects, points) generated points."""
    sums = np.zeros((4, len(cells) * GRID**2), np.float32)
    for total, values in zip(sums, [*generated, np.ones(cells.shape, np.float32)], strict=True):
        # `at` is many times slower on an unpickled array, whose type is a copy; the view restores NumPy's own.
        np.add.at(total, cells.ravel(), values.ravel().view(np.float32))
    smoothed = _blur(sums, SURFACE_SIGMA)
    return smoothed[:3] / (smoothed[3] + NEGLIGIBLE**3)


def _inlier_residuals(surface: Array, boxes: Array, clusters: Clusters) -> tuple[Array, Array]:
    """The cells of the N returns that come from the outer surface, and the (3, N) steps from the map to them."""
    sizes = clusters.per_point(boxes[:, 3:6].T.astype(np.float32))
    measured = clusters.in_boxes(boxes).xyz.astype(np.float32) / sizes
    cells = _cells(measured, clusters.per_point(np.arange(len(boxes))), len(boxes))
    residuals = measured - surface.take(cells, axis=1)
    distances = np.sqrt(np.square(residuals * sizes).sum(axis=0))
    heights = measured[2] + 0.5
    inside = residuals[0] * measured[0] + residuals[1] * measured[1] + residuals[2] * heights < 0
    behind_window = inside & (heights > BELT_LINE) & (distances > MAX_WINDOW_DEPTH)
    inliers = np.flatnonzero((distances < MAX_RESIDUAL) & ~behind_window)
    return cells[inliers], residuals.take(inliers, axis=1)


def _midranges(cells: Array, residuals: Array, cell_count: int) -> tuple[Array, Array]:
    """The K distinct cells, and (3, K) residuals for them. Unlike a mean, a midrange ignores repeated points."""
    occupied = np.zeros(cell_count, bool)
    occupied[cells] = True
    seen = np.flatnonzero(occupied)
    ranks = np.empty(cell_count, np.intp)
    ranks[seen] = np.arange(len(seen))
    groups = ranks[cells]
    low = np.full((3, len(seen)), np.inf, np.float32)
    high = -low
    for axis, values in enumerate(residuals):
        np.minimum.at(low[axis], groups, values)
        np.maximum.at(high[axis], groups, values)
    return seen, (low + high) / 2


def _displacement_map(surface: Array, seen: Array, residuals: Array, slide: float) -> Array:
    """(3, cells): the (3, K) residuals of the seen cells, smoothed, and fading to nothing away from them."""
    # Swapping row and column mirrors a direction from left to right.
    layout = (GRID, surface.shape[1] // GRID**2, GRID)
    rows, owners, columns = np.unravel_index(seen, layout)
    mirrored = np.ravel_multi_index((columns, owners, rows), layout)
    mirrored_residuals = residuals * np.array([[1], [-1], [1]], np.float32)

    # Adding the surface before the blur and taking it off after leaves a mean shift towards the seen cells.
    positions = slide * surface
    sums = np.zeros((4, surface.shape[1]), np.float32)
    for cells, steps, weight in ((mirrored, mirrored_residuals, MIRROR_WEIGHT), (seen, residuals, 1.0)):
        targets = weight * (steps + positions.take(cells, axis=1))
        for total, values in zip(sums, [*targets, weight], strict=True):
            total[cells] = values
    smoothed = _blur(sums, FIT_SIGMA)
    displacements, weights = smoothed[:3], smoothed[3]
    displacements -= np.multiply(positions, weights, out=positions)
    displacements /= weights + STIFFNESS
    return displacements


def _blur(maps: Array, sigma: float) -> Array:
    """A Gaussian blur of (channels, cells) maps, which it overwrites."""
    kernel = _gaussian_kernel(sigma)
    # In PyTorch, since the threads of NumPy's BLAS would go on spinning while the networks run.
    grids = torch.from_numpy(maps).view(len(maps), GRID, -1)
    along_rows = grids.view(-1, GRID) @ kernel
    torch.matmul(kernel, along_rows.view(grids.shape), out=grids)
    return maps


@cache
def _gaussian_kernel(sigma: float) -> torch.Tensor:
    """(GRID, GRID), with a peak of 1. Its tails are cut, because subnormal numbers are slow."""
    offsets = np.arange(GRID) - np.arange(GRID)[:, None]
    kernel = np.exp(-0.5 * (offsets / sigma) ** 2)
    return torch.from_numpy(np.where(kernel > NEGLIGIBLE, kernel, 0).astype(np.float32))


def _move_within_box(coordinates: Array, steps: Array) -> None:
    """Add (objects, points) steps along one axis. No point passes a face, and those on one stay, to fill the box."""
    steps *= np.abs(coordinates) < ON_FACE
    np.minimum(steps, MAX_APPROACH * (0.5 - coordinates), out=steps)
    np.maximum(steps, MAX_APPROACH * (-0.5 - coordinates), out=steps)
    coordinates += steps
