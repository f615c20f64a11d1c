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
JSON_DECIMALS = 5


def detections(result: Result, types: MessageTypeLookup) -> Any:
    """A Detection3DArray with one detection for each object. `types` looks up a message class by its name."""
    scan_header = make_header(result.scan.stamp, result.scan.frame, types)
    messages = [_detection(result, index, scan_header, types) for index in range(len(result.boxes))]
    return types(DETECTIONS_TYPE)(header=scan_header, detections=messages)


def velocities(result: Result) -> Scan:
    """A cloud with one point for each object: its box's centre, with vx, vy, vz and track_id."""
    coordinate_dtype = result.scan.rows.dtype["x"]
    dtype = [
        *((name, coordinate_dtype) for name in XYZ),
        *((name, "f4") for name in VELOCITY_FIELDS),
        ("track_id", "i4"),
    ]
    columns = [*result.boxes[:, :3].T, *result.velocities.T, result.track_ids]
    cloud = np.asarray(np.rec.fromarrays(columns, dtype))
    return replace(result.scan, rows=cloud)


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
        }
        for index in range(len(result.boxes))
    ]
    return json.dumps({"scan": number, "stamp": result.scan.stamp, "frame": result.scan.frame, "objects": objects})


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
    pose_with_covariance = types("geometry_msgs/msg/PoseWithCovariance")(pose=pose, covariance=np.zeros(36))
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
