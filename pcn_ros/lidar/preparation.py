"""The pipeline's first step: drop missing returns, level the points, and group them by cluster ID."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcn_ros.cloud import OBJECTNESS_FIELD, as_cloud, field_names, points_of, take_points
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, group_by, is_measured
from pcn_ros.lidar.mount import Mount
from pcn_ros.settings import PipelineSettings

MAX_COORDINATE = 1e9  # m. Arithmetic on points further away would overflow, so they are only passed on.
DEFAULT_ID_FIELDS = ("cluster_id", "label")  # in order of preference


class LevelPoints(NamedTuple):
    xyz: Array  # (3, N), in the level frame
    is_usable: Array  # (N,): False for a point on the robot, a non-finite one, or one past MAX_COORDINATE

    def usable_xyz(self) -> Array:
        if self.is_usable.all():
            return self.xyz
        return self.xyz.compress(self.is_usable, axis=1)


@dataclass(frozen=True)
class PreparedScan:
    """N measured points, of which C belong to K clusters."""

    cloud: Array  # (N,): the input, less its missing returns
    id_field: str  # the field that holds the cluster IDs; empty if the whole cloud is one object
    point_ids: Array  # (N,): each point's cluster ID
    clusters: Clusters  # in the level frame
    cluster_ids: Array  # (K,), ascending
    point_indices: Array  # (C,): the index in `cloud` of each point of `clusters`
    objectness: Array  # (K,): the segmenter's probability that each cluster is a road user; NaN if it gave none
    ground: Array  # (3, G): the returns that are in no cluster, in the level frame


def prepare_scan(
    cloud: Array, ground: Array | None, one_object: bool, settings: PipelineSettings, mount: Mount
) -> PreparedScan:
    """Check a user's cloud and group it into clusters. With `one_object`, any IDs in it are not used.

    `ground` is a cloud of the other returns. Points with an ignored ID count as ground too.
    """
    cloud, points = _drop_missing_returns(as_cloud(cloud))
    id_field = "" if one_object else _choose_id_field(cloud, settings.id_field)
    point_ids = _read_ids(cloud, id_field)
    level_points = to_level_frame(points, mount)

    is_ignored = np.isin(point_ids, settings.ignore_ids) | np.isnan(point_ids)
    clustered = np.flatnonzero(level_points.is_usable & ~is_ignored)
    grouping = group_by(point_ids[clustered])
    point_indices = clustered[grouping.order]
    clusters = Clusters(level_points.xyz.take(point_indices, axis=1), grouping.counts)
    objectness = _read_objectness(cloud, point_indices, clusters) if id_field else np.full(len(clusters), np.nan)

    ground_xyz = level_points.xyz.take(np.flatnonzero(level_points.is_usable & is_ignored), axis=1)
    if ground is not None:
        _, ground_points = _drop_missing_returns(as_cloud(ground))
        ground_xyz = np.hstack([ground_xyz, to_level_frame(ground_points, mount).usable_xyz()])
    return PreparedScan(cloud, id_field, point_ids, clusters, grouping.ids, point_indices, objectness, ground_xyz)


def to_level_frame(points: Array, mount: Mount) -> LevelPoints:
    """Transform (N, 3) points from the cloud's frame, and mark those that can be used."""
    with np.errstate(over="ignore", invalid="ignore"):
        xyz = mount.points_to_level(points.T)
        in_range = np.abs(xyz).max(axis=0) < MAX_COORDINATE
        return LevelPoints(xyz, mount.is_clear_of_robot(xyz) & in_range)


def _drop_missing_returns(cloud: Array) -> tuple[Array, Array]:
    """The cloud of the measured points, and their (N, 3) coordinates."""
    points = points_of(cloud)
    measured = np.flatnonzero(is_measured(points))
    if len(measured) == len(cloud):
        return cloud, points
    # Taking from the transpose keeps each coordinate contiguous.
    return take_points(cloud, measured), points.T.take(measured, axis=1).T


def _choose_id_field(cloud: Array, requested: str) -> str:
    names = field_names(cloud)
    if not requested:
        return next((name for name in DEFAULT_ID_FIELDS if name in names), "")
    if requested not in names:
        raise InputError(f"id_field is '{requested}', but the cloud's fields are {', '.join(names)}")
    return requested


def _read_objectness(cloud: Array, point_indices: Array, clusters: Clusters) -> Array:
    """Each cluster's mean, (K,). Values that are not probabilities are not used."""
    if OBJECTNESS_FIELD in field_names(cloud) and cloud.dtype[OBJECTNESS_FIELD].kind == "f" and len(clusters):
        values = cloud[OBJECTNESS_FIELD][point_indices]
        if values.min() >= 0 and values.max() <= 1:
            return clusters.means(values)
    return np.full(len(clusters), np.nan)


def _read_ids(cloud: Array, id_field: str) -> Array:
    """Each point's cluster ID, (N,). The field's type is kept, except that small integers become int32."""
    if not id_field:
        return np.zeros(len(cloud), np.int32)
    ids = cloud[id_field].astype(cloud.dtype[id_field].newbyteorder("="))
    if id_field in ("rgb", "rgba") and ids.dtype == np.float32:
        # PCL packs a colour into the bits of a float, and many such floats are NaN.
        return ids.view(np.uint32)
    if ids.dtype.kind != "f" and ids.itemsize < 4:
        return ids.astype(np.int32)
    return ids
