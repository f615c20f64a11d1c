"""Refining a mesh: splitting its faces without opening a crack or changing its shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, face_normals
from pcn_ros.rays import RayCaster
from pcn_ros.suction.cancellation import raise_if_cancelled
from pcn_ros.suction.topology import edge_keys, edge_lengths, edge_vertices, twin_half_edges

MAX_REFINED_FACES = 12_000_000
FLIP_PASSES = 2  # before each round of splits; this halves the number of faces that slivers turn into
UNCUT = -1  # in place of the index of the new vertex on an edge


@dataclass
class RefinedMesh:
    """A mesh that is edited in place. New vertices are appended, so a vertex keeps its index. A face does not."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    parents: Array  # (F,): the original face that each face came from

    @classmethod
    def of(cls, vertices: Array, faces: Array) -> "RefinedMesh":
        return cls(vertices, faces.copy(), np.arange(len(faces)))

    def corners(self, face_indices: Array) -> Array:
        """(N, 3, 3), for (N,) faces."""
        return self.vertices[self.faces[face_indices]]

    def split_edges(self, keys: Array, fractions: Array | float = 0.5) -> Array:
        """Split the edges with these (E,) sorted keys, each at a fraction of the way from its lower vertex.

        Returns, for each face of the new mesh, the index of the face that it came from.
        """
        raise_if_cancelled()
        old_vertex_count = len(self.vertices)
        lower, higher = edge_vertices(keys)
        starts = self.vertices[lower]
        new_vertices = starts + np.reshape(fractions, (-1, 1)) * (self.vertices[higher] - starts)
        self.vertices = np.concatenate([self.vertices, new_vertices])

        # Looking up edges is slow, so it is done only for the faces that touch one end of a split edge.
        on_split_edge = np.zeros(old_vertex_count, bool)
        on_split_edge[lower] = True
        affected = on_split_edge[self.faces].any(axis=1)
        finished_faces = [self.faces[~affected]]
        finished_sources = [np.flatnonzero(~affected)]

        sources = np.flatnonzero(affected)
        faces = self.faces[sources]
        cuts = _new_vertex_on_each_edge(faces, keys, old_vertex_count)
        while len(sources):
            finished = (cuts == UNCUT).all(axis=1)
            finished_faces.append(faces[finished])
            finished_sources.append(sources[finished])
            faces, cuts = _bisect_faces(self.vertices, faces[~finished], cuts[~finished])
            sources = np.tile(sources[~finished], 2)

        sources = np.concatenate(finished_sources)
        self.faces = np.concatenate(finished_faces)
        self.parents = self.parents[sources]
        if len(self.faces) > MAX_REFINED_FACES:
            raise InputError(f"it refines to over {MAX_REFINED_FACES:,} faces: export it with fewer slivers")
        return sources

    def split_longest_edges(self, face_indices: Array, lengths: Array) -> Array:
        """Halve the longest edge of (N,) faces, or both long edges of a sliver, given their (N, 3) edge lengths.

        Returns the same as `split_edges`.
        """
        longest = lengths > 0.9 * lengths.max(axis=1, keepdims=True)
        return self.split_edges(np.unique(edge_keys(self.faces[face_indices])[longest]))

    def flip_edges(self, face_indices: Array, plane_ids: Array) -> None:
        """One pass of Delaunay edge flips between those of (N,) faces whose parents have the same plane ID."""
        faces = self.faces[face_indices]
        twins = twin_half_edges(faces)
        start_vertices = faces.ravel()
        planes = np.repeat(plane_ids[self.parents[face_indices]], 3)
        flippable = (twins >= 0) & (planes == planes[twins]) & (start_vertices != start_vertices[twins])

        # An edge is Delaunay if the cotangents of the two angles opposite it sum to zero or more.
        cotangents = _opposite_cotangents(self.vertices[faces]).ravel()
        cotangent_sums = np.where(flippable, cotangents + cotangents[twins], 0)

        # A face can take part in only one flip, so an edge flips only if it is the worst edge of both its faces.
        worst = 3 * np.arange(len(faces)) + cotangent_sums.reshape(-1, 3).argmin(axis=1)
        worst_twins = twins[worst]
        mutual = worst[worst_twins // 3] == worst_twins
        flipping = (cotangent_sums[worst] < -0.01) & mutual & (worst < worst_twins)
        first, second = worst[flipping], worst_twins[flipping]

        # The faces (a, b, c) and (b, a, d) become (a, d, c) and (b, c, d).
        a, b = start_vertices[first], start_vertices[second]
        c, d = faces[first // 3, (first + 2) % 3], faces[second // 3, (second + 2) % 3]
        self.faces[face_indices[first // 3]] = np.column_stack([a, d, c])
        self.faces[face_indices[second // 3]] = np.column_stack([b, c, d])

    def insert_vertices(self, points: Array) -> None:
        """Make vertices of (N, 3) points on the surface, at most one in each face. That face becomes three."""
        points, face_indices = RayCaster(self.vertices, self.faces).nearest(points)
        face_indices, first_in_face = np.unique(face_indices, return_index=True)
        # A vertex on an edge would make a face of no area, so each is nudged towards the centre of its face.
        new_vertices = 0.98 * points[first_in_face] + 0.02 * self.corners(face_indices).mean(axis=1)
        new = len(self.vertices) + np.arange(len(face_indices))
        self.vertices = np.concatenate([self.vertices, new_vertices])

        a, b, c = self.faces[face_indices].T
        self.faces[face_indices, 2] = new
        self.faces = np.concatenate([self.faces, np.column_stack([b, c, new]), np.column_stack([c, a, new])])
        parents = self.parents[face_indices]
        self.parents = np.concatenate([self.parents, parents, parents])


def refine(
    mesh: RefinedMesh, max_edge: float, plane_ids: Array, needs_refining: Callable[[Array], Array] | None = None
) -> None:
    """Split faces until no edge is longer than `max_edge`.

    `plane_ids` has a number for each original face, and edges may flip between faces with the same number.
    `needs_refining` takes (N,) face indices and gives an (N,) mask. Without it, every face is refined.
    """
    face_indices = np.arange(len(mesh.faces))
    while len(face_indices):
        face_indices = face_indices[edge_lengths(mesh.corners(face_indices)).max(axis=1) > max_edge]
        if needs_refining is not None:
            face_indices = face_indices[needs_refining(face_indices)]
        for _ in range(FLIP_PASSES):
            mesh.flip_edges(face_indices, plane_ids)

        active = np.zeros(len(mesh.faces), bool)
        active[face_indices] = True
        lengths = edge_lengths(mesh.corners(face_indices))
        too_long = lengths.max(axis=1) > max_edge
        sources = mesh.split_longest_edges(face_indices[too_long], lengths[too_long])
        face_indices = np.flatnonzero(active[sources])


def _new_vertex_on_each_edge(faces: Array, split_keys: Array, first_new_vertex: int) -> Array:
    """(F, 3): the index of the new vertex on each half-edge, or UNCUT. The new vertices are in the keys' order."""
    keys = edge_keys(faces)
    positions = np.searchsorted(split_keys, keys)
    is_split = np.append(split_keys, -1)[positions] == keys
    return np.where(is_split, first_new_vertex + positions, UNCUT)


def _bisect_faces(vertices: Array, faces: Array, cuts: Array) -> tuple[Array, Array]:
    """Halve each of (F, 3) faces through the longest of its edges that has a new vertex in (F, 3) `cuts`.

    Returns the (2F, 3) halves, and the (2F, 3) cuts that they still have to make.
    """
    longest_cut = np.where(cuts != UNCUT, edge_lengths(vertices[faces]), -1).argmax(axis=1)
    # Each face is rotated so that this edge runs from a to b.
    half_edges = 3 * np.arange(len(faces)) + (longest_cut + np.arange(3)[:, None]) % 3
    a, b, c = faces.ravel()[half_edges]
    on_ab, on_bc, on_ca = cuts.ravel()[half_edges]

    uncut = np.full(len(faces), UNCUT)
    halves = np.array([[a, on_ab, c], [on_ab, b, c]])
    remaining_cuts = np.array([[uncut, uncut, on_ca], [uncut, on_bc, uncut]])
    return halves.transpose(0, 2, 1).reshape(-1, 3), remaining_cuts.transpose(0, 2, 1).reshape(-1, 3)


def _opposite_cotangents(corners: Array) -> Array:
    """(F, 3): the cotangent of the angle opposite each half-edge of (F, 3, 3) triangles."""
    squared_lengths = edge_lengths(corners) ** 2
    areas = np.maximum(face_normals(corners)[1], 1e-30)
    return (squared_lengths.sum(axis=1, keepdims=True) - 2 * squared_lengths) / (4 * areas[:, None])
