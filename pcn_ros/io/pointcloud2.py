"""The one codec for sensor_msgs/PointCloud2. It takes rclpy's and rosbags' messages alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pointcloud2 import FIELD_TYPE_TO_NP, NP_TO_FIELD_TYPE, PointField, dtype_from_fields

from pcn_ros.cloud import Scan, field_names, require_xyz
from pcn_ros.errors import InputError
from pcn_ros.limits import POINTS

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
NANOSECONDS = 10**9
MAX_VALUES_PER_POINT = 1024
# Finds a message class by its name, such as "std_msgs/msg/Header".
Types = Callable[[str], Any]


def decode(message: Any) -> Scan:
    """The rows share the message's memory, unless its lines are padded."""
    height, width, step = message.height, message.width, message.point_step
    POINTS.check(height * width)
    data = np.frombuffer(message.data, np.uint8)
    if height * width == 0 and len(data) == 0 and not message.fields:
        return Scan(np.zeros(0, [(axis, "f4") for axis in "xyz"]), stamp_of(message.header), message.header.frame_id)
    layout = _layout(message.fields, step if height * width else step or None)
    layout = layout.newbyteorder(">" if message.is_bigendian else "<")
    line = width * step
    if len(data) != height * line:
        if message.row_step < line or len(data) != height * message.row_step:
            raise InputError(
                f"the cloud's data length is {len(data)} bytes, but {height} x {width} points of {step} bytes "
                f"need {height * line} (row_step is {message.row_step})"
            )
        data = data.reshape(height, message.row_step)[:, :line].flatten()
    stamp, frame = stamp_of(message.header), message.header.frame_id
    return Scan(np.frombuffer(data, layout), stamp, frame, max(height, 1), message.is_dense)


def _layout(fields: Any, point_step: int | None) -> np.dtype:
    # PCL names padding "_", and some drivers leave `count` at 0.
    named = [PointField(f.name, f.offset, f.datatype, f.count or 1) for f in fields if f.name not in ("", "_")]
    if sum(field.count for field in named) > MAX_VALUES_PER_POINT:
        raise InputError(f"the cloud has more than {MAX_VALUES_PER_POINT} values for each point")
    for field in named:
        if field.datatype not in FIELD_TYPE_TO_NP:
            raise InputError(f"the cloud's field '{field.name}' has the unknown datatype {field.datatype}")
    try:
        layout: np.dtype = dtype_from_fields(named, point_step)
    except (ValueError, OverflowError) as error:
        raise InputError(f"the cloud's fields do not fit its point_step of {point_step}: {error}") from None
    require_xyz(np.empty(0, layout))
    return layout


def encode(scan: Scan, types: Types, as_data: Callable[[memoryview], Any]) -> Any:
    """`as_data` makes the container that the message's `data` takes."""
    rows = scan.rows
    layout = [(name, _storable(rows.dtype[name])) for name in field_names(rows)]
    if any(kind != rows.dtype[name] for name, kind in layout):
        rows = rows.astype(layout)
    places: Any = rows.dtype.fields
    field = types("sensor_msgs/msg/PointField")
    message = types(CLOUD_TYPE)(
        header=header(scan.stamp, scan.frame, types),
        height=scan.lines,
        width=len(rows) // scan.lines,
        fields=[
            field(name=name, offset=places[name][1], datatype=NP_TO_FIELD_TYPE[kind], count=1) for name, kind in layout
        ],
        is_bigendian=False,
        point_step=rows.itemsize,
        row_step=rows.nbytes // scan.lines,
        data=as_data(memoryview(b"")),
        is_dense=scan.finite or all(np.isfinite(rows[axis]).all() for axis in "xyz"),
    )
    # rclpy's constructor would copy it once more.
    message.data = as_data(np.ascontiguousarray(rows).view(np.uint8).data)
    return message


def _storable(kind: np.dtype) -> np.dtype:
    """PointCloud2 has no 64-bit integers, half floats or booleans."""
    native = kind.newbyteorder("=")
    return native if native in NP_TO_FIELD_TYPE else np.dtype("f8")


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec) * NANOSECONDS + int(header.stamp.nanosec)


def header(stamp: int, frame: str, types: Types) -> Any:
    sec, nanosec = divmod(stamp, NANOSECONDS)
    return types("std_msgs/msg/Header")(
        stamp=types("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec), frame_id=frame
    )
