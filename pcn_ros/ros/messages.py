"""rclpy's message classes, for the codecs in `pcn_ros.io` and for markers.

They are imported on first use, so that this module loads without ROS.
"""

from array import array
from functools import cache
from importlib import import_module
from typing import Any

from pcn_ros.cloud import Scan
from pcn_ros.geometry import Array
from pcn_ros.io.pointcloud2 import encode


@cache
def message_type(name: str) -> Any:
    """The class for a name such as `sensor_msgs/msg/PointCloud2`."""
    package, _, class_name = name.rpartition("/")
    module = import_module(package.replace("/", "."))
    return getattr(module, class_name)


def cloud_message(scan: Scan) -> Any:
    """A sensor_msgs/PointCloud2."""
    return encode(scan, message_type, _byte_array)


def colour_message(rgb: tuple[int, int, int]) -> Any:
    """An opaque std_msgs/ColorRGBA, from values of 0 to 255."""
    red, green, blue = (value / 255 for value in rgb)
    return message_type("std_msgs/msg/ColorRGBA")(r=red, g=green, b=blue, a=1.0)


def point_messages(points: Array) -> list[Any]:
    """A geometry_msgs/Point for each of (N, 3) points."""
    point_class = message_type("geometry_msgs/msg/Point")
    return [point_class(x=x, y=y, z=z) for x, y, z in points.tolist()]


def _byte_array(data: memoryview) -> "array[int]":
    # rclpy takes an array as it is, but checks any other container one byte at a time.
    byte_array = array("B")
    byte_array.frombytes(data)
    return byte_array
