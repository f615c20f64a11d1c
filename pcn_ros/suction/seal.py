"""The seal model: no leak under the cup, a surface that the lip can follow, and a free approach."""

from functools import cached_property

import numpy as np

from pcn_ros.geometry import Array, dot, norm, plane_axes, unit_vectors
from pcn_ros.settings import CupSettings
from pcn_ros.suction.cancellation import pieces
from pcn_ros.suction.leaks import CRACK, FURTHEST, ROUGHNESS, Leaks
from pcn_ros.suction.samples import GOOD, Spots
from pcn_ros.suction.surface import LIFT, Surface

CLEARANCE = 1.02  # a lip exactly on an edge does not seal
CUP_HEIGHT = 1.0  # where the tool begins
MAX_SLOPE = 0.5  # of the lip's plane against the face under the tip
SQUARE = 0.02  # the same for a grasp, against its own axis
HAIR = CRACK * np.array([0.43, 0.27])
RAYS_AT_ONCE = 200_000


def _ring(radius: float, count: int) -> Array:
    angles = 2 * np.pi * (np.arange(count) + 0.37 * radius) / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _disc(count: int) -> Array:
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.sqrt(np.arange(count) / count)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _annulus(outer: float, step: float, most: int) -> Array:
    """Rings from the lip out to a radius, the last on it."""
    step = max(step, np.sqrt(np.pi * (outer**2 - 1) / most))
    radii = np.linspace(1, outer, int(np.ceil((outer - 1) / step)) + 1)[1:]
    return np.vstack([np.empty((0, 2)), *(_ring(radius, int(2 * np.pi * radius / step) + 1) for radius in radii)])


SPARSE_LIP, DENSE_LIP = 12, 64
SPARSE, DENSE = np.vstack([_ring(1, SPARSE_LIP), _ring(0.5, 5)]), np.vstack([_ring(1, DENSE_LIP), _disc(400)])
SKY = np.column_stack([0.95 * _disc(64), np.sqrt(1 - norm(0.95 * _disc(64)) ** 2)])


class Seal:
    def __init__(self, surface: Surface, cup: CupSettings) -> None:
        self.surface = surface
        self._compliance = 2 * cup.compliance
        self._tool = max(cup.tool_diameter / cup.cup_diameter, 1.0)
        self._whole_way = surface.span + 1
        length = cup.tool_length / surface.radius if cup.tool_length else np.inf
        self._length = min(max(length, CUP_HEIGHT), self._whole_way)
        self._sparse_tool, self._dense_tool = _annulus(self._tool, 0.6, 48), _annulus(self._tool, 0.15, 2000)

    @cached_property
    def leaks(self) -> Leaks:
        return Leaks(self.surface)

    def score(self, spots: Spots) -> Array:
        """The quick test, for labels. It passes GOOD where a leak reaches the lip, or the lip its compliance."""
        scores = np.empty(len(spots))
        for piece in pieces(len(spots), RAYS_AT_ONCE // len(SPARSE)):
            scores[piece] = self._score(spots[piece])
        return scores

    def open_sides(self, spots: Spots) -> Array:
        """(2, N): whether a line reaches each spot from outside, at its front and at its back."""
        ways = spots.normals * np.array([1, -1])[:, None, None]
        starts = spots.points + LIFT * ways
        free = ~self.surface.rays.blocked(starts, ways)
        if self._length < self._whole_way:
            # A short tool may come in from the side, but not into a closed space.
            shaded = ~free & ~self.surface.rays.blocked(starts, ways, self._length)
            free[shaded] = self.openness(Spots(starts[shaded], ways[shaded])) > 0
        return free

    def reached(self, spots: Spots) -> Array:
        """From either side. Only these are a network's input, in training as in use."""
        front, back = self.open_sides(spots)
        return front | back

    def openness(self, spots: Spots) -> Array:
        """The share of the sky that each spot sees."""
        shares = np.empty(len(spots))
        for piece in pieces(len(spots), RAYS_AT_ONCE // len(SKY)):
            points, normals = spots.points[piece], spots.normals[piece]
            ways = SKY[:, :2] @ plane_axes(normals) + SKY[:, 2:] * normals[:, None]
            shares[piece] = 1 - self.surface.rays.blocked((points + LIFT * normals)[:, None], ways).mean(axis=1)
        return shares

    def settle(self, spots: Spots) -> Spots:
        """Tilt each cup's axis square to the plane of its lip, and not to the one facet under its tip."""
        slope, _ = _fit(self._heights(spots, DENSE[:DENSE_LIP]), DENSE[:DENSE_LIP], DENSE_LIP)
        tilt = np.einsum("ni,nij->nj", np.where(norm(slope)[:, None] > 1e-4, slope, 0), plane_axes(spots.normals))
        return Spots(spots.points, unit_vectors(spots.normals - tilt))

    def holds(self, cups: Spots) -> Array:
        """The dense test, for grasps. Each normal is a cup's axis, pointing away from the part."""
        heights = self._heights(cups, DENSE)
        lip = heights[:, :DENSE_LIP]
        kinks = np.abs(np.roll(lip, 1, axis=1) + np.roll(lip, -1, axis=1) - 2 * lip).max(axis=1)
        sound = (np.abs(heights).max(axis=1) <= self._compliance) & (kinks <= 2 * ROUGHNESS)
        sound &= norm(_fit(heights, DENSE, DENSE_LIP)[0]) <= SQUARE
        sound[sound] = self._tool_fits(cups[sound], self._dense_tool)
        for row in np.flatnonzero(sound):
            sound[row] = self._meets_no_edge(cups.points[row], cups.normals[row])
        return sound

    def _score(self, spots: Spots) -> Array:
        scores = GOOD + (1 - GOOD) * (self.leaks.distance(spots)[0] - CLEARANCE) / (FURTHEST - CLEARANCE)
        rows = np.flatnonzero(scores > GOOD)
        following = np.zeros(len(rows))
        for sign, reached in zip((1, -1), self.open_sides(spots[rows]), strict=True):
            tried = np.flatnonzero(reached & (following <= GOOD))
            cups = Spots(spots.points[rows[tried]], sign * spots.normals[rows[tried]])
            following[tried] = np.maximum(following[tried], self._following(cups))
        scores[rows] = np.minimum(scores[rows], following)
        return np.maximum(scores, 0)

    def _following(self, cups: Spots) -> Array:
        slope, gaps = _fit(self._heights(cups, SPARSE), SPARSE, SPARSE_LIP)
        scores = np.where(norm(slope) < MAX_SLOPE, 1 - GOOD * np.abs(gaps).max(axis=1) / self._compliance, 0)
        rows = np.flatnonzero(scores > GOOD)
        scores[rows] *= self._tool_fits(cups[rows], self._sparse_tool)
        return scores

    def _heights(self, cups: Spots, pattern: Array) -> Array:
        """Of the first surface that each ray meets on its way in, over the plane of the tip. A miss is far below."""
        tops = (cups.points + self._length * cups.normals).astype(np.float32)
        axes = plane_axes(cups.normals).astype(np.float32)
        starts = pattern.astype(np.float32) @ axes + tops[:, None]
        heights = self._length - self.surface.rays.distances(starts, -cups.normals[:, None])
        # A ray that falls deep may have found a crack in the mesh, so it is tried again a hair's breadth away.
        cup, ray = np.nonzero(heights < -self._compliance)
        again = self._length - self.surface.rays.distances(starts[cup, ray] + HAIR @ axes[cup], -cups.normals[cup])
        heights[cup, ray] = np.maximum(np.maximum(heights[cup, ray], again), -10)
        return heights

    def _tool_fits(self, cups: Spots, pattern: Array) -> Array:
        if not len(pattern):
            return np.ones(len(cups), bool)
        starts = pattern @ plane_axes(cups.normals) + (cups.points + CUP_HEIGHT * cups.normals)[:, None]
        return self.surface.rays.blocked(starts, cups.normals[:, None], self._length - CUP_HEIGHT).sum(axis=1) == 0

    def _meets_no_edge(self, tip: Array, axis: Array) -> bool:
        """Rays can pass either side of a pinhole or a wire. The edges of these cannot be missed."""
        height, apart = _cylindrical(self.leaks.edges, tip, axis)
        radius = np.where(height > CUP_HEIGHT, self._tool, 1) + (CLEARANCE - 1) / 2
        if ((height > self._compliance) & (height < self._length) & (apart < radius)).any():
            return False
        height, apart = _cylindrical(self.leaks.spots.points, tip, axis)
        under = self.leaks.spots[(np.abs(height) <= self._compliance) & (apart < (1 + CLEARANCE) / 2)]
        # Those of a thin wall's other face are within the lip's reach too, but hidden.
        seen = ~self.surface.rays.blocked(under.points + LIFT * axis, axis, 2 * self._compliance)
        return not (seen | (dot(under.normals, axis) > 0.5)).any()


def _cylindrical(points: Array, tip: Array, axis: Array) -> tuple[Array, Array]:
    offsets = points - tip
    height = offsets @ axis
    return height, np.sqrt(np.maximum(dot(offsets, offsets) - height**2, 0))


def _fit(heights: Array, pattern: Array, lip: int) -> tuple[Array, Array]:
    """The slope of the plane through the tip that lies along the lip, and each ray's gap from it."""
    slope = heights[:, :lip] @ pattern[:lip] * (2 / lip)
    return slope, heights - slope @ pattern.T
