"""From a cloud of clusters to a cloud of whole objects. The node and the command line both call this."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, group_by, is_measured
from pcn_ros.lidar.complete import Completer, Estimates
from pcn_ros.nn.view import MAX_SPAN
from pcn_ros.rows import XYZ, Scan, extended, names, pick, points_of
from pcn_ros.settings import CompleterSettings, PipelineSettings

UNTRACKED = -1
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
    class_ids: Array  # of the completed objects, like the next two
    confidence: Array
    boxes: Array
    advice: str  # what to change, when the input looks wrongly grouped


class Pipeline:
    def __init__(self, **settings: Any) -> None:
        self.settings = PipelineSettings.checked(**settings)
        self.completer = Completer(**self.settings.of(CompleterSettings))

    def step(self, cloud: Array, stamp: int = 0, frame: str = "", one_object: bool = False) -> Result:
        """Complete a structured array of points. With `one_object`, any IDs in it are not used."""
        points = points_of(cloud)
        measured = np.flatnonzero(is_measured(points))
        if len(measured) < len(cloud):
            cloud, points = pick(cloud, measured), points.T.take(measured, axis=1).T
        id_field = "" if one_object else self._id_field(cloud)
        ids = _read_ids(cloud, id_field)
        wanted = np.flatnonzero(~np.isin(ids, self.settings.ignore_ids) & ~np.isnan(ids))
        cluster_ids, order, counts = group_by(ids[wanted])
        members, origin = wanted[order], np.array(self.settings.sensor_origin)

        clusters = Clusters(points.T.take(members, axis=1) - origin[:, None], counts)
        found = self.completer.estimate(clusters)
        surfaces, objects = self.completer.generate(found), found.objects

        rows = extended(cloud, {"cluster_id": ids.dtype, **RESULT_FIELDS}, surfaces[..., 0].size, replaces=id_field)
        seen, made = rows[: len(cloud)], rows[len(cloud) :].reshape(surfaces.shape[:2])
        rows["track_id"], seen["cluster_id"] = UNTRACKED, ids
        for name, values in (("class_id", found.class_ids), ("confidence", found.confidence)):
            seen[name][members], made[name] = clusters.per_point(values), values[objects, None]
        made["cluster_id"], made["generated"] = cluster_ids[objects, None], 1
        for axis, name in enumerate(XYZ):
            made[name] = surfaces[..., axis]
            made[name] += origin[axis]
        if id_field and id_field not in (*XYZ, "cluster_id", *RESULT_FIELDS):
            made[id_field] = cloud[id_field][members[clusters.starts[objects]], None]

        boxes = found.boxes[objects] + np.append(origin, np.zeros(4))
        advice = _advice(cloud, id_field, found, counts)
        return Result(Scan(rows, stamp, frame), found.class_ids[objects], found.confidence[objects], boxes, advice)

    def _id_field(self, cloud: Array) -> str:
        chosen = self.settings.id_field
        if chosen and chosen not in names(cloud):
            raise InputError(f"id_field is '{chosen}', but the cloud's fields are {', '.join(names(cloud))}")
        return chosen or next((name for name in ID_FIELDS if name in names(cloud)), "")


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
        f"Its fields are {', '.join(names(cloud))}. Set id_field to the one that holds cluster IDs and "
        "ignore_ids to the ground's, or segment the scan first"
    )
