"""The entry point: from a part to its labelled faces and ranked grasps."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcn_ros.arguments import arguments_from
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, face_normals
from pcn_ros.io.parts import Part, UnitSource, part_from_arrays, read_part
from pcn_ros.settings import SuctionSettings
from pcn_ros.suction.border import GoodArea, LabelledMesh, label_faces
from pcn_ros.suction.grasps import Grasp, GraspPlanner
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.scoring import SurfaceScores, score_verified, score_with_network, score_with_seal
from pcn_ros.suction.seal import SealModel
from pcn_ros.suction.surface import Surface

SEAL_MODEL_DESCRIPTION = "the seal model"  # label files store this text


@dataclass(frozen=True)
class Analysis:
    """The result for one part. Lengths are in metres, in the part's own frame."""

    vertices: Array  # (V, 3), of the refined mesh
    faces: Array  # (F, 3)
    good: Array  # (F,): whether a cup seals on each face
    score: Array  # (F,) from 0 to 1; a face is good over 0.5
    grasps: list[Grasp]  # best first
    cause: str  # why there is no grasp; empty if there is one
    centre_of_mass: Array  # (3,)
    solid: tuple[Array, Array]  # vertices and faces before refinement, welded and facing outwards
    unit: str  # of the numbers in the input
    unit_source: UnitSource
    sha256: str  # of the input

    @property
    def areas(self) -> Array:
        """(F,), in square metres."""
        return face_normals(self.vertices[self.faces])[1]

    @property
    def good_share(self) -> float:
        """The share of the part's area that is good."""
        return float(np.average(self.good, weights=self.areas))


class SuctionAnalyzer:
    """Finds where a cup seals on a part, and ranks the grasps. An argument that is None takes its default."""

    @arguments_from(SuctionSettings, none_is_default=True)
    def __init__(self, settings: SuctionSettings) -> None:
        self.settings = settings
        self._network = None
        if self.settings.method != "seal":
            from pcn_ros.suction.network import NetworkScorer

            self._network = NetworkScorer(self.settings)

    @property
    def description(self) -> str:
        """What computes the labels, in words."""
        if self.settings.method == "seal":
            return SEAL_MODEL_DESCRIPTION
        network = f"the network {Path(self.settings.model).name}"
        if self.settings.method == "network":
            return network
        return f"{network}, checked by {SEAL_MODEL_DESCRIPTION}"

    def analyze(self, path: str | os.PathLike[str], unit: str | None = None) -> Analysis:
        """Analyse a mesh or CAD file. `unit` is that of the numbers in it, and overrides what the file declares."""
        return self.analyze_part(read_part(Path(path).expanduser(), unit or ""))

    def analyze_mesh(self, vertices: Any, faces: Any, unit: str | None = None) -> Analysis:
        """Analyse (V, 3) vertices and (F, 3) faces. The vertices are in metres unless `unit` is given."""
        return self.analyze_part(part_from_arrays(vertices, faces, unit or ""))

    def analyze_part(self, part: Part) -> Analysis:
        """Analyse a part that is already loaded. An error names the part and its unit."""
        try:
            return self._analyze(part)
        except InputError as error:
            raise InputError(f"{part.name} (unit {part.unit}, {part.unit_source}): {error}") from None

    def _analyze(self, part: Part) -> Analysis:
        surface = Surface.of(part.vertices, part.faces, self.settings.cup_diameter / 2)
        seal = SealModel(surface, self.settings)
        samples = lattice(surface)
        scores = self._score(seal, samples)
        mesh = label_faces(surface, scores)
        grasps, cause = self._plan_grasps(seal, scores, mesh)
        return _to_analysis(part, surface, mesh, grasps, cause)

    def _score(self, seal: SealModel, samples: SurfaceSamples) -> SurfaceScores:
        if self._network is None:
            return score_with_seal(seal, samples)
        if self.settings.method == "network":
            return score_with_network(self._network, seal, samples)
        return score_verified(self._network, seal, samples)

    def _plan_grasps(self, seal: SealModel, scores: SurfaceScores, mesh: LabelledMesh) -> tuple[list[Grasp], str]:
        """The grasps, best first, and an empty string. If there are none, the string says why."""
        good_area = GoodArea(mesh)
        candidates = good_area.select(scores.good_samples())
        if not len(candidates):
            return [], self._why_nothing_is_good(seal, scores.samples)
        return GraspPlanner(seal, self.settings, good_area).plan(candidates)

    def _why_nothing_is_good(self, seal: SealModel, samples: SurfaceSamples) -> str:
        if self._network is not None and len(score_with_seal(seal, samples).good_samples()):
            return "the network marks bad every place that seals; method seal would use them"
        return f"a {1000 * self.settings.cup_diameter:g} mm cup seals nowhere on it"


def _to_analysis(part: Part, surface: Surface, mesh: LabelledMesh, grasps: list[Grasp], cause: str) -> Analysis:
    """Convert from cup radii back to metres, in the part's own frame."""
    return Analysis(
        vertices=surface.in_metres(mesh.vertices),
        faces=mesh.faces,
        good=mesh.good,
        score=mesh.scores,
        grasps=grasps,
        cause=cause,
        centre_of_mass=surface.in_metres(surface.centre_of_mass),
        solid=(surface.in_metres(surface.vertices), surface.faces),
        unit=part.unit,
        unit_source=part.unit_source,
        sha256=part.sha256,
    )
