"""The data set of streets on disk: `dataset.yaml`, and numbered .npz shards of whole labelled scans."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.labelled_scans import LabelledScan

# Coordinates are stored as 16-bit multiples of this, in metres.
STEP = 0.004
MAX_RANGE = 90.0


@dataclass(frozen=True)
class ScanShard:
    scans: list[LabelledScan]
    surfaces: Array  # (shapes, points, 3): the true surfaces, each in a box of side 1 about the origin

    def save(self, path: Path) -> None:
        scans = [
            scan.keep_points(np.einsum("nk,nk->n", scan.points, scan.points) < MAX_RANGE**2) for scan in self.scans
        ]
        np.savez(
            path,
            points=np.concatenate([np.rint(scan.points / STEP).astype(np.int16) for scan in scans]),
            owners=np.concatenate([scan.owners for scan in scans]).astype(np.int16),
            point_counts=[len(scan.points) for scan in scans],
            boxes=np.concatenate([scan.boxes for scan in scans], dtype=np.float32),
            class_ids=np.concatenate([scan.class_ids for scan in scans]),
            surface_ids=np.concatenate([scan.surface_ids for scan in scans]),
            object_counts=[len(scan.boxes) for scan in scans],
            surfaces=self.surfaces.astype(np.float16),
        )

    @classmethod
    def load(cls, path: Path) -> "ScanShard":
        with reading(path, "data shard"), np.load(path) as arrays:
            point_ends = np.cumsum(arrays["point_counts"])[:-1]
            object_ends = np.cumsum(arrays["object_counts"])[:-1]
            columns = [
                np.split(arrays["points"] * np.float32(STEP), point_ends),
                np.split(arrays["owners"], point_ends),
                *(np.split(arrays[name], object_ends) for name in ("boxes", "class_ids", "surface_ids")),
            ]
            return cls([LabelledScan(*scan) for scan in zip(*columns, strict=True)], arrays["surfaces"])
