"""Cut a scan into clusters: take the ground away, join what touches, then mend what that split or merged."""

from typing import Any

import numpy as np

from pcn_ros.cloud import XYZ, as_cloud, from_columns, points_of, take_points, with_fields
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, group_by, is_measured
from pcn_ros.lidar.mount import Mount
from pcn_ros.lidar.neighbours import components, nearest_by_sector
from pcn_ros.lidar.segmentation.bystanders import bystanders
from pcn_ros.lidar.segmentation.footprints import Footprints
from pcn_ros.lidar.segmentation.ground import height_over_ground
from pcn_ros.lidar.segmentation.parting import part_rows
from pcn_ros.lidar.segmentation.rejoin import rejoin
from pcn_ros.limits import POINTS
from pcn_ros.settings import SegmenterSettings

NO_CLUSTER = -1
# One tall layer holds cars and people whole, whatever the beam spacing; thin ones keep branches off them.
LAYER_TOPS = (2.1, 2.6, 3.3, 4.3)
LAYERS = len(LAYER_TOPS) + 1
# Kerbs and grass just clear the ground. They may belong to a cluster, but must not join two.
LINK_MARGIN = 0.15
# Returns spread with range, and most along the beam, where surfaces are seen at a glancing angle.
RADIAL_GROWTH, TANGENTIAL_GROWTH = 0.014, 0.003
# Nothing taller is mended, nor anything of fewer points: a stray speck would stretch a car.
TALLEST_VEHICLE, LEAST_PIECE = 2.9, 5
SKYLINE_SECTORS = 1440


class Segmenter:
    """Gives each point of a scan a cluster ID. It keeps nothing between scans."""

    def __init__(self, **settings: Any) -> None:
        self.settings = SegmenterSettings.checked(**settings)
        self._mount, size = Mount(self.settings), self.settings.cell_size
        rings = np.arange(int(self._ring(np.array(self.settings.max_range))) + 3)
        radius = np.expm1((rings + 0.5) * RADIAL_GROWTH) * size / RADIAL_GROWTH
        self._sectors = np.ceil(2 * np.pi * radius / (size + TANGENTIAL_GROWTH * radius)).astype(np.int32)
        self._first_cell = np.cumsum(self._sectors, dtype=np.int32) - self._sectors

    def label(self, points: Array) -> Array:
        """One ID for each of (N, 3) points: 0 and up, or -1 for ground, specks and missing returns."""
        if np.ndim(points) != 2 or np.shape(points)[1] != 3:
            raise InputError(f"points must be an (N, 3) array, not one of shape {np.shape(points)}")
        POINTS.check(len(points))
        points = np.asarray(points)
        ids = np.full(len(points), NO_CLUSTER, np.int32)
        with np.errstate(over="ignore", invalid="ignore"):
            floats = np.ascontiguousarray(points.T, np.result_type(points, np.float32))
            x, y, z = xyz = self._mount.levelled(floats).astype(np.float32, copy=False)
            in_range = (x * x + y * y + z * z < self.settings.max_range**2) & self._mount.clear_of_robot(xyz)
        used = np.flatnonzero(in_range & is_measured(floats.T))
        if len(used) == 0:
            return ids
        if len(used) < len(points):
            x, y, z = x[used], y[used], z[used]
        height = height_over_ground(x, y, z)
        raised = np.flatnonzero(height > self.settings.ground_clearance)
        xyz = np.stack([x[raised], y[raised], height[raised]])
        bearing, distance = np.arctan2(xyz[1], xyz[0]), np.sqrt(xyz[0] * xyz[0] + xyz[1] * xyz[1])
        joined = self._join(bearing, distance, xyz[2])
        blocking = (joined != NO_CLUSTER) & (xyz[2] < LAYER_TOPS[0])
        _mend(joined, xyz, nearest_by_sector(bearing[blocking], distance[blocking], SKYLINE_SECTORS))
        ids[used[raised]] = self._drop_specks(joined)
        return ids

    def step(self, cloud: Array, keep_all: bool = False) -> Array:
        """A cloud's clustered rows with a `cluster_id` field; with `keep_all`, the ground and the rest too."""
        cloud = as_cloud(cloud)
        ids = self.label(points_of(cloud))
        return _with_ids(cloud, ids) if keep_all else _clustered(cloud, ids)

    def split(self, cloud: Array) -> tuple[Array, Array]:
        """What `step` gives, and the x y z rows of the other returns: the ground and specks."""
        cloud = as_cloud(cloud)
        points = points_of(cloud)
        ids = self.label(points)
        rest = np.flatnonzero((ids == NO_CLUSTER) & is_measured(points))
        return _clustered(cloud, ids), from_columns(np.stack([axis.take(rest) for axis in points.T], axis=1), XYZ)

    def _ring(self, distance: Array) -> Array:
        return (np.log1p(distance * (RADIAL_GROWTH / self.settings.cell_size)) / RADIAL_GROWTH).astype(np.intp)

    def _join(self, bearing: Array, distance: Array, height: Array) -> Array:
        """Connected components of the filled cells of a layered polar grid."""
        voxel = self._voxels(bearing, distance, height)
        linking = np.zeros(self._sectors.sum() * (LAYERS + 1) + 1, bool)
        linking[voxel[height > self.settings.ground_clearance + LINK_MARGIN]] = True
        nodes = np.flatnonzero(linking)
        # Each voxel's number from 1, in as few bytes as will do: the grid is large, and mostly empty.
        number = np.zeros(len(linking), np.min_scalar_type(len(nodes)))
        number[nodes] = np.arange(1, len(nodes) + 1)
        others = number.take(self._neighbours(nodes)).astype(np.int32) - 1
        groups = components(np.where(others < 0, np.arange(len(nodes), dtype=np.int32), others))
        return np.append(np.int32(NO_CLUSTER), groups).take(number.take(voxel))

    def _voxels(self, bearing: Array, distance: Array, height: Array) -> Array:
        ring = self._ring(distance)
        sectors, turns = self._sectors.take(ring), bearing * (0.5 / np.pi) + 0.5
        cell = self._first_cell.take(ring) + np.minimum((turns * sectors).astype(np.int32), sectors - 1)
        # A spare, always empty layer stands between one cell's top and the next one's bottom.
        return (cell * (LAYERS + 1) + (1 + sum((height > top).view(np.int8) for top in LAYER_TOPS))).astype(np.intp)

    def _neighbours(self, voxels: Array) -> Array:
        """For each voxel, those that touch it and come later: further round, further out or higher."""
        cell, layer = np.divmod(voxels, LAYERS + 1)
        ring = np.searchsorted(self._first_cell, cell, side="right") - 1
        sector, here, outer = cell - self._first_cell[ring], self._sectors[ring], self._sectors[ring + 1]
        facing = ((sector + 0.5) / here * outer).astype(np.intp)
        beside = [self._first_cell[ring] + (sector + 1) % here]
        beside += [self._first_cell[ring + 1] + (facing + step) % outer for step in (-1, 0, 1)]
        around = [other * (LAYERS + 1) + layer + step for other in beside for step in (-1, 0, 1)]
        return np.stack([voxels + 1, *around])

    def _drop_specks(self, ids: Array) -> Array:
        kept = np.bincount(ids + 1, minlength=1) >= self.settings.min_points
        kept[0] = False
        return np.where(kept, np.cumsum(kept) - 1, NO_CLUSTER)[ids + 1]


def _clustered(cloud: Array, ids: Array) -> Array:
    clustered = np.flatnonzero(ids != NO_CLUSTER)
    return _with_ids(take_points(cloud, clustered), ids[clustered])


def _with_ids(cloud: Array, ids: Array) -> Array:
    rows = with_fields(cloud, {"cluster_id": ids.dtype})
    rows["cluster_id"] = ids
    return rows


def _mend(ids: Array, xyz: Array, skyline: Array) -> None:
    """Part, then rejoin, the clusters that could be vehicles or their pieces. `xyz` holds heights in place of z."""
    wanted = np.bincount(ids + 1, minlength=1) >= LEAST_PIECE
    wanted[ids[xyz[2] > TALLEST_VEHICLE] + 1] = wanted[0] = False
    members = np.flatnonzero(wanted[ids + 1])
    if not len(members):
        return
    footprints, column = Footprints.of(ids[members], xyz.take(members, axis=1))
    people = bystanders(footprints)
    pieces = np.where(people, -people, part_rows(footprints))
    parted = footprints.columns.per_point(np.arange(len(footprints.columns)))
    if pieces.any():
        _, order, counts = group_by((parted << 32) + pieces)
        footprints = Footprints(Clusters(footprints.columns.xyz.take(order, axis=1), counts), footprints.feet[order])
        parted[order] = footprints.columns.per_point(np.arange(len(counts)))
    ids[members] = len(wanted) + rejoin(footprints, skyline)[parted][column]
