"""Triangle meshes from files."""

from pathlib import Path

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb")


def read_mesh(path: Path) -> tuple[Array, Array]:
    """Return vertices and faces, with all the file's bodies in place."""
    import trimesh

    with reading(path, "mesh"):
        mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
        vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
        if len(faces) == 0:
            raise InputError("it holds no triangles")
        if not np.isfinite(vertices[faces]).all():
            raise InputError("some vertices are not finite")
        return vertices, faces
