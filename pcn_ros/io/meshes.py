"""Triangle meshes from files and to them."""

import io
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcn_ros.errors import InputError, OutputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading, writing
from pcn_ros.io.polygons import unfold_polygons
from pcn_ros.io.step import step_to_glb, step_units

MESH_SUFFIXES = (".stl", ".obj", ".ply", ".off", ".glb", ".dae", ".3mf", ".step", ".stp")
COLOURED_SUFFIXES = (".ply", ".glb", ".obj")
MAX_BYTES, MAX_FACES = 1 << 30, 5_000_000
STL_HEADER, STL_RECORD = 84, 50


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


def check_mesh(vertices: Any, faces: Any) -> Mesh:
    try:
        vertices, faces = np.asarray(vertices, float), np.asarray(faces)
    except (TypeError, ValueError):
        raise InputError("vertices and faces must be arrays of numbers") from None
    if faces.size == 0:
        raise InputError("it holds no triangles")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or faces.dtype.kind not in "iu":
        raise InputError(f"expected (N, 3) vertices and (M, 3) integer faces, not {vertices.shape} and {faces.shape}")
    _check_count(len(faces))
    if faces.min() < 0 or faces.max() >= len(vertices):
        index = faces.min() if faces.min() < 0 else faces.max()
        raise InputError(f"vertex index {index} is out of range: there are {len(vertices)} vertices")
    if not np.isfinite(vertices).all(axis=1)[faces].all():
        raise InputError("some vertices are not finite (NaN or infinite)")
    return Mesh(vertices, faces.astype(np.int64))


def _check_count(faces: int) -> None:
    if faces > MAX_FACES:
        raise InputError(f"it has {faces:,} faces, and the limit is {MAX_FACES:,}: export it more coarsely")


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
    _check_count(sum(len(body.faces) for _, body in placed))
    vertices, faces, first = [], [], 0
    for matrix, body in placed:
        mesh = check_mesh(body.vertices, body.faces)
        vertices.append(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3])
        faces.append(first + (mesh.faces if kind in ("stl", "glb", "3mf") else unfold_polygons(*mesh[:2])))
        first += len(mesh.vertices)
    unit = placed[0][1].units or scene.units
    metres = trimesh.units.unit_conversion(unit, "meters") if unit else None
    return check_mesh(np.concatenate(vertices), np.concatenate(faces))._replace(metres=metres)


def _text(data: bytes) -> bytes:
    """One form of line and space, and only ASCII: names and comments are all that could be lost."""
    lines = data.decode("utf-8-sig", "replace").encode("ascii", "replace").replace(b"\t", b" ").splitlines()
    return b"\n".join(map(bytes.strip, lines)).strip() + b"\n"


def _read_stl(data: bytes) -> Mesh:
    if b"\0" not in data[:1000]:
        if b"solid" not in data[:1000].lower():
            raise InputError("it is neither binary STL nor text that begins with `solid`")
        text = _text(data).lower()
        if not re.search(rb"\nend ?solid[^\n]*\n$", text[-1000:]):
            raise InputError("it is cut short: it does not end with `endsolid`")
        return _load(re.sub(rb"\n(end ?)?solid[^\n]*", b"", text) + b"endsolid\n", "stl")
    # Some exporters write a header a byte or two short. The count then still matches the records after it.
    for header in (STL_HEADER, STL_HEADER - 1, STL_HEADER - 2):
        count = int.from_bytes(data[header - 4 : header], "little")
        if len(data) - header == count * STL_RECORD:
            _check_count(count)
            return _load(bytes(STL_HEADER - 4) + data[header - 4 :], "stl")
    count = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    held = max(len(data) - STL_HEADER, 0) // STL_RECORD
    if 0 < count == held:
        return _read_stl(data[: STL_HEADER + count * STL_RECORD])
    raise InputError(f"it is cut short or is no STL: its header counts {count:,} triangles, and it holds {held:,}")


def _read_obj(data: bytes) -> Mesh:
    text = re.sub(rb" *#[^\n]*", b"", _text(data)).replace(b"\\\n", b" ")
    # Textures, normals and groups play no part here, and broken ones would stop the load.
    text = re.sub(rb"/[^ \n]*", b"", b"\n".join(re.findall(rb"^[vf] [^\n]*|^[vf]$", text, re.MULTILINE)))
    if re.search(rb"^[vf]( +[^ \n]+){0,2} *$", text, re.MULTILINE):
        raise InputError("it is cut short or damaged: a vertex or a face has fewer than three numbers")
    if re.search(rb"^f[^\n]* 0\b", text, re.MULTILINE):
        raise InputError("vertex index 0 is out of range: OBJ counts from 1")
    return _load(_from_the_start(text) if re.search(rb"^f[^\n]*-", text, re.MULTILINE) else text, "obj")


def _from_the_start(text: bytes) -> bytes:
    """A negative OBJ index counts back from its own line, and trimesh would count from the end of the file."""
    lines, vertices = [], 0
    for line in text.splitlines():
        vertices += line.startswith(b"v")
        if line.startswith(b"f"):
            indices = [int(word) for word in line.split()[1:]]
            if min(indices) < -vertices:
                raise InputError(f"vertex index {min(indices)} is out of range: {vertices} vertices come before it")
            line = b"f" + b"".join(b" %d" % (index if index > 0 else vertices + 1 + index) for index in indices)
        lines.append(line)
    return b"\n".join(lines)


def _check_rows(rows: list[bytes], vertices: int, faces: int) -> None:
    """OFF and text PLY count their rows, and trimesh takes a file that has too few."""
    last = rows[vertices + faces - 1].split() if len(rows) >= vertices + faces > 0 else []
    if faces and (not last or len(last) <= int(last[0])):
        raise InputError(f"it is cut short: its header counts {vertices:,} vertices and {faces:,} faces")


def _read_off(data: bytes) -> Mesh:
    text = re.sub(rb"#[^\n]*", b"", _text(data))
    if not (head := re.match(rb"\s*C?N?OFF\s*(\d+) +(\d+)[^\n]*", text, re.IGNORECASE)):
        raise InputError("it does not begin with `OFF` and the counts of vertices and faces")
    rows = list(filter(None, text[head.end() :].splitlines()))
    _check_rows(rows, int(head[1]), int(head[2]))
    return _load(b"\n".join([b"OFF", b"%b %b 0" % head.groups(), *rows]), "off")


def _read_ply(data: bytes) -> Mesh:
    if b"format ascii" in data[:200].replace(b"\t", b" "):
        head, _, body = _text(data).partition(b"end_header")
        counts, rows = dict(re.findall(rb"element +(\w+) +(\d+)", head)), list(filter(None, body.splitlines()))
        _check_rows(rows, int(counts.get(b"vertex", 0)), int(counts.get(b"face", 0)))
        data = b"\n".join([*filter(None, head.splitlines()), b"end_header", *rows])
    return _load(data, "ply", fix_texture=False)


def _read_dae(data: bytes) -> Mesh:
    from lxml import etree

    root = etree.fromstring(data.strip(), etree.XMLParser(huge_tree=True, resolve_entities=False))
    # With a broken texture reference the loader would drop the body that wears it.
    looks = ("bind_material", "library_images", "library_effects", "library_materials")
    etree.strip_elements(root, *(f"{{*}}{name}" for name in looks))
    return _load(etree.tostring(root), "dae", ignore_broken=False)


def _read_step(data: bytes) -> Mesh:
    metres = step_units(data)
    mesh = _load(step_to_glb(data), "glb")
    return Mesh(mesh.vertices / metres, mesh.faces, metres)


_READERS: dict[str, Callable[[bytes], Mesh]] = {
    ".stl": _read_stl,
    ".obj": _read_obj,
    ".ply": _read_ply,
    ".off": _read_off,
    ".glb": lambda data: _load(data, "glb"),
    ".dae": _read_dae,
    ".3mf": lambda data: _load(data, "3mf"),
    ".step": _read_step,
    ".stp": _read_step,
}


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
