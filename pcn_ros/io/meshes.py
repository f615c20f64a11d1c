"""Triangle meshes from files."""

import io
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.mesh_quirks import check_count, tidy_dae, tidy_obj, tidy_off, tidy_ply, tidy_stl
from pcn_ros.io.polygons import unfold_polygons
from pcn_ros.io.step import step_to_glb, step_units

MAX_BYTES = 1 << 30


class Mesh(NamedTuple):
    vertices: Array  # the file's own numbers
    faces: Array
    metres: float | None = None  # in one of those, if the file says


def read_mesh(path: Path) -> Mesh:
    """All the file's bodies, each in its place."""
    suffix = path.suffix.lower()
    with reading(path, f"{suffix[1:].upper()} file"):
        size = path.stat().st_size
        if path.is_dir() or suffix not in MESH_SUFFIXES:
            raise InputError(f"not a mesh file ({', '.join(MESH_SUFFIXES)})")
        if size > MAX_BYTES:
            raise InputError(f"it has {size / 2**30:.1f} GB, and the limit is {MAX_BYTES >> 30} GB")
        if not (data := path.read_bytes()).strip():
            raise InputError("the file is empty")
        return _READERS[suffix](data)


def holds_faces(path: Path) -> bool:
    """A .ply file may be a mesh or a cloud."""
    if path.suffix.lower() != ".ply":
        return path.suffix.lower() in MESH_SUFFIXES
    with reading(path, "PLY file"), path.open("rb") as file:
        return bool(re.search(rb"element\s+face\s+[1-9]", file.read(65536).partition(b"end_header")[0]))


def check_mesh(vertices: Any, faces: Any) -> Mesh:
    try:
        vertices, faces = np.asarray(vertices, float), np.asarray(faces)
    except (TypeError, ValueError):
        raise InputError("vertices and faces must be arrays of numbers") from None
    if faces.size == 0:
        raise InputError("it holds no triangles")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or faces.dtype.kind not in "iu":
        raise InputError(f"expected (N, 3) vertices and (M, 3) integer faces, not {vertices.shape} and {faces.shape}")
    check_count(len(faces))
    if faces.min() < 0 or faces.max() >= len(vertices):
        index = faces.min() if faces.min() < 0 else faces.max()
        raise InputError(f"vertex index {index} is out of range: there are {len(vertices)} vertices")
    if not np.isfinite(vertices).all(axis=1)[faces].all():
        raise InputError("some vertices are not finite (NaN or infinite)")
    return Mesh(vertices, faces.astype(np.int64))


def _load(data: bytes, kind: str, **options: Any) -> Mesh:
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        scene = trimesh.load_scene(io.BytesIO(data), file_type=kind, process=False, skip_materials=True, **options)
    except IndexError as error:
        raise InputError(f"it is cut short, or a vertex index is out of range ({error})") from None
    placed = [(matrix, scene.geometry[name]) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    placed = [(matrix, body) for matrix, body in placed if isinstance(body, trimesh.Trimesh) and len(body.faces)]
    if not placed:
        raise InputError("it holds no triangles")
    check_count(sum(len(body.faces) for _, body in placed))
    vertices, faces, first = [], [], 0
    for matrix, body in placed:
        mesh = check_mesh(body.vertices, body.faces)
        vertices.append(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3])
        faces.append(first + (mesh.faces if kind in ("stl", "glb", "3mf") else unfold_polygons(*mesh[:2])))
        first += len(mesh.vertices)
    unit = placed[0][1].units or scene.units
    metres = trimesh.units.unit_conversion(unit, "meters") if unit else None
    return check_mesh(np.concatenate(vertices), np.concatenate(faces))._replace(metres=metres)


def _read_step(data: bytes) -> Mesh:
    metres = step_units(data)
    mesh = _load(step_to_glb(data), "glb")
    return Mesh(mesh.vertices / metres, mesh.faces, metres)


_READERS: dict[str, Callable[[bytes], Mesh]] = {
    ".stl": lambda data: _load(tidy_stl(data), "stl"),
    ".obj": lambda data: _load(tidy_obj(data), "obj"),
    ".ply": lambda data: _load(tidy_ply(data), "ply", fix_texture=False),
    ".off": lambda data: _load(tidy_off(data), "off"),
    ".glb": lambda data: _load(data, "glb"),
    ".dae": lambda data: _load(tidy_dae(data), "dae", ignore_broken=False),
    ".3mf": lambda data: _load(data, "3mf"),
    ".step": _read_step,
    ".stp": _read_step,
}
MESH_SUFFIXES = tuple(_READERS)
