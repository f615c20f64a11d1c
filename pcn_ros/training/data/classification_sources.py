"""Readers for each kind of folder that holds clouds with a category, and perhaps a label on each point."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, sample_surface
from pcn_ros.io import pairs, shapenet_part
from pcn_ros.io.files import reading
from pcn_ros.io.labels import LABEL_FILE_SUFFIX, FaceLabels
from pcn_ros.io.meshes import read_mesh
from pcn_ros.settings import DEFAULT_SEGMENTER
from pcn_ros.training.data import dataset
from pcn_ros.training.data.clusters import load_clusters
from pcn_ros.training.data.mesh_folder import find_meshes
from pcn_ros.training.data.splits import stable_hash
from pcn_ros.training.recipe import RecognitionRecipe

# A cloud keeps this many times the network's input size, so that each batch can draw other points from it.
OVERSAMPLING = 2
MAX_STREET_CLUSTERS = 50_000  # in each split
NO_LABELS_MESSAGE = "no labelled points in it; use the ShapeNet part layout, label files or `pcn_ros data --vehicles N`"


class LabelledCloud(NamedTuple):
    category: str
    name: str  # of the shape, which all its scans share
    is_test: bool  # false throughout a data set that has no split of its own
    points: Array  # (N, 3), or (N, 6) with normals
    labels: Array | None = None  # (N,) indices into the label names


class CloudSource(NamedTuple):
    clouds: Iterable[LabelledCloud]
    label_names: list[str]  # empty if the points have no labels


def open_source(data: Path, recipe: RecognitionRecipe, report: Callable[[str], None]) -> CloudSource:
    """Recognise the folder's layout, and choose its reader."""
    point_count = OVERSAMPLING * recipe.network.input_points
    if pairs.is_pairs_data_set(data):
        return CloudSource(_read_pairs(data, recipe.scans, point_count), [])
    if recipe.scans:
        raise InputError(f"{data}: `scans` needs pairs of clouds; make them with `pcn_ros data --pairs`")
    if (data / dataset.INDEX).is_file():
        return CloudSource(_read_streets(data), [])
    label_files = sorted(data.glob(f"[!.]*{LABEL_FILE_SUFFIX}"))
    if label_files:
        return CloudSource(_read_label_files(label_files, point_count), ["bad", "good"])
    has_part_index = (data / shapenet_part.CATEGORIES).exists() or (data / shapenet_part.INDEX).exists()
    if recipe.task == "labelling" or has_part_index:
        return _read_part_set(data)
    return CloudSource(_read_meshes(data, point_count, report), [])


def _read_pairs(data: Path, use_scans: bool, point_count: int) -> Iterator[LabelledCloud]:
    rng = np.random.default_rng(0)
    for split in pairs.SPLITS:
        for shape in pairs.read_split(data, split, optional=split != "train"):
            paths = shape.partials if use_scans else [shape.complete]
            for path in paths:
                points = rng.permutation(pairs.read_points(path))[:point_count]
                yield LabelledCloud(shape.category, shape.name, split == "test", points)


def _read_streets(data: Path) -> Iterator[LabelledCloud]:
    training_set, held_out = load_clusters(dataset.StreetDataset(data), DEFAULT_SEGMENTER)
    for is_test, split in ((False, training_set), (True, held_out)):
        for index in range(min(len(split), MAX_STREET_CLUSTERS)):
            category = CLASSES[split.class_ids[index]]
            points = split.clusters(np.array([index])).xyz.T
            yield LabelledCloud(category, f"{int(is_test)} {index}", is_test, points)


def _read_label_files(paths: list[Path], point_count: int) -> Iterator[LabelledCloud]:
    for path in paths:
        labels = FaceLabels.load(path)
        rng = np.random.default_rng(stable_hash(path.name))
        with reading(path, "label file"):
            points, face_indices = sample_surface(labels.vertices[labels.faces], point_count, rng)
        yield LabelledCloud("part", path.name, False, points, labels.good[face_indices].astype(np.int16))


def _read_part_set(data: Path) -> CloudSource:
    """Read either ShapeNet part layout."""
    files = shapenet_part.find_part_files(data)
    if not files:
        raise InputError(f"{data}: {NO_LABELS_MESSAGE}")
    label_names = shapenet_part.read_label_names(data)
    clouds = []
    for file in files:
        points, labels = shapenet_part.read_part_file(file.path)
        if label_names and labels.max() >= len(label_names):
            raise InputError(
                f"{file.path}: label {labels.max()}, but {shapenet_part.INDEX} names only {len(label_names)}"
            )
        clouds.append(LabelledCloud(file.category, file.path.stem, bool(file.tested), points, labels))
    return CloudSource(clouds, label_names) if label_names else _renumber_labels(clouds)


def _renumber_labels(clouds: list[LabelledCloud]) -> CloudSource:
    """Give each category labels of its own. One layout numbers them within a category, and the other across all."""
    used_labels: set[tuple[str, int]] = set()
    for cloud in clouds:
        assert cloud.labels is not None
        used_labels.update((cloud.category, int(label)) for label in np.unique(cloud.labels))
    new_labels = {key: index for index, key in enumerate(sorted(used_labels))}

    renumbered = []
    for cloud in clouds:
        assert cloud.labels is not None
        old_labels, inverse = np.unique(cloud.labels, return_inverse=True)
        lookup = np.array([new_labels[cloud.category, int(label)] for label in old_labels], np.int16)
        renumbered.append(cloud._replace(labels=lookup[inverse]))
    return CloudSource(renumbered, [f"{category} {label}" for category, label in new_labels])


def _read_meshes(data: Path, point_count: int, report: Callable[[str], None]) -> Iterator[LabelledCloud]:
    """Read ModelNet's layout: `<class>/train/` and `<class>/test/`, or everything in `<class>/`."""
    for (category, name), path in find_meshes(data, report).items():
        rng = np.random.default_rng(stable_hash(name))
        try:
            vertices, faces, _ = read_mesh(path)
            with reading(path, "mesh"):
                points, _ = sample_surface(vertices[faces], point_count, rng)
        except InputError as error:
            report(f"left out {error}")
            continue
        subfolders = [folder.lower() for folder in path.relative_to(data).parts[1:-1]]
        yield LabelledCloud(category, name, "test" in subfolders, points)
