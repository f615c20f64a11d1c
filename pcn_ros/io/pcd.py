"""Point clouds in PCL's .pcd files, with every field kept."""

import io
import re
import struct
from pathlib import Path
from typing import NamedTuple

import lzf
import numpy as np

from pcn_ros.cloud import field_names, packed
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.pointcloud2 import MAX_VALUES_PER_POINT
from pcn_ros.limits import POINTS

REQUIRED_KEYS = ("FIELDS", "SIZE", "TYPE", "WIDTH", "DATA")
# These keep a damaged header from costing time or memory.
MAX_HEADER_LINES = 200
MAX_HEADER_LINE_BYTES = 65536
MAX_LZF_RATIO = 100
# A compressed body begins with its size, and its size when decompressed.
COMPRESSED_SIZES = struct.Struct("<II")
# PCL names padding "_". Its columns get a name that starts with a space, as no field's can.
PADDING_FIELD = "_"
PADDING_PREFIX = " "

PcdHeader = dict[str, list[str]]  # the words after each key


class _PcdField(NamedTuple):
    name: str
    dtype: np.dtype
    values_per_point: int


def read_pcd(path: Path) -> Array:
    """A field with several values per point becomes the fields `name_0`, `name_1` and so on."""
    header, body_offset = _read_header(path)
    point_count = _point_count(header)
    values_per_field = [int(word) for word in header.get("COUNT", ["1"] * len(header["FIELDS"]))]
    if point_count < 0 or sum(map(abs, values_per_field)) > MAX_VALUES_PER_POINT:
        raise InputError("its header gives an impossible POINTS or COUNT")
    POINTS.check(point_count)
    fields = _fields(header, values_per_field)
    point_dtype = _point_dtype(fields)

    encoding = header["DATA"][0].lower()
    body = np.fromfile(path, np.uint8, offset=body_offset).data
    if encoding == "ascii":
        cloud = _decode_ascii(body, point_dtype)
    elif encoding == "binary":
        cloud = np.frombuffer(body, point_dtype, min(point_count, len(body) // point_dtype.itemsize))
    elif encoding == "binary_compressed":
        cloud = _decode_compressed(body, point_dtype, point_count, fields)
    else:
        raise InputError(f"its DATA line says '{encoding}', not ascii, binary or binary_compressed")
    if len(cloud) != point_count:
        raise InputError(f"it holds {len(cloud)} points where its header says {point_count}: is it truncated?")
    return packed(cloud[[name for name in field_names(cloud) if not name.startswith(PADDING_PREFIX)]])


def _read_header(path: Path) -> tuple[PcdHeader, int]:
    """The header, and the offset of the first byte after it."""
    header: PcdHeader = {}
    with path.open("rb") as file:
        for _ in range(MAX_HEADER_LINES):
            words = file.readline(MAX_HEADER_LINE_BYTES).decode("utf-8-sig", "replace").split()
            if words:
                header[words[0].upper()] = words[1:]
            if "DATA" in header:
                break
        body_offset = file.tell()
    for key in REQUIRED_KEYS:
        if not header.get(key):
            raise InputError(f"not a PCD file: its header has no {key} line")
    return header, body_offset


def _point_count(header: PcdHeader) -> int:
    if "POINTS" in header:
        return int(header["POINTS"][0])
    return int(header["WIDTH"][0]) * int(header.get("HEIGHT", ["1"])[0])


def _fields(header: PcdHeader, values_per_field: list[int]) -> list[_PcdField]:
    dtypes = [np.dtype(f"<{letter.lower()}{size}") for letter, size in zip(header["TYPE"], header["SIZE"], strict=True)]
    return [_PcdField(*values) for values in zip(header["FIELDS"], dtypes, values_per_field, strict=True)]


def _point_dtype(fields: list[_PcdField]) -> np.dtype:
    """A structured type with one column for each value of a point, padding included."""
    columns = []
    for field_index, field in enumerate(fields):
        for value_index in range(field.values_per_point):
            if field.name == PADDING_FIELD:
                name = f"{PADDING_PREFIX}{field_index} {value_index}"
            elif field.values_per_point > 1:
                name = f"{field.name}_{value_index}"
            else:
                name = field.name
            columns.append((name, field.dtype))
    return np.dtype(columns)


def _decode_ascii(body: memoryview, point_dtype: np.dtype) -> Array:
    if not re.search(rb"\S", body):
        return np.zeros(0, point_dtype)
    return np.loadtxt(io.BytesIO(body), point_dtype, ndmin=1)


def _decode_compressed(body: memoryview, point_dtype: np.dtype, point_count: int, fields: list[_PcdField]) -> Array:
    """A compressed file stores one field of all points, then the next field."""
    if point_count == 0:
        return np.zeros(0, point_dtype)
    compressed_size, size = COMPRESSED_SIZES.unpack_from(body)
    compressed = body[COMPRESSED_SIZES.size : COMPRESSED_SIZES.size + compressed_size]
    is_truncated = len(compressed) < compressed_size
    if is_truncated or size != point_count * point_dtype.itemsize or size > MAX_LZF_RATIO * compressed_size:
        raise InputError("its compressed data is truncated or does not match its header")
    data = np.frombuffer(lzf.decompress(bytes(compressed), size), np.uint8)
    field_sizes = [field.dtype.itemsize * field.values_per_point for field in fields]
    field_blocks = np.split(data, point_count * np.cumsum(field_sizes)[:-1])
    point_bytes = np.hstack([block.reshape(point_count, -1) for block in field_blocks])
    return point_bytes.view(point_dtype).reshape(-1)


def write_pcd(path: Path, cloud: Array) -> None:
    """Binary and uncompressed. Spaces in a field's name become underscores."""
    cloud = packed(cloud)
    dtypes = [cloud.dtype[name] for name in field_names(cloud)]
    header: dict[str, list[object]] = {
        "VERSION": ["0.7"],
        "FIELDS": ["_".join(name.split()) for name in field_names(cloud)],
        "SIZE": [dtype.itemsize for dtype in dtypes],
        "TYPE": [dtype.kind.upper() for dtype in dtypes],
        "COUNT": [1] * len(dtypes),
        "WIDTH": [len(cloud)],
        "HEIGHT": [1],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(cloud)],
        "DATA": ["binary"],
    }
    header_text = "".join(f"{key} {' '.join(map(str, values))}\n" for key, values in header.items())
    with path.open("wb") as file:
        file.write(header_text.encode())
        file.write(cloud.view(np.uint8).data)
