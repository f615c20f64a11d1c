"""Meshes with coloured faces, to files."""

from pathlib import Path
from typing import Any

import numpy as np

from pcn_ros.errors import OutputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import writing

COLOURED_SUFFIXES = (".ply", ".glb", ".obj")


def check_coloured_name(path: Path) -> None:
    if path.suffix.lower() not in COLOURED_SUFFIXES:
        raise OutputError(f"{path}: a coloured mesh is one of {', '.join(COLOURED_SUFFIXES)}")


def write_coloured(path: Path, vertices: Array, faces: Array, kinds: Array, palette: Any, overwrite: bool) -> None:
    """Each face gets the colour of its kind. That goes on the vertices, where every viewer looks for it."""
    import trimesh

    check_coloured_name(path)
    keys, corners = np.unique(faces * len(palette) + kinds[:, None], return_inverse=True)
    source, kind = np.divmod(keys, len(palette))
    mesh = trimesh.Trimesh(
        vertices[source], corners.reshape(-1, 3), vertex_colors=np.array(palette, np.uint8)[kind], process=False
    )
    with writing(path, overwrite) as scratch:
        mesh.export(scratch, file_type=path.suffix.lower()[1:])
