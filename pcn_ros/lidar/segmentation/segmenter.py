"""Cut a scan into clusters: remove the ground, cluster the rest, then repair wrong splits and merges."""

import numpy as np

from pcn_ros.arguments import arguments_from
from pcn_ros.cloud import XYZ, as_cloud, from_columns, points_of, take_points, with_fields
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, group_by, is_measured
from pcn_ros.lidar.mount import Mount
from pcn_ros.lidar.neighbours import nearest_by_sector
from pcn_ros.lidar.segmentation.bystanders import bystanders
from pcn_ros.lidar.segmentation.clustering import LAYER_TOPS, NO_CLUSTER, PolarGrid, drop_small_clusters
from pcn_ros.lidar.segmentation.footprints import Footprints
from pcn_ros.lidar.segmentation.ground import height_over_ground
from pcn_ros.lidar.segmentation.parting import part_rows
from pcn_ros.lidar.segmentation.rejoin import rejoin
from pcn_ros.limits import POINTS
from pcn_ros.settings import SegmenterSettings

# Kerbs and grass are less than this far over `ground_clearance`. They may be part of a cluster, but cannot link two.
LINK_MARGIN = 0.15  # m
TALLEST_VEHICLE = 2.9  # m. A taller cluster is not repaired.
LEAST_PIECE = 5  # points. A smaller cluster is not repaired, since a stray speck would stretch a car.
OCCLUSION_SECTORS = 1440  # a quarter of a degree each


class Segmenter:
    """Gives each point of a scan a cluster ID. It keeps no state between scans."""

    @arguments_from(SegmenterSettings)
    def __init__(self, settings: SegmenterSettings) -> None:
        self.settings = settings
        self._mount = Mount(settings)
        self._grid = PolarGrid(settings.cell_size, settings.max_range)

    def label(self, points: Array) -> Array:
        """The cluster IDs, (N,), of (N, 3) points: 0 and up, or -1 for ground, specks and missing returns."""
        points = _as_points(points)
        ids = np.full(len(points), NO_CLUSTER, np.int32)
        usable, (x, y, z) = self._level_and_crop(points)
        if len(usable) == 0:
            return ids
        heights = height_over_ground(x, y, z)
        obstacles = np.flatnonzero(heights > self.settings.ground_clearance)
        obstacle_ids = self._cluster(np.stack([x[obstacles], y[obstacles], heights[obstacles]]))
        ids[usable[obstacles]] = drop_small_clusters(obstacle_ids, self.settings.min_points)
        return ids

    def step(self, cloud: Array, keep_all: bool = False) -> Array:
        """The points of a cloud that are in clusters, with a `cluster_id` field. `keep_all` keeps the others, as -1."""
        cloud = as_cloud(cloud)
        ids = self.label(points_of(cloud))
        return _with_ids(cloud, ids) if keep_all else _clustered_points(cloud, ids)

    def split(self, cloud: Array) -> tuple[Array, Array]:
        """The cloud that `step` gives, and an x y z cloud of the other returns, such as the ground and specks."""
        cloud = as_cloud(cloud)
        points = points_of(cloud)
        ids = self.label(points)
        unclustered = np.flatnonzero((ids == NO_CLUSTER) & is_measured(points))
        ground = np.stack([coordinate.take(unclustered) for coordinate in points.T], axis=1)
        return _clustered_points(cloud, ids), from_columns(ground, XYZ)

    def _level_and_crop(self, points: Array) -> tuple[Array, list[Array]]:
        """Of (N, 3) points, find the U that are measured, within `max_range` and clear of the robot.

        Return their (U,) indices, and their x, y and z in the level frame, (U,) each.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            cloud_xyz = np.ascontiguousarray(points.T, np.result_type(points, np.float32))
            xyz = self._mount.points_to_level(cloud_xyz).astype(np.float32, copy=False)
            x, y, z = xyz
            in_range = x * x + y * y + z * z < self.settings.max_range**2
            is_clear = self._mount.is_clear_of_robot(xyz)
        usable = np.flatnonzero(in_range & is_clear & is_measured(cloud_xyz.T))
        if len(usable) == len(points):
            return usable, [x, y, z]
        return usable, [x[usable], y[usable], z[usable]]

    def _cluster(self, obstacles: Array) -> Array:
        """The cluster IDs, (N,), of (3, N) points given as x, y and height above the ground. IDs may have gaps."""
        x, y, heights = obstacles
        azimuth = np.arctan2(y, x)
        ranges = np.sqrt(x * x + y * y)
        can_link = heights > self.settings.ground_clearance + LINK_MARGIN
        ids = self._grid.cluster(azimuth, ranges, heights, can_link)

        is_occluder = (ids != NO_CLUSTER) & (heights < LAYER_TOPS[0])
        occluder_ranges = nearest_by_sector(azimuth[is_occluder], ranges[is_occluder], OCCLUSION_SECTORS)
        _mend(ids, obstacles, occluder_ranges)
        return ids


def _as_points(points: Array) -> Array:
    if np.ndim(points) != 2 or np.shape(points)[1] != 3:
        raise InputError(f"points must be an (N, 3) array, not one of shape {np.shape(points)}")
    POINTS.check(len(points))
    return np.asarray(points)


def _clustered_points(cloud: Array, ids: Array) -> Array:
    clustered = np.flatnonzero(ids != NO_CLUSTER)
    return _with_ids(take_points(cloud, clustered), ids[clustered])


def _with_ids(cloud: Array, ids: Array) -> Array:
    labelled = with_fields(cloud, {"cluster_id": ids.dtype})
    labelled["cluster_id"] = ids
    return labelled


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
