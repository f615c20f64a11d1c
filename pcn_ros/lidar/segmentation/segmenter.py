"""Cut a scan into clusters: remove the ground, let a network find the road users, and cluster the rest by geometry."""

from typing import NamedTuple

import numpy as np

from pcn_ros.arguments import arguments_from
from pcn_ros.cloud import OBJECTNESS_FIELD, XYZ, as_cloud, from_columns, points_of, take_points, with_fields
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, is_measured
from pcn_ros.lidar.mount import Mount, Placement
from pcn_ros.lidar.segmentation.clustering import NO_CLUSTER, PolarGrid, drop_small_clusters
from pcn_ros.lidar.segmentation.ground import height_over_ground
from pcn_ros.limits import POINTS
from pcn_ros.settings import NO_MODEL, SegmenterSettings

# Kerbs and grass are less than this far over `ground_clearance`. They may be part of a cluster, but cannot link two.
LINK_MARGIN = 0.15  # m


class Segmentation(NamedTuple):
    ids: Array  # (N,): each point's cluster, from 0, or -1 for ground, specks and missing returns
    objectness: Array  # (N,): the network's probability that it is part of a road user; NaN with no network


class Segmenter:
    """Gives each point of a scan a cluster ID. It keeps no state between scans.

    Each method takes a `placement` for a cloud that is not in the sensor's frame, or a sensor that moves on its robot.
    """

    @arguments_from(SegmenterSettings)
    def __init__(self, settings: SegmenterSettings) -> None:
        self.settings = settings
        self._grid = PolarGrid(settings.cell_size, settings.max_range)
        self._network = None
        if settings.model != NO_MODEL:
            # Imported here, since clustering by geometry alone needs no PyTorch.
            from pcn_ros.lidar.segmentation.road_users import RoadUserSegmenter

            self._network = RoadUserSegmenter(settings.model, settings.device)

    def label(self, points: Array, placement: Placement | None = None) -> Array:
        """The cluster IDs, (N,), of (N, 3) points: 0 and up, or -1 for ground, specks and missing returns."""
        return self.segment(points, placement).ids

    def segment(self, points: Array, placement: Placement | None = None) -> Segmentation:
        """What `label` gives, and how likely each point is to be part of a road user."""
        points = _as_points(points)
        ids = np.full(len(points), NO_CLUSTER, np.int32)
        objectness = np.full(len(points), 0 if self._network else np.nan, np.float32)
        usable, (x, y, z) = self._level_and_crop(points, Mount(self.settings, placement))
        if len(usable) == 0:
            return Segmentation(ids, objectness)
        heights = height_over_ground(x, y, z)
        raised = np.flatnonzero(heights > self.settings.ground_clearance)
        obstacles = self._segment_obstacles(np.stack([x[raised], y[raised], heights[raised]], dtype=np.float32))
        indices = usable[raised]
        ids[indices] = drop_small_clusters(obstacles.ids, self.settings.min_points)
        objectness[indices] = obstacles.objectness
        return Segmentation(ids, objectness)

    def step(self, cloud: Array, keep_all: bool = False, placement: Placement | None = None) -> Array:
        """A cloud's clustered points, with their `cluster_id` and objectness. `keep_all` keeps the others, as -1."""
        cloud = as_cloud(cloud)
        segmentation = self.segment(points_of(cloud), placement)
        return self._with_ids(cloud, segmentation) if keep_all else self._clustered_points(cloud, segmentation)

    def split(self, cloud: Array, placement: Placement | None = None) -> tuple[Array, Array]:
        """The cloud that `step` gives, and an x y z cloud of the other returns, such as the ground and specks."""
        cloud = as_cloud(cloud)
        points = points_of(cloud)
        segmentation = self.segment(points, placement)
        unclustered = np.flatnonzero((segmentation.ids == NO_CLUSTER) & is_measured(points))
        ground = np.stack([coordinate.take(unclustered) for coordinate in points.T], axis=1)
        return self._clustered_points(cloud, segmentation), from_columns(ground, XYZ)

    def warm_up(self) -> None:
        """Load and compile the network's kernels, which would delay the first scans."""
        if self._network:
            self._network.warm_up()

    def _level_and_crop(self, points: Array, mount: Mount) -> tuple[Array, list[Array]]:
        """Of (N, 3) points, find the U that are measured, within `max_range` and clear of the robot.

        Return their (U,) indices, and their x, y and z in the level frame, (U,) each.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            cloud_xyz = np.ascontiguousarray(points.T, np.result_type(points, np.float32))
            xyz = mount.points_to_level(cloud_xyz).astype(np.float32, copy=False)
            x, y, z = xyz
            in_range = x * x + y * y + z * z < self.settings.max_range**2
            is_clear = mount.is_clear_of_robot(xyz)
        usable = np.flatnonzero(in_range & is_clear & is_measured(cloud_xyz.T))
        if len(usable) == len(points):
            return usable, [x, y, z]
        return usable, [x[usable], y[usable], z[usable]]

    def _segment_obstacles(self, obstacles: Array) -> Segmentation:
        """Of (3, N) points given as x, y and height above the ground. IDs may have gaps."""
        if not self._network:
            return Segmentation(self._cluster(obstacles), np.full(obstacles.shape[1], np.nan))
        ids, objectness = self._network.label(*obstacles)
        others = np.flatnonzero(ids == NO_CLUSTER)
        other_ids = self._cluster(obstacles.take(others, axis=1))
        ids[others] = np.where(other_ids == NO_CLUSTER, NO_CLUSTER, other_ids + ids.max(initial=0) + 1)
        return Segmentation(ids, objectness)

    def _cluster(self, obstacles: Array) -> Array:
        """The same points' cluster IDs, (N,), by geometry alone."""
        x, y, heights = obstacles
        can_link = heights > self.settings.ground_clearance + LINK_MARGIN
        return self._grid.cluster(np.arctan2(y, x), np.sqrt(x * x + y * y), heights, can_link)

    def _clustered_points(self, cloud: Array, segmentation: Segmentation) -> Array:
        clustered = np.flatnonzero(segmentation.ids != NO_CLUSTER)
        kept = Segmentation(segmentation.ids[clustered], segmentation.objectness[clustered])
        return self._with_ids(take_points(cloud, clustered), kept)

    def _with_ids(self, cloud: Array, segmentation: Segmentation) -> Array:
        added = {"cluster_id": segmentation.ids}
        if self._network:
            added[OBJECTNESS_FIELD] = segmentation.objectness
        labelled = with_fields(
            cloud, {name: values.dtype for name, values in added.items()}, dropped=[OBJECTNESS_FIELD]
        )
        for name, values in added.items():
            labelled[name] = values
        return labelled


def _as_points(points: Array) -> Array:
    if np.ndim(points) != 2 or np.shape(points)[1] != 3:
        raise InputError(f"points must be an (N, 3) array, not one of shape {np.shape(points)}")
    POINTS.check(len(points))
    return np.asarray(points)
