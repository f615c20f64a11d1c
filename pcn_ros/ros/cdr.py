"""Meshes straight to and from CDR, the bytes of a ROS message.

As rclpy messages they would need one Python object for each vertex, which is far too slow for a large mesh.
"""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from rclpy.serialization import serialize_message

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array

# Every message starts with four bytes that give its byte order. Alignment is counted from their end.
LITTLE_ENDIAN_HEADER = b"\x00\x01\x00\x00"
HEADER_BYTES = len(LITTLE_ENDIAN_HEADER)
COUNT_BYTES = 4  # a sequence starts with its length, as a uint32
FLOAT64_ALIGNMENT = 8  # bytes

# A marker holds these in place of a long list of points until it is serialised. No real point is this far out.
PLACEHOLDER_POINTS = [Point(x=-1.25e300, y=2.5e300, z=-3.75e300)] * 3
_PLACEHOLDER_BYTES = np.array([(point.x, point.y, point.z) for point in PLACEHOLDER_POINTS]).tobytes()


def serialise_mesh(vertices: Array, faces: Array) -> bytes:
    """Serialise (V, 3) vertices and (F, 3) faces as a shape_msgs/Mesh.

    The layout is F, the faces' indices and V, all as uint32; then padding; then the vertices as float64.
    """
    integers = np.concatenate([[len(faces)], faces.ravel(), [len(vertices)]]).astype("<u4").tobytes()
    padding = bytes(-len(integers) % FLOAT64_ALIGNMENT)
    return b"".join([LITTLE_ENDIAN_HEADER, integers, padding, vertices.astype("<f8").tobytes()])


def deserialise_mesh(data: bytes) -> tuple[Array, Array]:
    """The (V, 3) vertices and (F, 3) faces of a serialised shape_msgs/Mesh, in either byte order."""
    try:
        byte_order = "<" if data[1] & 1 else ">"
        body = memoryview(data)[HEADER_BYTES:]
        face_count = int(np.frombuffer(body, f"{byte_order}u4", 1)[0])
        integers = np.frombuffer(body, f"{byte_order}u4", 3 * face_count + 2)
        vertex_count = int(integers[-1])
        # An empty sequence is not padded.
        padding = -integers.nbytes % FLOAT64_ALIGNMENT if vertex_count else 0
        coordinates = np.frombuffer(body, f"{byte_order}f8", 3 * vertex_count, integers.nbytes + padding)
    except (IndexError, ValueError):
        raise InputError("the mesh message is cut short") from None
    vertices = coordinates.astype(float).reshape(-1, 3)
    faces = integers[1:-1].astype(np.int64).reshape(-1, 3)
    return vertices, faces


def serialise_markers(markers: Any, point_lists: list[Array]) -> bytes:
    """Serialise a MarkerArray. Each marker that holds PLACEHOLDER_POINTS gets the next (N, 3) array in their place."""
    *prefixes, remainder = serialize_message(markers).split(_PLACEHOLDER_BYTES)
    chunks = []
    for prefix, points in zip(prefixes, point_lists, strict=True):
        # A prefix ends with the count and four bytes of padding, or with `frame_locked` (0 or 1) and the count.
        is_padded = prefix[-FLOAT64_ALIGNMENT] == len(PLACEHOLDER_POINTS)
        padding = FLOAT64_ALIGNMENT - COUNT_BYTES if is_padded else 0
        chunks += [
            prefix[: -COUNT_BYTES - padding],
            len(points).to_bytes(COUNT_BYTES, "little"),
            bytes(padding),
            points.astype("<f8").tobytes(),
        ]
    return b"".join([*chunks, remainder])
