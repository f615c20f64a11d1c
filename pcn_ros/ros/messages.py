"""rclpy's message classes, for the codecs in `pcn_ros.io` and for markers."""

from array import array
from functools import cache
from importlib import import_module
from typing import Any

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import encode


@cache
def message_type(name: str) -> Any:
    package, _, kind = name.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), kind)


def cloud_message(scan: Scan) -> Any:
    return encode(scan, message_type, _byte_array)


def colour_message(rgb: tuple[int, int, int]) -> Any:
    red, green, blue = (value / 255 for value in rgb)
    return message_type("std_msgs/msg/ColorRGBA")(r=red, g=green, b=blue, a=1.0)


def _byte_array(data: memoryview) -> "array[int]":
    # rclpy takes an array as it is, but checks any other container one byte at a time.
    stored = array("B")
    stored.frombytes(data)
    return stored
