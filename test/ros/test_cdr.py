"""Our own CDR for meshes, against rclpy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from shape_msgs.msg import Mesh
from support import ros
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros import PcnError
from pcn_ros.ros import cdr


@given(st.integers(0, 5), st.integers(0, 5))
def test_a_mesh_goes_both_ways(vertices, faces):
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(vertices, 3)), rng.integers(2**32, size=(faces, 3))
    read = cdr.mesh_arrays(serialize_message(ros.mesh_message(*arrays)))
    written = ros.mesh_arrays(deserialize_message(cdr.mesh_bytes(*arrays), Mesh))
    assert all(np.array_equal(got, wanted) for got, wanted in zip(read + written, arrays * 2, strict=True))


def test_a_mesh_that_is_cut_short_is_refused():
    whole = cdr.mesh_bytes(np.eye(3), np.array([[0, 1, 2]]))
    for length in range(len(whole)):
        with pytest.raises(PcnError, match="cut short"):
            cdr.mesh_arrays(whole[:length])


@given(st.lists(st.tuples(st.text("ab\x03", max_size=9), st.booleans(), st.integers(1, 7)), max_size=4))
def test_markers_get_their_points_whatever_comes_before(plans):
    markers = [Marker(ns=name, text=name, frame_locked=locked, points=cdr.STAND_INS) for name, locked, _ in plans]
    lists = [np.arange(3.0 * count).reshape(-1, 3) for _, _, count in plans]
    heard = deserialize_message(cdr.with_points(MarkerArray(markers=markers), lists), MarkerArray).markers
    assert [(each.text, each.frame_locked) for each in heard] == [plan[:2] for plan in plans]
    assert [[[p.x, p.y, p.z] for p in each.points] for each in heard] == [each.tolist() for each in lists]
