"""A result's objects as a planner takes them: vision_msgs detections, a cloud of velocities, and a line of JSON."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.cloud import XYZ, Scan
from pcn_ros.geometry import Array
from pcn_ros.io.pointcloud2 import Types, header
from pcn_ros.io.transforms import xyz_message
from pcn_ros.lidar.objects import UNTRACKED
from pcn_ros.lidar.pipeline import Result

DETECTIONS_TYPE = "vision_msgs/msg/Detection3DArray"
VELOCITY_FIELDS = ("vx", "vy", "vz")


def detections(result: Result, types: Types) -> Any:
    def vision(name: str, **fields: Any) -> Any:
        return types(f"vision_msgs/msg/{name}")(**fields)

    stamped, found = header(result.scan.stamp, result.scan.frame, types), []
    for row, (track_id, box) in enumerate(zip(result.track_ids, result.boxes, strict=True)):
        pose = types("geometry_msgs/msg/Pose")(
            position=xyz_message("Point", box[:3], types),
            orientation=xyz_message("Quaternion", result.orientations[row], types),
        )
        guess = vision(
            "ObjectHypothesisWithPose",
            hypothesis=vision(
                "ObjectHypothesis", class_id=CLASSES[result.class_ids[row]], score=float(result.confidence[row])
            ),
            pose=types("geometry_msgs/msg/PoseWithCovariance")(pose=pose, covariance=np.zeros(36)),
        )
        bounds = vision("BoundingBox3D", center=pose, size=xyz_message("Vector3", box[3:6], types))
        name = "" if track_id == UNTRACKED else str(track_id)
        found.append(vision("Detection3D", header=stamped, results=[guess], bbox=bounds, id=name))
    return types(DETECTIONS_TYPE)(header=stamped, detections=found)


def velocities(result: Result) -> Scan:
    """One point for each object, at its box's centre."""
    layout = [(name, result.scan.rows.dtype["x"]) for name in XYZ] + [(name, "f4") for name in VELOCITY_FIELDS]
    rows = np.rec.fromarrays(
        [*result.boxes.T[:3], *result.velocities.T, result.track_ids], [*layout, ("track_id", "i4")]
    )
    return replace(result.scan, rows=np.asarray(rows))


def json_line(result: Result, number: int) -> str:
    objects = [
        {
            "track_id": int(track_id),
            "cluster_id": _rounded(result.cluster_ids[row]),
            "label": CLASSES[result.class_ids[row]],
            "class_id": int(result.class_ids[row]),
            "confidence": _rounded(result.confidence[row]),
            "box": _rounded(result.boxes[row]),
            "orientation": _rounded(result.orientations[row]),
            "velocity": _rounded(result.velocities[row]),
        }
        for row, track_id in enumerate(result.track_ids)
    ]
    return json.dumps({"scan": number, "stamp": result.scan.stamp, "frame": result.scan.frame, "objects": objects})


def _rounded(values: Array) -> Any:
    """JSON has no NaN."""
    if values.dtype.kind != "f":
        return values.tolist()
    return values.astype(float).round(5).tolist() if np.isfinite(values).all() else None
