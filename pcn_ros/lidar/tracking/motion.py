"""A track's motion over the ground: its velocity, whether it stands still, which way it faces, and its steady box.

The Kalman filter must follow a car that brakes, so its velocity is noisy for one that is parked. This module reads the
filter and leaves it alone, apart from turning a heading round.

- The velocity over the ground is *unknown* until the ego motion is known and the filter is sure enough of it.
- A track *stands still* while its mean velocity is low, and its present one could be noise. Its velocity is then 0.
- A track that moves faster than anything reverses *faces* the way that it goes.
- A published size settles towards the filter's. With odometry, so does the whole box of one that stands still.

Positions and velocities on the ground are complex numbers, x + iy.
"""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, resize_far_faces, wrap_angle
from pcn_ros.lidar.tracking.config import MotionSettings
from pcn_ros.lidar.tracking.ego_motion import EgoMotion
from pcn_ros.lidar.tracking.kalman import CENTRE, SIZE, VELOCITY, XY, YAW, X, Y, Z
from pcn_ros.lidar.tracking.tracks import Tracks

# A box that has turned further than this was re-estimated, and does not settle from its old form (rad).
MAX_SETTLING_TURN = 0.3


@dataclass(frozen=True)
class SceneMotion:
    """How static things last moved in the sensor's frame."""

    velocity: complex = 0j  # m/s
    yaw_rate: float = 0.0  # rad/s
    is_known: bool = False
    is_odometry: bool = False

    @classmethod
    def of(cls, ego_motion: EgoMotion, dt: float) -> "SceneMotion":
        return cls(ego_motion.translation / dt, ego_motion.rotation / dt, ego_motion.is_known, ego_motion.is_odometry)


def carry_over(tracks: Tracks, ego_motion: EgoMotion) -> None:
    """Bring the mean velocities and the steady boxes into the next scan's frame."""
    tracks.mean_velocities *= np.exp(1j * ego_motion.rotation)
    boxes = tracks.steady_boxes
    boxes[:, Z] += ego_motion.rises(boxes[:, XY])
    positions = ego_motion.apply(boxes[:, X] + 1j * boxes[:, Y])
    boxes[:, X], boxes[:, Y] = positions.real, positions.imag
    boxes[:, YAW] += ego_motion.rotation


def judge_stillness(tracks: Tracks, scene: SceneMotion, period: float, settings: MotionSettings) -> None:
    """Update each track's mean velocity with the filter's, and decide whether it stands still."""
    velocities = _over_ground(tracks, scene)
    stds = _speed_stds(tracks)
    is_known = _is_known(tracks, scene, settings)
    weights = np.where(is_known & (tracks.time_since_update == 0), 1 / np.maximum(stds, 1e-3) ** 2, 0)
    tracks.mean_velocity_weights *= np.exp(-period / settings.averaging_time)
    tracks.mean_velocity_weights += weights
    total_weights = np.maximum(tracks.mean_velocity_weights, 1e-9)
    tracks.mean_velocities += weights / total_weights * (velocities - tracks.mean_velocities)

    still_speeds = np.where(tracks.is_vehicle, settings.vehicle_still_speed, settings.person_still_speed)
    # A mean of few scans is itself uncertain.
    is_slow = np.abs(tracks.mean_velocities) < np.maximum(still_speeds, total_weights**-0.5)
    may_be_noise = np.abs(velocities) < still_speeds + settings.still_sigmas * stds
    tracks.is_still = is_known & is_slow & may_be_noise


def goes_backwards(tracks: Tracks, scene: SceneMotion, settings: MotionSettings) -> tuple[Array, Array]:
    """Two (T,) masks: the tracks that move too fast to be reversing, and those of them that face backwards."""
    headings = np.exp(1j * tracks.states[:, YAW])
    forward_speeds = (_over_ground(tracks, scene) / headings).real
    limits = np.where(tracks.is_vehicle, settings.vehicle_forward_speed, settings.person_forward_speed)
    is_fast = _is_known(tracks, scene, settings) & ~tracks.is_still & (np.abs(forward_speeds) > limits)
    return is_fast, is_fast & (forward_speeds < 0)


def ground_speeds(tracks: Tracks, scene: SceneMotion) -> Array:
    """(T,): the filter's, however uncertain. With no ego motion, the sensor is taken to stand still."""
    return np.asarray(np.abs(_over_ground(tracks, scene)))


def velocities(tracks: Tracks, scene: SceneMotion, settings: MotionSettings) -> tuple[Array, Array]:
    """(T, 3) velocities relative to the sensor, and (T, 3) over the ground, which are NaN where they are unknown."""
    over_ground = np.where(tracks.is_still, 0, _over_ground(tracks, scene))
    relative = over_ground + scene.velocity if scene.is_odometry else _filter_velocities(tracks)
    positions = tracks.states[:, X] + 1j * tracks.states[:, Y]
    relative_vectors = _as_vectors(relative + 1j * scene.yaw_rate * positions)
    ground_vectors = _as_vectors(over_ground)
    ground_vectors[~_is_known(tracks, scene, settings)] = np.nan
    return relative_vectors, ground_vectors


def settle_boxes(tracks: Tracks, scene: SceneMotion, period: float, settings: MotionSettings) -> None:
    """Move each steady box towards the filter's."""
    boxes = tracks.boxes()
    changes = boxes - tracks.steady_boxes
    changes[:, YAW] = wrap_angle(2 * changes[:, YAW]) / 2
    settles = np.abs(changes[:, YAW]) < MAX_SETTLING_TURN
    lags = np.where(settles[:, None], changes, 0) * settings.settling_time / (settings.settling_time + period)
    smoothed = boxes - lags

    steady = resize_far_faces(boxes, smoothed[:, SIZE])
    # The scene's own motion is too rough to carry a box from one scan to the next.
    still = tracks.is_still & scene.is_odometry
    steady[still, CENTRE] = smoothed[still, CENTRE]
    steady[still, YAW] = wrap_angle(smoothed[still, YAW])
    tracks.steady_boxes = steady


def _filter_velocities(tracks: Tracks) -> Array:
    x, y = tracks.states[:, VELOCITY].T
    return np.asarray(x + 1j * y)


def _over_ground(tracks: Tracks, scene: SceneMotion) -> Array:
    """(T,): the filter's velocities, less that of static things."""
    return np.asarray(_filter_velocities(tracks) - scene.velocity)


def _speed_stds(tracks: Tracks) -> Array:
    """(T,): the root of the mean variance of the velocity, over all directions."""
    return np.asarray(np.sqrt(np.trace(tracks.covariances[:, VELOCITY, VELOCITY], axis1=1, axis2=2) / 2))


def _is_known(tracks: Tracks, scene: SceneMotion, settings: MotionSettings) -> Array:
    return np.asarray(scene.is_known & (tracks.hits > 1) & (_speed_stds(tracks) < settings.max_known_std))


def _as_vectors(velocities: Array) -> Array:
    return np.column_stack([velocities.real, velocities.imag, np.zeros(len(velocities))])
