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


@given(
    data=st.data(),
    big=st.booleans(),
    height=st.integers(1, 4),
    width=st.integers(0, 9),
    padding=st.sampled_from([0, 5, None]),
)
def test_any_layout_decodes_and_survives_encoding(data, big, height, width, padding):
    order = data.draw(st.permutations(["x", "y", "z", "ring", "time"]))
    kinds = [data.draw(st.sampled_from(["f4", "f8"] if name in "xyz" else list(DATATYPES))) for name in order]
    sizes = [int(kind[1]) + data.draw(st.integers(0, 3)) for kind in kinds]
    offsets, step = np.cumsum([0, *sizes[:-1]]).tolist(), sum(sizes)
    formats = [(">" if big else "<") + kind for kind in kinds]
    rows = np.zeros((height, width), {"names": order, "formats": formats, "offsets": offsets, "itemsize": step})
    for i, name in enumerate(order):
        rows[name] = np.arange(height * width).reshape(height, width) + i
    message = PointCloud2(
        height=height,
        width=width,
        fields=[
            PointField(name=n, offset=o, datatype=DATATYPES[k], count=1)
            for n, o, k in zip(order, offsets, kinds, strict=True)
        ],
        is_bigendian=big,
        point_step=step,
        row_step=0 if padding is None else width * step + padding,
        data=array("B", b"".join(line.tobytes() + bytes(padding or 0) for line in rows)),
    )
    scan = decode(message)
    again = decode(cloud_message(Scan(scan.rows, 1_500_000_007, "lidar")))
    assert (again.stamp, again.frame) == (1_500_000_007, "lidar")
    for name in order:
        assert np.array_equal(scan.rows[name], rows[name].ravel())
        assert np.array_equal(again.rows[name], rows[name].ravel())


def test_a_blank_message_is_an_empty_cloud():
    assert len(decode(PointCloud2()).rows) == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda m: m.data.pop(), "data length is 47"),
        (lambda m: m.data.append(0), "data length is 49"),
        (lambda m: setattr(m.fields[2], "name", "w"), "no x, y and z.*x, y, w"),
        (lambda m: setattr(m.fields[1], "datatype", 99), "'y' has the unknown datatype 99"),
        (lambda m: setattr(m.fields[2], "offset", 11), "point_step"),
        (lambda m: setattr(m.fields[2], "count", 2**31), "values for each point"),
        (lambda m: setattr(m, "point_step", 0), "point_step"),
        (lambda m: setattr(m, "width", 2**20), "data length"),
        (lambda m: setattr(m, "width", 2**31), "the limit is"),
    ],
)
def test_a_damaged_message_names_its_cause(damage, cause):
    message = cloud_message(Scan(cloud(np.ones((4, 3), "f4")), 0, ""))
    damage(message)
    with pytest.raises(InputError, match=cause):
        decode(message)
