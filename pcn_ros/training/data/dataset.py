"""The data set on disk: `dataset.yaml` and numbered .npz shards of labelled clusters."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, index_in_group
from pcn_ros.io.files import read_data_index, reading, write_mapping

FORMAT = 1
INDEX = "dataset.yaml"
NO_SURFACE, SURFACE_POINTS = -1, 2048
SHARDS_PER_HELD_OUT = 40


@dataclass(frozen=True)
class LabelledClusters:
    points: Array  # (N, 3) in the sensor frame, one cluster after another
    counts: Array
    class_ids: Array
    boxes: Array
    surface_ids: Array  # a row of `surfaces`, or NO_SURFACE for clutter
    surfaces: Array  # (shapes, SURFACE_POINTS, 3), each in a box of side 1 about the origin

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    def clusters(self, rows: Array) -> Clusters:
        counts = self.counts[rows]
        members = np.repeat(self._starts[rows], counts) + index_in_group(counts)
        return Clusters(np.ascontiguousarray(self.points.take(members, axis=0).T, np.float64), counts)

    def save(self, folder: Path, shard: int) -> None:
        np.savez(_shard_path(folder, shard), **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, folder: Path, shards: range) -> "LabelledClusters":
        columns: dict[str, list[Array]] = {field.name: [] for field in fields(cls)}
        for path in (_shard_path(folder, shard) for shard in shards):
            earlier_surfaces = sum(map(len, columns["surfaces"]))
            with reading(path, "data shard"), np.load(path) as arrays:
                for name, parts in columns.items():
                    parts.append(arrays[name])
            ids = columns["surface_ids"][-1]
            ids[ids != NO_SURFACE] += earlier_surfaces
        return cls(**{name: np.concatenate(parts) for name, parts in columns.items()})


def _shard_path(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard:05}.npz"


def write_index(folder: Path, shards: int, origin: dict[str, Any]) -> None:
    labels = "computed by the pcn_ros simulator"
    write_mapping(
        folder / INDEX, {"format": FORMAT, "classes": list(CLASSES), "labels": labels, "shards": shards, **origin}
    )


def load_split(folder: Path) -> tuple[LabelledClusters, LabelledClusters]:
    """The examples to train on, and those held out. The two share no street and no procedural shape."""
    if not (folder / INDEX).is_file():
        raise InputError(f"{folder}: not a data set (it has no {INDEX}); make one with `pcn_ros data -o FOLDER`")
    index = read_data_index(folder / INDEX, FORMAT)
    with reading(folder / INDEX, "data set index"):
        shards = range(index["shards"])
    held_out = max(len(shards) // SHARDS_PER_HELD_OUT, 1)
    return LabelledClusters.load(folder, shards[held_out:]), LabelledClusters.load(folder, shards[:held_out])
