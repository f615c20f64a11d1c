"""A part's analysis as messages."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros.classes import FACE_COLOURS, GRASP_COLOURS
from pcn_ros.geometry import Array, face_normals, norm, plane_axes
from pcn_ros.ros.cdr import PLACEHOLDER_POINTS, serialise_markers
from pcn_ros.ros.messages import colour_message, point_messages
from pcn_ros.suction.analyse import Analysis
from pcn_ros.suction.grasps import Grasp

ARROW_LENGTH = 0.12  # as a share of the diagonal of the part's bounding box


def tip_pose(grasp: Grasp) -> Pose:
    """The pose of the cup's tip. +Z points into the part."""
    x_and_y_axes = plane_axes(grasp.approach[None])[0]
    rotation = np.vstack([x_and_y_axes, grasp.approach]).T
    x, y, z, w = Rotation.from_matrix(rotation).as_quat().tolist()
    (position,) = point_messages(grasp.position[None])
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def delete_all_markers(header: Header) -> MarkerArray:
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def part_markers(analysis: Analysis, header: Header) -> bytes:
    """A serialised MarkerArray of the faces and the grasps. Its markers replace all earlier ones."""
    # With no stamp, the markers follow the part's frame however late RViz starts.
    placement = {"header": Header(frame_id=header.frame_id), "frame_locked": True}
    face_markers, triangle_lists = _face_markers(analysis, placement)
    markers = [*delete_all_markers(header).markers, *face_markers, *_grasp_arrows(analysis, placement)]
    return serialise_markers(MarkerArray(markers=markers), triangle_lists)


def _face_markers(analysis: Analysis, placement: dict[str, Any]) -> tuple[list[Marker], list[Array]]:
    """A marker for the bad faces and one for the good, where there are any; and the (3 F, 3) corners of each."""
    # RViz works in float32, and draws a face black if it then has no area.
    float32_areas = face_normals(analysis.vertices.astype(np.float32)[analysis.faces])[1]
    drawable = float32_areas > 0
    bad_colour, good_colour = FACE_COLOURS
    markers = []
    triangle_lists = []
    for name, is_good, colour in (("bad", False, bad_colour), ("good", True, good_colour)):
        faces = analysis.faces[drawable & (analysis.good == is_good)]
        if not len(faces):
            continue
        marker = Marker(
            ns=name,
            type=Marker.TRIANGLE_LIST,
            points=PLACEHOLDER_POINTS,
            scale=Vector3(x=1.0, y=1.0, z=1.0),
            color=colour_message(colour),
            **placement,
        )
        markers.append(marker)
        triangle_lists.append(analysis.vertices[faces.ravel()])
    return markers, triangle_lists


def _grasp_arrows(analysis: Analysis, placement: dict[str, Any]) -> list[Marker]:
    length = ARROW_LENGTH * float(norm(np.ptp(analysis.vertices, axis=0)))
    # The shaft's diameter, the head's diameter and the head's length.
    scale = Vector3(x=length / 25, y=length / 7, z=length / 4)
    best_colour, other_colour = GRASP_COLOURS
    arrows = []
    for rank, grasp in enumerate(analysis.grasps):
        tail = grasp.position - length * grasp.approach
        arrow = Marker(
            ns="grasps",
            id=rank,
            type=Marker.ARROW,
            points=point_messages(np.stack([tail, grasp.position])),
            scale=scale,
            color=colour_message(best_colour if rank == 0 else other_colour),
            **placement,
        )
        arrows.append(arrow)
    return arrows
