"""Part segmentation data: clouds with a label on each point, in either layout of the ShapeNet part data set.

One layout has `<category>/<id>.txt`, with lines of x y z, a normal and a label. The other has
`<category>/points/<id>.pts` beside `<category>/points_label/<id>.seg`. `train_test_split/` may list the test shapes.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import read_data_index, reading, write_yaml

FORMAT_VERSION = 1
INDEX = "parts.yaml"
CATEGORIES = "synsetoffset2category.txt"
TEST_LIST = "train_test_split/shuffled_test_file_list.json"
MAX_LABEL = 2**15 - 1  # labels are held as int16


class PartFile(NamedTuple):
    """The file that holds one shape's points."""

    category: str
    path: Path
    tested: bool | None  # whether it is in the test split; None if the data set has no splits


def find_part_files(root: Path) -> list[PartFile]:
    category_names = _read_category_names(root / CATEGORIES)
    test_shapes = _read_test_list(root / TEST_LIST)
    text_files = [path for path in root.glob("[!.]*/[!.]*") if path.suffix.lower() == ".txt"]
    points_files = [path for path in root.glob("[!.]*/points/[!.]*") if path.suffix.lower() == ".pts"]
    part_files = []
    for path in sorted(text_files + points_files):
        folder = path.relative_to(root).parts[0]
        is_test = None if test_shapes is None else (folder, path.stem) in test_shapes
        part_files.append(PartFile(category_names.get(folder, folder), path, is_test))
    return part_files


def _read_category_names(path: Path) -> dict[str, str]:
    """Each category's name, by its folder. Empty if there is no such file."""
    if not path.exists():
        return {}
    names = {}
    with reading(path, "list of categories, each a name and then a folder"):
        for line in path.read_text("utf-8-sig").splitlines():
            if line.strip():
                name, folder = line.rsplit(maxsplit=1)
                names[folder] = name.strip()
    return names


def _read_test_list(path: Path) -> set[tuple[str, ...]] | None:
    """The folder and ID of each test shape. None if there is no such file."""
    if not path.exists():
        return None
    with reading(path, "list of shapes"):
        return {tuple(entry.split("/")[-2:]) for entry in json.loads(path.read_bytes())}


def read_label_names(root: Path) -> list[str]:
    """The name of each label. Only data sets that pcn_ros generated have them; for others the list is empty."""
    index = read_data_index(root / INDEX, FORMAT_VERSION)
    return [str(name) for name in index.get("names", [])]


def read_part_file(path: Path) -> tuple[Array, Array]:
    """(N, 3) points or (N, 6) with normals, and their (N,) labels as the file numbers them."""
    table = _read_table(path)
    if path.suffix.lower() == ".pts":
        points = table
        labels = _read_table(path.parent.parent / "points_label" / f"{path.stem}.seg").ravel()
    else:
        points = table[:, :-1]
        labels = table[:, -1]
    if points.shape[1] not in (3, 6):
        raise InputError(f"{path}: each line must hold x y z, optionally a normal, and in a .txt file a label")
    is_valid = (labels % 1 == 0) & (labels >= 0) & (labels <= MAX_LABEL)
    if len(labels) != len(points) or not is_valid.all():
        raise InputError(f"{path}: each point needs one label, a whole number from 0 to {MAX_LABEL}")
    return points, labels.astype(np.int16)


def _read_table(path: Path) -> Array:
    """(lines, columns) finite numbers."""
    with reading(path, "table of numbers"):
        lines = path.read_text("utf-8-sig").strip().splitlines()
        if not lines:
            raise InputError("it is empty")
        table = np.loadtxt(lines, ndmin=2)
        if not np.isfinite(table).all():
            raise InputError("it holds a value that is not finite")
        return table


def write_part_file(path: Path, points: Array, labels: Array) -> None:
    """Write (N, 3 or 6) points and (N,) labels in the .txt layout."""
    path.parent.mkdir(exist_ok=True)
    column_formats = ["%.5f"] * points.shape[1] + ["%d"]
    np.savetxt(path, np.column_stack([points, labels]), column_formats)


def write_index(root: Path, names: list[str], seed: int) -> None:
    origin = "computed by the pcn_ros vehicle generator"
    write_yaml(root / INDEX, {"format": FORMAT_VERSION, "labels": origin, "names": names, "seed": seed})
