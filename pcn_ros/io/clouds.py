"""Read and write cloud files. The suffix chooses the format; a cloud is an (N,) structured array."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcn_ros.cloud import as_cloud, as_table, require_xyz
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.kitti_bin import read_bin, write_bin
from pcn_ros.io.pcd import read_pcd, write_pcd
from pcn_ros.io.ply import read_ply, write_ply
from pcn_ros.limits import CLOUD_BYTES, POINTS


class CloudFormat(NamedTuple):
    """A reader may raise anything on a damaged file: `read_cloud` turns that into an error that names the file."""

    read: Callable[[Path], Array]
    write: Callable[[Path, Array], None]


def _read_npy(path: Path) -> Array:
    with path.open("rb") as file:
        return as_cloud(np.lib.format.read_array(file))


def _write_npy(path: Path, cloud: Array) -> None:
    with path.open("wb") as file:
        np.save(file, as_table(cloud))


CLOUD_FORMATS = {
    ".bin": CloudFormat(read_bin, write_bin),
    ".pcd": CloudFormat(read_pcd, write_pcd),
    ".ply": CloudFormat(read_ply, write_ply),
    ".npy": CloudFormat(_read_npy, _write_npy),
}


def read_cloud(path: Path) -> Array:
    """An (N,) structured array with x, y, z and the file's other fields."""
    with reading(path, f"{path.suffix} cloud"):
        cloud_format = CLOUD_FORMATS.get(path.suffix.lower())
        if cloud_format is None:
            raise InputError(f"not a cloud file ({', '.join(CLOUD_FORMATS)}), a KITTI folder or a bag")
        CLOUD_BYTES.check(path.stat().st_size)
        cloud = require_xyz(cloud_format.read(path))
        POINTS.check(len(cloud))
        return cloud


def write_cloud(path: Path, cloud: Array) -> None:
    CLOUD_FORMATS[path.suffix.lower()].write(path, cloud)
