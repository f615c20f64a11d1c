"""A user's folder of meshes, `<class>/<name>.ply`. Road users are in metres, with x forward and z up."""

import csv
import hashlib
from collections.abc import Callable
from pathlib import Path

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.io.files import reading
from pcn_ros.io.meshes import MESH_SUFFIXES, read_mesh
from pcn_ros.simulate.shapes import Shape

LOOSE = "shapes"  # the category of a mesh in no folder
LABELS = {**{name: name for name in CLASSES[1:]}, "pickup": "car", "person": "pedestrian"}
# The longest side and the height that a mesh of each class can have; outside, its unit or axes are wrong.
LIMITS = {
    "car": ((2, 7.5), (0.8, 2.8)),
    "van": ((3, 8), (1.4, 3.3)),
    "truck": ((3.5, 20), (1.6, 5)),
    "bus": ((4.5, 20), (2, 5)),
    "pedestrian": ((0.15, 1.5), (0.8, 2.3)),
    "cyclist": ((1, 2.8), (1, 2.3)),
}


def read_shapes(folder: Path, report: Callable[[str], None]) -> dict[str, Shape]:
    """The usable meshes by their path in the folder. Each one left out is reported."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    restricted = research_only(folder / "index.csv")
    if restricted:
        report(f"left out {len(restricted)} meshes that index.csv marks research-only")
    shapes = {}
    for path in sorted(folder.glob("*/*")):
        name = path.relative_to(folder).as_posix()
        if path.suffix.lower() in MESH_SUFFIXES and name not in restricted:
            try:
                shapes[name] = _read_shape(path)
            except InputError as error:
                report(f"left out {error}")
    if not shapes:
        raise InputError(f"{folder}: no usable mesh; put them in folders named {', '.join(LABELS)}")
    return shapes


def research_only(index: Path) -> set[str]:
    if not index.exists():
        return set()
    with reading(index, "CSV file"), index.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, skipinitialspace=True)
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if not {"file", "licence"} <= set(rows.fieldnames):
            raise InputError("its first line must name the columns `file` and `licence`, with commas between")
        return {row["file"].strip() for row in rows if (row["licence"] or "").strip().lower() == "research-only"}


def _read_shape(path: Path) -> Shape:
    label = LABELS.get(path.parent.name.lower())
    if label is None:
        raise InputError(f"{path}: '{path.parent.name}' is none of {', '.join(LABELS)}")
    vertices, faces, metres = read_mesh(path)
    shape = Shape.from_mesh(label, vertices * (metres or 1), faces)
    length, width, height = shape.size
    (shortest, longest), (lowest, highest) = LIMITS[label]
    sideways = label != "pedestrian" and width > length
    if sideways or not (shortest <= max(length, width) <= longest and lowest <= height <= highest and width > 0.1):
        raise InputError(f"{path}: {length:.3g} x {width:.3g} x {height:.3g} is no {label} in metres, x forward, z up")
    return shape


def find_meshes(source: Path, report: Callable[[str], None]) -> dict[tuple[str, str], Path]:
    """By category (the first folder) and name. A copy is left out, or it could be both learnt and tested."""
    if not source.is_dir():
        raise InputError(f"{source}: no such folder")
    meshes: dict[tuple[str, str], Path] = {}
    contents: dict[bytes, Path] = {}
    for path in sorted([*source.glob("*"), *source.glob("*/**/*")]):
        *folders, stem = path.relative_to(source).with_suffix("").parts
        if path.suffix.lower() not in MESH_SUFFIXES or path.is_dir() or any(p[0] == "." for p in [*folders, stem]):
            continue
        key = (folders[0] if folders else LOOSE, "-".join([*folders[1:], stem]))
        try:
            with reading(path, "mesh"):
                content = hashlib.sha256(path.read_bytes()).digest()
        except InputError as error:
            report(f"left out {error}")
            continue
        if first := meshes.get(key) or contents.get(content):
            report(f"left out {path}: the same shape as {first}")
        else:
            meshes[key] = contents[content] = path
    if not meshes:
        raise InputError(f"{source}: no mesh in it ({', '.join(MESH_SUFFIXES)})")
    return meshes
