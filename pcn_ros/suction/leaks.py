"""The lines that no cup may cover: holes, edges, steps and seams. They come from the mesh, so none is too small."""

import numpy as np

from pcn_ros.geometry import Array, dot, norm
from pcn_ros.suction.cancellation import pieces
from pcn_ros.suction.samples import SpotIndex, Spots
from pcn_ros.suction.surface import CROWDED, FOLD, LIFT, Surface, edge_keys, side_lengths

WALL, CREASE, FLAT = np.radians([60, 25, 1])
STEP = 0.2  # between the points along a line
ROUGHNESS = 0.02  # the relief within a STEP that a lip still fills
CRACK = 0.002  # a narrower gap is a flaw of the mesh and not of the part
NEEDLE = 2e-4  # a narrower face has no trustworthy normal
SIDE_WEIGHT, SAME_SIDE = 1.25, 0.45
FURTHEST = 2.0


class Leaks:
    def __init__(self, surface: Surface) -> None:
        edges, across, looks = _suspects(surface)
        leaking = np.ones(len(edges), bool)
        for piece in pieces(len(edges), 200_000):
            leaking[piece] = _leaking(surface, edges[piece], across[piece], looks[piece])
        self.edges = edges.points  # leaking or not: whatever is thin enough to slip between rays has some
        self._index = SpotIndex(edges[leaking], SIDE_WEIGHT)

    def distance(self, spots: Spots) -> tuple[Array, Array]:
        """To the nearest leak on each spot's own side, up to FURTHEST; and the offset from that leak."""
        apart, row = self._index.nearest(spots, FURTHEST)
        near = np.flatnonzero(apart < np.inf)
        leaks = self._index.spots[row[near]]
        offset, distance = np.zeros((len(spots), 3)), np.full(len(spots), FURTHEST)
        offset[near] = spots.points[near] - leaks.points
        turned = np.maximum(norm(spots.normals[near] - leaks.normals) ** 2 - SAME_SIDE**2, 0)
        distance[near] = np.sqrt(norm(offset[near]) ** 2 + SIDE_WEIGHT**2 * turned)
        return distance, offset

    @property
    def spots(self) -> Spots:
        return self._index.spots


def _bends(surface: Surface, widths: Array, solid: Array) -> tuple[Array, Array]:
    """The angle at each side, NaN where it cannot be told, and whether that is sharper than a cup can follow."""
    twins, normals = surface.twins, surface.normals
    angles = np.arccos(np.clip(dot(np.repeat(normals, 3, axis=0), normals[twins // 3]), -1, 1))
    angles[(twins < 0) | ~solid | ~solid[twins]] = np.nan
    # A fillet is sharp if it is tighter than the cup's radius: it turns by over a radian in that width.
    return angles, angles > np.clip((widths + widths[twins]) / 2, FLAT, CREASE)


def _suspects(surface: Surface) -> tuple[Spots, Array, Array]:
    """Points along each sharp or open side, the way out of its face there, and how far to probe: 0 if sure."""
    lengths, twins = side_lengths(surface.corners), surface.twins
    widths = 2 * surface.areas[:, None] / lengths
    solid = np.repeat(widths.min(axis=1) > NEEDLE, 3)
    angles, sharp = _bends(surface, widths.ravel(), solid)
    starts = surface.faces.ravel()
    creased = ~(angles <= CREASE) | (starts == starts[twins])
    sides = np.flatnonzero(solid & (creased | (sharp & (twins > np.arange(len(twins))))))

    # A fillet has many edges, and each gets its share of points. Every crease gets at least one, however short.
    wanted = lengths.ravel()[sides] / STEP
    wanted = np.where(creased[sides], np.ceil(wanted), wanted * angles[sides] / CREASE)
    ends = np.cumsum(wanted)
    ticks = np.arange(0.5, ends[-1] if len(ends) else 0)
    owner = np.searchsorted(ends, ticks)
    face, corner = np.divmod(sides[owner], 3)
    start, end = surface.corners[face, corner], surface.corners[face, (corner + 1) % 3]
    points = end + ((ends[owner] - ticks) / wanted[owner])[:, None] * (start - end)
    across = np.cross(end - start, surface.normals[face]) / lengths[face, corner, None]
    sure = ((angles > WALL) & (angles < FOLD)) | _seams(surface, solid)
    looks = np.select([sure, np.isnan(angles)], [0, STEP / 4], STEP)
    return Spots(points, surface.normals[face]), across, looks[sides[owner]]


def _seams(surface: Surface, solid: Array) -> Array:
    """The sides where bodies meet: more than two faces on one edge, and a wall among them."""
    sides = np.flatnonzero((surface.twins == CROWDED) & solid)
    _, first, edge = np.unique(edge_keys(surface.faces).ravel()[sides], return_index=True, return_inverse=True)
    normals, seams = surface.normals[sides // 3], np.zeros(len(solid), bool)
    seams[sides] = np.bincount(edge, np.abs(dot(normals, normals[first[edge]])) < np.cos(WALL))[edge] > 0
    return seams


def _leaking(surface: Surface, edges: Spots, across: Array, looks: Array) -> Array:
    """Drop what is covered, and what rays find to be no real relief: cracks in the mesh, and a scan's noise."""
    leaking = ~surface.rays.blocked(edges.points + LIFT * (edges.normals - across), edges.normals, 1.0)
    rows = np.flatnonzero(leaking & (looks > 0))
    normals, across, above = edges.normals[rows], across[rows], 0.5
    offsets = np.stack([-looks[rows], np.full(len(rows), CRACK / 2), looks[rows]])
    probes = edges.points[rows] + above * normals + offsets[..., None] * across
    # Each probe is two rays, since one may itself fall down a crack.
    beside = CRACK * (across / 2 + np.cross(normals, across))
    before, beyond, after = above - surface.rays.distances(np.stack([probes, probes + beside]), -normals).min(axis=0)
    leaking[rows] = (np.abs(beyond) > ROUGHNESS) | (np.abs(before + after) > 2 * ROUGHNESS)
    return leaking
