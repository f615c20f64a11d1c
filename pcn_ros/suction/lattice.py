"""Evenly spaced samples of a surface, which do not depend on how it is triangulated."""

import numpy as np

from pcn_ros.geometry import Array, index_in_group
from pcn_ros.suction.cancellation import chunks
from pcn_ros.suction.samples import SampleTree, ScoreField, SurfaceSamples
from pcn_ros.suction.surface import Surface

SAMPLE_SPACING = 0.5
# A grid at round numbers would put whole rows of samples on a CAD part's edges.
GRID_OFFSET = np.array([0.0137, 0.0211, 0.0173])
# Without a bias, rounding would divide the triangles of a 45 degree face between two axes.
AXIS_BIAS = np.array([1, 1.013, 1.029])
FACES_PER_CHUNK = 20_000

INTERPOLATION_NEIGHBOURS = 4
INTERPOLATION_SIGMA = 0.25  # of the Gaussian that weights them
INTERPOLATION_RADIUS = 1.0


def lattice(surface: Surface) -> SurfaceSamples:
    """Where the lines of a cubic grid cross the surface. A face takes the lines along the axis nearest its normal."""
    face_axes = (np.abs(surface.normals) * AXIS_BIAS).argmax(axis=1)
    points = []
    normals = []
    keys = []
    for axis in range(3):
        # The rasteriser works along z, so the coordinates are permuted to put this axis last.
        axis_last = np.roll(np.arange(3), -axis - 1)
        axis_restored = np.argsort(axis_last)
        face_indices = np.flatnonzero(face_axes == axis)
        for chunk in chunks(len(face_indices), FACES_PER_CHUNK):
            face_normals = surface.normals[face_indices[chunk]]
            grid_corners = surface.corners[face_indices[chunk]] / SAMPLE_SPACING - GRID_OFFSET
            grid_points, point_faces = _rasterise(grid_corners[..., axis_last], face_normals[:, axis_last])
            point_normals = face_normals[point_faces]

            points.append((grid_points[:, axis_restored] + GRID_OFFSET) * SAMPLE_SPACING)
            normals.append(point_normals)
            keys.append(_sample_keys(grid_points, point_normals, axis))

    # Where faces overlap, one sample is enough.
    _, distinct = np.unique(np.concatenate(keys), return_index=True)
    return SurfaceSamples(np.concatenate(points), np.concatenate(normals))[distinct]


def interpolate_scores(samples: SurfaceSamples, scores: Array) -> ScoreField:
    """Interpolate (N,) scores from the nearest samples on the same side. Far from every sample, the score is 0."""
    tree = SampleTree(samples, normal_weight=1.0)
    padded_scores = np.append(scores, 0)  # the index of a missing neighbour is one past the end

    def score_field(queries: SurfaceSamples) -> Array:
        distances, neighbours = tree.nearest(queries, INTERPOLATION_RADIUS, INTERPOLATION_NEIGHBOURS)
        weights = np.exp(-0.5 * (distances / INTERPOLATION_SIGMA) ** 2)
        return (weights * padded_scores[neighbours]).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-12)

    return score_field


def _sample_keys(grid_points: Array, normals: Array, axis: int) -> Array:
    """(N,) integers, equal for samples on one grid line, at one depth (to 1/64 of a cell) and facing one way."""
    cells = np.rint(grid_points * (1, 1, 64)).astype(np.int64)
    direction = np.where(normals[:, axis] > 0, 2 * axis + 1, 2 * axis)
    return cells @ (1 << 3, 1 << 20, 1 << 37) + direction


def _rasterise(corners: Array, normals: Array) -> tuple[Array, Array]:
    """The (N, 3) points of (F, 3, 3) triangles that have integer x and y, and the (N,) face of each point.

    This is a scanline fill. Triangles that share an edge compute it alike, so no point is lost between them.
    """
    by_y = corners[..., 1].argsort(axis=1)
    corners = np.take_along_axis(corners, by_y[..., None], axis=1)
    line_faces, line_y = _integers_between(corners[:, 0, 1], corners[:, 2, 1])
    bottom, middle, top = corners[line_faces, :, :2].transpose(1, 0, 2)

    # A scanline runs from the triangle's tallest edge to one of the other two.
    below_middle = (line_y < middle[:, 1])[:, None]
    tall_edge_x = _x_on_edge(bottom, top, line_y)
    other_edge_x = _x_on_edge(np.where(below_middle, bottom, middle), np.where(below_middle, middle, top), line_y)
    point_lines, x = _integers_between(np.minimum(tall_edge_x, other_edge_x), np.maximum(tall_edge_x, other_edge_x))
    y = line_y[point_lines]
    point_faces = line_faces[point_lines]

    x0, y0, z0 = corners[point_faces, 0].T
    nx, ny, nz = normals[point_faces].T
    z = z0 - (nx * (x - x0) + ny * (y - y0)) / nz
    return np.column_stack([x, y, z]), point_faces


def _x_on_edge(start: Array, end: Array, y: Array) -> Array:
    """(L,): the x at which each edge, from (L, 2) `start` to (L, 2) `end`, reaches its `y`."""
    return start[:, 0] + (y - start[:, 1]) * (end[:, 0] - start[:, 0]) / (end[:, 1] - start[:, 1])


def _integers_between(start: Array, stop: Array) -> tuple[Array, Array]:
    """For every integer in each interval [start, stop): the index of the interval, and the integer as a float."""
    first = np.ceil(start)
    counts = (np.ceil(stop) - first).astype(np.int64)
    intervals = np.repeat(np.arange(len(counts)), counts)
    return intervals, first[intervals] + index_in_group(counts)
