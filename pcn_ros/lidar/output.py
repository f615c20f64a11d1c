"""The pipeline's last step: pack the measured and the generated points into one cloud, in the input's frame."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.cloud import OBJECTNESS_FIELD, XYZ, Scan, field_names, with_fields
from pcn_ros.geometry import Array, transform_points
from pcn_ros.lidar.mount import Mount
from pcn_ros.lidar.objects import UNTRACKED, ClusterLabels, Estimates, Objects
from pcn_ros.lidar.preparation import PreparedScan
from pcn_ros.nn.road.views import MAX_SPAN

# These follow x, y, z and cluster_id, which keep the input's types.
RESULT_FIELDS: dict[str, np.dtype] = {
    "track_id": np.dtype("i4"),
    "class_id": np.dtype("u1"),
    "confidence": np.dtype("f4"),
    "generated": np.dtype("u1"),
}
# A cluster with more than this share of the clustered points is probably a scan that was never segmented.
WHOLE_SCAN_SHARE = 0.9


@dataclass(frozen=True)
class Result:
    """One completed scan, in the input's frame, and its M completed objects. What is unknown is NaN."""

    scan: Scan  # every measured point in the input's order, then the generated points, object by object
    frame: str  # of the objects: the input's, until `in_frame` moves them
    cluster_ids: Array  # (M,)
    track_ids: Array  # (M,): -1 when untracked
    class_ids: Array  # (M,)
    confidence: Array  # (M,)
    boxes: Array  # (M, 7): x y z of the centre, length, width, height, yaw
    orientations: Array  # (M, 4): quaternions x y z w. Unlike a box's yaw, they hold the tilt of a tilted sensor.
    velocities: Array  # (M, 3): relative to the sensor
    ground_velocities: Array  # (M, 3): over the ground
    ages: Array  # (M,): seconds since its track began
    covariances: Array  # (M, 6, 6): of the centre, and of rotations about x, y and z, as in PoseWithCovariance
    velocity_covariances: Array  # (M, 3, 3)
    advice: str  # what to change if the input looks wrongly grouped; otherwise empty

    def in_frame(self, frame: str, pose: Array) -> "Result":
        """The same, with the objects in another frame, in which their present one has this (4, 4) pose."""
        rotation = pose[:3, :3]
        both_rotations = np.kron(np.eye(2), rotation)
        orientations = _rotate_quaternions(rotation, self.orientations)
        return replace(
            self,
            frame=frame,
            boxes=np.column_stack([transform_points(pose, self.boxes[:, :3]), self.boxes[:, 3:6], _yaws(orientations)]),
            orientations=orientations,
            velocities=self.velocities @ rotation.T,
            ground_velocities=self.ground_velocities @ rotation.T,
            covariances=both_rotations @ self.covariances @ both_rotations.T,
            velocity_covariances=rotation @ self.velocity_covariances @ rotation.T,
        )


def pack_result(
    scan: PreparedScan,
    estimates: Estimates,
    labels: ClusterLabels,
    objects: Objects,
    surfaces: Array,
    mount: Mount,
    stamp: int,
    frame: str,
) -> Result:
    """Gather the outputs of the other steps. `surfaces` is (M, points, 3), in the level frame like `objects`."""
    cloud = _pack_cloud(scan, labels, objects.cluster_indices, mount.points_to_cloud(surfaces))
    half_yaws = objects.boxes[:, 6] / 2
    in_level_frame = Result(
        scan=Scan(cloud, stamp, frame, finite=True),
        frame="",
        cluster_ids=scan.cluster_ids[objects.cluster_indices],
        track_ids=labels.track_ids[objects.cluster_indices],
        class_ids=labels.class_ids[objects.cluster_indices],
        confidence=labels.confidence[objects.cluster_indices],
        boxes=objects.boxes,
        orientations=np.outer(np.sin(half_yaws), (0, 0, 1, 0)) + np.outer(np.cos(half_yaws), (0, 0, 0, 1)),
        velocities=objects.velocities,
        ground_velocities=objects.ground_velocities,
        ages=objects.ages,
        covariances=objects.covariances,
        velocity_covariances=objects.velocity_covariances,
        advice=_grouping_advice(scan, estimates.is_too_large),
    )
    return in_level_frame.in_frame(frame, mount.level_in_cloud)


def _rotate_quaternions(rotation: Array, quaternions: Array) -> Array:
    """Apply a (3, 3) rotation to (M, 4) orientations. SciPy before 1.15 cannot hold an empty set of rotations."""
    x, y, z, w = Rotation.from_matrix(rotation).as_quat()
    return np.asarray(quaternions @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]]))


def _yaws(quaternions: Array) -> Array:
    """(M,): the headings of (M, 4) orientations, as seen along z."""
    x, y, z, w = quaternions.T
    return np.asarray(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


def _pack_cloud(scan: PreparedScan, labels: ClusterLabels, cluster_indices: Array, surfaces: Array) -> Array:
    """The measured points, then the (M, points, 3) surfaces of the clusters with these (M,) indices."""
    object_count, points_per_object, _ = surfaces.shape
    added_fields = {"cluster_id": scan.point_ids.dtype, **RESULT_FIELDS}
    consumed_fields = {OBJECTNESS_FIELD}
    if scan.id_field in added_fields:
        consumed_fields.add(scan.id_field)
    cloud = with_fields(scan.cloud, added_fields, object_count * points_per_object, dropped=consumed_fields)
    # Both are views into `cloud`.
    measured = cloud[: len(scan.cloud)]
    generated = cloud[len(scan.cloud) :].reshape(object_count, points_per_object)

    measured["cluster_id"] = scan.point_ids
    measured["track_id"] = UNTRACKED  # for the points that are in no cluster

    generated["x"], generated["y"], generated["z"] = surfaces.transpose(2, 0, 1)
    generated["cluster_id"] = scan.cluster_ids[cluster_indices, None]
    generated["generated"] = 1

    cluster_values = {"track_id": labels.track_ids, "class_id": labels.class_ids, "confidence": labels.confidence}
    for name, values in cluster_values.items():
        measured[name][scan.point_indices] = scan.clusters.per_point(values)
        generated[name] = values[cluster_indices, None]

    # Another segmenter's ID field is filled in too, so that its consumers can group the generated points.
    if scan.id_field and scan.id_field not in (*XYZ, *added_fields, *consumed_fields):
        first_points = scan.point_indices[scan.clusters.starts[cluster_indices]]
        generated[scan.id_field] = scan.cloud[scan.id_field][first_points, None]
    return cloud


def _grouping_advice(scan: PreparedScan, too_large: Array) -> str:
    """What to change, if the (K,) mask `too_large` suggests that the IDs are not cluster IDs."""
    is_suspect = too_large
    if scan.id_field == "cluster_id":
        # A true cluster may be a long wall, so here it must also hold nearly all the points.
        counts = scan.clusters.counts
        is_suspect = too_large & (counts > WHOLE_SCAN_SHARE * counts.sum())
    if not is_suspect.any():
        return ""
    subject = f"a group of points with one '{scan.id_field}'" if scan.id_field else "a cloud with no cluster IDs"
    return (
        f"{subject} is over {MAX_SPAN:g} m across, too large for one object, so it is passed on as it is. "
        f"Its fields are {', '.join(field_names(scan.cloud))}. Set id_field to the one that holds cluster IDs and "
        "ignore_ids to the ground's, or segment the scan first"
    )
