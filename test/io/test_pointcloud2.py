from array import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sensor_msgs.msg import PointCloud2, PointField
from support.common import cloud

from pcn_ros.cloud import Scan
from pcn_ros.errors import InputError
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.messages import cloud_message

DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}


@st.composite
def point_dtypes(draw, byte_order):
    """Five fields in any order, of any types, with up to three bytes of padding after each."""
    names = draw(st.permutations(["x", "y", "z", "ring", "time"]))
    type_codes = [draw(st.sampled_from(["f4", "f8"] if name in "xyz" else list(DATATYPES))) for name in names]
    padded_sizes = [np.dtype(type_code).itemsize + draw(st.integers(0, 3)) for type_code in type_codes]
    return np.dtype(
        {
            "names": names,
            "formats": [byte_order + type_code for type_code in type_codes],
            "offsets": np.cumsum([0, *padded_sizes[:-1]]).tolist(),
            "itemsize": sum(padded_sizes),
        }
    )


@given(
    data=st.data(),
    is_bigendian=st.booleans(),
    height=st.integers(1, 4),
    width=st.integers(0, 9),
    row_padding=st.sampled_from([0, 5, None]),  # None leaves row_step at 0, as some drivers do
)
def test_any_layout_decodes_and_survives_encoding(data, is_bigendian, height, width, row_padding):
    point_dtype = data.draw(point_dtypes(">" if is_bigendian else "<"))
    original = np.zeros((height, width), point_dtype)
    for index, name in enumerate(point_dtype.names):
        original[name] = np.arange(height * width).reshape(height, width) + index
    message = PointCloud2(
        height=height,
        width=width,
        fields=[
            PointField(name=name, offset=offset, datatype=DATATYPES[dtype.str[1:]], count=1)
            for name, (dtype, offset) in point_dtype.fields.items()
        ],
        is_bigendian=is_bigendian,
        point_step=point_dtype.itemsize,
        row_step=0 if row_padding is None else width * point_dtype.itemsize + row_padding,
        data=array("B", b"".join(row.tobytes() + bytes(row_padding or 0) for row in original)),
    )

    decoded = decode(message)
    round_trip = decode(cloud_message(Scan(decoded.rows, 1_500_000_007, "lidar")))
    assert round_trip.stamp == 1_500_000_007
    assert round_trip.frame == "lidar"
    for name in point_dtype.names:
        assert np.array_equal(decoded.rows[name], original[name].ravel())
        assert np.array_equal(round_trip.rows[name], original[name].ravel())


def test_a_blank_message_is_an_empty_cloud():
    assert len(decode(PointCloud2()).rows) == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda message: message.data.pop(), "data length is 47"),
        (lambda message: message.data.append(0), "data length is 49"),
        (lambda message: setattr(message.fields[2], "name", "w"), "no x, y and z.*x, y, w"),
        (lambda message: setattr(message.fields[1], "datatype", 99), "'y' has the unknown datatype 99"),
        (lambda message: setattr(message.fields[2], "offset", 11), "point_step"),
        (lambda message: setattr(message.fields[2], "count", 2**31), "values for each point"),
        (lambda message: setattr(message, "point_step", 0), "point_step"),
        (lambda message: setattr(message, "width", 2**20), "data length"),
        (lambda message: setattr(message, "width", 2**31), "the limit is"),
    ],
)
def test_the_error_for_a_damaged_message_names_the_cause(damage, cause):
    message = cloud_message(Scan(cloud(np.ones((4, 3), "f4")), 0, ""))
    damage(message)
    with pytest.raises(InputError, match=cause):
        decode(message)
