"""A label file: a mesh, and which of its faces are good. It is a NumPy archive that needs no pickle."""

import zipfile
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading, writing
from pcn_ros.io.meshes import check_mesh
from pcn_ros.settings import CupSettings

FORMAT, SUFFIX = 1, ".labels.npz"


@dataclass(frozen=True)
class FaceLabels:
    vertices: Array  # metres
    faces: Array
    good: Array
    computed: Array  # `good` before any edit
    computed_by: str
    cup_diameter: float
    source: str  # the name of the part's file
    sha256: str  # and the hash of its bytes

    def save(self, path: Path, overwrite: bool = False) -> None:
        arrays = {**vars(self), "faces": self.faces.astype(np.int32)}
        with writing(path, overwrite) as scratch, scratch.open("wb") as file:
            np.savez(file, format=FORMAT, **arrays)

    @classmethod
    def load(cls, path: Path) -> "FaceLabels":
        with reading(path, "label file"), path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise InputError("it is cut short, or is no label file")
            file.seek(0)
            arrays = np.load(file)
            if (version := arrays["format"].item()) != FORMAT:
                raise InputError(f"label format {version}, but this pcn_ros reads format {FORMAT}")
            values = {each.name: arrays[each.name][()] for each in fields(cls)}
            values["vertices"], values["faces"], _ = check_mesh(values["vertices"], values["faces"])
            for name in ("good", "computed"):
                if values[name].shape != (len(values["faces"]),) or values[name].dtype != bool:
                    raise InputError(f"`{name}` must be true or false for each face")
            values["cup_diameter"] = CupSettings.checked(cup_diameter=float(values["cup_diameter"])).cup_diameter
            return cls(**values)


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".npz"
