"""Scans as raw float32 values with no header: KITTI's .bin and nuScenes' .pcd.bin."""

from pathlib import Path

import numpy as np

from pcn_ros.cloud import XYZ, field_names, from_columns
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.limits import POINTS

KITTI_COLUMNS = (*XYZ, "intensity")
NUSCENES_COLUMNS = (*KITTI_COLUMNS, "ring")
VALUE_TYPE = np.dtype("<f4")


def _columns(path: Path) -> tuple[str, ...]:
    return NUSCENES_COLUMNS if path.name.lower().endswith(".pcd.bin") else KITTI_COLUMNS


def check_bin_size(path: Path) -> None:
    """Refuse a truncated or oversized file without reading it."""
    columns = _columns(path)
    size = path.stat().st_size
    point_count, leftover_bytes = divmod(size, VALUE_TYPE.itemsize * len(columns))
    if leftover_bytes:
        raise InputError(
            f"{size} bytes is not a whole number of float32 points ({' '.join(columns)}): is it truncated?"
        )
    POINTS.check(point_count)


def read_bin(path: Path) -> Array:
    check_bin_size(path)
    columns = _columns(path)
    table = np.fromfile(path, VALUE_TYPE).reshape(-1, len(columns))
    if not _looks_like_points(table):
        raise InputError(
            f"these are not float32 points ({' '.join(columns)}); "
            "a .bin file has four values a point, and a .pcd.bin file five"
        )
    return from_columns(table, columns)


def _looks_like_points(table: Array) -> bool:
    """With no header to check, only the (N, 4 or 5) values can show that a file is of another format."""
    with np.errstate(invalid="ignore"):
        # Other data, read as floats, is mostly huge or vanishingly small.
        magnitudes = np.abs(table[:1000, :3])
        is_implausible = (magnitudes > 1e8) | ((magnitudes > 0) & (magnitudes < 1e-20))
        # With another number of columns, coordinates land among the intensities, which are never negative.
        has_negative_intensity = table[:, 3] < 0
    return bool(is_implausible.sum() <= 0.1 * magnitudes.size and has_negative_intensity.sum() <= 0.02 * len(table))


def write_bin(path: Path, cloud: Array) -> None:
    """Columns that the cloud lacks are zero, and its other fields are dropped."""
    columns = _columns(path)
    fields = field_names(cloud)
    table = np.zeros((len(cloud), len(columns)), VALUE_TYPE)
    for index, name in enumerate(columns):
        if name in fields:
            table[:, index] = cloud[name]
        elif name == "intensity" and "i" in fields:  # kitti2bag's name for it
            table[:, index] = cloud["i"]
    table.tofile(path)
