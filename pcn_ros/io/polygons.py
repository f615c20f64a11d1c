"""Repair the triangulation of concave polygons.

trimesh cuts every polygon into a fan of triangles about its first corner. The fan of a concave polygon can cover its
notches, and then some of its triangles face the opposite way. The polygons are recovered from the order in which
trimesh lists the triangles, which it does not document: test/io/test_library_internals.py watches it.
"""

import numpy as np

from pcn_ros.geometry import Array, dot, face_normals, plane_axes, unit_vectors

MIN_RELATIVE_AREA = 1e-6  # of a fan's largest triangle; a smaller one has no reliable normal
MIN_PLANAR_COSINE = 0.99  # between each triangle of a flat fan and its plane
OPPOSITE_COSINE = -0.9999


def retriangulate_concave_polygons(vertices: Array, faces: Array) -> Array:
    """Return a copy of the (F, 3) faces in which each flat, self-overlapping fan is triangulated properly."""
    normals, areas = face_normals(vertices[faces])
    faces = faces.copy()
    _flip_concave_quads(faces, normals, len(vertices))

    # In a fan, (a, b, c) is followed by (a, c, d).
    continues_fan = (faces[1:, 0] == faces[:-1, 0]) & (faces[1:, 1] == faces[:-1, 2])
    fan_starts = np.flatnonzero(np.append(True, ~continues_fan))
    fan_of_face = np.cumsum(np.append(0, ~continues_fan))
    fan_normals = unit_vectors(np.add.reduceat(normals * areas[:, None], fan_starts))

    has_normal = areas > MIN_RELATIVE_AREA * np.maximum.reduceat(areas, fan_starts)[fan_of_face]
    cosines = np.where(has_normal, dot(normals, fan_normals[fan_of_face]), 1)
    has_reversed_face = np.minimum.reduceat(cosines, fan_starts) < 0
    is_flat = np.minimum.reduceat(np.abs(cosines), fan_starts) > MIN_PLANAR_COSINE

    for fan in np.flatnonzero(has_reversed_face & is_flat):
        start = fan_starts[fan]
        stop = fan_starts[fan + 1] if fan + 1 < len(fan_starts) else len(faces)
        faces[start:stop] = _retriangulate_fan(vertices, faces[start:stop], fan_normals[fan])
    return faces


def _retriangulate_fan(vertices: Array, fan_faces: Array, normal: Array) -> Array:
    """(K, 3) new faces for the polygon that K faces fan out over, in the plane with this (3,) normal."""
    from manifold3d import triangulate

    outline = np.append(fan_faces[0, :2], fan_faces[:, 2])
    outline_2d = vertices[outline] @ plane_axes(normal[None])[0].T
    return outline[triangulate([outline_2d])]


def _flip_concave_quads(faces: Array, normals: Array, vertex_count: int) -> None:
    """Give each self-overlapping quad its other diagonal, in place.

    trimesh lists a quad as (a, b, c) and, anywhere later, (c, d, a).
    """
    a, b, c = faces.T.copy()
    diagonals = a * vertex_count + c
    reversed_diagonals = c * vertex_count + a
    _, first, second = np.intersect1d(diagonals, reversed_diagonals, return_indices=True)
    is_quad = (first < second) & (b[first] != b[second])
    overlaps = is_quad & (dot(normals[first], normals[second]) < OPPOSITE_COSINE)
    first, second = first[overlaps], second[overlaps]
    faces[first, 2] = b[second]
    faces[second, 2] = b[first]
