"""Clouds with a category, and perhaps a label on each point, from any kind of folder that holds such."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, sample_surface
from pcn_ros.io import pairs, part_sets
from pcn_ros.io.files import reading
from pcn_ros.io.labels import SUFFIX, FaceLabels
from pcn_ros.io.meshes import read_mesh
from pcn_ros.nn.recognition import to_unit_ball
from pcn_ros.training.data import dataset
from pcn_ros.training.data.mesh_folder import find_meshes
from pcn_ros.training.data.splits import number_of, places_in_category
from pcn_ros.training.recipe import FOLDS, RecognitionRecipe

# Of the points that a network takes, this many times as many are kept of a surface.
SPARE = 2
STREET_CLUSTERS = 50_000
NO_LABELS = "no labelled points in it; use the ShapeNet part layout, label files or `pcn_ros data --vehicles N`"


class Specimen(NamedTuple):
    category: str
    name: str  # of the shape; its scans share it
    tested: bool | None  # as the data set says, if it does
    points: Array
    labels: Array | None = None


class Specimens(NamedTuple):
    taught: list[Specimen]
    tested: list[Specimen]
    names: list[str]

    def summary(self) -> dict[str, object]:
        digest = hashlib.sha256(repr([(each.category, each.name, len(each.points)) for each in self.taught]).encode())
        return {"clouds": len(self.taught), "sha256": digest.hexdigest()}


def read_specimens(data: Path, recipe: RecognitionRecipe, report: Callable[[str], None]) -> Specimens:
    """For labelling, each point's label is a place in `names`."""
    columns, found = 3 + recipe.network.attributes, []
    names: list[str] = []
    for each in _read(data, recipe, names, report):
        if each.points.shape[1] < columns:
            raise InputError(f"{data}: its points have no normals, so set network.attributes to 0")
        if recipe.task == "labelling" and each.labels is None:
            raise InputError(f"{data}: {NO_LABELS}")
        found.append(each._replace(points=to_unit_ball(each.points[:, :columns])))
    if recipe.task == "classification":
        names = sorted({each.category for each in found})
    if len(names) < 2:
        raise InputError(f"{data}: {recipe.task} needs two classes or more, each in a folder of its own")
    if recipe.fold or len({bool(each.tested) for each in found}) < 2:
        places = places_in_category(((each.category, each.name) for each in found), seed=0)
        # The first of a category is taught in every fold but the last.
        found = [e._replace(tested=(places[e.category, e.name] - 1) % FOLDS == max(recipe.fold - 1, 0)) for e in found]
    taught, tested = ([each for each in found if bool(each.tested) == wanted] for wanted in (False, True))
    if not (taught and tested):
        raise InputError(f"{data}: too few shapes to hold some out; a category needs {FOLDS} or more")
    return Specimens(taught, tested, names)


def _read(data: Path, recipe: RecognitionRecipe, names: list[str], report: Callable[[str], None]) -> Iterator[Specimen]:
    """Sources with labels add their names."""
    count = SPARE * recipe.network.input_points
    if pairs.holds_pairs(data):
        return _from_pairs(data, recipe.scans, count)
    if recipe.scans:
        raise InputError(f"{data}: `scans` needs pairs of clouds; make them with `pcn_ros data --pairs`")
    if (data / dataset.INDEX).is_file():
        return _from_streets(data)
    if paths := sorted(data.glob(f"[!.]*{SUFFIX}")):
        names += ["bad", "good"]
        return _from_label_files(paths, count)
    if recipe.task == "labelling" or any((data / name).exists() for name in (part_sets.CATEGORIES, part_sets.INDEX)):
        if not (files := part_sets.find_part_files(data)):
            raise InputError(f"{data}: {NO_LABELS}")
        return _from_part_files(files, part_sets.read_label_names(data), names)
    return _from_meshes(data, count, report)


def _from_pairs(data: Path, scans: bool, count: int) -> Iterator[Specimen]:
    rng = np.random.default_rng(0)
    for split in pairs.SPLITS:
        for shape in pairs.read_split(data, split, optional=split != "train"):
            for path in shape.partials if scans else [shape.complete]:
                yield Specimen(
                    shape.category, shape.name, split == "test", rng.permutation(pairs.read_points(path))[:count]
                )


def _from_streets(data: Path) -> Iterator[Specimen]:
    for tested, examples in enumerate(dataset.load_split(data)):
        for row in range(min(len(examples), STREET_CLUSTERS)):
            points = examples.clusters(np.array([row])).xyz.T
            yield Specimen(CLASSES[examples.class_ids[row]], f"{tested} {row}", bool(tested), points)


def _from_label_files(paths: list[Path], count: int) -> Iterator[Specimen]:
    for path in paths:
        labels, rng = FaceLabels.load(path), np.random.default_rng(number_of(path.name))
        with reading(path, "label file"):
            points, faces = sample_surface(labels.vertices[labels.faces], count, rng)
        yield Specimen("part", path.name, None, points, labels.good[faces].astype(np.int16))


def _from_part_files(files: list[part_sets.PartFile], given: list[str], names: list[str]) -> Iterator[Specimen]:
    """Without given names, each category's labels are its own: the two layouts number them differently."""
    clouds = [part_sets.read_part_file(each.path) for each in files]
    keys = [
        [(each.category, int(n)) for n in np.unique(labels)] for each, (_, labels) in zip(files, clouds, strict=True)
    ]
    places = {key: place for place, key in enumerate(sorted({key for some in keys for key in some}))}
    names += given or [f"{category} {number}" for category, number in places]
    for each, (points, labels), own in zip(files, clouds, keys, strict=True):
        if not given:
            labels = np.array([places[key] for key in own], np.int16)[np.unique(labels, return_inverse=True)[1]]
        elif labels.max() >= len(given):
            raise InputError(f"{each.path}: label {labels.max()}, but {part_sets.INDEX} names only {len(given)}")
        yield Specimen(each.category, each.path.stem, each.tested, points, labels)


def _from_meshes(data: Path, count: int, report: Callable[[str], None]) -> Iterator[Specimen]:
    """As ModelNet has them: `<class>/train/` and `<class>/test/`, or all in `<class>/`."""
    for (category, name), path in find_meshes(data, report).items():
        try:
            vertices, faces, _ = read_mesh(path)
            with reading(path, "mesh"):
                points = sample_surface(vertices[faces], count, np.random.default_rng(number_of(name)))[0]
        except InputError as error:
            report(f"left out {error}")
            continue
        yield Specimen(category, name, "test" in map(str.lower, path.relative_to(data).parts[1:-1]), points)
