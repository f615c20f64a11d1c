"""Decimating slivers: long, thin faces too narrow for a cup to feel. Very many slow down rays and refinement."""

import numpy as np

from pcn_ros.geometry import Array, dot, face_normals, norm
from pcn_ros.suction.cancellation import raise_if_cancelled
from pcn_ros.suction.repair import MeasuredMesh, weld
from pcn_ros.suction.topology import NEXT_CORNER, twin_half_edges

SLIVER_WIDTH = 0.05
MAX_SLIVER_LENGTH = 2.5e4  # summed over the slivers; far more than CAD programs usually make
HAIRLINE_WIDTH = 0.01  # of the thinnest slivers
MAX_HAIRLINE_LENGTH = 1e6  # summed over those

MAX_COLLAPSED_EDGE = 0.06  # only a shorter edge may be collapsed
MAX_DEVIATION = 0.001  # how far a collapse may move the surface
MIN_PROGRESS = 0.02  # collapsing stops when a round removes no more than this share of the faces


def decimate_slivers(mesh: MeasuredMesh, collapse_edges: bool) -> MeasuredMesh:
    """Thin out a mesh with too many slivers. The faces keep their count and order, but some are left with no area."""
    if _total_sliver_length(mesh, SLIVER_WIDTH) <= MAX_SLIVER_LENGTH:
        return mesh
    if collapse_edges:
        mesh = MeasuredMesh.of(mesh.vertices, _collapse_short_edges(mesh.vertices, mesh.faces))
    if _total_sliver_length(mesh, HAIRLINE_WIDTH) > MAX_HAIRLINE_LENGTH:
        # Refining so many would take minutes, so fine detail is given up.
        mesh = MeasuredMesh.of(*weld(mesh.vertices, mesh.faces, HAIRLINE_WIDTH))
    return mesh


def _total_sliver_length(mesh: MeasuredMesh, max_width: float) -> float:
    """The summed length of the faces that are narrower than `max_width`."""
    narrow = (2 * mesh.areas < max_width * mesh.longest_edges) & (mesh.areas > 0)
    return float(mesh.longest_edges[narrow].sum())


def _collapse_short_edges(vertices: Array, faces: Array) -> Array:
    """(F, 3) faces, after merging vertices into close neighbours. No vertex is moved or added."""
    # The outline of an open mesh, and the seams between bodies, must stay where they are.
    pinned = np.zeros(len(vertices), bool)
    pinned[faces.ravel()[twin_half_edges(faces) < 0]] = True
    priorities = np.random.default_rng(0).permutation(len(vertices)) + 1

    faces = faces.copy()
    live_indices = np.arange(len(faces))  # of the faces that still have three distinct vertices
    while True:
        raise_if_cancelled()
        live_faces = faces[live_indices]
        targets = _collapse_targets(vertices, live_faces)
        has_target = targets != np.arange(len(vertices))
        merging = has_target & ~pinned & ~_would_deform(vertices, live_faces, targets)

        # Each merge was checked with the face's other vertices held still, so only one vertex of a face may merge.
        corner_priorities = np.where(merging, priorities, 0)[live_faces]
        outranked = corner_priorities < corner_priorities.max(axis=1, keepdims=True)
        merging[live_faces[outranked]] = False

        live_faces = np.where(merging[live_faces], targets[live_faces], live_faces)
        faces[live_indices] = live_faces
        survives = (live_faces != live_faces[:, NEXT_CORNER]).all(axis=1)
        if survives.sum() >= (1 - MIN_PROGRESS) * len(live_indices):
            return faces
        live_indices = live_indices[survives]


def _collapse_targets(vertices: Array, faces: Array) -> Array:
    """(V,): the other end of each vertex's shortest edge, or the vertex itself if that edge is too long to collapse."""
    starts, ends = faces.ravel(), faces[:, NEXT_CORNER].ravel()
    lengths = norm(vertices[starts] - vertices[ends])
    shortest = np.full(len(vertices), MAX_COLLAPSED_EDGE)
    np.minimum.at(shortest, starts, lengths)

    is_shortest = lengths == shortest[starts]
    targets = np.arange(len(vertices))
    targets[starts[is_shortest]] = ends[is_shortest]
    return targets


def _would_deform(vertices: Array, faces: Array, targets: Array) -> Array:
    """(V,) mask of the vertices that would leave the plane of one of their faces, or flip one, by merging."""
    corners = vertices[faces]
    normals = face_normals(corners)[0]
    deforms = np.zeros(len(vertices), bool)
    for corner in range(3):
        second, third = (corner + 1) % 3, (corner + 2) % 3
        target = targets[faces[:, corner]]
        new_position = vertices[target]
        to_second, to_third = corners[:, second] - new_position, corners[:, third] - new_position

        vanishes = (target == faces[:, second]) | (target == faces[:, third])
        stays_upright = dot(np.cross(to_second, to_third), normals) > 0
        leaves_plane = np.abs(dot(to_second, normals)) > MAX_DEVIATION
        deformed = ~vanishes & (~stays_upright | leaves_plane)
        deforms[faces[deformed, corner]] = True
    return deforms
