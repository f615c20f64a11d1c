"""Repairing a mesh from a file: welding its vertices, and finding repeated faces and faces of no area."""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, face_normals
from pcn_ros.suction.topology import edge_lengths

WELD_BITS = 21  # for each axis of the welding grid, so that a cell's three indices fit one int64
MIN_RELATIVE_AREA = 1e-9  # of a face, over the square of its longest edge


@dataclass(frozen=True)
class MeasuredMesh:
    """A mesh with the measures of its faces, so that the steps of the repair share them."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    normals: Array  # (F, 3)
    areas: Array  # (F,)
    longest_edges: Array  # (F,) lengths

    @classmethod
    def of(cls, vertices: Array, faces: Array) -> "MeasuredMesh":
        corners = vertices[faces]
        normals, areas = face_normals(corners)
        return cls(vertices, faces, normals, areas, edge_lengths(corners).max(axis=1))


def weld(vertices: Array, faces: Array, min_cell_size: float = 1e-300) -> tuple[Array, Array]:
    """Drop unused vertices, and merge those in one cell of a fine grid. The faces keep their count and order."""
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    vertices = vertices[used]
    faces = (np.cumsum(used) - 1)[faces]

    extent = np.ptp(vertices, axis=0).max()
    cell_size = max(extent / (2**WELD_BITS - 2), min_cell_size)
    cells = np.rint((vertices - vertices.min(axis=0)) / cell_size).astype(np.int64)
    cell_keys = cells @ (1 << WELD_BITS * np.arange(3))
    _, first_in_cell, welded_index = np.unique(cell_keys, return_index=True, return_inverse=True)
    return vertices[first_in_cell], welded_index[faces]


def usable_faces(mesh: MeasuredMesh) -> Array:
    """(F,) mask of the faces that have an area and do not repeat an earlier face."""
    has_area = mesh.areas > MIN_RELATIVE_AREA * mesh.longest_edges**2
    return has_area & ~_repeated_faces(mesh.faces)


def _repeated_faces(faces: Array) -> Array:
    """(F,) mask of the faces on the same three vertices as an earlier face. Double-sided meshes have these."""
    triples = np.sort(faces, axis=1)
    order = np.lexsort((triples[:, 0] << 32 | triples[:, 1], triples[:, 2]))
    repeated = np.zeros(len(faces), bool)
    repeated[order[1:]] = (triples[order[1:]] == triples[order[:-1]]).all(axis=1)
    return repeated
