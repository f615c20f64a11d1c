"""Editing a part's labels by hand. Each edit is saved to the label file before the next is accepted."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcn_ros.errors import OutputError
from pcn_ros.geometry import Array, face_normals, norm
from pcn_ros.io.labels import FaceLabels
from pcn_ros.rays import RayCaster
from pcn_ros.suction.analyse import Analysis, SuctionAnalyzer
from pcn_ros.suction.remesh import RefinedMesh, refine
from pcn_ros.suction.topology import smooth_regions, twin_half_edges

FACE_BUDGET = 20_000  # a part with the area of more cup-sized squares than this gets faces wider than the cup


def initial_labels(analysis: Analysis, analyzer: SuctionAnalyzer, source: str) -> FaceLabels:
    """The computed labels, on faces that are no wider than the cup, so that a click changes only a small area."""
    cup_diameter = analyzer.settings.cup_diameter
    max_edge = max(cup_diameter, np.sqrt(analysis.areas.sum() / FACE_BUDGET))
    mesh = RefinedMesh.of(analysis.vertices, analysis.faces)
    # Each face counts as its own plane, so that no edge flip moves a border between labels.
    refine(mesh, max_edge, plane_ids=np.arange(len(analysis.faces)))
    good = analysis.good[mesh.parents]
    return FaceLabels(
        vertices=mesh.vertices,
        faces=mesh.faces,
        good=good,
        computed=good,
        computed_by=analyzer.description,
        cup_diameter=cup_diameter,
        source=source,
        sha256=analysis.sha256,
    )


class LabelEditor:
    """An editing session on one label file. Lengths are in metres, in the part's frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file_version = _file_version(path)
        self.labels = FaceLabels.load(path)
        self._saved_labels = self.labels
        self._undo_stack: list[Array] = []  # the indices of the faces that each edit toggled

        vertices, faces = self.labels.vertices, self.labels.faces
        # Rays are cast in float32, which is too coarse for a part that lies far from its frame's origin.
        self._mesh_centre = vertices.mean(axis=0)
        self._rays = RayCaster(vertices - self._mesh_centre, faces)
        corners = vertices[faces]
        self._face_centres = corners.mean(axis=1)
        self._face_normals = face_normals(corners)[0]
        self._twins = twin_half_edges(faces)

    @property
    def unsaved(self) -> bool:
        return self.labels is not self._saved_labels

    def pick(self, origin: Array, direction: Array) -> tuple[int, Array] | None:
        """The index of the face that a ray hits and the (3,) point where it does, or None for a miss."""
        hits, distances, face_indices, _ = self._rays.cast(origin[None] - self._mesh_centre, direction[None])
        if not len(hits):
            return None
        return int(face_indices[0]), origin + distances[0] * direction

    def smooth_region(self, face: int, max_angle: float) -> Array:
        """The indices of the faces that are joined to `face` by edges that bend by less than `max_angle`."""
        regions = smooth_regions(self._face_normals, self._twins, max_angle)
        return np.flatnonzero(regions == regions[face])

    def faces_under_cup(self, face: int, point: Array) -> Array:
        """The indices of `face` and of the faces that a cup at `point` would cover, on the same side."""
        near = norm(self._face_centres - point) < self.labels.cup_diameter / 2
        same_side = self._face_normals @ self._face_normals[face] > 0.5
        return np.append(np.flatnonzero(near & same_side), face)

    def mark(self, faces: Array, good: bool) -> None:
        """Label the faces with these indices."""
        changing = faces[self.labels.good[faces] != good]
        self._edit(np.unique(changing))

    def reset(self) -> None:
        """Go back to the computed labels. This is an edit too, so it can be undone."""
        self._edit(np.flatnonzero(self.labels.good != self.labels.computed))

    def undo(self) -> None:
        if self._undo_stack:
            self._toggle(self._undo_stack.pop())
        self.save()

    def save(self) -> None:
        version_on_disk = _file_version(self.path)
        if version_on_disk is not None and version_on_disk != self._file_version:
            raise OutputError(f"{self.path} was changed by another program: move that file away, then press Save")
        self.labels.save(self.path, overwrite=True)
        self._saved_labels = self.labels
        self._file_version = _file_version(self.path)

    def save_to_temporary_file(self) -> Path:
        """Write the labels to a temporary folder, for when their own file cannot be written."""
        path = Path(tempfile.mkdtemp(prefix="pcn_ros-")) / self.path.name
        self.labels.save(path)
        return path

    def _edit(self, toggled_faces: Array) -> None:
        if len(toggled_faces):
            self._undo_stack.append(toggled_faces)
            self._toggle(toggled_faces)
        self.save()

    def _toggle(self, faces: Array) -> None:
        good = self.labels.good.copy()
        good[faces] = ~good[faces]
        self.labels = replace(self.labels, good=good)


def _file_version(path: Path) -> tuple[int, int] | None:
    """The inode and the modification time, which change when the file is written. None if there is no file."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
