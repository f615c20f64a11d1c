"""Evenly spaced samples of a surface, the same however it is cut into triangles."""

import numpy as np

from pcn_ros.geometry import Array, index_in_group
from pcn_ros.suction.cancellation import pieces
from pcn_ros.suction.samples import Field, SpotIndex, Spots
from pcn_ros.suction.surface import Surface

SPACING = 0.5
BLENDED, BLEND_WIDTH, BLEND_REACH = 4, 0.25, 1.0
# Round numbers would put whole rows of samples on a CAD part's edges, and split a 45 degree face between two axes.
SHIFT, PREFERENCE = np.array([0.0137, 0.0211, 0.0173]), np.array([1, 1.013, 1.029])


def lattice(surface: Surface) -> Spots:
    """Where the lines of a cubic grid cross the surface. Each face takes those that meet it most squarely."""
    axes = (np.abs(surface.normals) * PREFERENCE).argmax(axis=1)
    points, normals, keys = [], [], []
    for axis in range(3):
        order = np.roll(np.arange(3), -axis - 1)
        faces = np.flatnonzero(axes == axis)
        for piece in pieces(len(faces), 20_000):
            facing = surface.normals[faces[piece]]
            found, owner = _crossings((surface.corners[faces[piece]] / SPACING - SHIFT)[..., order], facing[:, order])
            points.append((found[:, np.argsort(order)] + SHIFT) * SPACING)
            normals.append(facing[owner])
            cells = np.rint(found * (1, 1, 64)).astype(np.int64) @ (1 << 3, 1 << 20, 1 << 37)
            keys.append(cells + 2 * axis + (normals[-1][:, axis] > 0))
    # Where faces overlap, one sample is enough.
    return Spots(np.concatenate(points), np.concatenate(normals))[np.unique(np.concatenate(keys), return_index=True)[1]]


def blend(samples: Spots, scores: Array) -> Field:
    """Scores between the samples, from the nearest on the same side. Far from any, the score is 0."""
    index, known = SpotIndex(samples, 1.0), np.append(scores, 0)

    def field(spots: Spots) -> Array:
        distance, rows = index.nearest(spots, BLEND_REACH, BLENDED)
        weights = np.exp(-0.5 * (distance / BLEND_WIDTH) ** 2)
        return (weights * known[rows]).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-12)

    return field


def _crossings(corners: Array, normals: Array) -> tuple[Array, Array]:
    """The points of each triangle with whole x and y. Two that share an edge compute it alike, so none is lost."""
    corners = np.take_along_axis(corners, corners[..., 1].argsort(axis=1)[..., None], axis=1)
    face, y = _whole_numbers(corners[:, 0, 1], corners[:, 2, 1])
    low, middle, high = corners[face, :, :2].transpose(1, 0, 2)
    lower = (y < middle[:, 1])[:, None]

    def x_on(start: Array, end: Array) -> Array:
        return start[:, 0] + (y - start[:, 1]) * (end[:, 0] - start[:, 0]) / (end[:, 1] - start[:, 1])

    long, short = x_on(low, high), x_on(np.where(lower, low, middle), np.where(lower, middle, high))
    row, x = _whole_numbers(np.minimum(long, short), np.maximum(long, short))
    face, y = face[row], y[row]
    (x0, y0, z0), (nx, ny, nz) = corners[face, 0].T, normals[face].T
    return np.column_stack([x, y, z0 - (nx * (x - x0) + ny * (y - y0)) / nz]), face


def _whole_numbers(start: Array, stop: Array) -> tuple[Array, Array]:
    """Those from each start up to but not at its stop, and whose each is."""
    counts = (np.ceil(stop) - np.ceil(start)).astype(np.int64)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.ceil(start)[owner] + index_in_group(counts)
