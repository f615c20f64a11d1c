"""A part's analysis as messages."""

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.classes import FACE_COLOURS, GRASP_COLOURS
from pcn_ros.geometry import Array, face_normals, norm, plane_axes
from pcn_ros.ros.cdr import STAND_INS, with_points
from pcn_ros.ros.messages import colour_message
from pcn_ros.suction.analyse import Analysis
from pcn_ros.suction.grasps import Grasp


def _points(points: Array) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]


def tip_pose(grasp: Grasp) -> Pose:
    """+Z points into the part."""
    axes = np.vstack([plane_axes(grasp.approach[None])[0], grasp.approach])
    x, y, z, w = Rotation.from_matrix(axes.T).as_quat().tolist()
    return Pose(position=_points(grasp.position[None])[0], orientation=Quaternion(x=x, y=y, z=z, w=w))


def no_markers(header: Header) -> MarkerArray:
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def part_markers(part: Analysis, header: Header) -> bytes:
    """A serialised MarkerArray. Its markers replace all earlier ones."""
    markers = no_markers(header).markers
    # With no stamp they follow the part's frame, however late RViz starts.
    placed = {"header": Header(frame_id=header.frame_id), "frame_locked": True}
    # RViz works in float32, and shades a face that then has no area black.
    drawn = face_normals(part.vertices.astype(np.float32)[part.faces])[1] > 0
    whole, lists = Vector3(x=1.0, y=1.0, z=1.0), []
    for kind, (name, rgb) in enumerate(zip(("bad", "good"), FACE_COLOURS, strict=True)):
        if len(corners := part.faces[drawn & (part.good == kind)].ravel()):
            lists.append(part.vertices[corners])
            look = {"scale": whole, "color": colour_message(rgb)}
            markers.append(Marker(ns=name, type=Marker.TRIANGLE_LIST, points=STAND_INS, **look, **placed))
    length = 0.12 * float(norm(np.ptp(part.vertices, axis=0)))
    for rank, grasp in enumerate(part.grasps):
        ends = _points(np.stack([grasp.position - length * grasp.approach, grasp.position]))
        look = {
            "scale": Vector3(x=length / 25, y=length / 7, z=length / 4),
            "color": colour_message(GRASP_COLOURS[rank > 0]),
        }
        markers.append(Marker(ns="grasps", id=rank, type=Marker.ARROW, points=ends, **look, **placed))
    return with_points(MarkerArray(markers=markers), lists)
