"""Batches for the segmentation network: sectors of labelled scans as pillars, varied at random."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcn_ros.classes import is_person
from pcn_ros.geometry import Array, rotate_z
from pcn_ros.io.labelled_scans import BACKGROUND, IGNORED, LabelledScan
from pcn_ros.lidar.segmentation.ground import height_over_ground
from pcn_ros.nn.ops.sparse_convolution import KERNEL_CELLS
from pcn_ros.nn.road import segmentation
from pcn_ros.nn.road.pillars import LEVELS, NO_PILLAR, Level, PillarGrid, Pillars, build_pillars

SECTOR = 2 * np.pi / 3  # radians
# A scan is kept with one point in each voxel of this side, in metres, and only above the lowest ground clearance.
VOXEL = 0.05
CLEARANCES = (0.14, 0.28)
# A pillar is an object's if it holds this share of the pillar's points, counting those up to HEADROOM over its top.
OBJECT_SHARE = 0.35
HEADROOM = 0.3
# Nothing could tell what so few points are.
MIN_OBJECT_POINTS = 4
# The pillars of an object with fewer than this many weigh more, so that a person counts beside a bus.
USUAL_PILLARS = 40
CELL_MULTIPLES = (1024, 512, 512, 256, 256)


@dataclass(frozen=True)
class RaisedScan:
    """What stands on the ground in one scan, in order of bearing. Heights over the ground take the place of z."""

    points: Array  # (N, 3)
    bearings: Array  # (N,)
    owners: Array  # (N,)
    boxes: Array  # (objects, 7)
    class_ids: Array  # (objects,)

    @classmethod
    def of(cls, scan: LabelledScan) -> "RaisedScan":
        heights = height_over_ground(*np.ascontiguousarray(scan.points.T))
        raised = np.flatnonzero(heights > CLEARANCES[0])
        points = np.column_stack([scan.points[raised, :2], heights[raised]])
        voxels = np.floor(points / VOXEL).astype(np.int64) @ np.array([1 << 32, 1 << 16, 1])
        kept = np.unique(voxels, return_index=True)[1]
        bearings = np.arctan2(points[kept, 1], points[kept, 0])
        order = np.argsort(bearings)

        owned = scan.owners >= 0
        counts = np.bincount(scan.owners[owned], minlength=len(scan.boxes)).clip(1)
        ground = np.bincount(scan.owners[owned], (scan.points[:, 2] - heights)[owned], len(scan.boxes)) / counts
        boxes = scan.boxes.copy()
        boxes[:, 2] -= ground
        owners = scan.owners[raised[kept[order]]]
        return cls(points[kept[order]], bearings[order].astype(np.float16), owners, boxes, scan.class_ids)


@dataclass(frozen=True)
class PillarTargets:
    """One row for each pillar, as in the network's output."""

    class_ids: Tensor
    weights: Tensor  # 0 for a pillar that is ignored
    offsets: Tensor
    log_sizes: Tensor
    axes: Tensor
    tops: Tensor


@dataclass(frozen=True)
class PillarBatch:
    grid: PillarGrid
    targets: PillarTargets

    def to(self, device: torch.device) -> "PillarBatch":
        targets = [getattr(self.targets, field.name).to(device) for field in fields(PillarTargets)]
        return PillarBatch(self.grid.to(device), PillarTargets(*targets))

    @classmethod
    def join(cls, batches: list["PillarBatch"]) -> "PillarBatch":
        columns = [[getattr(batch.targets, field.name) for batch in batches] for field in fields(PillarTargets)]
        return cls(PillarGrid.join([batch.grid for batch in batches]), PillarTargets(*map(torch.cat, columns)))

    @classmethod
    def of(cls, scan: RaisedScan, points: Array, owners: Array, boxes: Array) -> "PillarBatch":
        pillars = build_pillars(*np.ascontiguousarray(points.T, np.float32))
        return cls(pillars.grid, _targets(pillars, points[:, 2], owners, boxes, scan.class_ids))


class PillarBatches:
    def __init__(self, scans: list[RaisedScan], size: int) -> None:
        self._scans = [scan for scan in scans if len(scan.points)]
        self._size = size

    def draw(self, rng: Generator) -> PillarBatch:
        chosen = rng.integers(len(self._scans), size=self._size)
        sectors = [_varied_sector(self._scans[index], rng) for index in chosen]
        return PillarBatch.join([*sectors, _padding(sectors)])


def _padding(sectors: list[PillarBatch]) -> PillarBatch:
    """Lone, ignored cells that round up the count at each level: oneDNN compiles its kernels anew for each count."""
    levels = []
    for depth, multiple in enumerate(CELL_MULTIPLES):
        count = multiple - sum(len(sector.grid.levels[depth].neighbours) for sector in sectors) % multiple
        parents = torch.zeros(count if depth < LEVELS - 1 else 0, dtype=torch.long)
        levels.append(Level(torch.full((count, KERNEL_CELLS), count), parents))

    def zeros_like(column: Tensor) -> Tensor:
        return column.new_zeros(len(levels[0].neighbours), *column.shape[1:])

    targets = [zeros_like(getattr(sectors[0].targets, field.name)) for field in fields(PillarTargets)]
    return PillarBatch(PillarGrid(zeros_like(sectors[0].grid.features), levels), PillarTargets(*targets))


def _varied_sector(scan: RaisedScan, rng: Generator) -> PillarBatch:
    # A sector round one of the points is never empty, whatever the sensor's field of view.
    middle = float(scan.bearings[rng.integers(len(scan.bearings))])
    apart = np.abs(scan.bearings.astype(np.float32) - middle)
    members = np.flatnonzero(np.minimum(apart, 2 * np.pi - apart) < SECTOR / 2)
    members = members[rng.random(len(members), np.float32) < rng.uniform(0.4, 2.5)]

    side = rng.choice([-1, 1])
    yaw = rng.uniform(-np.pi, np.pi)
    wider, taller = rng.normal(1, 0.03, 2)
    scale = np.array([wider, wider * side, taller], np.float32)
    points = rotate_z(scan.points[members] * scale, np.array(yaw, np.float32))
    boxes = scan.boxes * (*scale, wider, wider, taller, side)
    boxes[:, :3] = rotate_z(boxes[:, :3], yaw)
    boxes[:, 6] += yaw

    # The ground is never fitted exactly.
    waves = rng.normal(0, 0.2, 2).astype(np.float32)
    error = rng.normal(0, 0.07)
    points[:, 2] += error * np.sin(points[:, :2] @ waves + 1)
    boxes[:, 2] += error * np.sin(boxes[:, :2] @ waves + 1)
    raised = points[:, 2] > rng.uniform(*CLEARANCES)
    return PillarBatch.of(scan, points[raised], scan.owners[members[raised]], boxes)


def _targets(pillars: Pillars, heights: Array, owners: Array, boxes: Array, class_ids: Array) -> PillarTargets:
    # One more row, the last, stands for the background.
    boxes = np.vstack([boxes, [0, 0, 0, 1, 1, 1, 0]])
    kinds = np.where(is_person(class_ids), segmentation.PERSON, segmentation.VEHICLE)
    kinds = np.append(kinds, segmentation.BACKGROUND)
    tops = boxes[:, 2] + boxes[:, 5] / 2
    owner, ignored = _pillar_owners(pillars, heights, owners, tops)

    pillar_counts = np.bincount(owner + 1, minlength=len(boxes))[owner + 1]
    weights = np.where(owner == BACKGROUND, 1, np.sqrt(USUAL_PILLARS / pillar_counts).clip(0.5, 3))
    own_boxes = boxes[owner]
    columns = [
        weights * ~ignored,
        own_boxes[:, :2] - pillars.centres,
        np.log(own_boxes[:, 3:5]),
        np.column_stack([np.cos(2 * own_boxes[:, 6]), np.sin(2 * own_boxes[:, 6])]),
        tops[owner],
    ]
    return PillarTargets(torch.from_numpy(kinds[owner]), *(torch.from_numpy(column).float() for column in columns))


def _pillar_owners(pillars: Pillars, heights: Array, owners: Array, tops: Array) -> tuple[Array, Array]:
    """Each pillar's object or BACKGROUND, and whether it is ignored."""
    count = len(pillars.centres)
    in_pillar = pillars.of_points != NO_PILLAR
    pillar, heights, owners = pillars.of_points[in_pillar], heights[in_pillar], owners[in_pillar]
    owned = owners >= 0
    owner = np.full(count, BACKGROUND)
    owner[pillar[owned]] = owners[owned]

    low_points = np.bincount(pillar, heights < tops[owner][pillar] + HEADROOM, count)
    own_points = np.bincount(pillar, owned & (owners == owner[pillar]), count)
    ignored_points = np.bincount(pillar, owners == IGNORED, count)
    object_points = np.bincount(owners[owned], minlength=len(tops))[owner]
    is_object = (owner != BACKGROUND) & (own_points >= OBJECT_SHARE * low_points)
    ignored = np.where(is_object, object_points < MIN_OBJECT_POINTS, (ignored_points > 0) | (owner != BACKGROUND))
    return np.where(is_object, owner, BACKGROUND), ignored
