"""Edits to a part's labels. Each is in the file before the next is taken."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcn_ros.errors import OutputError
from pcn_ros.geometry import Array, face_normals, norm
from pcn_ros.io.labels import FaceLabels
from pcn_ros.rays import RayCaster
from pcn_ros.suction.analyse import Analysis, SuctionAnalyzer
from pcn_ros.suction.remesh import Refined, refine
from pcn_ros.suction.surface import smooth_regions, twin_sides

EVEN_FACES = 20_000


def starting_labels(part: Analysis, analyzer: SuctionAnalyzer, source: str) -> FaceLabels:
    """The computed labels, on faces no wider than the cup so that a click is local; wider on a very large part."""
    cup = analyzer.settings.cup_diameter
    mesh = Refined(part.vertices, part.faces, np.arange(len(part.faces)))
    refine(mesh, max(cup, np.sqrt(part.areas.sum() / EVEN_FACES)), np.arange(len(part.faces)))
    good = part.good[mesh.parents]
    return FaceLabels(mesh.vertices, mesh.faces, good, good, analyzer.description, cup, source, part.sha256)


class Annotation:
    def __init__(self, path: Path) -> None:
        self.path, self._version = path, _version(path)
        self.labels = self._saved = FaceLabels.load(path)
        self._history: list[Array] = []
        self._origin = self.labels.vertices.mean(axis=0)
        self._rays = RayCaster(self.labels.vertices - self._origin, self.labels.faces)
        corners = self.labels.vertices[self.labels.faces]
        self._centres, self._normals = corners.mean(axis=1), face_normals(corners)[0]
        self._twins = twin_sides(self.labels.faces)

    @property
    def unsaved(self) -> bool:
        return self.labels is not self._saved

    def pick(self, origin: Array, direction: Array) -> tuple[int, Array] | None:
        """The face that a ray meets, and where."""
        hit, distance, face, _ = self._rays.cast(origin[None] - self._origin, direction[None])
        return (int(face[0]), origin + distance[0] * direction) if len(hit) else None

    def region(self, face: int, angle: float) -> Array:
        """The faces joined to one by edges that turn by less than an angle."""
        regions = smooth_regions(self._normals, self._twins, angle)
        return np.flatnonzero(regions == regions[face])

    def spot(self, face: int, point: Array) -> Array:
        near = norm(self._centres - point) < self.labels.cup_diameter / 2
        return np.append(np.flatnonzero(near & (self._normals @ self._normals[face] > 0.5)), face)

    def mark(self, faces: Array, good: bool) -> None:
        self._edit(np.unique(faces[self.labels.good[faces] != good]))

    def reset(self) -> None:
        self._edit(np.flatnonzero(self.labels.good != self.labels.computed))

    def undo(self) -> None:
        if self._history:
            self._flip(self._history.pop())
        self.save()

    def save(self) -> None:
        if _version(self.path) not in (self._version, None):
            raise OutputError(f"{self.path} was changed by another program: move that file away, then press Save")
        self.labels.save(self.path, overwrite=True)
        self._saved, self._version = self.labels, _version(self.path)

    def rescue(self) -> Path:
        """Write the labels to a temporary folder, for when their own file cannot be."""
        path = Path(tempfile.mkdtemp(prefix="pcn_ros-")) / self.path.name
        self.labels.save(path)
        return path

    def _edit(self, faces: Array) -> None:
        if len(faces):
            self._history.append(faces)
            self._flip(faces)
        self.save()

    def _flip(self, faces: Array) -> None:
        good = self.labels.good.copy()
        good[faces] ^= True
        self.labels = replace(self.labels, good=good)


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None
