"""A result's objects in the forms that a planner reads: vision_msgs detections, a cloud of velocities, and JSON."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.cloud import XYZ, Scan
from pcn_ros.geometry import Array
from pcn_ros.io.pointcloud2 import MessageTypeLookup, make_header
from pcn_ros.io.transforms import xyz_message
from pcn_ros.lidar.objects import UNTRACKED
from pcn_ros.lidar.output import Result

DETECTIONS_TYPE = "vision_msgs/msg/Detection3DArray"
VELOCITY_FIELDS = ("vx", "vy", "vz")
GROUND_VELOCITY_FIELDS = ("ground_vx", "ground_vy", "ground_vz")
VELOCITY_COVARIANCE_FIELDS = ("cov_vx_vx", "cov_vx_vy", "cov_vx_vz", "cov_vy_vy", "cov_vy_vz", "cov_vz_vz")
MAX_FLOAT32_COORDINATE = 10_000.0  # m, where its step is a millimetre
JSON_DECIMALS = 5


def detections(result: Result, types: MessageTypeLookup) -> Any:
    """A Detection3DArray with one detection for each object. `types` looks up a message class by its name."""
    scan_header = make_header(result.scan.stamp, result.frame, types)
    messages = [_detection(result, index, scan_header, types) for index in range(len(result.boxes))]
    return types(DETECTIONS_TYPE)(header=scan_header, detections=messages)


def velocities(result: Result) -> Scan:
    """A cloud with one point for each object: its box's centre, with its motion."""
    is_moved = result.frame != result.scan.frame
    # A fixed frame's origin may be too far away for float32.
    needs_float64 = is_moved and np.abs(result.boxes[:, :3]).max(initial=0) > MAX_FLOAT32_COORDINATE
    coordinates = result.boxes[:, :3].astype(float if needs_float64 else result.scan.rows.dtype["x"])
    first_axes, second_axes = np.triu_indices(3)
    velocity_covariances = result.velocity_covariances[:, first_axes, second_axes]
    columns = {
        **dict(zip(XYZ, coordinates.T, strict=True)),
        **_float32_columns(VELOCITY_FIELDS, result.velocities),
        "track_id": result.track_ids.astype("i4"),
        **_float32_columns(GROUND_VELOCITY_FIELDS, result.ground_velocities),
        "age": result.ages.astype("f4"),
        **_float32_columns(VELOCITY_COVARIANCE_FIELDS, velocity_covariances),
    }
    cloud = np.rec.fromarrays(list(columns.values()), [(name, values.dtype) for name, values in columns.items()])
    return replace(result.scan, rows=np.asarray(cloud), frame=result.frame)


def _float32_columns(names: tuple[str, ...], table: Array) -> dict[str, Array]:
    return dict(zip(names, table.T.astype("f4"), strict=True))


def json_line(result: Result, number: int) -> str:
    """One line of JSON for the scan with this number."""
    objects = [
        {
            "track_id": int(result.track_ids[index]),
            "cluster_id": _to_json(result.cluster_ids[index]),
            "label": CLASSES[result.class_ids[index]],
            "class_id": int(result.class_ids[index]),
            "confidence": _to_json(result.confidence[index]),
            "box": _to_json(result.boxes[index]),
            "orientation": _to_json(result.orientations[index]),
            "velocity": _to_json(result.velocities[index]),
            "ground_velocity": _to_json(result.ground_velocities[index]),
            "age": _to_json(result.ages[index]),
            "covariance": _to_json(result.covariances[index].ravel()),
            "velocity_covariance": _to_json(result.velocity_covariances[index].ravel()),
        }
        for index in range(len(result.boxes))
    ]
    return json.dumps({"scan": number, "stamp": result.scan.stamp, "frame": result.frame, "objects": objects})


def _detection(result: Result, index: int, scan_header: Any, types: MessageTypeLookup) -> Any:
    """The Detection3D of one object."""
    box = result.boxes[index]
    track_id = result.track_ids[index]
    pose = types("geometry_msgs/msg/Pose")(
        position=xyz_message("Point", box[:3], types),
        orientation=xyz_message("Quaternion", result.orientations[index], types),
    )
    hypothesis = types("vision_msgs/msg/ObjectHypothesis")(
        class_id=CLASSES[result.class_ids[index]], score=float(result.confidence[index])
    )
    # In ROS, a covariance of zeros means that it is unknown.
    covariance = np.nan_to_num(result.covariances[index].ravel())
    pose_with_covariance = types("geometry_msgs/msg/PoseWithCovariance")(pose=pose, covariance=covariance)
    return types("vision_msgs/msg/Detection3D")(
        header=scan_header,
        results=[types("vision_msgs/msg/ObjectHypothesisWithPose")(hypothesis=hypothesis, pose=pose_with_covariance)],
        bbox=types("vision_msgs/msg/BoundingBox3D")(center=pose, size=xyz_message("Vector3", box[3:6], types)),
        id="" if track_id == UNTRACKED else str(track_id),
    )


def _to_json(values: Array) -> Any:
    """A scalar or an array as plain numbers. It is None if any value is not finite, since JSON has no NaN."""
    if values.dtype.kind != "f":
        return values.tolist()
    if not np.isfinite(values).all():
        return None
    return values.astype(float).round(JSON_DECIMALS).tolist()
