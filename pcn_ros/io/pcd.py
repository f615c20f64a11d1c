"""PCL's .pcd files, with every field kept."""

import io
import re
import struct
from pathlib import Path

import lzf
import numpy as np

from pcn_ros.cloud import field_names, packed
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.pointcloud2 import MAX_VALUES_PER_POINT
from pcn_ros.limits import POINTS

MAX_HEADER_LINES = 200
MAX_LZF_RATIO = 100


def read_pcd(path: Path) -> Array:
    with path.open("rb") as file:
        header: dict[str, list[str]] = {}
        for _ in range(MAX_HEADER_LINES):
            key, *values = file.readline(65536).decode("utf-8-sig", "replace").split() or [""]
            header[key.upper()] = values
            if "DATA" in header:
                break
        if missing := [key for key in ("FIELDS", "SIZE", "TYPE", "WIDTH", "DATA") if not header.get(key)]:
            raise InputError(f"not a PCD file: its header has no {missing[0]} line")
        start = file.tell()
    count = (
        int(header["POINTS"][0]) if "POINTS" in header else int(header["WIDTH"][0]) * int(header.get("HEIGHT", "1")[0])
    )
    repeats = [int(repeat) for repeat in header.get("COUNT", ["1"] * len(header["FIELDS"]))]
    if count < 0 or sum(map(abs, repeats)) > MAX_VALUES_PER_POINT:
        raise InputError("its header gives an impossible POINTS or COUNT")
    POINTS.check(count)
    kinds = [np.dtype(f"<{kind.lower()}{size}") for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)]
    fields = list(zip(header["FIELDS"], kinds, repeats, strict=True))
    # One column for each value. Padding is named "_", and gets a name that no field can have.
    layout = np.dtype(
        [
            (f" {place} {i}" if name == "_" else f"{name}_{i}" if repeat > 1 else name, kind)
            for place, (name, kind, repeat) in enumerate(fields)
            for i in range(repeat)
        ]
    )
    encoding, body = header["DATA"][0].lower(), np.fromfile(path, np.uint8, offset=start).data
    if encoding == "ascii":
        rows = _from_text(body, layout)
    elif encoding == "binary":
        rows = np.frombuffer(body, layout, min(count, len(body) // layout.itemsize))
    elif encoding == "binary_compressed":
        rows = _inflate(body, layout, count, [kind.itemsize * repeat for _, kind, repeat in fields])
    else:
        raise InputError(f"its DATA line says '{encoding}', not ascii, binary or binary_compressed")
    if len(rows) != count:
        raise InputError(f"it holds {len(rows)} points where its header says {count}: is it truncated?")
    return packed(rows[[name for name in field_names(rows) if not name.startswith(" ")]])


def _from_text(body: memoryview, layout: np.dtype) -> Array:
    if not re.search(rb"\S", body):
        return np.zeros(0, layout)
    return np.loadtxt(io.BytesIO(body), layout, ndmin=1)


def _inflate(body: memoryview, layout: np.dtype, count: int, widths: list[int]) -> Array:
    """Compressed files store one whole field after another."""
    if count == 0:
        return np.zeros(0, layout)
    stored, size = struct.unpack_from("<II", body)
    if len(body) < 8 + stored or size != count * layout.itemsize or size > MAX_LZF_RATIO * stored:
        raise InputError("its compressed data is truncated or does not match its header")
    data = np.frombuffer(lzf.decompress(bytes(body[8 : 8 + stored]), size), np.uint8)
    columns = np.split(data, count * np.cumsum(widths)[:-1])
    return np.hstack([column.reshape(count, -1) for column in columns]).view(layout).reshape(-1)


def write_pcd(path: Path, rows: Array) -> None:
    rows = packed(rows)
    kinds = [rows.dtype[name] for name in field_names(rows)]
    header: dict[str, list[object]] = {
        "VERSION": ["0.7"],
        "FIELDS": ["_".join(name.split()) for name in field_names(rows)],
        "SIZE": [kind.itemsize for kind in kinds],
        "TYPE": [kind.kind.upper() for kind in kinds],
        "COUNT": [1] * len(kinds),
        "WIDTH": [len(rows)],
        "HEIGHT": [1],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(rows)],
        "DATA": ["binary"],
    }
    lines = "".join(f"{key} {' '.join(map(str, values))}\n" for key, values in header.items())
    with path.open("wb") as file:
        file.writelines([lines.encode(), rows.view(np.uint8).data])
