"""What RViz draws of a result: boxes, labels, and the generated points in their class's colour."""

from dataclasses import replace

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.classes import CLASSES, COLOURS
from pcn_ros.cloud import XYZ, Scan
from pcn_ros.geometry import box_edges
from pcn_ros.io.pointcloud2 import header
from pcn_ros.lidar.objects import UNTRACKED
from pcn_ros.lidar.pipeline import Result
from pcn_ros.ros.messages import colour_message, message_type

LINE_WIDTH, TEXT_HEIGHT = 0.04, 0.55
TEXT_SCALE = Vector3(x=0.3 * TEXT_HEIGHT, z=TEXT_HEIGHT)  # x is the width of a space
# RViz reads a colour from the bits of a float32 field.
PACKED_COLOURS = (np.array(COLOURS) @ (1 << 16, 1 << 8, 1)).astype(np.uint32).view(np.float32)


def box_markers(result: Result) -> MarkerArray:
    """The first marker deletes the last scan's, which RViz would otherwise keep."""
    stamped = header(result.scan.stamp, result.scan.frame, message_type)
    markers = [Marker(header=stamped, action=Marker.DELETEALL)]
    axes = Rotation.from_quat(result.orientations).as_matrix() if len(result.boxes) else np.zeros((0, 3, 3))
    tops = result.boxes[:, :3] + axes[..., 2] * (result.boxes[:, 5:6] / 2 + TEXT_HEIGHT)
    rows = zip(result.class_ids, result.confidence, tops.tolist(), box_edges(result.boxes, axes), strict=True)
    for number, (class_id, confidence, (x, y, z), edges) in enumerate(rows):
        common = {"header": stamped, "id": number, "color": colour_message(COLOURS[class_id])}
        ends = [Point(x=x, y=y, z=z) for x, y, z in edges.reshape(-1, 3).tolist()]
        above = Pose(position=Point(x=x, y=y, z=z))
        text = f"{CLASSES[class_id]} {confidence:.0%}"
        if result.track_ids[number] != UNTRACKED:
            text += f" #{result.track_ids[number]}"
        markers += [
            Marker(ns="boxes", type=Marker.LINE_LIST, points=ends, scale=Vector3(x=LINE_WIDTH), **common),
            Marker(ns="labels", type=Marker.TEXT_VIEW_FACING, text=text, pose=above, scale=TEXT_SCALE, **common),
        ]
    return MarkerArray(markers=markers)


def coloured_points(completed: Scan) -> Scan:
    """The generated points alone: RViz can colour a cloud by a field, but cannot filter it by one."""
    made = completed.rows[len(completed.rows) - np.count_nonzero(completed.rows["generated"]) :]
    rows = np.empty(len(made), [(name, "f4") for name in (*XYZ, "rgb")])
    for axis in XYZ:
        rows[axis] = made[axis]
    rows["rgb"] = PACKED_COLOURS[made["class_id"]]
    return replace(completed, rows=rows)
