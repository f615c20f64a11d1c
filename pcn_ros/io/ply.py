"""Point clouds in .ply files, with every scalar vertex property kept."""

from io import BytesIO
from pathlib import Path

import numpy as np

from pcn_ros.cloud import field_names, packed
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.mesh_quirks import normalise_ply_header

# PLY's name for each NumPy type code. A field of any other type is written as a double.
PLY_TYPES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}


def read_ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    data = normalise_ply_header(path.read_bytes())
    try:
        loaded = load_ply(BytesIO(data), skip_materials=True)
        # Only this private key holds properties such as intensity; test/io/test_library_internals.py watches it.
        vertices = loaded["metadata"]["_ply_raw"]["vertex"]
    except KeyError as error:
        raise InputError(f"{error} is missing from its header, or is not a PLY type") from None
    count = vertices["length"]
    fields = [(name, type_code) for name, type_code in vertices["properties"].items() if "LIST" not in type_code]
    columns = [np.ravel(vertices["data"][name]) if count else np.zeros(0) for name, _ in fields]
    if any(len(column) != count or column.dtype == object for column in columns):
        raise InputError(f"it does not hold the {count} points that its header says: is it truncated?")
    return np.rec.fromarrays(columns, fields).view(np.dtype(fields), np.ndarray)


def write_ply(path: Path, cloud: Array) -> None:
    """Binary and little-endian. Spaces in a field's name become underscores."""
    fields = [(name, _storable_type_code(cloud.dtype[name])) for name in field_names(cloud)]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(cloud)}",
        *(f"property {PLY_TYPES[type_code]} {'_'.join(name.split())}" for name, type_code in fields),
        "end_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + packed(cloud.astype(fields)).tobytes())


def _storable_type_code(dtype: np.dtype) -> str:
    type_code = dtype.str[1:]  # without the byte order
    return type_code if type_code in PLY_TYPES else "f8"
