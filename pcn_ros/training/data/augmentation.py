"""Random data augmentation, for street clusters with their (B, 7) boxes and for single clouds."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array, Clusters, unit_vectors

SCALE_STD = 0.012
LIFT_STD = 0.08  # metres
# The simulated cars average 4.2 m. This brings them nearer 3.9 m, the usual figure for KITTI's.
MEAN_LENGTH_SCALE = 0.96
LENGTH_SCALE_STD = 0.04
HEIGHT_SCALE_STD = 0.03
# A cluster narrower than this may be a person, in metres.
PERSON_SPAN = 2.2
GIRTH_SCALE_STD = 0.1
LEAN_STD = 0.05  # metres sideways for each metre up
MAX_ROUGHNESS = 0.035  # metres: the standard deviation of each point's noise


def mirror_and_jitter(clusters: Clusters, boxes: Array, rng: Generator) -> tuple[Clusters, Array]:
    """Mirror half of the clusters in y, and change the scale and the height of each a little."""
    y_sign = rng.choice([-1.0, 1.0], len(clusters))
    scale = rng.normal(1, SCALE_STD, len(clusters))
    lift = rng.normal(0, LIFT_STD, len(clusters))
    axis_scales = np.stack([scale, scale * y_sign, scale])  # (3, B)

    xyz = clusters.xyz * clusters.per_point(axis_scales)
    xyz[2] += clusters.per_point(lift)

    centres = boxes[:, :3] * axis_scales.T
    centres[:, 2] += lift
    sizes = boxes[:, 3:6] * scale[:, None]
    yaws = boxes[:, 6] * y_sign
    return Clusters(xyz, clusters.counts), np.column_stack([centres, sizes, yaws])


def stretch_clusters(clusters: Clusters, boxes: Array, rng: Generator) -> tuple[Clusters, Array]:
    """Scale length and height separately, so that the network does not overfit the simulator's proportions."""
    strains = rng.normal((MEAN_LENGTH_SCALE - 1, 0), (LENGTH_SCALE_STD, HEIGHT_SCALE_STD), (len(clusters), 2))
    length_strain, height_strain = strains.T
    low, high = clusters.bounds
    origins = (low + high).T / 2
    headings = np.stack([np.cos(boxes[:, 6]), np.sin(boxes[:, 6])])

    xyz = _stretch_points(
        clusters.xyz,
        clusters.per_point(origins),
        clusters.per_point(headings),
        clusters.per_point(length_strain),
        clusters.per_point(height_strain),
    )
    centres = _stretch_points(boxes[:, :3].T, origins, headings, length_strain, height_strain).T
    sizes = boxes[:, 3:6] * (1 + np.column_stack([length_strain, np.zeros(len(boxes)), height_strain]))
    return Clusters(xyz, clusters.counts), np.column_stack([centres, sizes, boxes[:, 6]])


def _stretch_points(xyz: Array, origins: Array, headings: Array, length_strain: Array, height_strain: Array) -> Array:
    """Move (3, N) points away from (3, N) origins, along (2, N) headings and along z, by (N,) relative amounts."""
    offsets = xyz - origins
    forward_shift = length_strain * (offsets[:2] * headings).sum(axis=0)
    return xyz + np.vstack([forward_shift * headings, height_strain * offsets[2]])


def deform_small_clusters(clusters: Clusters, boxes: Array, rng: Generator) -> tuple[Clusters, Array]:
    """Widen, lean and roughen them, since real people vary far more than simulated ones.

    Small clutter is deformed too, so that roughness is no sign of a person.
    """
    count = len(clusters)
    low, high = clusters.bounds
    is_small = (high - low)[:, :2].max(axis=1) < PERSON_SPAN
    girth_strain = is_small * rng.normal(0, GIRTH_SCALE_STD, count)
    lean = is_small * rng.normal(0, LEAN_STD, (2, count))
    roughness = is_small * rng.uniform(-MAX_ROUGHNESS / 2, MAX_ROUGHNESS, count).clip(0)

    origins = (low + high) / 2
    offsets = clusters.xyz - clusters.per_point(origins.T)
    shifts = clusters.per_point(girth_strain) * offsets[:2] + clusters.per_point(lean) * offsets[2]
    shifts += clusters.per_point(roughness) * rng.standard_normal(shifts.shape, np.float32)
    xyz = np.vstack([clusters.xyz[:2] + shifts, clusters.xyz[2]])

    deformed = boxes.copy()
    deformed[:, :2] += girth_strain[:, None] * (boxes[:, :2] - origins[:, :2])
    deformed[:, 3:5] *= 1 + girth_strain[:, None]
    return Clusters(xyz, clusters.counts), deformed


def occlude(clusters: Clusters, min_points: int, rng: Generator) -> Clusters:
    """Remove one side of some clusters, the bottom of some, and random points of some.

    A cluster that would be left with fewer than `min_points` stays whole.
    """
    count = len(clusters)
    x, y, z = clusters.xyz
    # Each cut passes through one random point of its cluster.
    pivot_x, pivot_y, pivot_z = clusters.xyz[:, clusters.starts + rng.integers(clusters.counts)]

    # Keep what lies left (1) or right (-1) of the sensor's ray to the pivot, or everything (0).
    kept_side = rng.choice([-1, 0, 1], count, p=[0.04, 0.92, 0.04])
    keep = clusters.per_point(kept_side * pivot_x) * y >= clusters.per_point(kept_side * pivot_y) * x

    min_z = np.where(rng.random(count) < 0.04, pivot_z, -np.inf)
    keep &= z >= clusters.per_point(min_z)

    dropout_draws = rng.random(len(x), np.float32)
    keep_probability = np.minimum(rng.uniform(0.3, 3.5, count), 1)
    keep &= dropout_draws < clusters.per_point(keep_probability)

    too_few = np.add.reduceat(keep, clusters.starts, dtype=np.intp) < min_points
    return clusters.keep_points(keep | clusters.per_point(too_few))


def stretch_cloud(points: Array, max_stretch: float, rng: Generator) -> Array:
    """Scale each axis of (N, 3) points, or (N, 6) points with normals, by up to this share."""
    scale = rng.uniform(1 - max_stretch, 1 + max_stretch, 3)
    xyz = points[:, :3] * scale
    if points.shape[1] == 3:
        return xyz
    normals = unit_vectors(points[:, 3:] / scale)
    return np.hstack([xyz, normals])


def rotate_cloud(points: Array, axis: str, rng: Generator) -> Array:
    """Rotate (N, 3) points, or (N, 6) points with normals, by a random angle about "x", "y" or "z", or "none"."""
    if axis == "none":
        return points
    rotation = Rotation.from_euler(axis, rng.uniform(0, 2 * np.pi)).as_matrix()
    return (points.reshape(-1, 3) @ rotation.T).reshape(points.shape)
