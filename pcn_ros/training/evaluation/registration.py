"""Plain point-to-point ICP (iterative closest point)."""

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array

MAX_CORRESPONDENCE_DISTANCE = 0.5  # metres
MIN_CORRESPONDENCES = 3  # fewer do not fix a rotation
MAX_ITERATIONS = 50
CONVERGED_MOVEMENT = 1e-4  # metres, along any axis in one iteration


def register_icp(source: Array, target: Array) -> tuple[Array, Array]:
    """The (3, 3) rotation and (3,) translation that move (N, 3) `source` onto (M, 3) `target`.

    The initial guess puts their centroids together.
    """
    tree = cKDTree(target)
    rotation = np.eye(3)
    translation = target.mean(axis=0) - source.mean(axis=0)
    moved = source + translation
    for _ in range(MAX_ITERATIONS):
        distances, nearest = tree.query(moved, distance_upper_bound=MAX_CORRESPONDENCE_DISTANCE)
        is_matched = np.isfinite(distances)
        if is_matched.sum() < MIN_CORRESPONDENCES:
            break
        rotation, translation = _fit_rigid_transform(source[is_matched], target[nearest[is_matched]])
        previous = moved
        moved = source @ rotation.T + translation
        if np.abs(moved - previous).max() < CONVERGED_MOVEMENT:
            break
    return rotation, translation


def _fit_rigid_transform(source: Array, target: Array) -> tuple[Array, Array]:
    """The least-squares rotation and translation between (N, 3) corresponding points (the Kabsch algorithm)."""
    source_centroid = source.mean(axis=0)
    target_centroid = target.mean(axis=0)
    covariance = (target - target_centroid).T @ (source - source_centroid)
    u, _, v_transposed = np.linalg.svd(covariance)
    handedness = np.sign(np.linalg.det(u @ v_transposed))  # -1 would make it a reflection
    rotation = (u * [1, 1, handedness]) @ v_transposed
    return rotation, target_centroid - rotation @ source_centroid
