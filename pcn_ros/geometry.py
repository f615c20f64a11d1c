"""Boxes, turns, triangles and ragged point sets. A box is x y z (its centre), length, width, height, yaw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def yaw_matrix(yaw: float) -> Array:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def rotate_z(points: Array, yaw: Array | float) -> Array:
    """Turn (..., 3) points about z, each by its own yaw."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    x, y = points[..., 0], points[..., 1]
    return np.stack([cos * x - sin * y, sin * x + cos * y, points[..., 2]], axis=-1)


def to_box(points: Array, boxes: Array) -> Array:
    """(N, 3) points in the frame of one box, or each in that of its own."""
    return rotate_z(points - boxes[..., :3], -boxes[..., 6])


def box_edges(boxes: Array, axes: Array) -> Array:
    """(B, 12, 2, 3): both ends of the edges of boxes that are turned by (B, 3, 3) matrices."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
    edges = corners[[(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit]]
    return edges * boxes[:, None, None, 3:6] @ axes.transpose(0, 2, 1)[:, None] + boxes[:, None, None, :3]


def wrap_angle(angle: Array) -> Array:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def is_measured(points: Array) -> Array:
    """Which of (N, 3) points are real returns: drivers mark a missing one with NaN or (0, 0, 0)."""
    x, y, z = points.T
    return np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0))


def index_in_group(counts: Array) -> Array:
    """0 .. count - 1 for each count, joined."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


@dataclass(frozen=True)
class Clusters:
    """Many point sets in one array, so that a whole scan is handled without a Python loop."""

    xyz: Array  # (3, N): one coordinate a row, one cluster after another
    counts: Array

    @classmethod
    def join(cls, clusters: list[Array]) -> "Clusters":
        counts = np.array([len(points) for points in clusters], np.int64)
        single = all(points.dtype == np.float32 for points in clusters)
        xyz = np.empty((3, counts.sum()), np.float32 if single else float)
        if clusters:
            np.concatenate([points.T for points in clusters], axis=1, out=xyz)
        return cls(xyz, counts)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Lowest and highest corners, (clusters, 3) each; zeros for an empty cluster."""
        low, high = np.zeros((2, len(self), 3))
        filled = self.counts > 0
        if filled.any():
            low[filled] = np.minimum.reduceat(self.xyz, self.starts[filled], axis=1).T
            high[filled] = np.maximum.reduceat(self.xyz, self.starts[filled], axis=1).T
        return low, high

    def per_point(self, values: Array) -> Array:
        """Repeat (..., clusters) values to (..., N)."""
        return np.repeat(values, self.counts, axis=-1)

    def rotated(self, yaw: Array) -> "Clusters":
        cos, sin = (self.per_point(trig(yaw).astype(self.xyz.dtype)) for trig in (np.cos, np.sin))
        x, y, z = self.xyz
        xyz = np.empty_like(self.xyz, order="C")
        np.subtract(cos * x, sin * y, out=xyz[0])
        np.add(np.multiply(sin, x, out=sin), np.multiply(cos, y, out=cos), out=xyz[1])
        xyz[2] = z
        return Clusters(xyz, self.counts)

    def in_boxes(self, boxes: Array) -> "Clusters":
        """Each cluster in the frame of its box."""
        centres = self.per_point(boxes[:, :3].T.astype(self.xyz.dtype))
        return Clusters(self.xyz - centres, self.counts).rotated(-boxes[:, 6])

    def part(self, start: int, stop: int) -> "Clusters":
        if start == 0 and stop >= len(self):
            return self
        counts = self.counts[start:stop]
        return Clusters(self.xyz[:, self.starts[start] : self.starts[start] + counts.sum()], counts)

    def select(self, wanted: Array) -> "Clusters":
        """The clusters that a mask marks."""
        if wanted.all():
            return self
        return Clusters(self.xyz.compress(self.per_point(wanted), axis=1), self.counts[wanted])

    def take(self, rows: Array) -> "Clusters":
        """These clusters, in this order."""
        counts = self.counts[rows]
        return Clusters(self.xyz.take(np.repeat(self.starts[rows], counts) + index_in_group(counts), axis=1), counts)

    def thinned(self, most: int) -> "Clusters":
        """At most this many points of each, at even strides."""
        counts = np.minimum(self.counts, most)
        strides = np.repeat(self.counts / np.maximum(counts, 1), counts)
        chosen = np.repeat(self.starts, counts) + (index_in_group(counts) * strides).astype(np.intp)
        return Clusters(self.xyz.take(chosen, axis=1), counts)

    def keep_points(self, wanted: Array) -> "Clusters":
        """The same clusters, with only the points that a mask marks."""
        if wanted.all():
            return self
        kept_before = np.concatenate([[0], np.cumsum(wanted)])
        counts = kept_before[self.starts + self.counts] - kept_before[self.starts]
        return Clusters(self.xyz.compress(wanted, axis=1), counts)


def group_by(ids: Array) -> tuple[Array, Array, Array]:
    """Return the distinct IDs, the stable order that brings equal ones together, and their counts."""
    # NumPy sorts 16-bit integers by radix, several times faster.
    small = ids.dtype.kind in "iu" and len(ids) and ids.min() >= -(2**15) and ids.max() < 2**15
    order = np.argsort(ids.astype(np.int16) if small else ids, kind="stable")
    ordered = ids[order]
    starts = np.flatnonzero(np.concatenate([[len(ids) > 0], ordered[1:] != ordered[:-1]]))
    return ordered[starts], order, np.diff(np.append(starts, len(ids)))


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit_vectors(vectors: Array) -> Array:
    """A vector of no length stays as it is."""
    return vectors / np.maximum(norm(vectors), np.finfo(vectors.dtype).tiny)[..., None]


def face_normals(corners: Array) -> tuple[Array, Array]:
    """The unit normals and the areas of (F, 3, 3) triangles."""
    cross = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return unit_vectors(cross), norm(cross) / 2


def plane_axes(normals: Array) -> Array:
    """(N, 2, 3): two unit vectors across each normal, right-handed with it."""
    first = unit_vectors(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return np.stack([first, np.cross(normals, first)], axis=1)


def sample_surface(corners: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random points on (F, 3, 3) triangles, even by area, as (count, 6) with their normals; and each one's face."""
    normals, areas = face_normals(corners)
    faces = rng.choice(len(areas), count, p=areas / areas.sum() if areas.any() else None)
    points = np.einsum("nk,nkc->nc", rng.dirichlet(np.ones(3), count), corners[faces])
    return np.hstack([points, normals[faces]]), faces


def z_up_to_y_up(points: Array) -> Array:
    """A quarter turn about x."""
    return points[..., [0, 2, 1]] * np.array([1, 1, -1])
