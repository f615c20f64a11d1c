"""Partial and complete clouds of aligned shapes, laid out as the PCN data set is.

A split's folder holds `complete/<category>/<id>.pcd` and either `partial/<category>/<id>.pcd` or
`partial/<category>/<id>/NN.pcd`.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcn_ros.cloud import XYZ, from_columns, points_of
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.clouds import read_cloud, write_cloud
from pcn_ros.io.files import read_data_index, write_mapping

FORMAT = 1
INDEX = "pairs.yaml"
SPLITS = {"train": ("train",), "val": ("val", "valid"), "test": ("test",)}
SYNSETS = {
    "02691156": "airplane",
    "02933112": "cabinet",
    "02958343": "car",
    "03001627": "chair",
    "03636649": "lamp",
    "04256520": "sofa",
    "04379243": "table",
    "04530566": "vessel",
}
# Aligned shapes have a diagonal of 1, so a point further out than this is in another unit or frame.
MAX_REACH = 2.0


@dataclass(frozen=True)
class ScannedShape:
    category: str
    name: str
    complete: Path
    partials: tuple[Path, ...]


def holds_pairs(root: Path) -> bool:
    return any(_split_folder(root, split) for split in SPLITS)


def read_split(root: Path, split: str, optional: bool = False) -> list[ScannedShape]:
    """`root` holds the splits, or is the folder of one. That one then serves for any split that is not optional."""
    read_data_index(root / INDEX, FORMAT)
    folder = _split_folder(root, split)
    if optional and folder in (None, root):
        return []
    if folder is None:
        raise InputError(f"{root}: no {split}/partial folder; make pairs with `pcn_ros data --pairs MESHES -o FOLDER`")
    partials, completes = defaultdict(list), _clouds(folder / "complete", "*/*")
    for (category, name, *_), path in _clouds(folder / "partial", "*/**/*").items():
        if (category, name) not in completes:
            raise InputError(f"{path}: there is no complete/{category}/{name}.pcd to go with it")
        partials[category, name].append(path)
    if not partials:
        raise InputError(f"{folder}: no partial/<category>/<id>.pcd or partial/<category>/<id>/NN.pcd")
    return [
        ScannedShape(SYNSETS.get(category, category), name, completes[category, name], tuple(paths))
        for (category, name), paths in partials.items()
    ]


def _split_folder(root: Path, split: str) -> Path | None:
    folders = [*(root / name for name in SPLITS[split]), root]
    return next((folder for folder in folders if (folder / "partial").is_dir()), None)


def _clouds(folder: Path, pattern: str) -> dict[tuple[str, ...], Path]:
    paths = sorted(path for path in folder.glob(pattern) if path.suffix.lower() == ".pcd" and path.name[0] != ".")
    return {path.relative_to(folder).with_suffix("").parts: path for path in paths}


def fingerprint(shapes: list[ScannedShape]) -> str:
    """Tells one set of shapes from another, wherever it is kept. A damaged file can be replaced unnoticed."""
    names = [(each.category, each.name, len(each.partials)) for each in shapes]
    return hashlib.sha256(repr(names).encode() + read_points(shapes[0].complete).tobytes()).hexdigest()


def read_points(path: Path) -> Array:
    points = points_of(read_cloud(path)).astype(np.float32)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise InputError(f"{path}: it holds no point")
    if np.abs(points).max() > MAX_REACH:
        raise InputError(f"{path}: not an aligned shape, which is centred and has a diagonal of 1")
    return points


def write_shape(folder: Path, category: str, name: str, complete: Array, partials: list[Array]) -> None:
    clouds = {f"partial/{category}/{name}/{view:02}.pcd": points for view, points in enumerate(partials)}
    for path, points in {f"complete/{category}/{name}.pcd": complete, **clouds}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_cloud(folder / path, from_columns(points.astype(np.float32), XYZ))


def write_index(root: Path, origin: dict[str, Any]) -> None:
    write_mapping(root / INDEX, {"format": FORMAT, "partials": "computed by the pcn_ros depth camera", **origin})
