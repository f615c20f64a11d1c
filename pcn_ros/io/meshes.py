"""Read triangle meshes from files. The suffix chooses the format."""

import io
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io import mesh_quirks
from pcn_ros.io.files import reading
from pcn_ros.io.mesh_quirks import check_face_count
from pcn_ros.io.polygons import retriangulate_concave_polygons
from pcn_ros.io.step import step_metres_per_unit, step_to_glb

GIGABYTE = 1 << 30
MAX_FILE_BYTES = GIGABYTE
# The other formats can hold polygons, which the loader may triangulate wrongly.
TRIANGLE_ONLY_TYPES = ("stl", "glb", "3mf")


class LoadedMesh(NamedTuple):
    vertices: Array  # (V, 3) in the file's own unit
    faces: Array  # (F, 3) int64
    metres: float | None = None  # the length of that unit, if the file declares it


def read_mesh(path: Path) -> LoadedMesh:
    """All the file's bodies as one mesh, each at its pose in the assembly."""
    suffix = path.suffix.lower()
    with reading(path, f"{suffix[1:].upper()} file"):
        size = path.stat().st_size
        if path.is_dir() or suffix not in MESH_SUFFIXES:
            raise InputError(f"not a mesh file ({', '.join(MESH_SUFFIXES)})")
        if size > MAX_FILE_BYTES:
            raise InputError(f"it has {size / GIGABYTE:.1f} GB, and the limit is {MAX_FILE_BYTES // GIGABYTE} GB")
        data = path.read_bytes()
        if not data.strip():
            raise InputError("the file is empty")
        return MESH_READERS[suffix](data)


def is_mesh_file(path: Path) -> bool:
    """The suffix decides, except that a .ply file with no faces is a cloud."""
    suffix = path.suffix.lower()
    if suffix != ".ply":
        return suffix in MESH_SUFFIXES
    with reading(path, "PLY file"), path.open("rb") as file:
        header = file.read(65536).partition(b"end_header")[0]
        return bool(re.search(rb"element\s+face\s+[1-9]", header))


def check_mesh(vertices: Any, faces: Any) -> LoadedMesh:
    """Convert (V, 3) vertices and (F, 3) faces to arrays, and refuse them unless they are a valid mesh."""
    try:
        vertices = np.asarray(vertices, float)
        faces = np.asarray(faces)
    except (TypeError, ValueError):
        raise InputError("vertices and faces must be arrays of numbers") from None
    if faces.size == 0:
        raise InputError("it holds no triangles")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or faces.dtype.kind not in "iu":
        raise InputError(f"expected (N, 3) vertices and (M, 3) integer faces, not {vertices.shape} and {faces.shape}")
    check_face_count(len(faces))
    for index in (faces.min(), faces.max()):
        if not 0 <= index < len(vertices):
            raise InputError(f"vertex index {index} is out of range: there are {len(vertices)} vertices")
    is_finite = np.isfinite(vertices).all(axis=1)
    if not is_finite[faces].all():
        raise InputError("some vertices are not finite (NaN or infinite)")
    return LoadedMesh(vertices, faces.astype(np.int64))


def _load_with_trimesh(data: bytes, file_type: str, **options: Any) -> LoadedMesh:
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        scene = trimesh.load_scene(io.BytesIO(data), file_type=file_type, process=False, skip_materials=True, **options)
    except IndexError as error:
        raise InputError(f"it is cut short, or a vertex index is out of range ({error})") from None

    poses = []
    bodies = []
    for node in scene.graph.nodes_geometry:
        pose, name = scene.graph.get(node)
        body = scene.geometry[name]
        if isinstance(body, trimesh.Trimesh) and len(body.faces):
            poses.append(pose)
            bodies.append(body)
    if not bodies:
        raise InputError("it holds no triangles")

    vertices, faces = _merge_bodies(bodies, poses, may_hold_polygons=file_type not in TRIANGLE_ONLY_TYPES)
    unit = bodies[0].units or scene.units
    metres_per_unit = trimesh.units.unit_conversion(unit, "meters") if unit else None
    return check_mesh(vertices, faces)._replace(metres=metres_per_unit)


def _merge_bodies(bodies: list[Any], poses: list[Array], may_hold_polygons: bool) -> tuple[Array, Array]:
    """The vertices and faces of trimesh's bodies, each transformed by its (4, 4) pose."""
    check_face_count(sum(len(body.faces) for body in bodies))
    all_vertices = []
    all_faces = []
    vertex_offset = 0
    for body, pose in zip(bodies, poses, strict=True):
        vertices, faces, _ = check_mesh(body.vertices, body.faces)
        if may_hold_polygons:
            faces = retriangulate_concave_polygons(vertices, faces)
        all_vertices.append(vertices @ pose[:3, :3].T + pose[:3, 3])
        all_faces.append(vertex_offset + faces)
        vertex_offset += len(vertices)
    return np.concatenate(all_vertices), np.concatenate(all_faces)


def _read_step(data: bytes) -> LoadedMesh:
    metres_per_unit = step_metres_per_unit(data)
    in_metres = _load_with_trimesh(step_to_glb(data), "glb")
    return LoadedMesh(in_metres.vertices / metres_per_unit, in_metres.faces, metres_per_unit)


# A reader takes the file's bytes. It may raise anything: `read_mesh` turns that into an error that names the file.
MESH_READERS: dict[str, Callable[[bytes], LoadedMesh]] = {
    ".stl": lambda data: _load_with_trimesh(mesh_quirks.normalise_stl(data), "stl"),
    ".obj": lambda data: _load_with_trimesh(mesh_quirks.normalise_obj(data), "obj"),
    ".ply": lambda data: _load_with_trimesh(mesh_quirks.normalise_ply(data), "ply", fix_texture=False),
    ".off": lambda data: _load_with_trimesh(mesh_quirks.normalise_off(data), "off"),
    ".glb": lambda data: _load_with_trimesh(data, "glb"),
    ".dae": lambda data: _load_with_trimesh(mesh_quirks.normalise_dae(data), "dae", ignore_broken=False),
    ".3mf": lambda data: _load_with_trimesh(data, "3mf"),
    ".step": _read_step,
    ".stp": _read_step,
}
MESH_SUFFIXES = tuple(MESH_READERS)
