"""Label files: a mesh, and the faces on which a suction cup seals. They are NumPy archives that need no pickle."""

import zipfile
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import atomic_write, reading
from pcn_ros.io.meshes import check_mesh
from pcn_ros.settings import CupSettings

FORMAT_VERSION = 1
LABEL_FILE_SUFFIX = ".labels.npz"


@dataclass(frozen=True)
class FaceLabels:
    """The content of a label file. Each field is stored as an array of the same name."""

    vertices: Array  # (V, 3) metres
    faces: Array  # (F, 3)
    good: Array  # (F,) whether the cup seals on each face
    computed: Array  # (F,) `good` as it was before any edit
    computed_by: str  # the method that gave `computed`
    cup_diameter: float  # metres
    source: str  # the name of the part's file
    sha256: str  # the hash of that file

    def save(self, path: Path, overwrite: bool = False) -> None:
        arrays = {**vars(self), "faces": self.faces.astype(np.int32)}
        with atomic_write(path, overwrite) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, format=FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, path: Path) -> "FaceLabels":
        with reading(path, "label file"), path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise InputError("it is cut short, or is not a label file")
            file.seek(0)
            archive = np.load(file)
            version = archive["format"].item()
            if version != FORMAT_VERSION:
                raise InputError(f"label format {version}, but this pcn_ros reads format {FORMAT_VERSION}")
            # Indexing with () unwraps a stored scalar, and leaves an array as it is.
            values = {field.name: archive[field.name][()] for field in fields(cls)}
            mesh = check_mesh(values["vertices"], values["faces"])
            for name in ("good", "computed"):
                if values[name].shape != (len(mesh.faces),) or values[name].dtype != bool:
                    raise InputError(f"`{name}` must be true or false for each face")
            cup = CupSettings.checked(cup_diameter=float(values["cup_diameter"]))
            values.update(vertices=mesh.vertices, faces=mesh.faces, cup_diameter=cup.cup_diameter)
            return cls(**values)


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".npz"
