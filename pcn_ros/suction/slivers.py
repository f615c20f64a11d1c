"""Thin out slivers that show nothing a cup could feel. Among very many, each ray and each refinement is slow."""

import numpy as np

from pcn_ros.geometry import Array, dot, face_normals, norm
from pcn_ros.suction.cancellation import check_stop

# In cup radii: an edge that may go, and how far that may move the surface.
SHORT, SAG = 0.06, 0.001
# It stops when a round removes less than this share of the faces.
WORTHWHILE = 0.02


def collapse_short_edges(vertices: Array, faces: Array, pinned: Array) -> Array:
    """The same rows of faces, some with no area left. Vertices merge into their neighbours, and none is made."""
    faces, rows = faces.copy(), np.arange(len(faces))
    ranks = np.random.default_rng(0).permutation(len(vertices)) + 1
    while True:
        check_stop()
        alive = faces[rows]
        targets = _nearest_neighbours(vertices, alive)
        free = ~pinned & (targets != np.arange(len(vertices))) & ~_harmful(vertices, alive, targets)
        # Each move was judged with the rest of its faces still, so only one vertex of a face may go.
        rank = (ranks * free)[alive]
        free[alive[rank < rank.max(axis=1, keepdims=True)]] = False
        faces[rows] = alive = np.where(free[alive], targets[alive], alive)
        left = (alive != alive[:, [1, 2, 0]]).all(axis=1)
        if left.sum() >= (1 - WORTHWHILE) * len(rows):
            return faces
        rows = rows[left]


def _nearest_neighbours(vertices: Array, faces: Array) -> Array:
    """The other end of each vertex's shortest edge, or the vertex itself if that is not short."""
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    lengths = norm(vertices[starts] - vertices[ends])
    shortest, targets = np.full(len(vertices), SHORT), np.arange(len(vertices))
    np.minimum.at(shortest, starts, lengths)
    best = lengths == shortest[starts]
    targets[starts[best]] = ends[best]
    return targets


def _harmful(vertices: Array, faces: Array, targets: Array) -> Array:
    """Which vertices would leave the plane of one of their faces, or turn one over."""
    harmful, corners = np.zeros(len(vertices), bool), vertices[faces]
    normals = face_normals(corners)[0]
    for corner in range(3):
        moved = vertices[target := targets[faces[:, corner]]]
        second, third = corners[:, corner - 2] - moved, corners[:, corner - 1] - moved
        vanishes = (target == faces[:, corner - 2]) | (target == faces[:, corner - 1])
        upright = dot(np.cross(second, third), normals) > 0
        harmful[faces[~vanishes & (~upright | (np.abs(dot(second, normals)) > SAG)), corner]] = True
    return harmful
