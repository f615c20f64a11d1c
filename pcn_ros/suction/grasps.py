"""Ranked grasps, on every side that seals."""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, dot, norm, unit_vectors
from pcn_ros.settings import GraspSettings
from pcn_ros.suction.border import GoodArea
from pcn_ros.suction.cancellation import pieces
from pcn_ros.suction.samples import Spots
from pcn_ros.suction.seal import Seal

GRAVITY, FRICTION, SAFETY = 9.81, 0.5, 2.0
AMPLE = 2.0  # room between the lip and the nearest leak past which more adds nothing
MOST_TRIED = 3000


@dataclass(frozen=True)
class Grasp:
    position: Array  # of the cup's tip (m)
    approach: Array  # a unit vector, into the part
    quality: float  # 0 to 1
    margin: float  # how far the cup can slip and still seal (m), up to its own diameter
    lever: float  # of the part's weight about the tip (m)


class GraspPlanner:
    def __init__(self, seal: Seal, settings: GraspSettings, area: GoodArea) -> None:
        self._seal, self._settings, self._surface = seal, settings, seal.surface
        self._area = area
        self._up = unit_vectors(np.array(settings.up))

    def plan(self, good: Spots) -> tuple[list[Grasp], str]:
        """The grasps, best first; or why there are none."""
        good += self._over_centre(good)
        cups, margins = self._cups(good, self._area.margins(good, AMPLE))
        causes = {
            "no place that seals faces within max_tilt of up": self._reachable,
            "no place that seals would hold its mass at this vacuum": self._strong,
        }
        for cause, passes in causes.items():
            if not (kept := passes(cups)).any():
                return [], cause
            cups, margins = cups[kept], margins[kept]
        spacing = max(2.0, 0.6 * np.sqrt(self._area.size / self._settings.max_grasps))
        cups, margins = self._choose(cups, margins, spacing)
        quality, radius = self._quality(cups, margins), self._surface.radius
        rows = zip(
            self._surface.in_metres(cups.points), 0 - cups.normals, quality, margins, self._levers(cups), strict=True
        )
        grasps = [Grasp(at, way, float(q), float(m * radius), float(arm * radius)) for at, way, q, m, arm in rows]
        grasps.sort(key=lambda grasp: -grasp.quality)
        return grasps, "" if grasps else "no place that is marked good passes the dense check"

    def _over_centre(self, good: Spots) -> Spots:
        """On each side, the exact place where the weight has no lever, if it is good."""
        spots = good[_best_of_each(_sides(good.normals), -self._levers(good))]
        lifts = self._lifts(spots)
        centre, facing = self._surface.centre_of_mass, dot(lifts, spots.normals)
        along = dot(spots.points - centre, spots.normals) / np.where(np.abs(facing) > 0.1, facing, np.inf)
        feet = self._surface.nearest(Spots(centre + along[:, None] * lifts, spots.normals))
        return self._area.keep(feet)

    def _cups(self, spots: Spots, margins: Array) -> tuple[Spots, Array]:
        """Each spot with the way that a cup comes to it. A sheet has two."""
        front, back = self._seal.open_sides(spots)
        behind = Spots(spots.points, -spots.normals)
        return spots[front] + behind[back], np.append(margins[front], margins[back])

    def _reachable(self, cups: Spots) -> Array:
        return (cups.normals @ self._up >= np.cos(self._settings.max_tilt) - 1e-6) | (not self._up.any())

    def _lifts(self, cups: Spots) -> Array:
        """With no `up`, the part is taken to lie with the grasped side on top."""
        return np.broadcast_to(self._up, cups.normals.shape) if self._up.any() else cups.normals

    def _levers(self, cups: Spots) -> Array:
        return norm(np.cross(self._surface.centre_of_mass - cups.points, self._lifts(cups)))

    def _strong(self, cups: Spots) -> Array:
        """The vacuum must carry the pull, the tipping over the lip and, by friction, the sliding and twisting."""
        lifts = self._lifts(cups)
        torque = np.cross(self._surface.centre_of_mass - cups.points, lifts)
        pull, twist = dot(lifts, cups.normals), np.abs(dot(torque, cups.normals))
        slide, tip = norm(np.cross(lifts, cups.normals)), norm(np.cross(torque, cups.normals))
        load = np.maximum(pull, 0) + tip + (slide + twist) / FRICTION
        return SAFETY * self._settings.mass * GRAVITY * load <= self._settings.vacuum * np.pi * self._surface.radius**2

    def _quality(self, cups: Spots, margins: Array) -> Array:
        room = 1 - 0.9 * (1 - margins / AMPLE) ** 2
        return room / (1 + self._levers(cups) / (self._surface.span / 4))

    def _choose(self, cups: Spots, margins: Array, spacing: float) -> tuple[Spots, Array]:
        """Check each side's best, then each side's second best, until there are enough."""
        quality, sides = self._quality(cups, margins), _sides(cups.normals)
        cells = np.floor(cups.points / (spacing / 3)).astype(np.int64) @ (1 << 5, 1 << 23, 1 << 41)
        rows = _best_of_each(cells + sides, quality)
        queues = [iter(queue[np.argsort(-quality[queue], kind="stable")]) for queue in _grouped(rows, sides[rows])]
        chosen, kept, wanted = cups[:0], [], self._settings.max_grasps
        free = np.ones(len(cups), bool)
        for _ in pieces(MOST_TRIED, len(queues)):
            batch = np.array([row for queue in queues if (row := next((r for r in queue if free[r]), -1)) >= 0], int)
            if len(chosen) == wanted or not len(batch):
                break
            batch = batch[np.argsort(-quality[batch], kind="stable")]
            settled = self._seal.settle(cups[batch])
            fit = self._reachable(settled) & self._strong(settled) & ~self._indoors(settled)
            fit[fit] = self._seal.holds(settled[fit])
            for place in np.flatnonzero(fit):
                if free[row := batch[place]] and len(chosen) < wanted:
                    chosen += settled[[place]]
                    kept.append(row)
                    near = rows[norm(cups.points[rows] - cups.points[row]) < spacing]
                    free[near[cups.normals[near] @ cups.normals[row] > 0.8]] = False
        return chosen, margins[kept]

    def _indoors(self, cups: Spots) -> Array:
        """Whether each is on the far more enclosed face of an open sheet: perhaps inside a solid that lacks a wall."""
        indoors = self._seal.open_sides(cups)[1]
        both = cups[indoors]
        indoors[indoors] = self._seal.openness(both) < 0.6 * self._seal.openness(Spots(both.points, -both.normals))
        return indoors


def _sides(normals: Array) -> Array:
    """Which of 26 directions each is nearest, as a number under 27."""
    return (np.rint(1.3 * normals).astype(np.int64) + 1) @ (1, 3, 9)


def _best_of_each(groups: Array, values: Array) -> Array:
    order = np.lexsort((-values, groups))
    return order[np.append(True, np.diff(groups[order]) != 0)]


def _grouped(rows: Array, groups: Array) -> list[Array]:
    return [rows[groups == group] for group in np.unique(groups)]
