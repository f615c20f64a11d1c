"""A part in; its good faces and ranked grasps out."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, face_normals
from pcn_ros.io.parts import Part, UnitSource, part_of, read_part
from pcn_ros.settings import SuctionSettings
from pcn_ros.suction.border import GoodArea, changes, label
from pcn_ros.suction.grasps import Grasp, GraspPlanner
from pcn_ros.suction.islands import find_islands
from pcn_ros.suction.lattice import blend, lattice
from pcn_ros.suction.samples import GOOD, Field, Spots
from pcn_ros.suction.seal import Seal
from pcn_ros.suction.surface import Surface

SEAL = "the seal model"


@dataclass(frozen=True)
class Analysis:
    """Lengths are in metres, in the part's own frame."""

    vertices: Array  # of the refined mesh
    faces: Array
    good: Array  # for each face
    score: Array  # for each face, 0 to 1: good is over 0.5
    grasps: list[Grasp]  # best first
    cause: str  # why there is no grasp; empty if there is one
    centre_of_mass: Array
    solid: tuple[Array, Array]  # vertices and faces before refinement, welded and facing outwards
    unit: str
    unit_source: UnitSource
    sha256: str

    @property
    def areas(self) -> Array:
        return face_normals(self.vertices[self.faces])[1]

    @property
    def good_share(self) -> float:
        return float(np.average(self.good, weights=self.areas))


class SuctionAnalyzer:
    """Finds where a cup seals. The arguments are the fields of `SuctionSettings`; None takes the default."""

    def __init__(
        self, cup_diameter: float | None = None, model: Any = None, method: str | None = None, **more: Any
    ) -> None:
        given = {"cup_diameter": cup_diameter, "model": model and str(model), "method": method, **more}
        self.settings = SuctionSettings.checked(**{name: value for name, value in given.items() if value is not None})
        self._network = None
        if self.settings.method != "seal":
            from pcn_ros.suction.network import FacePredictor

            self._network = FacePredictor(self.settings)

    @property
    def description(self) -> str:
        """What computes the labels."""
        network = f"the network {Path(self.settings.model).name}"
        return {"seal": SEAL, "network": network, "verified": f"{network}, checked by {SEAL}"}[self.settings.method]

    def analyze(self, path: str | os.PathLike[str], unit: str | None = None) -> Analysis:
        return self.analyze_part(read_part(Path(path).expanduser(), unit or ""))

    def analyze_mesh(self, vertices: Any, faces: Any, unit: str | None = None) -> Analysis:
        """The same for arrays, which are in metres unless `unit` is given."""
        return self.analyze_part(part_of(vertices, faces, unit or ""))

    def analyze_part(self, part: Part) -> Analysis:
        try:
            return self._analyze(part)
        except InputError as error:
            raise InputError(f"{part.name} (unit {part.unit}, {part.unit_source}): {error}") from None

    def _analyze(self, part: Part) -> Analysis:
        surface = Surface.of(part.vertices, part.faces, self.settings.cup_diameter / 2)
        seal, samples = Seal(surface, self.settings), lattice(surface)
        scores, islands, field = self._judge(seal, samples)
        mesh, border, score = label(surface, field, changes(samples, scores), islands)

        good = GoodArea(mesh.vertices, mesh.faces[score > GOOD], border)
        if len(places := good.keep(samples[scores > GOOD] + islands)):
            grasps, cause = GraspPlanner(seal, self.settings, good).plan(places)
        else:
            grasps, cause = [], self._why_none(seal, samples)
        return Analysis(
            vertices=surface.in_metres(mesh.vertices),
            faces=mesh.faces,
            good=score > GOOD,
            score=score,
            grasps=grasps,
            cause=cause,
            centre_of_mass=surface.in_metres(surface.centre_of_mass),
            solid=(surface.in_metres(surface.vertices), surface.faces),
            unit=part.unit,
            unit_source=part.unit_source,
            sha256=part.sha256,
        )

    def _why_none(self, seal: Seal, samples: Spots) -> str:
        if self._network:
            scores, islands = _survey(seal, samples)
            if (scores > GOOD).any() or len(islands):
                return "the network marks bad every place that seals; method seal would use them"
        return f"a {1000 * self.settings.cup_diameter:g} mm cup seals nowhere on it"

    def _judge(self, seal: Seal, samples: Spots) -> tuple[Array, Spots, Field]:
        """The samples' scores, the good spots that lie between samples, and the way to score any other spot."""
        if self._network is None:
            return *_survey(seal, samples), seal.score
        if self.settings.method == "network":
            scores = self._network.score(seal, samples)
            field = blend(samples, scores)
            return scores, find_islands(seal, field, samples, scores), field
        sealing, islands = _survey(seal, samples)
        proposals, proposed = self._network.propose(seal, samples, islands)
        islands = islands[proposed(islands) > GOOD]
        return _checked(proposals, sealing), islands, lambda spots: _checked(proposed(spots), seal.score(spots))


def _survey(seal: Seal, samples: Spots) -> tuple[Array, Spots]:
    scores = seal.score(samples)
    return scores, find_islands(seal, seal.score, samples, scores)


def _checked(proposals: Array, sealing: Array) -> Array:
    """Where a cup leaks the seal's own score stands, so that the border falls where it says."""
    return np.where(sealing > GOOD, np.minimum(sealing, proposals), sealing)
