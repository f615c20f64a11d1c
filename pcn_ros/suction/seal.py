"""The seal model: a cup seals where no leak is under it, its lip can follow the surface, and its approach is free.

A cup pose is a surface sample: the point is the cup's tip, and the normal is its axis, pointing away from the part.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcn_ros.geometry import Array, dot, norm, plane_axes, unit_vectors
from pcn_ros.settings import CupSettings
from pcn_ros.suction.cancellation import chunks
from pcn_ros.suction.leaks import CRACK_WIDTH, MAX_LEAK_DISTANCE, MAX_ROUGHNESS, Leaks
from pcn_ros.suction.ray_patterns import RAY_OFFSET, RAYS_PER_CHUNK, disc, ring
from pcn_ros.suction.samples import SCORE_THRESHOLD, SurfaceSamples
from pcn_ros.suction.surface import Surface
from pcn_ros.suction.tool import Tool

MIN_LEAK_DISTANCE = 1.02  # from the tip. It is over 1 because a lip exactly on an edge does not seal
MAX_LABEL_SLOPE = 0.5  # of the lip's plane against the face under the tip
MAX_GRASP_SLOPE = 0.02  # of the lip's plane against the plane square to a grasp's axis
MIN_CORRECTED_SLOPE = 1e-4  # a smaller slope is rounding noise, and a flat face should keep its exact normal
RETRY_SHIFT = CRACK_WIDTH * np.array([0.43, 0.27])  # moves a ray out of a crack in the mesh
MISS_HEIGHT = -10  # stands for a ray that hits nothing


class CupPattern(NamedTuple):
    """Where rays measure the height of the surface under a cup."""

    offsets: Array  # (R, 2) from the cup's axis
    lip_count: int  # the first offsets go round the lip, in order


DENSE_LIP = CupPattern(ring(1, 64), lip_count=64)
DENSE_CUP = CupPattern(np.vstack([DENSE_LIP.offsets, disc(400)]), DENSE_LIP.lip_count)
SPARSE_CUP = CupPattern(np.vstack([ring(1, 12), ring(0.5, 5)]), lip_count=12)


class SealModel:
    """The seal model for one surface and one cup. `score` is the quick test, and `verify` the dense one."""

    def __init__(self, surface: Surface, settings: CupSettings) -> None:
        self.surface = surface
        self.tool = Tool(surface, settings)
        self._max_deflection = 2 * settings.compliance  # of the lip; the setting is a share of the diameter

    @cached_property
    def leaks(self) -> Leaks:
        return Leaks(self.surface)

    def reachable(self, samples: SurfaceSamples) -> Array:
        """(N,) mask of the samples that can be reached from either side. A network sees only these."""
        front_open, back_open = self.tool.open_sides(samples)
        return front_open | back_open

    def score(self, samples: SurfaceSamples) -> Array:
        """(N,) scores from 0 to 1: the quick test, for labels.

        A score falls to SCORE_THRESHOLD where a leak reaches the lip, or where the lip bends as far as it can.
        """
        scores = np.empty(len(samples))
        for chunk in chunks(len(samples), RAYS_PER_CHUNK // len(SPARSE_CUP.offsets)):
            scores[chunk] = self._score_chunk(samples[chunk])
        return scores

    def align(self, cups: SurfaceSamples) -> SurfaceSamples:
        """Tilt each cup's axis square to the plane of its lip, and not to the one facet under its tip."""
        slopes, _ = _fit_lip_plane(self._heights(cups, DENSE_LIP), DENSE_LIP)
        slopes = np.where(norm(slopes)[:, None] > MIN_CORRECTED_SLOPE, slopes, 0)
        tilts = np.einsum("ni,nij->nj", slopes, plane_axes(cups.normals))
        return SurfaceSamples(cups.points, unit_vectors(cups.normals - tilts))

    def verify(self, cups: SurfaceSamples) -> Array:
        """(N,) mask of the cup poses that seal: the dense test, for grasps."""
        heights = self._heights(cups, DENSE_CUP)
        slopes, _ = _fit_lip_plane(heights, DENSE_CUP)
        lip = heights[:, : DENSE_CUP.lip_count]
        second_differences = np.roll(lip, 1, axis=1) + np.roll(lip, -1, axis=1) - 2 * lip

        within_compliance = np.abs(heights).max(axis=1) <= self._max_deflection
        lip_is_smooth = np.abs(second_differences).max(axis=1) <= 2 * MAX_ROUGHNESS
        axis_is_square = norm(slopes) <= MAX_GRASP_SLOPE
        seals = within_compliance & lip_is_smooth & axis_is_square
        seals[seals] = self.tool.has_clearance(cups[seals], dense=True)

        # Rays can pass on either side of a wire or a pinhole, so the mesh's edges are checked as well.
        for index in np.flatnonzero(seals):
            tip, axis = cups.points[index], cups.normals[index]
            if self._edge_blocks_approach(tip, axis) or self._covers_leak(tip, axis):
                seals[index] = False
        return seals

    def _score_chunk(self, samples: SurfaceSamples) -> Array:
        scores = self._leak_scores(samples)
        leak_free = np.flatnonzero(scores > SCORE_THRESHOLD)
        scores[leak_free] = np.minimum(scores[leak_free], self._best_side_scores(samples[leak_free]))
        return np.maximum(scores, 0)

    def _leak_scores(self, samples: SurfaceSamples) -> Array:
        """(N,), linear in the distance to a leak: SCORE_THRESHOLD at MIN_LEAK_DISTANCE, 1 at MAX_LEAK_DISTANCE."""
        distances, _ = self.leaks.nearest(samples)
        margins = distances - MIN_LEAK_DISTANCE
        return SCORE_THRESHOLD + (1 - SCORE_THRESHOLD) * margins / (MAX_LEAK_DISTANCE - MIN_LEAK_DISTANCE)

    def _best_side_scores(self, samples: SurfaceSamples) -> Array:
        """(N,) fit scores at the front, or at the back if the front fails. A side that is not open scores 0."""
        scores = np.zeros(len(samples))
        front_open, back_open = self.tool.open_sides(samples)
        for cups, is_open in ((samples, front_open), (samples.flipped(), back_open)):
            pending = np.flatnonzero(is_open & (scores <= SCORE_THRESHOLD))
            scores[pending] = np.maximum(scores[pending], self._fit_scores(cups[pending]))
        return scores

    def _fit_scores(self, cups: SurfaceSamples) -> Array:
        """(N,): 1 on a plane, SCORE_THRESHOLD at the lip's greatest deflection, and 0 if the tool has no room."""
        slopes, residuals = _fit_lip_plane(self._heights(cups, SPARSE_CUP), SPARSE_CUP)
        deflections = np.abs(residuals).max(axis=1)
        scores = 1 - SCORE_THRESHOLD * deflections / self._max_deflection
        scores = np.where(norm(slopes) < MAX_LABEL_SLOPE, scores, 0)

        fitting = np.flatnonzero(scores > SCORE_THRESHOLD)
        has_clearance = self.tool.has_clearance(cups[fitting], dense=False)
        scores[fitting[~has_clearance]] = 0
        return scores

    def _heights(self, cups: SurfaceSamples, pattern: CupPattern) -> Array:
        """(N, R): the height over the tip's plane of the first surface that each ray hits.

        The rays start at the far end of the tool, so an obstacle in the cup's way shows as a great height.
        """
        rays = self.surface.rays
        start_height = self.tool.length
        tool_ends = (cups.points + start_height * cups.normals).astype(np.float32)
        axes = plane_axes(cups.normals).astype(np.float32)
        origins = pattern.offsets.astype(np.float32) @ axes + tool_ends[:, None]
        heights = start_height - rays.distances(origins, -cups.normals[:, None])

        # A ray that falls deep may have found a crack in the mesh, so it is cast again slightly to one side.
        cup, ray = np.nonzero(heights < -self._max_deflection)
        shifted_origins = origins[cup, ray] + RETRY_SHIFT @ axes[cup]
        retried = start_height - rays.distances(shifted_origins, -cups.normals[cup])
        heights[cup, ray] = np.maximum(np.maximum(heights[cup, ray], retried), MISS_HEIGHT)
        return heights

    def _edge_blocks_approach(self, tip: Array, axis: Array) -> bool:
        """Whether a sharp edge of the mesh is inside the cup or the tool."""
        heights, radii = _cylindrical(self.leaks.sharp_edge_points, tip, axis)
        above_lip = heights > self._max_deflection
        inside = self.tool.contains(heights, radii, padding=(MIN_LEAK_DISTANCE - 1) / 2)
        return bool((above_lip & inside).any())

    def _covers_leak(self, tip: Array, axis: Array) -> bool:
        heights, radii = _cylindrical(self.leaks.samples.points, tip, axis)
        under_cup = (np.abs(heights) <= self._max_deflection) & (radii < (1 + MIN_LEAK_DISTANCE) / 2)
        leaks = self.leaks.samples[under_cup]

        # Leaks on the far side of a thin wall are this close too, but they are hidden and face away.
        exposed = ~self.surface.rays.blocked(leaks.points + RAY_OFFSET * axis, axis, 2 * self._max_deflection)
        facing_cup = dot(leaks.normals, axis) > 0.5
        return bool((exposed | facing_cup).any())


def _cylindrical(points: Array, tip: Array, axis: Array) -> tuple[Array, Array]:
    """The (N,) heights of (N, 3) points along an axis from the tip, and their (N,) distances from that axis."""
    offsets = points - tip
    heights = offsets @ axis
    radii = np.sqrt(np.maximum(dot(offsets, offsets) - heights**2, 0))
    return heights, radii


def _fit_lip_plane(heights: Array, pattern: CupPattern) -> tuple[Array, Array]:
    """Fit a plane through the tip to the lip's share of (N, R) heights. Returns (N, 2) slopes and (N, R) residuals."""
    offsets, lip_count = pattern
    # For points spaced evenly round a unit circle, least squares reduces to this product.
    slopes = heights[:, :lip_count] @ offsets[:lip_count] * (2 / lip_count)
    return slopes, heights - slopes @ offsets.T
