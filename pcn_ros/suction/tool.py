"""The approach check: whether the tool that carries the cup can reach a place without touching the part."""

import numpy as np

from pcn_ros.geometry import Array, plane_axes
from pcn_ros.settings import CupSettings
from pcn_ros.suction.cancellation import chunks
from pcn_ros.suction.ray_patterns import RAY_OFFSET, RAYS_PER_CHUNK, annulus, both_directions, hemisphere
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.surface import Surface

CUP_HEIGHT = 1.0  # the tool's body begins this far behind the tip
SKY_DIRECTIONS = hemisphere(64)


class Tool:
    """A cylinder behind the cup, on the same axis and at least as wide."""

    def __init__(self, surface: Surface, settings: CupSettings) -> None:
        self._rays = surface.rays
        self.radius = max(settings.tool_diameter / settings.cup_diameter, 1.0)

        beyond_part = surface.diagonal + 1
        requested_length = settings.tool_length / surface.cup_radius if settings.tool_length else np.inf
        # How far back from the tip the approach must be free.
        self.length = min(max(requested_length, CUP_HEIGHT), beyond_part)
        self._is_short = self.length < beyond_part

        self._sparse_pattern = annulus(self.radius, spacing=0.6, max_count=48)
        self._dense_pattern = annulus(self.radius, spacing=0.15, max_count=2000)

    def open_sides(self, samples: SurfaceSamples) -> Array:
        """(2, N) mask: whether the tool's axis can reach each sample from outside, at its front and at its back."""
        directions = both_directions(samples.normals)
        origins = samples.points + RAY_OFFSET * directions
        is_open = ~self._rays.blocked(origins, directions)
        if self._is_short:
            # A short tool can come in sideways under an overhang, but it cannot enter a closed cavity.
            under_overhang = ~is_open & ~self._rays.blocked(origins, directions, self.length)
            overhung = SurfaceSamples(origins[under_overhang], directions[under_overhang])
            is_open[under_overhang] = self.sky_visibility(overhung) > 0
        return is_open

    def sky_visibility(self, samples: SurfaceSamples) -> Array:
        """(N,): the share of the rays from each sample, over its hemisphere, that escape the part."""
        visibility = np.empty(len(samples))
        for chunk in chunks(len(samples), RAYS_PER_CHUNK // len(SKY_DIRECTIONS)):
            normals = samples.normals[chunk]
            origins = samples.points[chunk] + RAY_OFFSET * normals
            directions = SKY_DIRECTIONS[:, :2] @ plane_axes(normals) + SKY_DIRECTIONS[:, 2:] * normals[:, None]
            visibility[chunk] = 1 - self._rays.blocked(origins[:, None], directions).mean(axis=1)
        return visibility

    def has_clearance(self, cups: SurfaceSamples, dense: bool) -> Array:
        """(N,) mask of the cup poses where nothing is in the way of the tool's body.

        Only the ring that is wider than the cup is tested. The seal model's own rays cover the rest.
        """
        pattern = self._dense_pattern if dense else self._sparse_pattern
        if not len(pattern):
            return np.ones(len(cups), bool)
        body_starts = cups.points + CUP_HEIGHT * cups.normals
        origins = pattern @ plane_axes(cups.normals) + body_starts[:, None]
        blocked = self._rays.blocked(origins, cups.normals[:, None], self.length - CUP_HEIGHT)
        return np.count_nonzero(blocked, axis=1) == 0

    def contains(self, heights: Array, radii: Array, padding: float) -> Array:
        """(N,) mask of the points inside the cup or the tool, each widened by `padding`.

        The points are in cylindrical coordinates about the tip, and must be above it.
        """
        outline = np.where(heights > CUP_HEIGHT, self.radius, 1) + padding
        return (heights < self.length) & (radii < outline)
