"""Write meshes whose faces are coloured by a label."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pcn_ros.errors import OutputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import atomic_write

COLOURED_MESH_SUFFIXES = (".ply", ".glb", ".obj")


def check_coloured_mesh_name(path: Path) -> None:
    if path.suffix.lower() not in COLOURED_MESH_SUFFIXES:
        raise OutputError(f"{path}: a coloured mesh is one of {', '.join(COLOURED_MESH_SUFFIXES)}")


def write_coloured_mesh(
    path: Path, vertices: Array, faces: Array, face_labels: Array, palette: ArrayLike, overwrite: bool
) -> None:
    """Write (V, 3) vertices and (F, 3) faces. The (F,) labels index the (K, 3) RGB palette."""
    import trimesh

    check_coloured_mesh_name(path)
    colours = np.array(palette, np.uint8)
    # Not every viewer shows face colours, so each vertex is repeated once for each label among its faces.
    corner_keys = faces * len(colours) + face_labels[:, None]
    vertex_keys, new_faces = np.unique(corner_keys, return_inverse=True)
    vertex_indices, vertex_labels = np.divmod(vertex_keys, len(colours))
    mesh = trimesh.Trimesh(
        vertices[vertex_indices], new_faces.reshape(-1, 3), vertex_colors=colours[vertex_labels], process=False
    )
    with atomic_write(path, overwrite) as temporary_path:
        mesh.export(temporary_path, file_type=path.suffix.lower()[1:])
