"""A cloud is a structured array with one row for each point: x, y, z and whatever else was measured."""

from dataclasses import dataclass

import numpy as np
from numpy.lib import recfunctions

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.limits import POINTS

XYZ = ("x", "y", "z")


@dataclass(frozen=True)
class Scan:
    rows: Array
    stamp: int  # nanoseconds
    frame: str
    lines: int = 1  # more in an organised cloud, which holds them one after another
    finite: bool = False  # True: every coordinate is said to be, so there is no need to look


def field_names(rows: Array) -> tuple[str, ...]:
    return rows.dtype.names or ()


def require_xyz(rows: Array) -> Array:
    if not set(XYZ) <= set(field_names(rows)):
        raise InputError(f"the cloud has no x, y and z fields (it has: {', '.join(field_names(rows)) or 'none'})")
    return rows


def points_of(rows: Array) -> Array:
    """(N, 3) floats, with each coordinate contiguous, which is what the arithmetic on them wants."""
    kind = np.result_type(np.float32, *(require_xyz(rows).dtype[axis] for axis in XYZ))
    return np.stack([rows[axis] for axis in XYZ], dtype=kind).T


def from_columns(table: Array, columns: tuple[str, ...]) -> Array:
    layout = np.dtype([(name, table.dtype) for name in columns])
    return np.ascontiguousarray(table).view(layout).reshape(-1)


def as_cloud(cloud: Array) -> Array:
    """A structured array as it is; a table with x y z first, with its columns named."""
    try:
        cloud = np.asarray(cloud)
    except (ValueError, TypeError):
        raise InputError(f"expected one array of points, not an uneven {type(cloud).__name__}") from None
    POINTS.check(cloud.size if cloud.dtype.names or not cloud.ndim else len(cloud))
    if cloud.dtype.names and all(cloud.dtype[name].kind in "fiub" for name in cloud.dtype.names):
        return cloud.reshape(-1)
    if cloud.shape == (0,) and not cloud.dtype.names:
        cloud = cloud.reshape(0, 3)
    if cloud.ndim != 2 or not 3 <= cloud.shape[1] <= 64 or cloud.dtype.kind not in "fiu":
        raise InputError(f"expected one row of numbers for each point, x y z first, not {cloud.dtype} {cloud.shape}")
    return from_columns(cloud, (*XYZ, "intensity", *(f"column_{i}" for i in range(4, 64)))[: cloud.shape[1]])


def take_points(rows: Array, indices: Array) -> Array:
    """`rows[indices]`, moved as whole records: NumPy would go field by field."""
    return np.ascontiguousarray(rows).view(f"V{rows.itemsize}").take(indices).view(rows.dtype)


def packed(rows: Array) -> Array:
    """The same fields, little-endian and with no gaps."""
    layout = [(name, rows.dtype[name].newbyteorder("<")) for name in field_names(rows)]
    return np.ascontiguousarray(rows.astype(layout, copy=False))


def as_table(rows: Array) -> Array:
    return np.asarray(recfunctions.structured_to_unstructured(rows))


def with_fields(rows: Array, added: dict[str, np.dtype], spare: int = 0, replaces: str = "") -> Array:
    """A copy with zeroed fields after x y z, and `spare` zeroed rows at the end.

    An old field with a new one's name stays as `input_<name>`, unless it is the one that `replaces` names.
    """
    coordinate = np.result_type(np.float32, *(rows.dtype[axis] for axis in XYZ))
    layout = {**dict.fromkeys(XYZ, coordinate), **added}
    sources = {axis: axis for axis in XYZ}
    for old in field_names(rows):
        if old not in XYZ and not (old == replaces and old in added):
            new = old
            while new in layout:
                new = f"input_{new}"
            layout[new], sources[new] = rows.dtype[old].newbyteorder("="), old
    out = np.zeros(len(rows) + spare, np.dtype(list(layout.items()), align=True))
    for new, old in sources.items():
        out[new][: len(rows)] = rows[old]
    return out
