"""Clouds with a label on each point, in either layout of the ShapeNet part data set.

One has `<category>/<id>.txt`, with lines of x y z, a normal and a label. The other has `<category>/points/<id>.pts`
beside `<category>/points_label/<id>.seg`. `train_test_split/` may list the shapes to test on.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import read_data_index, reading, write_mapping

FORMAT = 1
CATEGORIES, INDEX, TEST_LIST = (
    "synsetoffset2category.txt",
    "parts.yaml",
    "train_test_split/shuffled_test_file_list.json",
)


class PartFile(NamedTuple):
    category: str
    path: Path
    tested: bool | None  # None where the data set does not say


def find_part_files(root: Path) -> list[PartFile]:
    names, tested = {}, None
    if (root / CATEGORIES).exists():
        with reading(root / CATEGORIES, "list of categories, each a name and then a folder"):
            lines = (line.rsplit(maxsplit=1) for line in (root / CATEGORIES).read_text("utf-8-sig").splitlines())
            names = {folder: name.strip() for name, folder in filter(None, lines)}
    if (root / TEST_LIST).exists():
        with reading(root / TEST_LIST, "list of shapes"):
            tested = {tuple(entry.split("/")[-2:]) for entry in json.loads((root / TEST_LIST).read_bytes())}
    found = []
    for path in sorted([*root.glob("[!.]*/[!.]*"), *root.glob("[!.]*/points/[!.]*")]):
        folder, *rest = path.relative_to(root).parts
        if path.suffix.lower() == (".txt" if len(rest) == 1 else ".pts"):
            found.append(
                PartFile(names.get(folder, folder), path, None if tested is None else (folder, path.stem) in tested)
            )
    return found


def read_label_names(root: Path) -> list[str]:
    """Those that our own generator wrote, or none."""
    return list(map(str, read_data_index(root / INDEX, FORMAT).get("names", [])))


def read_part_file(path: Path) -> tuple[Array, Array]:
    """(N, 3 or 6) points, and their labels as the file numbers them."""
    table = _numbers(path)
    if path.suffix.lower() == ".pts":
        points, labels = table, _numbers(path.parent.parent / "points_label" / f"{path.stem}.seg").ravel()
    else:
        points, labels = table[:, :-1], table[:, -1]
    if points.shape[1] not in (3, 6):
        raise InputError(f"{path}: a line holds x y z, perhaps a normal, and in a .txt file a label")
    if len(labels) != len(points) or (labels % 1).any() or not 0 <= labels.min() <= labels.max() < 2**15:
        raise InputError(f"{path}: each point needs one label, a whole number from 0 to 32767")
    return points, labels.astype(np.int16)


def _numbers(path: Path) -> Array:
    with reading(path, "table of numbers"):
        lines = path.read_text("utf-8-sig").strip().splitlines()
        if not lines or not np.isfinite(table := np.loadtxt(lines, ndmin=2)).all():
            raise InputError("it is empty, or holds a value that is not finite")
        return table


def write_part_file(path: Path, points: Array, labels: Array) -> None:
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.column_stack([points, labels]), ["%.5f"] * points.shape[1] + ["%d"])


def write_index(root: Path, names: list[str], seed: int) -> None:
    origin = "computed by the pcn_ros vehicle generator"
    write_mapping(root / INDEX, {"format": FORMAT, "labels": origin, "names": names, "seed": seed})
