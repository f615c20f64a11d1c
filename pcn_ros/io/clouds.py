"""Cloud files, chosen by their suffix: .bin, .pcd, .ply and .npy."""

from io import BytesIO
from pathlib import Path

import numpy as np

from pcn_ros.cloud import XYZ, as_cloud, as_table, field_names, from_columns, packed, require_xyz
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.mesh_quirks import tidy_ply_header
from pcn_ros.io.pcd import read_pcd, write_pcd
from pcn_ros.limits import CLOUD_BYTES, POINTS

KITTI_COLUMNS = (*XYZ, "intensity")
NUSCENES_COLUMNS = (*KITTI_COLUMNS, "ring")
PLY_TYPES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint", "f4": "float"}


def read_cloud(path: Path) -> Array:
    with reading(path, f"{path.suffix} cloud"):
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"not a cloud file ({', '.join(FORMATS)}), a KITTI folder or a bag")
        CLOUD_BYTES.check(path.stat().st_size)
        rows = require_xyz(FORMATS[path.suffix.lower()][0](path))
        POINTS.check(len(rows))
        return rows


def write_cloud(path: Path, rows: Array) -> None:
    FORMATS[path.suffix.lower()][1](path, rows)


def _bin_columns(path: Path) -> tuple[str, ...]:
    return NUSCENES_COLUMNS if path.name.lower().endswith(".pcd.bin") else KITTI_COLUMNS


def check_bin_size(path: Path) -> None:
    columns, size = _bin_columns(path), path.stat().st_size
    if size % (4 * len(columns)):
        raise InputError(f"{size} bytes is no whole number of float32 points ({' '.join(columns)}): is it truncated?")
    POINTS.check(size // (4 * len(columns)))


def _read_bin(path: Path) -> Array:
    check_bin_size(path)
    table = np.fromfile(path, "<f4").reshape(-1, len(_bin_columns(path)))
    # The format has no header. Other bytes, read as floats, are mostly huge or vanishingly small.
    with np.errstate(invalid="ignore"):
        sizes = np.abs(table[:1000, :3])
        foreign = ((sizes > 1e8) | ((sizes > 0) & (sizes < 1e-20))).sum() > 0.1 * sizes.size
        # With another number of columns, coordinates land among the intensities, which are never negative.
        shifted = (table[:, 3] < 0).sum() > 0.02 * len(table)
    if foreign or shifted:
        raise InputError(
            f"these are not float32 points ({' '.join(_bin_columns(path))}); "
            "a .bin file has four values a point, and a .pcd.bin file five"
        )
    return from_columns(table, _bin_columns(path))


def _write_bin(path: Path, rows: Array) -> None:
    table = np.zeros((len(rows), len(_bin_columns(path))), "<f4")
    for column, name in enumerate(_bin_columns(path)):
        # kitti2bag calls intensity "i".
        source = "i" if name == "intensity" and name not in field_names(rows) else name
        if source in field_names(rows):
            table[:, column] = rows[source]
    table.tofile(path)


def _read_npy(path: Path) -> Array:
    with path.open("rb") as file:
        return as_cloud(np.lib.format.read_array(file))


def _write_npy(path: Path, rows: Array) -> None:
    with path.open("wb") as file:
        np.save(file, as_table(rows))


def _read_ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    data = tidy_ply_header(path.read_bytes())
    try:
        vertex = load_ply(BytesIO(data), skip_materials=True)["metadata"]["_ply_raw"]["vertex"]
    except KeyError as error:
        raise InputError(f"{error} is missing from its header, or is no type of PLY's") from None
    layout = [(name, kind) for name, kind in vertex["properties"].items() if "LIST" not in kind]
    columns = [np.ravel(vertex["data"][name]) if vertex["length"] else np.zeros(0) for name, _ in layout]
    if any(len(column) != vertex["length"] or column.dtype == object for column in columns):
        raise InputError(f"it does not hold the {vertex['length']} points that its header says: is it truncated?")
    return np.rec.fromarrays(columns, layout).view(np.dtype(layout), np.ndarray)


def _write_ply(path: Path, rows: Array) -> None:
    codes = {name: rows.dtype[name].str[1:] for name in field_names(rows)}
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    lines += [f"property {PLY_TYPES.get(code, 'double')} {'_'.join(name.split())}" for name, code in codes.items()]
    stored = packed(rows.astype([(name, code if code in PLY_TYPES else "f8") for name, code in codes.items()]))
    path.write_bytes("\n".join([*lines, "end_header\n"]).encode() + stored.tobytes())


FORMATS = {
    ".bin": (_read_bin, _write_bin),
    ".pcd": (read_pcd, write_pcd),
    ".ply": (_read_ply, _write_ply),
    ".npy": (_read_npy, _write_npy),
}
