"""The lines that no cup may cover: holes, edges, steps and seams.

They are found among the mesh's own edges and not by sampling, so even a pinhole counts. Sharp and open edges are the
candidates, and rays then discard those that have no real relief.
"""

from typing import NamedTuple

import numpy as np

from pcn_ros.geometry import Array, dot, norm
from pcn_ros.suction.cancellation import chunks
from pcn_ros.suction.ray_patterns import RAY_OFFSET
from pcn_ros.suction.samples import SampleTree, SurfaceSamples
from pcn_ros.suction.surface import Surface
from pcn_ros.suction.topology import FOLD_ANGLE, NON_MANIFOLD, edge_keys, edge_lengths

# Angles between the normals of neighbouring faces.
WALL_ANGLE = np.radians(60)  # a sharper edge always leaks
CREASE_ANGLE = np.radians(25)  # a sharper edge leaks if it has relief
FLAT_ANGLE = np.radians(1)  # a flatter edge never leaks

EDGE_SPACING = 0.2  # between the samples along an edge
MAX_ROUGHNESS = 0.02  # the relief within EDGE_SPACING that a lip still fills
CRACK_WIDTH = 0.002  # a narrower gap is a flaw of the mesh and not of the part
MIN_FACE_WIDTH = 2e-4  # the normal of a narrower face cannot be trusted
PROBE_HEIGHT = 0.5  # the rays that measure relief start this far above the face

NORMAL_WEIGHT = 1.25  # keeps the leaks on one side of a thin wall away from the other side
NORMAL_TOLERANCE = 0.45  # a smaller difference between normals, as under a cup on a curve, adds no distance
MAX_LEAK_DISTANCE = 2.0  # leaks are not looked for further away
SAMPLES_PER_CHUNK = 200_000


class EdgeSamples(NamedTuple):
    """Samples along the edges that may leak."""

    samples: SurfaceSamples  # each has the normal of the face whose half-edge it is on
    across: Array  # (N, 3): unit vectors in that face's plane, pointing out over the edge
    probe_distances: Array  # (N,): how far to each side to measure the relief; 0 if the edge leaks for certain


class Leaks:
    def __init__(self, surface: Surface) -> None:
        samples, across, probe_distances = _sample_candidate_edges(surface)
        leaking = np.ones(len(samples), bool)
        for chunk in chunks(len(samples), SAMPLES_PER_CHUNK):
            leaking[chunk] = _is_leak(surface, EdgeSamples(samples[chunk], across[chunk], probe_distances[chunk]))

        # (N, 3), leaking or not. Anything thin enough to slip between rays, such as a wire, has such edges.
        self.sharp_edge_points = samples.points
        self.samples = samples[leaking]
        self._tree = SampleTree(self.samples, NORMAL_WEIGHT)

    def nearest(self, queries: SurfaceSamples) -> tuple[Array, Array]:
        """The (N,) distances to the nearest leak on the same side of the surface, and the (N, 3) offsets from it.

        Where no leak is near, the distance is MAX_LEAK_DISTANCE and the offset is zero.
        """
        tree_distances, leak_indices = self._tree.nearest(queries, MAX_LEAK_DISTANCE)
        near = np.flatnonzero(tree_distances < np.inf)
        leaks = self.samples[leak_indices[near]]

        offsets = np.zeros((len(queries), 3))
        offsets[near] = queries.points[near] - leaks.points
        normal_differences = norm(queries.normals[near] - leaks.normals)
        normal_penalties = np.maximum(normal_differences**2 - NORMAL_TOLERANCE**2, 0)
        distances = np.full(len(queries), MAX_LEAK_DISTANCE)
        distances[near] = np.sqrt(norm(offsets[near]) ** 2 + NORMAL_WEIGHT**2 * normal_penalties)
        return distances, offsets


def _sample_candidate_edges(surface: Surface) -> EdgeSamples:
    """Sample the creases, open edges and tight fillets. The masks and measures in here are (3F,), by half-edge."""
    twins = surface.twins
    lengths = edge_lengths(surface.corners)
    widths = 2 * surface.areas[:, None] / lengths  # of the face, across each of its edges
    reliable = np.repeat(widths.min(axis=1) > MIN_FACE_WIDTH, 3)
    angles = _dihedral_angles(surface, reliable)

    start_vertices = surface.faces.ravel()
    winding_differs = start_vertices == start_vertices[twins]
    crease = np.isnan(angles) | (angles > CREASE_ANGLE) | winding_differs
    # A crease is sampled from both of its faces. The faces of a fillet's edge are nearly parallel, so one is enough.
    fillet = _is_tight_fillet(angles, widths.ravel(), twins) & (twins > np.arange(len(twins)))
    candidates = np.flatnonzero(reliable & (crease | fillet))

    # Every crease gets a sample, however short it is. The many edges of a fillet share theirs, by angle.
    full_quotas = lengths.ravel()[candidates] / EDGE_SPACING
    quotas = np.where(crease[candidates], np.ceil(full_quotas), full_quotas * angles[candidates] / CREASE_ANGLE)
    chosen, fractions_from_end = _systematic_samples(quotas)
    half_edges = candidates[chosen]

    face, corner = np.divmod(half_edges, 3)
    start, end = surface.corners[face, corner], surface.corners[face, (corner + 1) % 3]
    points = end + fractions_from_end[:, None] * (start - end)
    normals = surface.normals[face]
    across = np.cross(end - start, normals) / lengths[face, corner, None]

    wall = (angles > WALL_ANGLE) & (angles < FOLD_ANGLE)
    certain = wall | _is_seam(surface, reliable)
    probe_distances = np.select([certain, np.isnan(angles)], [0, EDGE_SPACING / 4], EDGE_SPACING)
    return EdgeSamples(SurfaceSamples(points, normals), across, probe_distances[half_edges])


def _dihedral_angles(surface: Surface, reliable: Array) -> Array:
    """(3F,): the angle between the normals at each half-edge. It is NaN without a twin, or without reliable normals."""
    twins = surface.twins
    cosines = dot(np.repeat(surface.normals, 3, axis=0), surface.normals[twins // 3])
    angles = np.arccos(np.clip(cosines, -1, 1))
    angles[(twins < 0) | ~reliable | ~reliable[twins]] = np.nan
    return angles


def _is_tight_fillet(angles: Array, widths: Array, twins: Array) -> Array:
    """(3F,) mask of where the surface curves more tightly than the cup's radius: over one radian per unit of width."""
    mean_widths = (widths + widths[twins]) / 2
    return angles > np.clip(mean_widths, FLAT_ANGLE, CREASE_ANGLE)


def _is_seam(surface: Surface, reliable: Array) -> Array:
    """(3F,) mask of where bodies meet: the edge has more than two faces, and one of them is a wall to another."""
    half_edges = np.flatnonzero((surface.twins == NON_MANIFOLD) & reliable)
    keys = edge_keys(surface.faces).ravel()[half_edges]
    _, first_on_edge, edges = np.unique(keys, return_index=True, return_inverse=True)
    normals = surface.normals[half_edges // 3]
    is_wall = np.abs(dot(normals, normals[first_on_edge[edges]])) < np.cos(WALL_ANGLE)
    walls_per_edge = np.bincount(edges, is_wall)

    seam = np.zeros(len(reliable), bool)
    seam[half_edges] = walls_per_edge[edges] > 0
    return seam


def _systematic_samples(quotas: Array) -> tuple[Array, Array]:
    """Lay (E,) fractional quotas end to end, and take a sample at every unit of their length.

    Returns, for each sample, the index of its quota and how far it is from that quota's end, from 0 to 1.
    """
    quota_ends = np.cumsum(quotas)
    total = quota_ends[-1] if len(quotas) else 0
    positions = np.arange(0.5, total)
    indices = np.searchsorted(quota_ends, positions)
    return indices, (quota_ends[indices] - positions) / quotas[indices]


def _is_leak(surface: Surface, edges: EdgeSamples) -> Array:
    """(N,) mask. It leaves out edges that other faces cover, cracks in the mesh, and a scan's noise."""
    samples = edges.samples
    just_inside_face = samples.points + RAY_OFFSET * (samples.normals - edges.across)
    leaking = ~surface.rays.blocked(just_inside_face, samples.normals, 1.0)

    uncertain = np.flatnonzero(leaking & (edges.probe_distances > 0))
    leaking[uncertain] = _has_relief(
        surface, samples[uncertain], edges.across[uncertain], edges.probe_distances[uncertain]
    )
    return leaking


def _has_relief(surface: Surface, samples: SurfaceSamples, across: Array, probe_distances: Array) -> Array:
    """(N,) mask of the edges with a step or a bend that a lip cannot fill, from three heights across each edge."""
    normals = samples.normals
    offsets = np.stack([-probe_distances, np.full(len(samples), CRACK_WIDTH / 2), probe_distances])
    probes = samples.points + PROBE_HEIGHT * normals + offsets[..., None] * across  # (3, N, 3)

    # Each probe is two rays, since one may itself fall down a crack.
    shift = CRACK_WIDTH * (across / 2 + np.cross(normals, across))
    depths = surface.rays.distances(np.stack([probes, probes + shift]), -normals).min(axis=0)
    height_inside, height_at_edge, height_outside = PROBE_HEIGHT - depths

    has_step = np.abs(height_at_edge) > MAX_ROUGHNESS
    has_bend = np.abs(height_inside + height_outside) > 2 * MAX_ROUGHNESS
    return has_step | has_bend
