"""Decode and encode sensor_msgs/PointCloud2. The messages may be rclpy's or rosbags'."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pointcloud2 import FIELD_TYPE_TO_NP, NP_TO_FIELD_TYPE, PointField, dtype_from_fields

from pcn_ros.cloud import XYZ, Scan, field_names, require_xyz
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.limits import POINTS

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
NANOSECONDS_PER_SECOND = 10**9  # in a second
MAX_VALUES_PER_POINT = 1024
# Returns the message class for a name such as "std_msgs/msg/Header".
MessageTypeLookup = Callable[[str], Any]


def decode(message: Any) -> Scan:
    """The scan's cloud shares the message's memory, unless the rows of an organised cloud are padded."""
    point_count = message.height * message.width
    POINTS.check(point_count)
    data = np.frombuffer(message.data, np.uint8)
    stamp = stamp_of(message.header)
    frame = message.header.frame_id
    is_blank = point_count == 0 and len(data) == 0 and not message.fields
    if is_blank:
        return Scan(np.zeros(0, [(axis, "f4") for axis in XYZ]), stamp, frame)

    # An empty cloud may leave its point_step at 0.
    point_step = None if point_count == 0 and message.point_step == 0 else message.point_step
    point_dtype = _point_dtype(message.fields, point_step).newbyteorder(">" if message.is_bigendian else "<")
    cloud = np.frombuffer(_without_row_padding(data, message), point_dtype)
    return Scan(cloud, stamp, frame, max(message.height, 1), message.is_dense)


def _point_dtype(message_fields: Any, point_step: int | None) -> np.dtype:
    # PCL names padding "_", and some drivers leave `count` at 0.
    fields = [
        PointField(field.name, field.offset, field.datatype, field.count or 1)
        for field in message_fields
        if field.name not in ("", "_")
    ]
    if sum(field.count for field in fields) > MAX_VALUES_PER_POINT:
        raise InputError(f"the cloud has more than {MAX_VALUES_PER_POINT} values for each point")
    for field in fields:
        if field.datatype not in FIELD_TYPE_TO_NP:
            raise InputError(f"the cloud's field '{field.name}' has the unknown datatype {field.datatype}")
    try:
        point_dtype: np.dtype = dtype_from_fields(fields, point_step)
    except (ValueError, OverflowError) as error:
        raise InputError(f"the cloud's fields do not fit its point_step of {point_step}: {error}") from None
    require_xyz(np.empty(0, point_dtype))
    return point_dtype


def _without_row_padding(data: Array, message: Any) -> Array:
    """The bytes of the points alone. If they are all that `data` holds, row_step is ignored: drivers get it wrong."""
    height, width = message.height, message.width
    row_bytes = width * message.point_step
    if len(data) == height * row_bytes:
        return data
    if message.row_step < row_bytes or len(data) != height * message.row_step:
        raise InputError(
            f"the cloud's data length is {len(data)} bytes, but {height} x {width} points of {message.point_step} "
            f"bytes need {height * row_bytes} (row_step is {message.row_step})"
        )
    return data.reshape(height, message.row_step)[:, :row_bytes].flatten()


def encode(scan: Scan, types: MessageTypeLookup, as_data: Callable[[memoryview], Any]) -> Any:
    """`as_data` wraps bytes in the container that the message's `data` field takes."""
    cloud = scan.rows
    dtypes = {name: _storable_dtype(cloud.dtype[name]) for name in field_names(cloud)}
    if any(dtype != cloud.dtype[name] for name, dtype in dtypes.items()):
        cloud = cloud.astype(list(dtypes.items()))
    dtype_and_offset: Any = cloud.dtype.fields
    point_field = types("sensor_msgs/msg/PointField")
    fields = [
        point_field(name=name, offset=dtype_and_offset[name][1], datatype=NP_TO_FIELD_TYPE[dtype], count=1)
        for name, dtype in dtypes.items()
    ]
    message = types(CLOUD_TYPE)(
        header=make_header(scan.stamp, scan.frame, types),
        height=scan.lines,
        width=len(cloud) // scan.lines,
        fields=fields,
        is_bigendian=False,
        point_step=cloud.itemsize,
        row_step=cloud.nbytes // scan.lines,
        data=as_data(memoryview(b"")),
        is_dense=scan.finite or all(np.isfinite(cloud[axis]).all() for axis in XYZ),
    )
    # Assigned afterwards, because rclpy's constructor would copy it once more.
    message.data = as_data(np.ascontiguousarray(cloud).view(np.uint8).data)
    return message


def _storable_dtype(dtype: np.dtype) -> np.dtype:
    """PointCloud2 has no 64-bit integers, half floats or booleans, so those become float64."""
    native = dtype.newbyteorder("=")
    return native if native in NP_TO_FIELD_TYPE else np.dtype("f8")


def stamp_of(header: Any) -> int:
    """A std_msgs/Header's stamp, in nanoseconds."""
    return int(header.stamp.sec) * NANOSECONDS_PER_SECOND + int(header.stamp.nanosec)


def make_header(stamp: int, frame: str, types: MessageTypeLookup) -> Any:
    """A std_msgs/Header, from a stamp in nanoseconds."""
    sec, nanosec = divmod(stamp, NANOSECONDS_PER_SECOND)
    time = types("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
    return types("std_msgs/msg/Header")(stamp=time, frame_id=frame)
