"""The street data set on disk: `dataset.yaml` and numbered .npz shards of labelled clusters."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, index_in_group
from pcn_ros.io.files import read_data_index, reading, write_yaml

FORMAT = 1
INDEX = "dataset.yaml"
NO_SURFACE = -1  # the surface ID of clutter
SURFACE_POINTS = 2048
SHARDS_PER_HELD_OUT = 40  # one shard in this many is held out, and at least one


@dataclass(frozen=True)
class LabelledClusters:
    """The field names are also the names of a shard's arrays."""

    points: Array  # (N, 3) in the sensor frame, one cluster after another
    counts: Array  # (clusters,) points in each
    class_ids: Array  # (clusters,) indices into CLASSES
    boxes: Array  # (clusters, 7): centre, size and yaw; all ones for clutter
    surface_ids: Array  # (clusters,) indices into `surfaces`, or NO_SURFACE
    surfaces: Array  # (shapes, SURFACE_POINTS, 3), each scaled to a unit cube about the origin

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    def clusters(self, indices: Array) -> Clusters:
        counts = self.counts[indices]
        point_indices = np.repeat(self._starts[indices], counts) + index_in_group(counts)
        points = self.points.take(point_indices, axis=0)
        return Clusters(np.ascontiguousarray(points.T, np.float64), counts)

    def save(self, folder: Path, shard: int) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez(_shard_path(folder, shard), **arrays)

    @classmethod
    def load(cls, folder: Path, shards: range) -> "LabelledClusters":
        """Read several shards and concatenate them."""
        arrays_by_field: dict[str, list[Array]] = {field.name: [] for field in fields(cls)}
        earlier_surfaces = 0
        for shard in shards:
            path = _shard_path(folder, shard)
            with reading(path, "data shard"), np.load(path) as stored:
                for name, arrays in arrays_by_field.items():
                    arrays.append(stored[name])
            # Each shard numbers its surfaces from 0.
            surface_ids = arrays_by_field["surface_ids"][-1]
            surface_ids[surface_ids != NO_SURFACE] += earlier_surfaces
            earlier_surfaces += len(arrays_by_field["surfaces"][-1])
        return cls(**{name: np.concatenate(arrays) for name, arrays in arrays_by_field.items()})


def _shard_path(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard:05}.npz"


def write_index(folder: Path, shard_count: int, provenance: dict[str, Any]) -> None:
    index = {
        "format": FORMAT,
        "classes": list(CLASSES),
        "labels": "computed by the pcn_ros simulator",
        "shards": shard_count,
        **provenance,
    }
    write_yaml(folder / INDEX, index)


def load_split(folder: Path) -> tuple[LabelledClusters, LabelledClusters]:
    """The clusters to train on, and those held out. The two share no street and no procedural shape."""
    if not (folder / INDEX).is_file():
        raise InputError(f"{folder}: not a data set (it has no {INDEX}); make one with `pcn_ros data -o FOLDER`")
    index = read_data_index(folder / INDEX, FORMAT)
    with reading(folder / INDEX, "data set index"):
        shards = range(index["shards"])
    held_out_count = max(len(shards) // SHARDS_PER_HELD_OUT, 1)
    training_set = LabelledClusters.load(folder, shards[held_out_count:])
    held_out = LabelledClusters.load(folder, shards[:held_out_count])
    return training_set, held_out
