"""Rotations, boxes, triangles and batches of clusters.

A box is seven numbers: x y z of its centre, length, width, height and yaw.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def yaw_matrix(yaw: float) -> Array:
    """The (3, 3) rotation about z."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def pose_matrix(rotation: Array, translation: ArrayLike) -> Array:
    """The (4, 4) pose with this (3, 3) rotation and (3,) translation."""
    pose = np.eye(4)
    pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def inverse_pose(pose: Array) -> Array:
    rotation = pose[:3, :3].T
    return pose_matrix(rotation, -rotation @ pose[:3, 3])


def rotate_columns(rotation: Array, xyz: Array) -> Array:
    """Rotate (3, ...) points, in their own precision. The threads of `@` would go on spinning while a network runs."""
    return np.asarray(np.einsum("ij,j...->i...", rotation.astype(xyz.dtype), xyz))


def transform_points(pose: Array, points: Array) -> Array:
    """Move (..., 3) points by a (4, 4) pose."""
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def rotate_z(points: Array, yaw: Array | float) -> Array:
    """Rotate (..., 3) points about z, by one yaw or by (...) yaws, one for each."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    x, y = points[..., 0], points[..., 1]
    return np.stack([cos * x - sin * y, sin * x + cos * y, points[..., 2]], axis=-1)


def to_box(points: Array, boxes: Array) -> Array:
    """Transform (N, 3) points into the frame of one (7,) box, or of (N, 7) boxes, one for each."""
    return rotate_z(points - boxes[..., :3], -boxes[..., 6])


def distance_outside_footprint(boxes: Array, positions: Array) -> Array:
    """(N,): how far each of (N, 3) positions lies past a side of its box's footprint. It is negative inside."""
    past_faces = np.abs(to_box(positions, boxes)) - boxes[:, 3:6] / 2
    return np.asarray(past_faces[:, :2].max(axis=1))


def resize_far_faces(boxes: Array, sizes: Array) -> Array:
    """Give (M, 7) boxes (M, 3) sizes. The bottom and the faces towards the origin stay where they are."""
    away_from_origin = -np.sign(to_box(np.zeros(3), boxes))
    away_from_origin[:, 2] = 1
    shifts = rotate_z(away_from_origin * (sizes - boxes[:, 3:6]) / 2, boxes[:, 6])
    return np.column_stack([boxes[:, :3] + shifts, sizes, boxes[:, 6]])


def box_edges(boxes: Array, rotations: Array) -> Array:
    """Both ends of each edge, (B, 12, 2, 3), of (B, 7) boxes. The (B, 3, 3) rotations are used in place of the yaws."""
    unit_corners = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
    # The three bits of a corner's index are its x, y and z, so an edge joins two corners that differ in one bit.
    corner_pairs = [(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit]
    scaled = unit_corners[corner_pairs] * boxes[:, None, None, 3:6]
    rotated = scaled @ rotations.transpose(0, 2, 1)[:, None]
    return rotated + boxes[:, None, None, :3]


def wrap_angle(angle: Array) -> Array:
    """The same angle in [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def is_measured(points: Array) -> Array:
    """An (N,) mask of the (N, 3) points that are real returns. Drivers mark a missing one with NaN or (0, 0, 0)."""
    x, y, z = points.T
    is_finite = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
    is_nonzero = (x != 0) | (y != 0) | (z != 0)
    return is_finite & is_nonzero


def group_starts(counts: Array) -> Array:
    """Where each group starts, when groups of these sizes lie one after another: [2, 3, 1] gives [0, 2, 5]."""
    return np.cumsum(counts) - counts


def index_in_group(counts: Array) -> Array:
    """Each element's index within its group: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(group_starts(counts), counts)


@dataclass(frozen=True)
class Clusters:
    """K clusters with N points in all, held in one array so that a whole scan needs no Python loop."""

    xyz: Array  # (3, N): the points of one cluster after another
    counts: Array  # (K,): the number of points in each cluster

    @classmethod
    def join(cls, clusters: list[Array]) -> "Clusters":
        """Concatenate (n, 3) arrays: as float32 if they all are, and otherwise as float64."""
        counts = np.array([len(points) for points in clusters], np.int64)
        all_float32 = all(points.dtype == np.float32 for points in clusters)
        xyz = np.empty((3, counts.sum()), np.float32 if all_float32 else float)
        if clusters:
            np.concatenate([points.T for points in clusters], axis=1, out=xyz)
        return cls(xyz, counts)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Array:
        """(K,): the index of each cluster's first point."""
        return group_starts(self.counts)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest corner of each axis-aligned bounding box, (K, 3) each. Zeros if it is empty."""
        low, high = np.zeros((2, len(self), 3))
        has_points = self.counts > 0
        if has_points.any():
            starts = self.starts[has_points]
            low[has_points] = np.minimum.reduceat(self.xyz, starts, axis=1).T
            high[has_points] = np.maximum.reduceat(self.xyz, starts, axis=1).T
        return low, high

    def per_point(self, values: Array) -> Array:
        """Repeat each cluster's value for each of its points: (..., K) to (..., N)."""
        return np.repeat(values, self.counts, axis=-1)

    def means(self, values: Array) -> Array:
        """The mean of (N,) values, one for each point, in each cluster. No cluster may be empty."""
        return np.asarray(np.add.reduceat(values, self.starts, dtype=float) / self.counts)

    def rotated(self, yaw: Array) -> "Clusters":
        """Rotate each cluster about the z axis by its own yaw, (K,)."""
        cos = self.per_point(np.cos(yaw).astype(self.xyz.dtype))
        sin = self.per_point(np.sin(yaw).astype(self.xyz.dtype))
        x, y, z = self.xyz
        rotated = np.empty_like(self.xyz, order="C")
        np.subtract(cos * x, sin * y, out=rotated[0])
        # This is the last use of sin and cos, so the products can overwrite them and need no new memory.
        sin_x = np.multiply(sin, x, out=sin)
        cos_y = np.multiply(cos, y, out=cos)
        np.add(sin_x, cos_y, out=rotated[1])
        rotated[2] = z
        return Clusters(rotated, self.counts)

    def in_boxes(self, boxes: Array) -> "Clusters":
        """Transform each cluster into the frame of its own box, (K, 7)."""
        centres = self.per_point(boxes[:, :3].T.astype(self.xyz.dtype))
        centred = Clusters(self.xyz - centres, self.counts)
        return centred.rotated(-boxes[:, 6])

    def slice(self, start: int, stop: int) -> "Clusters":
        """The clusters from `start` up to `stop`, with no copy."""
        if start == 0 and stop >= len(self):
            return self
        counts = self.counts[start:stop]
        first_point = self.starts[start]
        return Clusters(self.xyz[:, first_point : first_point + counts.sum()], counts)

    def select(self, mask: Array) -> "Clusters":
        """The clusters that a (K,) mask marks."""
        if mask.all():
            return self
        return Clusters(self.xyz.compress(self.per_point(mask), axis=1), self.counts[mask])

    def take(self, indices: Array) -> "Clusters":
        """The clusters with these indices, in this order."""
        counts = self.counts[indices]
        point_indices = np.repeat(self.starts[indices], counts) + index_in_group(counts)
        return Clusters(self.xyz.take(point_indices, axis=1), counts)

    def thinned(self, max_points: int) -> "Clusters":
        """Subsample each cluster to at most `max_points`, at even strides."""
        counts = np.minimum(self.counts, max_points)
        strides = np.repeat(self.counts / np.maximum(counts, 1), counts)
        offsets = (index_in_group(counts) * strides).astype(np.intp)
        point_indices = np.repeat(self.starts, counts) + offsets
        return Clusters(self.xyz.take(point_indices, axis=1), counts)

    def keep_points(self, mask: Array) -> "Clusters":
        """The same clusters, with only the points that an (N,) mask marks."""
        if mask.all():
            return self
        kept_before = np.concatenate([[0], np.cumsum(mask)])
        counts = kept_before[self.starts + self.counts] - kept_before[self.starts]
        return Clusters(self.xyz.compress(mask, axis=1), counts)


class Grouping(NamedTuple):
    """N elements grouped by their K distinct IDs."""

    ids: Array  # (K,), ascending
    order: Array  # (N,): the stable sort order that brings equal IDs together
    counts: Array  # (K,)


def group_by(ids: Array) -> Grouping:
    """Group elements by their (N,) IDs."""
    # NumPy sorts 16-bit integers by radix, which is several times faster.
    fits_int16 = ids.dtype.kind in "iu" and len(ids) > 0 and ids.min() >= -(2**15) and ids.max() < 2**15
    order = np.argsort(ids.astype(np.int16) if fits_int16 else ids, kind="stable")
    sorted_ids = ids[order]
    starts_group = np.concatenate([[len(ids) > 0], sorted_ids[1:] != sorted_ids[:-1]])
    starts = np.flatnonzero(starts_group)
    counts = np.diff(np.append(starts, len(ids)))
    return Grouping(sorted_ids[starts], order, counts)


def dot(a: Array, b: Array) -> Array:
    """The dot products of (..., D) vectors, (...)."""
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Array) -> Array:
    """The lengths of (..., D) vectors, (...)."""
    return np.sqrt(dot(vectors, vectors))


def unit_vectors(vectors: Array) -> Array:
    """Normalise (..., D) vectors. A zero vector stays zero."""
    lengths = np.maximum(norm(vectors), np.finfo(vectors.dtype).tiny)
    return vectors / lengths[..., None]


def face_normals(triangles: Array) -> tuple[Array, Array]:
    """The (F, 3) unit normals and the (F,) areas of (F, 3, 3) triangles."""
    cross = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    return unit_vectors(cross), norm(cross) / 2


def plane_axes(normals: Array) -> Array:
    """Two unit tangents, (N, 2, 3), for each of (N, 3) unit normals. With the normal they make a right-handed frame."""
    least_aligned_axis = np.eye(3)[np.abs(normals).argmin(axis=1)]
    tangent = unit_vectors(np.cross(normals, least_aligned_axis))
    bitangent = np.cross(normals, tangent)
    return np.stack([tangent, bitangent], axis=1)


def sample_surface(triangles: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sample (F, 3, 3) triangles uniformly by area.

    Return (count, 6) points with their normals, and the (count,) indices of their faces.
    """
    normals, areas = face_normals(triangles)
    probabilities = areas / areas.sum() if areas.any() else None
    face_indices = rng.choice(len(areas), count, p=probabilities)
    barycentric = rng.dirichlet(np.ones(3), count)
    points = np.einsum("nk,nkc->nc", barycentric, triangles[face_indices])
    return np.hstack([points, normals[face_indices]]), face_indices


def z_up_to_y_up(points: Array) -> Array:
    """Rotate (..., 3) points a quarter turn about x, so that what was +z becomes +y."""
    return points[..., [0, 2, 1]] * np.array([1, 1, -1])
