"""A part in metres, and where its unit came from."""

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

UnitSource = Literal["given", "declared", "assumed"]


@dataclass(frozen=True)
class Part:
    name: str
    vertices: Array
    faces: Array
    unit: str
    unit_source: UnitSource
    sha256: str


def read_part(path: Path, unit: str = "") -> Part:
    """A given unit wins, then the file's own, then the one that the part's size leaves no doubt about."""
    unit = PartSettings.checked(unit=unit).unit
    vertices, faces, declared = read_mesh(path)
    with reading(path, "mesh"):
        source: UnitSource
        if unit:
            metres, source = UNITS[unit], "given"
        elif declared:
            metres, source = declared, "declared"
            unit = next(
                (name for name, size in UNITS.items() if math.isclose(size, metres, rel_tol=1e-4)), f"{metres:g} m"
            )
        else:
            unit, source = _assume_unit(vertices[np.unique(faces)]), "assumed"
            metres = UNITS[unit]
        return Part(str(path), vertices * metres, faces, unit, source, file_hash(path))


def _assume_unit(vertices: Array) -> str:
    length = np.ptp(vertices, axis=0).max()
    if 1 <= length <= 10:
        raise InputError(
            f"it declares no unit and is {length:.3g} units long, which could be metres, inches or millimetres: "
            f"set `unit` to one of {', '.join(UNITS)}"
        )
    return "m" if length < 1 else "mm"


def part_of(vertices: Any, faces: Any, unit: str = "") -> Part:
    """Arrays are in metres unless a unit is given."""
    unit = PartSettings.checked(unit=unit).unit or "m"
    try:
        mesh = check_mesh(vertices, faces)
    except InputError as error:
        raise InputError(f"mesh: {error}") from None
    return Part("mesh", mesh.vertices * UNITS[unit], mesh.faces, unit, "given", mesh_hash(*mesh[:2]))


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with reading(path, "mesh"), path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def mesh_hash(vertices: Array, faces: Array) -> str:
    return hashlib.sha256(vertices.astype("<f8").tobytes() + faces.astype("<u4").tobytes()).hexdigest()
