"""From scores to labelled faces: refine the mesh along the border of the good area, then cut it along that border."""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, dot, face_normals, norm
from pcn_ros.rays import RayCaster
from pcn_ros.suction.lattice import SAMPLE_SPACING
from pcn_ros.suction.remesh import RefinedMesh, refine
from pcn_ros.suction.samples import SCORE_THRESHOLD, SampleTree, SurfaceSamples
from pcn_ros.suction.scoring import SurfaceScores
from pcn_ros.suction.surface import Surface
from pcn_ros.suction.topology import NEXT_CORNER, edge_keys, edge_lengths, edge_vertices

MAX_BORDER_EDGE = 0.5  # the longest edge that the border may cross
MAX_ROUNDS = 16  # among faces of no width, following the border might otherwise never end
TRANSITION_NORMAL_WEIGHT = 0.45  # low, so that a good sample also finds a bad one round a corner
ON_FACE_TOLERANCE = 0.01


@dataclass(frozen=True)
class LabelledMesh:
    """A refined mesh in which each face is wholly good or wholly bad."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    scores: Array  # (F,)
    border: SurfaceSamples  # the vertices between good and bad faces

    @property
    def good(self) -> Array:
        """(F,) mask."""
        return self.scores > SCORE_THRESHOLD


class GoodArea:
    """The good faces of a labelled mesh, as the grasp planner asks about them."""

    def __init__(self, mesh: LabelledMesh) -> None:
        faces = mesh.faces[mesh.good]
        self.area = face_normals(mesh.vertices[faces])[1].sum()
        self._rays = RayCaster(mesh.vertices, faces, threads=0) if len(faces) else None
        self._border = SampleTree(mesh.border, normal_weight=1.0)

    def select(self, samples: SurfaceSamples) -> SurfaceSamples:
        """The samples that lie on a good face. A sample can score well and lie on none, if no vertex near it did."""
        if self._rays is None:
            return samples[:0]
        nearest_points, _ = self._rays.nearest(samples.points)
        return samples[norm(nearest_points - samples.points) < ON_FACE_TOLERANCE]

    def margins(self, samples: SurfaceSamples, max_margin: float) -> Array:
        """(N,) distances to the border, up to `max_margin`."""
        distances, _ = self._border.nearest(samples, max_margin)
        return np.minimum(distances, max_margin)


def label_faces(surface: Surface, scores: SurfaceScores) -> LabelledMesh:
    mesh = RefinedMesh.of(surface.vertices, surface.faces)
    _refine_near(surface, mesh, _transitions(scores) + scores.islands)
    if len(scores.islands):
        mesh.insert_vertices(scores.islands.points)
    vertex_scores, crossed_edges = _follow_border(surface, mesh, scores)
    _cut_along_border(mesh, vertex_scores, crossed_edges)

    border = _vertex_samples(surface, mesh, first_vertex=len(vertex_scores))
    vertex_scores = np.append(vertex_scores, np.full(len(border), SCORE_THRESHOLD))
    face_scores = vertex_scores[mesh.faces].mean(axis=1)
    return LabelledMesh(mesh.vertices, mesh.faces, face_scores, border)


def _transitions(scores: SurfaceScores) -> SurfaceSamples:
    """A first estimate of the border: the midpoint between each good sample and a bad sample next to it."""
    is_good = scores.sample_scores > SCORE_THRESHOLD
    good, bad = scores.samples[is_good], scores.samples[~is_good]
    distances, bad_indices = SampleTree(bad, TRANSITION_NORMAL_WEIGHT).nearest(good, 1.75 * SAMPLE_SPACING)
    on_border = distances < np.inf
    midpoints = (good.points[on_border] + bad.points[bad_indices[on_border]]) / 2
    return SurfaceSamples(midpoints, good.normals[on_border])


def _refine_near(surface: Surface, mesh: RefinedMesh, targets: SurfaceSamples) -> None:
    """Refine each face that has one of the targets within its bounding sphere, and on its own side."""
    tree = SampleTree(targets, normal_weight=1.0)

    def is_near_target(face_indices: Array) -> Array:
        corners = mesh.corners(face_indices)
        centres = (corners.min(axis=1) + corners.max(axis=1)) / 2
        offsets = corners - centres[:, None]
        # The sphere is padded, because the samples place the border only roughly.
        radii = np.sqrt(dot(offsets, offsets).max(axis=1)) + 0.4 * SAMPLE_SPACING
        normals = surface.normals[mesh.parents[face_indices]]
        distances, _ = tree.nearest(SurfaceSamples(centres, normals), radii.max(initial=1))
        return distances < radii

    refine(mesh, MAX_BORDER_EDGE, surface.plane_ids, is_near_target)


def _follow_border(surface: Surface, mesh: RefinedMesh, scores: SurfaceScores) -> tuple[Array, Array]:
    """Score the vertices, and split any coarse face that has both good and bad ones. The samples missed those.

    Returns the (V,) scores, and the sorted (E,) keys of the edges that join a good vertex to a bad one.
    """
    vertex_scores = np.empty(0)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        unscored = _vertex_samples(surface, mesh, first_vertex=len(vertex_scores))
        vertex_scores = np.append(vertex_scores, scores.field(unscored))

        good_corners = (vertex_scores > SCORE_THRESHOLD)[mesh.faces]
        crossed = good_corners != good_corners[:, NEXT_CORNER]
        border_faces = np.flatnonzero(crossed.any(axis=1))
        lengths = edge_lengths(mesh.corners(border_faces))
        coarse = lengths.max(axis=1) > MAX_BORDER_EDGE
        if not coarse.any() or rounds_left == 0:
            break
        mesh.split_longest_edges(border_faces[coarse], lengths[coarse])

    crossed_edges = edge_keys(mesh.faces[border_faces])[crossed[border_faces]]
    return vertex_scores, np.unique(crossed_edges)


def _cut_along_border(mesh: RefinedMesh, vertex_scores: Array, crossed_edges: Array) -> None:
    """Split each crossed edge where its linearly interpolated score meets the threshold."""
    start, end = edge_vertices(crossed_edges)
    start_scores, end_scores = vertex_scores[start], vertex_scores[end]
    fractions = (SCORE_THRESHOLD - start_scores) / (end_scores - start_scores)
    fractions = np.clip(fractions, 0.02, 0.98)  # a cut at a vertex would make a face of no area

    # If the rounds ran out, an edge may still be long. Its good part then ends MAX_BORDER_EDGE from the good vertex.
    max_good_fractions = MAX_BORDER_EDGE / norm(mesh.vertices[start] - mesh.vertices[end])
    fractions = np.where(
        start_scores > SCORE_THRESHOLD,
        np.minimum(fractions, max_good_fractions),
        np.maximum(fractions, 1 - max_good_fractions),
    )
    mesh.split_edges(crossed_edges, fractions)


def _vertex_samples(surface: Surface, mesh: RefinedMesh, first_vertex: int) -> SurfaceSamples:
    """The vertices from `first_vertex` on, each with the normal of the largest original face that it touches."""
    face_indices = np.flatnonzero(mesh.faces.max(axis=1) >= first_vertex)
    parents = mesh.parents[face_indices]

    # NumPy has no grouped argmax, so the area goes in the high bits of an integer and the face's index in the low
    # bits. The bit patterns of positive floats sort as the floats do.
    area_bits = surface.areas[parents].astype(np.float32).view(np.int32).astype(np.int64)
    area_and_parent = area_bits << 32 | parents
    largest = np.zeros(len(mesh.vertices), np.int64)
    np.maximum.at(largest, mesh.faces[face_indices].ravel(), np.repeat(area_and_parent, 3))
    largest_parents = largest[first_vertex:] & 0xFFFFFFFF
    return SurfaceSamples(mesh.vertices[first_vertex:], surface.normals[largest_parents])
