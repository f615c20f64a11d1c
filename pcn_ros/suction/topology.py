"""The edges of a triangle mesh, and which faces they join.

Half-edge 3f + i belongs to face f, and runs from its corner i to its corner i + 1. So `half_edge // 3` is the face, and
`faces.ravel()[half_edge]` is the start vertex. The twin of a half-edge is the neighbour's half-edge on the same edge.
"""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from pcn_ros.geometry import Array, dot, group_by, norm

NEXT_CORNER = [1, 2, 0]

# These take the place of a twin's index.
BOUNDARY = -1  # the edge has one face
NON_MANIFOLD = -2  # the edge has more than two faces

FOLD_ANGLE = np.radians(179)  # neighbours whose normals differ by more are folded flat on each other


def edge_lengths(corners: Array) -> Array:
    """(F, 3): the length of each half-edge of (F, 3, 3) triangles."""
    return norm(corners[:, NEXT_CORNER] - corners)


def edge_keys(faces: Array) -> Array:
    """(F, 3): for each half-edge, an integer that names its edge. It packs the two vertex indices, the lower first."""
    ends = faces[:, NEXT_CORNER]
    return np.minimum(faces, ends) << 32 | np.maximum(faces, ends)


def edge_vertices(keys: Array) -> tuple[Array, Array]:
    """The lower and the higher vertex index of each of (E,) edge keys."""
    return keys >> 32, keys & 0xFFFFFFFF


def twin_half_edges(faces: Array) -> Array:
    """(3F,): the twin of each half-edge, or BOUNDARY, or NON_MANIFOLD."""
    _, by_edge, faces_per_edge = group_by(edge_keys(faces).ravel())
    twins = np.empty(faces.size, np.int64)
    twins[by_edge] = np.repeat(np.where(faces_per_edge == 1, BOUNDARY, NON_MANIFOLD), faces_per_edge)

    edge_starts = np.cumsum(faces_per_edge) - faces_per_edge
    pair_starts = edge_starts[faces_per_edge == 2]
    first, second = by_edge[pair_starts], by_edge[pair_starts + 1]
    twins[first] = second
    twins[second] = first
    return twins


def smooth_regions(normals: Array, twins: Array, max_angle: float) -> Array:
    """(F,): a region number for each face. Neighbours share a region if their normals differ by under `max_angle`."""
    half_edges = np.flatnonzero(twins >= 0)
    faces = half_edges // 3
    neighbours = twins[half_edges] // 3
    smooth = dot(normals[faces], normals[neighbours]) > np.cos(max_angle)
    return component_labels(len(normals), faces[smooth], neighbours[smooth])


def component_labels(node_count: int, first: Array, second: Array) -> Array:
    """(node_count,): the connected component of each node, in a graph that links `first[i]` with `second[i]`."""
    graph = coo_matrix((np.ones(len(first), bool), (first, second)), (node_count, node_count))
    _, labels = connected_components(graph, directed=False)
    return labels
