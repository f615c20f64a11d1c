"""A CAD part, converted to metres, with a record of how its unit was decided."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.meshes import check_mesh, read_mesh
from pcn_ros.settings import UNITS, PartSettings

# Given by the caller, declared in the file, or assumed from the part's size.
UnitSource = Literal["given", "declared", "assumed"]
HASH_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Part:
    name: str
    vertices: Array  # (V, 3) metres
    faces: Array  # (F, 3)
    unit: str  # of the input's coordinates
    unit_source: UnitSource
    sha256: str  # of the file, or of the arrays


def read_part(path: Path, unit: str = "") -> Part:
    """Use `unit` if it is given, else the unit that the file declares, else the one that the part's size implies."""
    unit = PartSettings.checked(unit=unit).unit
    vertices, faces, declared_metres_per_unit = read_mesh(path)
    with reading(path, "mesh"):
        unit_source: UnitSource
        if unit:
            unit_source = "given"
            metres_per_unit = UNITS[unit]
        elif declared_metres_per_unit:
            unit_source = "declared"
            metres_per_unit = declared_metres_per_unit
            unit = _unit_name(metres_per_unit)
        else:
            unit_source = "assumed"
            unit = _unit_from_size(vertices[np.unique(faces)])
            metres_per_unit = UNITS[unit]
        return Part(str(path), vertices * metres_per_unit, faces, unit, unit_source, file_hash(path))


def _unit_name(metres_per_unit: float) -> str:
    for name, metres in UNITS.items():
        if math.isclose(metres, metres_per_unit, rel_tol=1e-4):
            return name
    return f"{metres_per_unit:g} m"


def _unit_from_size(vertices: Array) -> str:
    """Metres for a part under 1 unit long, and millimetres for one over 10. In between, the size does not tell."""
    length = np.ptp(vertices, axis=0).max()
    if 1 <= length <= 10:
        raise InputError(
            f"it declares no unit and is {length:.3g} units long, which could be metres, inches or millimetres: "
            f"set `unit` to one of {', '.join(UNITS)}"
        )
    return "m" if length < 1 else "mm"


def part_from_arrays(vertices: Any, faces: Any, unit: str = "") -> Part:
    """A part from (V, 3) vertices and (F, 3) faces, which are in metres unless a unit is given."""
    unit = PartSettings.checked(unit=unit).unit or "m"
    try:
        mesh = check_mesh(vertices, faces)
    except InputError as error:
        raise InputError(f"mesh: {error}") from None
    return Part("mesh", mesh.vertices * UNITS[unit], mesh.faces, unit, "given", mesh_hash(mesh.vertices, mesh.faces))


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with reading(path, "mesh"), path.open("rb") as file:
        while block := file.read(HASH_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def mesh_hash(vertices: Array, faces: Array) -> str:
    return hashlib.sha256(vertices.astype("<f8").tobytes() + faces.astype("<u4").tobytes()).hexdigest()
