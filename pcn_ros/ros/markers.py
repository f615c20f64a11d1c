"""What RViz draws of a result: boxes, labels, and the generated points in their class's colour."""

from dataclasses import replace

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.classes import CLASSES, COLOURS
from pcn_ros.cloud import XYZ, Scan
from pcn_ros.geometry import Array, box_edges
from pcn_ros.io.pointcloud2 import make_header
from pcn_ros.lidar.objects import UNTRACKED
from pcn_ros.lidar.pipeline import Result
from pcn_ros.ros.messages import colour_message, message_type, point_messages

LINE_WIDTH = 0.04  # metres
TEXT_HEIGHT = 0.55  # metres
TEXT_COLOUR = (255, 255, 255)  # no class has it, so a label stands out from the points behind it
TEXT_SCALE = Vector3(x=0.3 * TEXT_HEIGHT, z=TEXT_HEIGHT)  # x is the width of a space
# RViz reads a colour as 0x00RRGGBB from the bits of a float32 field.
PACKED_COLOURS = (np.array(COLOURS) @ (1 << 16, 1 << 8, 1)).astype(np.uint32).view(np.float32)


def box_markers(result: Result) -> MarkerArray:
    """A box and a label for each object. The first marker deletes the last scan's, which RViz would otherwise keep."""
    scan_header = make_header(result.scan.stamp, result.frame, message_type)
    rotations = _rotation_matrices(result.orientations)
    edges = box_edges(result.boxes, rotations)
    label_positions = _label_positions(result.boxes, rotations)

    markers = [Marker(header=scan_header, action=Marker.DELETEALL)]
    for index, class_id in enumerate(result.class_ids):
        shared_fields = {"header": scan_header, "id": index}
        line_ends = point_messages(edges[index].reshape(-1, 3))
        box = Marker(
            ns="boxes",
            type=Marker.LINE_LIST,
            points=line_ends,
            scale=Vector3(x=LINE_WIDTH),
            color=colour_message(COLOURS[class_id]),
            **shared_fields,
        )
        label = Marker(
            ns="labels",
            type=Marker.TEXT_VIEW_FACING,
            text=_label_text(class_id, result.confidence[index], result.track_ids[index]),
            pose=Pose(position=label_positions[index]),
            scale=TEXT_SCALE,
            color=colour_message(TEXT_COLOUR),
            **shared_fields,
        )
        markers += [box, label]
    return MarkerArray(markers=markers)


def coloured_generated_points(completed: Scan) -> Scan:
    """The generated points alone, as x y z rgb. RViz can colour a cloud by a field, but cannot filter it by one."""
    # The generated points come after all the measured ones.
    measured_count = len(completed.rows) - np.count_nonzero(completed.rows["generated"])
    generated = completed.rows[measured_count:]
    coloured = np.empty(len(generated), [(name, "f4") for name in (*XYZ, "rgb")])
    for axis in XYZ:
        coloured[axis] = generated[axis]
    coloured["rgb"] = PACKED_COLOURS[generated["class_id"]]
    return replace(completed, rows=coloured)


def _rotation_matrices(quaternions: Array) -> Array:
    """(M, 4) to (M, 3, 3). Older versions of SciPy refuse an empty array."""
    return Rotation.from_quat(quaternions).as_matrix() if len(quaternions) else np.zeros((0, 3, 3))


def _label_positions(boxes: Array, rotations: Array) -> list[Point]:
    """A point just above each of (M, 7) boxes."""
    centres = boxes[:, :3]
    heights = boxes[:, 5:6]
    up_axes = rotations[..., 2]
    return point_messages(centres + up_axes * (heights / 2 + TEXT_HEIGHT))


def _label_text(class_id: int, confidence: float, track_id: int) -> str:
    text = f"{CLASSES[class_id]} {confidence:.0%}"
    return text if track_id == UNTRACKED else f"{text} #{track_id}"
