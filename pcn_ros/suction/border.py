"""The border of the good area: refine the mesh along it, then cut the faces that it crosses."""

import numpy as np

from pcn_ros.geometry import Array, dot, face_normals, norm
from pcn_ros.rays import RayCaster
from pcn_ros.suction.lattice import SPACING
from pcn_ros.suction.remesh import Refined, refine
from pcn_ros.suction.samples import GOOD, Field, SpotIndex, Spots
from pcn_ros.suction.surface import Surface, edge_keys, side_lengths

FINEST = 0.5  # the longest edge that a change of label may cross
# Chasing a change that the samples missed can go round in circles among faces of no width.
MAX_ROUNDS = 16
SIDE_WEIGHT = 0.45
ON_FACE = 0.01


class GoodArea:
    def __init__(self, vertices: Array, faces: Array, border: Spots) -> None:
        self.size = face_normals(vertices[faces])[1].sum()
        self._faces = RayCaster(vertices, faces, threads=0) if len(faces) else None
        self._border = SpotIndex(border, 1.0)

    def keep(self, spots: Spots) -> Spots:
        """Those that lie on it. A speck of good between vertices has no face."""
        if not self._faces:
            return spots[:0]
        return spots[norm(self._faces.nearest(spots.points)[0] - spots.points) < ON_FACE]

    def margins(self, spots: Spots, most: float) -> Array:
        return np.minimum(self._border.nearest(spots, most)[0], most)


def changes(samples: Spots, scores: Array) -> Spots:
    """A spot between each good sample and a bad one next to it."""
    good, bad = samples[scores > GOOD], SpotIndex(samples[scores <= GOOD], SIDE_WEIGHT)
    distance, row = bad.nearest(good, 1.75 * SPACING)
    near = distance < np.inf
    return Spots((good.points[near] + bad.spots.points[row[near]]) / 2, good.normals[near])


def _reach(index: SpotIndex, corners: Array, normals: Array) -> Array:
    """Whether each face may hold a change of label: one is within the ball round it, and is on its side."""
    centres = (corners.min(axis=1) + corners.max(axis=1)) / 2
    offsets = corners - centres[:, None]
    radii = np.sqrt(dot(offsets, offsets).max(axis=1)) + 0.4 * SPACING
    return index.nearest(Spots(centres, normals), radii.max(initial=1))[0] < radii


def label(surface: Surface, field: Field, near: Spots, islands: Spots) -> tuple[Refined, Spots, Array]:
    """Return a mesh with each face wholly good or bad, the vertices on the border, and the faces' scores."""
    mesh = Refined(surface.vertices, surface.faces.copy(), np.arange(len(surface.faces)))
    index = SpotIndex(near + islands, 1.0)
    refine(
        mesh,
        FINEST,
        surface.planes,
        lambda rows: _reach(index, mesh.vertices[mesh.faces[rows]], surface.normals[mesh.parents[rows]]),
    )
    if len(islands):
        mesh.insert(islands.points)
    scores = np.empty(0)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        scores = np.append(scores, field(_vertex_spots(surface, mesh, len(scores))))
        good = (scores > GOOD)[mesh.faces]
        mixed = good != good[:, [1, 2, 0]]
        rows = np.flatnonzero(mixed.any(axis=1))
        lengths = side_lengths(mesh.vertices[mesh.faces[rows]])
        if not (coarse := lengths.max(axis=1) > FINEST).any() or not rounds_left:
            break
        mesh.halve(rows[coarse], lengths[coarse])
    keys = np.unique(edge_keys(mesh.faces[rows])[mixed[rows]])
    first, second = keys >> 32, keys & 0xFFFFFFFF
    shares = np.clip((GOOD - scores[first]) / (scores[second] - scores[first]), 0.02, 0.98)
    trusted = FINEST / norm(mesh.vertices[first] - mesh.vertices[second])
    mesh.split(keys, np.where(scores[first] > GOOD, np.minimum(shares, trusted), np.maximum(shares, 1 - trusted)))
    border = _vertex_spots(surface, mesh, len(scores))
    return mesh, border, np.append(scores, np.full(len(border), GOOD))[mesh.faces].mean(axis=1)


def _vertex_spots(surface: Surface, mesh: Refined, start: int) -> Spots:
    """The vertices from `start` on, each with the normal of the largest face of the surface that it touches."""
    rows = np.flatnonzero(mesh.faces.max(axis=1) >= start)
    ranked = surface.areas[mesh.parents[rows]].astype(np.float32).view(np.int32).astype(np.int64) << 32
    best = np.zeros(len(mesh.vertices), np.int64)
    np.maximum.at(best, mesh.faces[rows].ravel(), np.repeat(ranked | mesh.parents[rows], 3))
    return Spots(mesh.vertices[start:], surface.normals[best[start:] & 0xFFFFFFFF])
