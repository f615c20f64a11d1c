"""Meshes straight to and from ROS's wire format, CDR. As messages they would need a Python object for each corner."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from rclpy.serialization import serialize_message

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array

LITTLE_ENDIAN = b"\x00\x01\x00\x00"
# A message is serialised with these in place of each long list of points. No other point of ours is so far out.
STAND_INS = [Point(x=-1.25e300, y=2.5e300, z=-3.75e300)] * 3
_STAND_IN_BYTES = np.array([(each.x, each.y, each.z) for each in STAND_INS]).tobytes()


def mesh_bytes(vertices: Array, faces: Array) -> bytes:
    """A shape_msgs/Mesh: a count and the triangles, then a count and the vertices, which start at a multiple of 8."""
    words = np.concatenate([[len(faces)], faces.ravel(), [len(vertices)]]).astype("<u4").tobytes()
    return b"".join([LITTLE_ENDIAN, words, bytes(len(words) % 8), vertices.astype("<f8").tobytes()])


def mesh_arrays(data: bytes) -> tuple[Array, Array]:
    try:
        order, body = "<" if data[1] & 1 else ">", memoryview(data)[4:]
        corners = 3 * int(np.frombuffer(body, f"{order}u4", 1)[0])
        words = np.frombuffer(body, f"{order}u4", corners + 2)
        start = words.nbytes + words.nbytes % 8 * bool(words[-1])
        vertices = np.frombuffer(body, f"{order}f8", 3 * int(words[-1]), start)
    except (IndexError, ValueError):
        raise InputError("the mesh message is cut short") from None
    return vertices.astype(float).reshape(-1, 3), words[1:-1].astype(np.int64).reshape(-1, 3)


def with_points(markers: Any, lists: list[Array]) -> bytes:
    """A serialised MarkerArray, with (N, 3) points for each marker that holds STAND_INS."""
    *heads, tail = serialize_message(markers).split(_STAND_IN_BYTES)
    parts = []
    for head, points in zip(heads, lists, strict=True):
        # The count is followed by four bytes of padding, or else preceded by a boolean's word.
        padding = 4 * (head[-8] == len(STAND_INS))
        parts += [
            head[: -4 - padding],
            len(points).to_bytes(4, "little"),
            bytes(padding),
            points.astype("<f8").tobytes(),
        ]
    return b"".join([*parts, tail])
