"""The labelled clusters that the pose and shape networks learn from."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array, Clusters, index_in_group
from pcn_ros.io.files import reading
from pcn_ros.io.labelled_scans import IGNORED, NO_SURFACE, LabelledScan
from pcn_ros.lidar.ground_map import GroundMap
from pcn_ros.lidar.lift import lift_to_usual_height
from pcn_ros.training.data.cutting import Cutter
from pcn_ros.training.data.dataset import StreetDataset
from pcn_ros.training.data.scans import ScanShard

MAX_CLUSTER_POINTS = 1024  # a larger cluster is subsampled
# `Pipeline` lifts its clusters and `Completer` does not, so the networks must know both.
LIFTED_SHARE = 0.6  # of the scans


@dataclass(frozen=True)
class LabelledClusters:
    """Apart from `lifts`, the field names are also those of the arrays in a shard of format 1."""

    points: Array  # (N, 3) in the sensor frame, one cluster after another
    counts: Array  # (clusters,) points in each
    class_ids: Array  # (clusters,) indices into CLASSES
    boxes: Array  # (clusters, 7): centre, size and yaw; all ones for clutter
    surface_ids: Array  # (clusters,) indices into `surfaces`, or NO_SURFACE for clutter and real objects
    surfaces: Array  # (shapes, points, 3), each scaled to a unit cube about the origin
    lifts: Array  # (clusters,): see `lift_to_usual_height`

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

    @classmethod
    def concatenate(cls, parts: list["LabelledClusters"]) -> "LabelledClusters":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def load_clusters(dataset: StreetDataset, segmenter: str) -> tuple[LabelledClusters, LabelledClusters]:
    """The clusters to train on, and those held out. `segmenter` names the model that cuts whole scans."""
    cutter = Cutter(segmenter) if dataset.holds_scans else None
    return _load(dataset.training_shards, cutter), _load(dataset.held_out_shards, cutter)


def _load(shards: list[Path], cutter: Cutter | None) -> LabelledClusters:
    rng = np.random.default_rng(0)
    parts = []
    earlier_surfaces = 0
    for path in shards:
        part = _cut_shard(ScanShard.load(path), cutter, rng) if cutter else _read_cluster_shard(path)
        # Each shard numbers its surfaces from 0.
        part.surface_ids[part.surface_ids != NO_SURFACE] += earlier_surfaces
        earlier_surfaces += len(part.surfaces)
        parts.append(part)
    return LabelledClusters.concatenate(parts)


def _read_cluster_shard(path: Path) -> LabelledClusters:
    with reading(path, "data shard"), np.load(path) as stored:
        arrays = {field.name: stored[field.name] for field in fields(LabelledClusters) if field.name != "lifts"}
    return LabelledClusters(**arrays, lifts=np.zeros(len(arrays["counts"])))


def _cut_shard(shard: ScanShard, cutter: Cutter, rng: Generator) -> LabelledClusters:
    parts = [_cut_scan(scan, cutter, rng) for scan in shard.scans]
    return replace(LabelledClusters.concatenate(parts), surfaces=shard.surfaces)


def _cut_scan(scan: LabelledScan, cutter: Cutter, rng: Generator) -> LabelledClusters:
    cut = cutter.cut(scan, rng)
    is_used = cut.owners != IGNORED
    lifts = np.zeros(len(cut.clusters))
    if rng.random() < LIFTED_SHARE:
        lifts = lift_to_usual_height(cut.clusters, GroundMap(cut.ground), is_used)
    clusters = cut.clusters.select(is_used).thinned(MAX_CLUSTER_POINTS)
    # The owner BACKGROUND is -1, so it picks the row that is appended for clutter.
    owners = cut.owners[is_used]
    return LabelledClusters(
        points=np.ascontiguousarray(clusters.xyz.T),
        counts=clusters.counts,
        class_ids=np.append(scan.class_ids, DECLINED)[owners],
        boxes=np.vstack([scan.boxes, np.ones(7)], dtype=np.float32)[owners],
        surface_ids=np.append(scan.surface_ids, NO_SURFACE)[owners],
        surfaces=np.zeros(0),
        lifts=lifts[is_used],
    )
