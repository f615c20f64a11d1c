"""A user's folder of meshes, `<class>/<name>.ply`. Road users are in metres, with x forward and z up."""

import csv
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.io.files import reading
from pcn_ros.io.meshes import MESH_SUFFIXES, read_mesh
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.training.data.splits import ShapeKey

DEFAULT_CATEGORY = "shapes"  # of a mesh that is in no subfolder
CLASS_OF_FOLDER = {name: name for name in CLASSES[1:]} | {"pickup": "car", "person": "pedestrian"}
MIN_WIDTH = 0.1  # metres


class SizeLimits(NamedTuple):
    """(least, greatest) in metres. A mesh outside these has the wrong unit or the wrong axes."""

    longest_side: tuple[float, float]
    height: tuple[float, float]


MESH_SIZE_LIMITS = {
    "car": SizeLimits((2, 7.5), (0.8, 2.8)),
    "van": SizeLimits((3, 8), (1.4, 3.3)),
    "truck": SizeLimits((3.5, 20), (1.6, 5)),
    "bus": SizeLimits((4.5, 20), (2, 5)),
    "pedestrian": SizeLimits((0.15, 1.5), (0.8, 2.3)),
    "cyclist": SizeLimits((1, 2.8), (1, 2.3)),
}


def read_road_users(folder: Path, report: Callable[[str], None]) -> dict[str, RoadUserShape]:
    """The usable meshes, by their path in the folder. Each one that is left out is reported."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    restricted = research_only_files(folder / "index.csv")
    if restricted:
        report(f"left out {len(restricted)} meshes that index.csv marks research-only")
    shapes = {}
    for path in sorted(folder.glob("*/*")):
        name = path.relative_to(folder).as_posix()
        if path.suffix.lower() not in MESH_SUFFIXES or name in restricted:
            continue
        try:
            shapes[name] = _read_road_user(path)
        except InputError as error:
            report(f"left out {error}")
    if not shapes:
        raise InputError(f"{folder}: no usable mesh; put them in folders named {', '.join(CLASS_OF_FOLDER)}")
    return shapes


def research_only_files(index: Path) -> set[str]:
    """The files whose licence is `research-only` in an optional CSV index."""
    if not index.exists():
        return set()
    with reading(index, "CSV file"), index.open(encoding="utf-8-sig", newline="") as lines:
        reader = csv.DictReader(lines, skipinitialspace=True)
        reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
        if not {"file", "licence"} <= set(reader.fieldnames):
            raise InputError("its first line must name the columns `file` and `licence`, with commas between")
        return {row["file"].strip() for row in reader if (row["licence"] or "").strip().lower() == "research-only"}


def _read_road_user(path: Path) -> RoadUserShape:
    label = CLASS_OF_FOLDER.get(path.parent.name.lower())
    if label is None:
        raise InputError(f"{path}: '{path.parent.name}' is none of {', '.join(CLASS_OF_FOLDER)}")
    vertices, faces, metres_per_unit = read_mesh(path)
    shape = RoadUserShape.from_mesh(label, vertices * (metres_per_unit or 1), faces)
    length, width, height = shape.size
    if not _is_plausible_size(label, length, width, height):
        size = f"{length:.3g} x {width:.3g} x {height:.3g}"
        raise InputError(f"{path}: {size} is not the size of a {label} in metres, with x forward and z up")
    return shape


def _is_plausible_size(label: str, length: float, width: float, height: float) -> bool:
    if label != "pedestrian" and width > length:
        return False
    shortest, longest = MESH_SIZE_LIMITS[label].longest_side
    lowest, highest = MESH_SIZE_LIMITS[label].height
    return shortest <= max(length, width) <= longest and lowest <= height <= highest and width > MIN_WIDTH


def find_meshes(folder: Path, report: Callable[[str], None]) -> dict[ShapeKey, Path]:
    """Mesh files at any depth. A duplicate is left out, because it could end up in both training and testing."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    meshes: dict[ShapeKey, Path] = {}
    paths_by_digest: dict[bytes, Path] = {}
    for path in sorted([*folder.glob("*"), *folder.glob("*/**/*")]):
        relative_path = path.relative_to(folder)
        is_hidden = any(name.startswith(".") for name in relative_path.parts)
        if path.suffix.lower() not in MESH_SUFFIXES or path.is_dir() or is_hidden:
            continue
        try:
            with reading(path, "mesh"):
                digest = hashlib.sha256(path.read_bytes()).digest()
        except InputError as error:
            report(f"left out {error}")
            continue
        key = _shape_key(relative_path)
        original = meshes.get(key) or paths_by_digest.get(digest)
        if original:
            report(f"left out {path}: the same shape as {original}")
            continue
        meshes[key] = path
        paths_by_digest[digest] = path
    if not meshes:
        raise InputError(f"{folder}: no mesh in it ({', '.join(MESH_SUFFIXES)})")
    return meshes


def _shape_key(relative_path: Path) -> ShapeKey:
    """`chair/train/a.off` has the category `chair` and the name `train-a`."""
    *folders, stem = relative_path.with_suffix("").parts
    category = folders[0] if folders else DEFAULT_CATEGORY
    return category, "-".join([*folders[1:], stem])
