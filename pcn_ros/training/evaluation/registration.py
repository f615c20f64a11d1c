"""Plain point-to-point ICP."""

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array

MAX_GAP, MAX_ROUNDS = 0.5, 50


def register(moving: Array, fixed: Array) -> tuple[Array, Array]:
    """The rotation and shift that lay `moving` on `fixed`, starting with their centroids together."""
    tree, rotation, shift = cKDTree(fixed), np.eye(3), fixed.mean(axis=0) - moving.mean(axis=0)
    moved = moving + shift
    for _ in range(MAX_ROUNDS):
        gaps, partners = tree.query(moved, distance_upper_bound=MAX_GAP)
        near = np.isfinite(gaps)
        if near.sum() < 3:
            break
        ours, theirs = moving[near], fixed[partners[near]]
        left, _, right = np.linalg.svd((theirs - theirs.mean(axis=0)).T @ (ours - ours.mean(axis=0)))
        rotation = left * [1, 1, np.sign(np.linalg.det(left @ right))] @ right
        shift = theirs.mean(axis=0) - rotation @ ours.mean(axis=0)
        before, moved = moved, moving @ rotation.T + shift
        if np.abs(moved - before).max() < 1e-4:
            break
    return rotation, shift
