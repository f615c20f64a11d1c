"""Our own CDR for meshes and markers, against rclpy's."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from shape_msgs.msg import Mesh
from support.ros import mesh_arrays, mesh_message
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros import PcnError
from pcn_ros.ros import cdr


class MarkerCase(NamedTuple):
    text: str  # its length shifts the alignment of the points
    frame_locked: bool
    point_count: int


# The byte 3 looks like the count of the placeholder points.
MARKER_CASES = st.builds(MarkerCase, st.text("ab\x03", max_size=9), st.booleans(), st.integers(1, 7))


@given(st.integers(0, 5), st.integers(0, 5))
def test_a_mesh_is_read_and_written_as_rclpy_does(vertex_count, face_count):
    rng = np.random.default_rng(0)
    vertices = rng.normal(size=(vertex_count, 3))
    faces = rng.integers(2**32, size=(face_count, 3))
    read_by_us = cdr.deserialise_mesh(serialize_message(mesh_message(vertices, faces)))
    written_by_us = mesh_arrays(deserialize_message(cdr.serialise_mesh(vertices, faces), Mesh))
    for result_vertices, result_faces in (read_by_us, written_by_us):
        assert np.array_equal(result_vertices, vertices)
        assert np.array_equal(result_faces, faces)


def test_a_truncated_mesh_is_refused():
    serialised = cdr.serialise_mesh(np.eye(3), np.array([[0, 1, 2]]))
    for length in range(len(serialised)):
        with pytest.raises(PcnError, match="cut short"):
            cdr.deserialise_mesh(serialised[:length])


@given(st.lists(MARKER_CASES, max_size=4))
def test_markers_get_their_points_at_any_alignment(cases):
    markers = [
        Marker(ns=case.text, text=case.text, frame_locked=case.frame_locked, points=cdr.PLACEHOLDER_POINTS)
        for case in cases
    ]
    point_lists = [np.arange(3.0 * case.point_count).reshape(-1, 3) for case in cases]
    serialised = cdr.serialise_markers(MarkerArray(markers=markers), point_lists)
    decoded = deserialize_message(serialised, MarkerArray).markers
    for marker, case, points in zip(decoded, cases, point_lists, strict=True):
        assert marker.text == case.text
        assert marker.frame_locked == case.frame_locked
        assert [[point.x, point.y, point.z] for point in marker.points] == points.tolist()
