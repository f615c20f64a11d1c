"""A cloud is an (N,) structured array with one record for each point: x, y, z and whatever else was measured."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.lib import recfunctions

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.limits import POINTS

XYZ = ("x", "y", "z")
# The field in which the segmenter tells completion how likely each point is to be part of a road user.
OBJECTNESS_FIELD = "segmenter_objectness"
MAX_COLUMNS = 64
# The field names that the columns of a plain (N, C) table get.
COLUMN_NAMES = (*XYZ, "intensity", *(f"column_{index}" for index in range(4, MAX_COLUMNS)))


@dataclass(frozen=True)
class Scan:
    """A cloud with its header: what a PointCloud2 message holds."""

    rows: Array  # the cloud, (N,)
    stamp: int  # nanoseconds
    frame: str
    lines: int = 1  # PointCloud2's height: an organised cloud holds its scan lines one after another
    finite: bool = False  # True promises that every coordinate is finite, which saves checking


def field_names(cloud: Array) -> tuple[str, ...]:
    return cloud.dtype.names or ()


def require_xyz(cloud: Array) -> Array:
    """Return the cloud, or raise InputError if it lacks a coordinate."""
    names = field_names(cloud)
    if not set(XYZ) <= set(names):
        raise InputError(f"the cloud has no x, y and z fields (it has: {', '.join(names) or 'none'})")
    return cloud


def points_of(cloud: Array) -> Array:
    """The coordinates as (N, 3) floats. Each column is contiguous, which makes arithmetic on it faster."""
    require_xyz(cloud)
    return np.stack([cloud[axis] for axis in XYZ], dtype=_coordinate_dtype(cloud)).T


def from_columns(table: Array, columns: tuple[str, ...]) -> Array:
    """An (N, C) table as a cloud whose C fields have these names."""
    dtype = np.dtype([(name, table.dtype) for name in columns])
    return np.ascontiguousarray(table).view(dtype).reshape(-1)


def as_cloud(cloud: Array) -> Array:
    """Check a user's array and return it as a cloud. It may be structured, or an (N, C) table with x y z first."""
    try:
        array = np.asarray(cloud)
    except (ValueError, TypeError):
        raise InputError(f"expected one array of points, not an uneven {type(cloud).__name__}") from None
    names = field_names(array)
    point_count = array.size if names or array.ndim == 0 else len(array)
    POINTS.check(point_count)
    if names and all(array.dtype[name].kind in "fiub" for name in names):
        return array.reshape(-1)

    if array.shape == (0,) and not names:
        array = array.reshape(0, 3)
    is_table = array.ndim == 2 and 3 <= array.shape[1] <= MAX_COLUMNS and array.dtype.kind in "fiu"
    if not is_table:
        raise InputError(f"expected one row of numbers for each point, x y z first, not {array.dtype} {array.shape}")
    return from_columns(array, COLUMN_NAMES[: array.shape[1]])


def take_points(cloud: Array, indices: Array) -> Array:
    """The same as `cloud[indices]`, but faster: it copies whole records, where NumPy copies field by field."""
    records = np.ascontiguousarray(cloud).view(f"V{cloud.itemsize}")
    return records.take(indices).view(cloud.dtype)


def packed(cloud: Array) -> Array:
    """The same fields, little-endian and with no padding between them."""
    dtype = [(name, cloud.dtype[name].newbyteorder("<")) for name in field_names(cloud)]
    return np.ascontiguousarray(cloud.astype(dtype, copy=False))


def as_table(cloud: Array) -> Array:
    """A cloud of C fields as an (N, C) table."""
    return np.asarray(recfunctions.structured_to_unstructured(cloud))


def with_fields(cloud: Array, added: dict[str, np.dtype], extra_points: int = 0, dropped: Container[str] = ()) -> Array:
    """Copy a cloud, with the `added` fields after x y z and `extra_points` more points at the end, all set to zero.

    An input field that has the name of an added one is kept as `input_<name>`. Those in `dropped` are not kept.
    """
    dtypes = {**dict.fromkeys(XYZ, _coordinate_dtype(cloud)), **added}
    output_names = {axis: axis for axis in XYZ}
    for name in field_names(cloud):
        if name in XYZ or name in dropped:
            continue
        output_name = name
        while output_name in dtypes:
            output_name = f"input_{output_name}"
        dtypes[output_name] = cloud.dtype[name].newbyteorder("=")
        output_names[name] = output_name

    output = np.zeros(len(cloud) + extra_points, np.dtype(list(dtypes.items()), align=True))
    for name, output_name in output_names.items():
        output[output_name][: len(cloud)] = cloud[name]
    return output


def _coordinate_dtype(cloud: Array) -> np.dtype:
    """float32, or a wider float if x, y or z needs it."""
    return np.result_type(np.float32, *(cloud.dtype[axis] for axis in XYZ))
