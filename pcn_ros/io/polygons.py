"""Repair of concave polygons. Loaders cut each into a fan, which then covers its own notches."""

import numpy as np

from pcn_ros.geometry import Array, dot, face_normals, plane_axes, unit_vectors


def unfold_polygons(vertices: Array, faces: Array) -> Array:
    """Cut anew each flat fan in which some triangles face the other way."""
    normals, areas = face_normals(vertices[faces])
    faces = _unfold_quads(faces.copy(), normals, len(vertices))
    follows = (faces[1:, 0] == faces[:-1, 0]) & (faces[1:, 1] == faces[:-1, 2])
    starts = np.flatnonzero(np.append(True, ~follows))
    fan = np.cumsum(np.append(0, ~follows))
    plane = unit_vectors(np.add.reduceat(normals * areas[:, None], starts))
    facing = np.where(areas > 1e-6 * np.maximum.reduceat(areas, starts)[fan], dot(normals, plane[fan]), 1)
    folded = (np.minimum.reduceat(facing, starts) < 0) & (np.minimum.reduceat(np.abs(facing), starts) > 0.99)
    for number in np.flatnonzero(folded):
        from manifold3d import triangulate

        rows = faces[starts[number] : starts[number + 1] if number + 1 < len(starts) else None]
        outline = np.append(rows[0, :2], rows[:, 2])
        rows[:] = outline[triangulate([vertices[outline] @ plane_axes(plane[[number]])[0].T])]
    return faces


def _unfold_quads(faces: Array, normals: Array, count: int) -> Array:
    """A quad comes as (a, b, c) and, anywhere later, (c, d, a). A folded one needs its other diagonal."""
    a, b, c = faces.T.copy()
    _, first, second = np.intersect1d(a * count + c, c * count + a, return_indices=True)
    folded = (first < second) & (b[first] != b[second]) & (dot(normals[first], normals[second]) < -0.9999)
    first, second = first[folded], second[folded]
    faces[first, 2], faces[second, 2] = b[second], b[first]
    return faces
