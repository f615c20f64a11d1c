"""From a cloud of clusters to a cloud of whole objects. The node and the command line both call this."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pcn_ros.cloud import XYZ, Scan, as_cloud, field_names, points_of, take_points, with_fields
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, group_by, is_measured
from pcn_ros.lidar.completer import Completer
from pcn_ros.lidar.free_space import clear_free_space
from pcn_ros.lidar.mount import Mount
from pcn_ros.lidar.objects import UNTRACKED, Estimates, place, untracked
from pcn_ros.lidar.segmentation.ground import lift_to_usual_height
from pcn_ros.lidar.tracking.association import outside
from pcn_ros.lidar.tracking.tracker import Tracker
from pcn_ros.nn.road.views import MAX_SPAN
from pcn_ros.settings import CompleterSettings, PipelineSettings

# Arithmetic on points further off would overflow. They are passed on.
FURTHEST = 1e9
ID_FIELDS = ("cluster_id", "label")
RESULT_FIELDS: dict[str, np.dtype] = {
    "track_id": np.dtype("i4"),
    "class_id": np.dtype("u1"),
    "confidence": np.dtype("f4"),
    "generated": np.dtype("u1"),
}


@dataclass(frozen=True)
class Result:
    """`scan` holds every measured point in the input's order, then the generated ones, object by object."""

    scan: Scan
    cluster_ids: Array  # of the completed objects, like all but the last below
    track_ids: Array
    class_ids: Array
    confidence: Array
    boxes: Array
    orientations: Array  # quaternions x y z w. They say more than a box's yaw when the sensor is tilted.
    velocities: Array  # relative to the sensor; NaN when untracked, or when the stamps stand still
    advice: str  # what to change, when the input looks wrongly grouped


class Pipeline:
    """Completes one cloud of clusters after another. The arguments are the fields of `PipelineSettings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = PipelineSettings.checked(**settings)
        self.completer, self._mount = Completer(**self.settings.of(CompleterSettings)), Mount(self.settings)
        self.tracker = Tracker(self.completer.threshold, self.settings.points)

    def step(
        self, cloud: Array, stamp: int = 0, frame: str = "", one_object: bool = False, ground: Array | None = None
    ) -> Result:
        """Complete a cloud, whose `stamp` is in nanoseconds. With `one_object`, any IDs in it are not used.

        `ground` is a cloud of the same scan's other returns. It only shows where space is free.
        """
        if not isinstance(stamp, Real) or stamp % 1:
            raise InputError(f"stamp must be a whole number of nanoseconds, not {stamp!r}")
        cloud, stamp = as_cloud(cloud), int(stamp)
        points, mount = points_of(cloud), self._mount
        measured = np.flatnonzero(is_measured(points))
        if len(measured) < len(cloud):
            cloud, points = take_points(cloud, measured), points.T.take(measured, axis=1).T
        id_field = "" if one_object else self._id_field(cloud)
        ids = _read_ids(cloud, id_field)
        xyz, usable = self._levelled(points)
        wanted = np.flatnonzero(usable & ~np.isin(ids, self.settings.ignore_ids) & ~np.isnan(ids))
        cluster_ids, order, counts = group_by(ids[wanted])
        self.completer.check_limits(counts)
        members = wanted[order]

        clusters = Clusters(xyz.take(members, axis=1), counts)
        found = self.completer.estimate(clusters, lift_to_usual_height(clusters))
        if id_field:
            # Among a scan's clusters, what stands round the sensor is the robot itself.
            found = found.declining(outside(found.boxes, np.zeros(3)) < 0)
        labels, objects = self.tracker.step(clusters, found, stamp, frame) if self.settings.track else untracked(found)
        surfaces = place(objects.shapes, objects.boxes)
        beams = [(xyz, usable)] + ([] if ground is None else [self._levelled(points_of(as_cloud(ground)))])
        clear_free_space(surfaces, [each if kept.all() else each.compress(kept, axis=1) for each, kept in beams])

        rows = with_fields(cloud, {"cluster_id": ids.dtype, **RESULT_FIELDS}, surfaces[..., 0].size, replaces=id_field)
        seen, made = rows[: len(cloud)], rows[len(cloud) :].reshape(surfaces.shape[:2])
        seen["track_id"], seen["cluster_id"] = UNTRACKED, ids
        columns = {"track_id": labels.track_ids, "class_id": labels.class_ids, "confidence": labels.confidence}
        for name, values in columns.items():
            seen[name][members], made[name] = clusters.per_point(values), values[objects.rows, None]
        made["cluster_id"], made["generated"] = cluster_ids[objects.rows, None], 1
        made["x"], made["y"], made["z"] = mount.points_to_cloud(surfaces).transpose(2, 0, 1)
        if id_field and id_field not in (*XYZ, "cluster_id", *RESULT_FIELDS):
            made[id_field] = cloud[id_field][members[clusters.starts[objects.rows]], None]
        return Result(
            Scan(rows, stamp, frame, finite=True),
            cluster_ids=cluster_ids[objects.rows],
            track_ids=labels.track_ids[objects.rows],
            class_ids=labels.class_ids[objects.rows],
            confidence=labels.confidence[objects.rows],
            boxes=mount.boxes_to_cloud(objects.boxes),
            orientations=mount.orientations(objects.boxes[:, 6]),
            velocities=mount.vectors_to_cloud(objects.velocities),
            advice=_advice(cloud, id_field, found, counts),
        )

    def _levelled(self, points: Array) -> tuple[Array, Array]:
        """(3, N) points about the level sensor, and which of them can be used."""
        with np.errstate(over="ignore", invalid="ignore"):
            xyz = self._mount.levelled(points.T)
            return xyz, self._mount.clear_of_robot(xyz) & (np.abs(xyz).max(axis=0) < FURTHEST)

    def _id_field(self, cloud: Array) -> str:
        chosen = self.settings.id_field
        if chosen and chosen not in field_names(cloud):
            raise InputError(f"id_field is '{chosen}', but the cloud's fields are {', '.join(field_names(cloud))}")
        return chosen or next((name for name in ID_FIELDS if name in field_names(cloud)), "")


def _read_ids(cloud: Array, id_field: str) -> Array:
    """IDs in their own type, with small integers widened."""
    if not id_field:
        return np.zeros(len(cloud), np.int32)
    ids = cloud[id_field].astype(cloud.dtype[id_field].newbyteorder("="))
    if id_field in ("rgb", "rgba") and ids.dtype == np.float32:
        return ids.view(np.uint32)
    return ids.astype(np.int32) if ids.dtype.kind != "f" and ids.itemsize < 4 else ids


def _advice(cloud: Array, id_field: str, found: Estimates, counts: Array) -> str:
    # A true cluster may be a long wall, so under `cluster_id` only a lone giant is suspect.
    suspect = found.too_large & (counts > 0.9 * counts.sum() if id_field == "cluster_id" else True)
    if not suspect.any():
        return ""
    cause = f"a group of points with one '{id_field}'" if id_field else "a cloud with no cluster IDs"
    return (
        f"{cause} is over {MAX_SPAN:g} m across, too large for one object, so it is passed on as it is. "
        f"Its fields are {', '.join(field_names(cloud))}. Set id_field to the one that holds cluster IDs and "
        "ignore_ids to the ground's, or segment the scan first"
    )
