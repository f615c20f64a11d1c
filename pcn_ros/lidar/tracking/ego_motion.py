"""The ego motion between two scans, from odometry or from their clusters alone; and changes of scene.

Compact clusters serve as landmarks. Pairs of similar landmarks vote for a translation, and a weighted rigid fit refines
it. Positions on the ground are complex numbers, x + iy, so that a rotation is a multiplication.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcn_ros.geometry import Array, Clusters, inverse_pose
from pcn_ros.lidar.neighbours import nearest_by_sector
from pcn_ros.lidar.tracking.config import EgoMotionSettings
from pcn_ros.lidar.tracking.kalman import XY, X, Y, Z

# Added to a landmark's extent and height before the logarithm, so that small ones do not all look different (m).
DESCRIPTOR_SIZE_OFFSET = 0.5
# Two landmarks may be the same thing if their descriptors are closer than this.
MAX_DESCRIPTOR_DISTANCE = 0.5
# Added to the distance that the sensor can travel between scans, for the noise of a cluster's centre (m).
TRAVEL_SLACK = 0.5
# Tried in this order when the expected rotation does not fit (rad).
ROTATION_OFFSETS = 0.05 * np.array([1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6])
# A pair votes for translations this near its own (m). The second, per metre of range, allows for a wrong rotation.
VOTE_TOLERANCE = 0.25
VOTE_TOLERANCE_PER_METRE = 0.025
MAX_HYPOTHESES = 256
# The tolerance of the last rounds of refinement (m).
FINAL_TOLERANCE = 0.2
# Keeps the sum of the weights above zero.
MIN_WEIGHT = 1e-9

# The range profile has this many directions, and is taken from about this many points.
PROFILE_SECTORS = 120
PROFILE_POINTS = 4000
# With returns in fewer directions, two scans are too empty to be told apart.
MIN_COMPARED_SECTORS = 40


@dataclass(frozen=True)
class EgoMotion:
    """The sensor's motion as the scans show it: how static things move in its frame, which is the opposite way.

    The default stands for a motion that could not be estimated, and moves nothing.
    """

    rotation: float = 0.0  # about the sensor (rad)
    translation: complex = 0j  # after the rotation (m)
    is_known: bool = False
    is_odometry: bool = False
    rise: tuple[float, float, float] = (0, 0, 0)  # of a static thing: for each metre of x and of y, and at the sensor

    @classmethod
    def from_poses(cls, previous: Array, current: Array) -> "EgoMotion":
        """From two (4, 4) poses of the level frame in a fixed one."""
        motion = inverse_pose(current) @ previous
        rotation = float(np.arctan2(motion[1, 0], motion[0, 0]))
        x, y, z = motion[:3, 3]
        return cls(rotation, complex(x, y), is_known=True, is_odometry=True, rise=(motion[2, 0], motion[2, 1], z))

    def apply(self, positions: Array) -> Array:
        """Where static things at these (N,) complex positions of the previous scan are in the current one."""
        return np.asarray(positions * np.exp(1j * self.rotation) + self.translation)

    def rises(self, xy: Array) -> Array:
        """(N,): how much higher static things at these (N, 2) positions of the previous scan are in the current one."""
        return np.asarray(xy @ self.rise[:2] + self.rise[2])

    def static_velocity(self, dt: float) -> complex:
        """That of static things, along the previous scan's axes, since a prediction rotates velocities."""
        return complex(self.translation / dt * np.exp(-1j * self.rotation))


@dataclass(frozen=True)
class SceneSignature:
    """What is kept of a scan, to compare the next one with."""

    cluster_positions: Array  # (C,) complex: the centre of each cluster's bounds
    landmarks: Array  # (L,) complex: the positions of the clusters that serve as landmarks
    descriptors: Array  # (3, L): the logarithms of each landmark's extent, height and root of its point count
    range_profile: Array  # (PROFILE_SECTORS,): the nearest range in each direction, or infinity

    @classmethod
    def from_clusters(cls, clusters: Clusters, settings: EgoMotionSettings) -> "SceneSignature":
        low, high = clusters.bounds
        centres = (low + high) / 2
        spans = high - low
        positions = centres[:, X] + 1j * centres[:, Y]
        extents = np.hypot(spans[:, X], spans[:, Y])

        chosen = _choose_landmarks(clusters.counts, extents, settings)
        features = [
            extents[chosen] + DESCRIPTOR_SIZE_OFFSET,
            spans[chosen, Z] + DESCRIPTOR_SIZE_OFFSET,
            np.sqrt(clusters.counts[chosen]),
        ]
        return cls(positions, positions[chosen], np.log(features), _range_profile(clusters))


class _Fit(NamedTuple):
    motion: EgoMotion
    inliers: int


def estimate_ego_motion(
    previous: SceneSignature, current: SceneSignature, dt: float, expected_rotation: float, settings: EgoMotionSettings
) -> EgoMotion:
    """The motion between two scans that are `dt` seconds apart. It is unknown if too few landmarks agree on one."""
    landmark_count = min(len(previous.landmarks), len(current.landmarks))
    required_inliers = max(settings.min_inliers, settings.min_inlier_share * landmark_count)
    if landmark_count < required_inliers:
        return EgoMotion()

    descriptor_differences = previous.descriptors[:, :, None] - current.descriptors[:, None]
    is_similar = np.square(descriptor_differences).sum(axis=0) < MAX_DESCRIPTOR_DISTANCE**2
    max_travel = settings.max_speed * dt + TRAVEL_SLACK
    for rotations in ([expected_rotation], expected_rotation + ROTATION_OFFSETS):
        fits = [
            _fit_motion(previous.landmarks, current.landmarks, is_similar, rotation, max_travel, settings)
            for rotation in rotations
        ]
        best = max(fits, key=lambda fit: fit.inliers)
        if best.inliers >= required_inliers:
            return best.motion
    return EgoMotion()


def is_scene_change(previous: SceneSignature, current: SceneSignature, settings: EgoMotionSettings) -> bool:
    """Whether two scans show different places, as successive frames of KITTI's object benchmark do."""
    is_compared = np.isfinite(previous.range_profile) & np.isfinite(current.range_profile)
    if is_compared.sum() < MIN_COMPARED_SECTORS:
        return False
    previous_ranges = previous.range_profile[is_compared]
    current_ranges = current.range_profile[is_compared]
    is_unchanged = np.abs(current_ranges - previous_ranges) < settings.range_tolerance * previous_ranges
    return bool(is_unchanged.mean() < settings.min_unchanged_share)


def _choose_landmarks(point_counts: Array, extents: Array, settings: EgoMotionSettings) -> Array:
    """The indices of the densest compact clusters. The centre of a speck or a wall jumps from scan to scan."""
    is_usable = (point_counts >= settings.min_landmark_points) & (extents < settings.max_landmark_extent)
    usable = np.flatnonzero(is_usable)
    densities = point_counts[usable] / (1 + extents[usable])
    densest_first = np.argsort(-densities, kind="stable")
    return usable[densest_first[: settings.max_landmarks]]


def _range_profile(clusters: Clusters) -> Array:
    stride = clusters.xyz.shape[1] // PROFILE_POINTS + 1
    x, y = clusters.xyz[XY, ::stride]
    return nearest_by_sector(np.arctan2(y, x), np.hypot(x, y), PROFILE_SECTORS)


def _fit_motion(
    previous: Array, current: Array, is_similar: Array, rotation: float, max_travel: float, settings: EgoMotionSettings
) -> _Fit:
    """Register (K,) previous landmarks to (L,) current ones, from a guess of the rotation. `is_similar` is (K, L)."""
    is_reachable = np.abs(current - previous[:, None] * np.exp(1j * rotation)) < max_travel
    previous_indices, current_indices = np.nonzero(is_similar & is_reachable)
    if len(previous_indices) < settings.min_inliers:
        return _Fit(EgoMotion(), inliers=0)
    sources = previous[previous_indices]
    targets = current[current_indices]

    tolerances = VOTE_TOLERANCE + VOTE_TOLERANCE_PER_METRE * np.abs(sources)
    motion = EgoMotion(rotation, _vote_for_translation(sources, targets, rotation, tolerances))
    for tolerance in (tolerances, tolerances / 2, FINAL_TOLERANCE, FINAL_TOLERANCE):
        motion = _refine(motion, sources, targets, tolerance)

    is_inlier = np.abs(motion.apply(sources) - targets) < settings.inlier_distance
    return _Fit(motion, inliers=len(np.unique(previous_indices[is_inlier])))


def _vote_for_translation(sources: Array, targets: Array, rotation: float, tolerances: Array) -> complex:
    """The translation that most of the (N,) pairs of positions agree with."""
    translations = (targets - sources * np.exp(1j * rotation)).astype(np.complex64)
    hypotheses = translations[:: len(translations) // MAX_HYPOTHESES + 1]
    votes = (np.abs(hypotheses[:, None] - translations) < tolerances).sum(axis=1)
    return complex(hypotheses[votes.argmax()])


def _refine(motion: EgoMotion, sources: Array, targets: Array, tolerance: Array | float) -> EgoMotion:
    """One round of a weighted rigid fit to (N,) pairs. Those that are off by much over `tolerance` hardly count."""
    residuals = np.abs(motion.apply(sources) - targets)
    weights = MIN_WEIGHT + np.exp(-np.square(residuals / tolerance))
    source_mean = weights @ sources / weights.sum()
    target_mean = weights @ targets / weights.sum()
    correlation = weights @ ((targets - target_mean) * (sources - source_mean).conj())
    rotation = float(np.angle(correlation))
    return EgoMotion(rotation, target_mean - source_mean * np.exp(1j * rotation), is_known=True)
