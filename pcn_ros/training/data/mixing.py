"""Mix simulated scans with real ones: each kind gets objects and clutter pasted in from the other."""

from dataclasses import dataclass

from numpy.random import Generator

from pcn_ros.classes import DECLINED
from pcn_ros.io.labelled_scans import LabelledScan
from pcn_ros.training.data.pasting import Collage, Cutout, cut_clutter, cut_objects
from pcn_ros.training.data.real_scans import RealScans, with_fewer_beams

FEWER_BEAMS_SHARE = 0.5  # of the real scans
# Real cutouts are pasted only into simulated scans with at least this many points, which are about as dense.
DENSE_SCAN = 45_000


@dataclass(frozen=True)
class Pastes:
    """The most cutouts of each kind that go into one scan."""

    vehicles: int
    people: int
    clutter: int


REAL_INTO_SIMULATED = Pastes(vehicles=6, people=6, clutter=24)
REAL_INTO_REAL = Pastes(vehicles=4, people=8, clutter=16)
SIMULATED_INTO_REAL = Pastes(vehicles=8, people=18, clutter=16)


def mix(simulated: list[LabelledScan], real: RealScans, real_count: int, rng: Generator) -> list[LabelledScan]:
    """The simulated scans, then `real_count` more that have a real background."""
    dense = [scan for scan in simulated if len(scan.points) >= DENSE_SCAN]
    cutouts = [cutout for scan in dense for cutout in cut_objects(scan)]
    cutouts += [cutout for scan in dense[::5] for cutout in cut_clutter(scan)]
    scans = [
        _pasted(scan, [(real.cutouts, REAL_INTO_SIMULATED)], rng) if len(scan.points) >= DENSE_SCAN else scan
        for scan in simulated
    ]
    for _ in range(real_count):
        scan = _pasted(real.background(), [(cutouts, SIMULATED_INTO_REAL), (real.cutouts, REAL_INTO_REAL)], rng)
        scans.append(with_fewer_beams(scan, rng) if rng.random() < FEWER_BEAMS_SHARE else scan)
    return scans


def _pasted(scan: LabelledScan, sources: list[tuple[list[Cutout], Pastes]], rng: Generator) -> LabelledScan:
    collage = Collage(scan, rng)
    for cutouts, most in sources:
        people = [cutout for cutout in cutouts if cutout.is_person]
        clutter = [cutout for cutout in cutouts if cutout.class_id == DECLINED]
        vehicles = [cutout for cutout in cutouts if cutout.class_id != DECLINED and not cutout.is_person]
        for choices, count in ((vehicles, most.vehicles), (clutter, most.clutter), (people, most.people)):
            for _ in range(rng.integers(count + 1) if choices else 0):
                collage.paste(choices[rng.integers(len(choices))])
    return collage.scan
