"""Splitting the faces of a mesh, with no crack ever opened and no change to its shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, face_normals
from pcn_ros.rays import RayCaster
from pcn_ros.suction.cancellation import check_stop
from pcn_ros.suction.surface import edge_keys, side_lengths, twin_sides

MAX_REFINED = 12_000_000
FLIPS = 2  # passes between one round of splits and the next, which halves the faces that slivers leave


@dataclass
class Refined:
    vertices: Array
    faces: Array
    parents: Array  # the face of the surface that each is a piece of

    def split(self, keys: Array, shares: Array | float = 0.5) -> Array:
        """Split the edges with these sorted keys, a share of the way along. Return the old row of each face."""
        check_stop()
        first, second, count = keys >> 32, keys & 0xFFFFFFFF, len(self.vertices)
        touched = np.zeros(count, bool)
        touched[first] = True
        rows = np.flatnonzero(touched[self.faces].any(axis=1))
        start = self.vertices[first]
        middles = start + np.reshape(shares, (-1, 1)) * (self.vertices[second] - start)
        self.vertices = np.concatenate([self.vertices, middles])

        faces = self.faces[rows]
        found = np.searchsorted(keys, own := edge_keys(faces))
        cuts = np.where(np.append(keys, -1)[found] == own, count + found, -1)
        whole = np.ones(len(self.faces), bool)
        whole[rows] = False
        done_faces, done_rows = [self.faces[whole]], [np.flatnonzero(whole)]
        while len(rows):
            uncut = cuts.max(axis=1) < 0
            done_faces.append(faces[uncut])
            done_rows.append(rows[uncut])
            faces, cuts = _bisect(self.vertices, faces[~uncut], cuts[~uncut])
            rows = np.tile(rows[~uncut], 2)
        rows = np.concatenate(done_rows)
        self.faces, self.parents = np.concatenate(done_faces), self.parents[rows]
        if len(rows) > MAX_REFINED:
            raise InputError(f"it refines to over {MAX_REFINED:,} faces: export it with fewer slivers")
        return rows

    def halve(self, rows: Array, lengths: Array) -> Array:
        """Split the longest side of these faces, and both long sides of a sliver."""
        long = lengths > 0.9 * lengths.max(axis=1, keepdims=True)
        return self.split(np.unique(edge_keys(self.faces[rows])[long]))

    def flip(self, rows: Array, planes: Array) -> None:
        """Where two of these faces lie in one plane and their other diagonal makes plumper triangles, take that."""
        faces = self.faces[rows]
        twins, corners = twin_sides(faces), self.vertices[faces]
        squares = side_lengths(corners) ** 2
        # Delaunay's rule: the cotangents of the two angles opposite an edge must not sum to less than zero.
        areas = np.maximum(face_normals(corners)[1], 1e-30)
        cotangents = ((squares.sum(axis=1, keepdims=True) - 2 * squares) / (4 * areas[:, None])).ravel()
        plane, starts = np.repeat(planes[self.parents[rows]], 3), faces.ravel()
        allowed = (twins >= 0) & (plane == plane[twins]) & (starts != starts[twins])
        need = np.where(allowed, cotangents + cotangents[twins], 0)
        chosen = 3 * np.arange(len(rows)) + need.reshape(-1, 3).argmin(axis=1)
        other = twins[chosen]
        agreed = (need[chosen] < -0.01) & (chosen[other // 3] == other) & (chosen < other)
        first, second = chosen[agreed], other[agreed]
        (a, c), (b, d) = ((starts[side], faces[side // 3, (side + 2) % 3]) for side in (first, second))
        self.faces[rows[first // 3]] = np.column_stack([a, d, c])
        self.faces[rows[second // 3]] = np.column_stack([b, c, d])

    def insert(self, points: Array) -> None:
        """Make vertices of points on the surface, at most one in each face."""
        points, rows = RayCaster(self.vertices, self.faces).nearest(points)
        rows, first = np.unique(rows, return_index=True)
        (a, b, c), new = self.faces[rows].T, len(self.vertices) + np.arange(len(rows))
        # Nudged off any edge, where it would make a face of no area.
        inside = 0.98 * points[first] + 0.02 * self.vertices[self.faces[rows]].mean(axis=1)
        self.vertices = np.concatenate([self.vertices, inside])
        self.faces[rows, 2] = new
        self.faces = np.concatenate([self.faces, np.column_stack([b, c, new]), np.column_stack([c, a, new])])
        self.parents = np.concatenate([self.parents, self.parents[rows], self.parents[rows]])


def _bisect(vertices: Array, faces: Array, cuts: Array) -> tuple[Array, Array]:
    """Halve each face through the longest side that has a new vertex. The halves keep the other sides' cuts."""
    longest = np.where(cuts >= 0, side_lengths(vertices[faces]), -1).argmax(axis=1)
    order = 3 * np.arange(len(faces)) + (longest + np.arange(3)[:, None]) % 3
    (a, b, c), (middle, on_bc, on_ca) = faces.ravel()[order], cuts.ravel()[order]
    halves, none = np.array([[a, middle, c], [middle, b, c]]), np.full(len(faces), -1)
    left = np.array([[none, none, on_ca], [none, on_bc, none]])
    return halves.transpose(0, 2, 1).reshape(-1, 3), left.transpose(0, 2, 1).reshape(-1, 3)


def refine(mesh: Refined, finest: float, planes: Array, matter: Callable[[Array], Array] | None = None) -> None:
    """Split faces until their sides are short: all, or the rows that `matter` marks. Edges move within `planes`."""
    active = np.ones(len(mesh.faces), bool)
    while len(rows := np.flatnonzero(active)):
        rows = rows[side_lengths(mesh.vertices[mesh.faces[rows]]).max(axis=1) > finest]
        rows = rows[matter(rows)] if matter else rows
        for _ in range(FLIPS):
            mesh.flip(rows, planes)
        lengths = side_lengths(mesh.vertices[mesh.faces[rows]])
        long = lengths.max(axis=1) > finest
        active[:] = False
        active[rows] = True
        active = active[mesh.halve(rows[long], lengths[long])]
