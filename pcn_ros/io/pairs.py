"""Partial and complete clouds of aligned shapes, in the layout of the PCN data set.

A split's folder holds `complete/<category>/<id>.pcd` and either `partial/<category>/<id>.pcd` or
`partial/<category>/<id>/NN.pcd`. An aligned shape is centred, and its bounding box has a diagonal of 1.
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
from pcn_ros.io.files import read_data_index, write_yaml

FORMAT_VERSION = 1
INDEX = "pairs.yaml"
# The names that each split's folder may have.
SPLITS = {"train": ("train",), "val": ("val", "valid"), "test": ("test",)}
# ShapeNet names its category folders by WordNet synset.
SYNSET_NAMES = {
    "02691156": "airplane",
    "02933112": "cabinet",
    "02958343": "car",
    "03001627": "chair",
    "03636649": "lamp",
    "04256520": "sofa",
    "04379243": "table",
    "04530566": "vessel",
}
MAX_COORDINATE = 2.0  # a cloud that reaches further is in another unit or frame


@dataclass(frozen=True)
class ScannedShape:
    """The files of one shape: its complete cloud, and a partial cloud for each view."""

    category: str
    name: str
    complete: Path
    partials: tuple[Path, ...]


def is_pairs_data_set(root: Path) -> bool:
    """Whether `root` is a data set in this layout."""
    return any(_split_folder(root, split) for split in SPLITS)


def read_split(root: Path, split: str, optional: bool = False) -> list[ScannedShape]:
    """List the shapes of a split. An optional split that is missing has none.

    `root` holds the splits' folders. It may also be one split's own folder, which is then used for any split that is
    not optional.
    """
    read_data_index(root / INDEX, FORMAT_VERSION)
    folder = _split_folder(root, split)
    if optional and folder in (None, root):
        return []
    if folder is None:
        raise InputError(f"{root}: no {split}/partial folder; make pairs with `pcn_ros data --pairs MESHES -o FOLDER`")

    complete_paths = _find_clouds(folder / "complete", "*/*")
    partial_paths = defaultdict(list)
    for (category, name, *_), path in _find_clouds(folder / "partial", "*/**/*").items():
        if (category, name) not in complete_paths:
            raise InputError(f"{path}: there is no complete/{category}/{name}.pcd to go with it")
        partial_paths[category, name].append(path)
    if not partial_paths:
        raise InputError(f"{folder}: no partial/<category>/<id>.pcd or partial/<category>/<id>/NN.pcd")
    return [
        ScannedShape(SYNSET_NAMES.get(category, category), name, complete_paths[category, name], tuple(paths))
        for (category, name), paths in partial_paths.items()
    ]


def _split_folder(root: Path, split: str) -> Path | None:
    candidates = [*(root / name for name in SPLITS[split]), root]
    return next((folder for folder in candidates if (folder / "partial").is_dir()), None)


def _find_clouds(folder: Path, pattern: str) -> dict[tuple[str, ...], Path]:
    """The .pcd files that match, by the parts of their path below `folder`, without the suffix."""
    paths = [path for path in folder.glob(pattern) if path.suffix.lower() == ".pcd" and not path.name.startswith(".")]
    return {path.relative_to(folder).with_suffix("").parts: path for path in sorted(paths)}


def fingerprint(shapes: list[ScannedShape]) -> str:
    """A hash that identifies a set of shapes, wherever it is stored.

    It covers the names and only the first complete cloud, so replacing another, damaged file does not change it.
    """
    listing = [(shape.category, shape.name, len(shape.partials)) for shape in shapes]
    first_cloud = read_points(shapes[0].complete)
    return hashlib.sha256(repr(listing).encode() + first_cloud.tobytes()).hexdigest()


def read_points(path: Path) -> Array:
    """The (N, 3) finite float32 points of an aligned shape."""
    points = points_of(read_cloud(path)).astype(np.float32)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) == 0:
        raise InputError(f"{path}: it holds no point")
    if np.abs(points).max() > MAX_COORDINATE:
        raise InputError(f"{path}: not an aligned shape, which is centred and has a diagonal of 1")
    return points


def write_shape(folder: Path, category: str, name: str, complete: Array, partials: list[Array]) -> None:
    """Write a shape's (N, 3) clouds into a split's folder."""
    _write_points(folder / f"complete/{category}/{name}.pcd", complete)
    for view, points in enumerate(partials):
        _write_points(folder / f"partial/{category}/{name}/{view:02}.pcd", points)


def _write_points(path: Path, points: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_cloud(path, from_columns(points.astype(np.float32), XYZ))


def write_index(root: Path, origin: dict[str, Any]) -> None:
    """`origin` records how the data set was made."""
    index = {"format": FORMAT_VERSION, "partials": "computed by the pcn_ros depth camera", **origin}
    write_yaml(root / INDEX, index)
