"""A constant-velocity Kalman filter for boxes, run on N boxes at once.

It measures each of a box's six faces separately. A face that the points reach has little measurement noise, and a face
that the network had to guess has much. So a better estimate of a car's length moves its hidden end, and not the end
that the sensor sees.

Velocities are relative to the sensor, and leave out the apparent motion that the sensor's rotation causes.
"""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, wrap_angle, yaw_matrix
from pcn_ros.lidar.tracking.config import KalmanSettings

# The state vector is a box, then its velocity in x and y, then its yaw rate.
X, Y, Z = 0, 1, 2
LENGTH, WIDTH, HEIGHT = 3, 4, 5
YAW = 6
YAW_RATE = 9
XY = np.s_[:2]
CENTRE = np.s_[:3]
FOOTPRINT = np.s_[3:5]  # length and width
SIZE = np.s_[3:6]
BOX = np.s_[:7]
VELOCITY = np.s_[7:9]
STATE_DIM = 10

# The measurement vector is how far out each face lies along its own normal, then the yaw (at YAW, as in the state).
REAR, RIGHT, BOTTOM, FRONT, LEFT, TOP = range(6)
NEGATIVE_FACES = np.s_[:3]
POSITIVE_FACES = np.s_[3:6]
FACES = np.s_[:6]
MEASUREMENT_DIM = 7

# The settings give the vertical process noise for one scan at this rate (Hz).
REFERENCE_RATE = 10


@dataclass(frozen=True)
class Measurements:
    """Detected boxes, with what decides their measurement noise."""

    boxes: Array  # (N, 7)
    margins: Array  # (N, 6): from the points out to each face, REAR to TOP (m)
    yaw_std: Array  # (N,)


def initiate(measurements: Measurements, settings: KalmanSettings) -> tuple[Array, Array]:
    """The (N, 10) states and (N, 10, 10) covariances of boxes that are measured for the first time.

    The velocities and their covariances are left at zero, for the caller to set.
    """
    count = len(measurements.boxes)
    states = np.zeros((count, STATE_DIM))
    states[:, BOX] = measurements.boxes

    faces_to_box = np.linalg.inv(_measurement_matrices(states[:, YAW])[:, :, BOX])
    variances = _measurement_variances(measurements.margins, measurements.yaw_std, settings)
    covariances = np.zeros((count, STATE_DIM, STATE_DIM))
    covariances[:, BOX, BOX] = (faces_to_box * variances[:, None]) @ _transposed(faces_to_box)
    covariances[:, YAW_RATE, YAW_RATE] = settings.initial_yaw_rate_std**2
    return states, covariances


def predict(
    states: Array, covariances: Array, dt: float, rotation: float, rotation_std: float, settings: KalmanSettings
) -> tuple[Array, Array]:
    """(N, 10) states and (N, 10, 10) covariances `dt` seconds later, when the scene has rotated about the sensor."""
    transition = _transition_matrix(dt, rotation)
    states = states @ transition.T
    states[:, YAW] += rotation
    process_noise = _process_noise(states, dt, rotation_std, settings)
    return states, transition @ covariances @ transition.T + process_noise


def update(
    states: Array, covariances: Array, measurements: Measurements, settings: KalmanSettings
) -> tuple[Array, Array]:
    """Correct (N, 10) states and (N, 10, 10) covariances. A measured yaw must be within 45 degrees of its state's."""
    measurement_matrices = _measurement_matrices(states[:, YAW])  # H: (N, 7, 10)
    box_residuals = measurements.boxes - states[:, BOX]
    box_residuals[:, YAW] = wrap_angle(box_residuals[:, YAW])
    innovations = (measurement_matrices[:, :, BOX] @ box_residuals[..., None])[..., 0]  # (N, 7)

    cross_covariances = measurement_matrices @ covariances  # H P: (N, 7, 10)
    projected_covariances = cross_covariances @ _transposed(measurement_matrices)  # H P H': (N, 7, 7)
    margins = np.abs(measurements.margins) + _occlusion_margins(covariances, innovations, settings)
    noise_variances = _measurement_variances(margins, measurements.yaw_std, settings)
    noise_variances *= _outlier_factors(innovations, _diagonals(projected_covariances) + noise_variances, settings)
    innovation_covariances = projected_covariances + noise_variances[:, None] * np.eye(MEASUREMENT_DIM)

    kalman_gains = _transposed(np.linalg.solve(innovation_covariances, cross_covariances))  # (N, 10, 7)
    states = states + (kalman_gains @ innovations[..., None])[..., 0]
    covariances = covariances - kalman_gains @ cross_covariances
    # Rounding would otherwise make the covariances asymmetric over time.
    return states, (covariances + _transposed(covariances)) / 2


def _transition_matrix(dt: float, rotation: float) -> Array:
    """(10, 10): move at constant velocity and yaw rate, then rotate about the sensor."""
    rotation_matrix = yaw_matrix(rotation)[XY, XY]
    transition = np.eye(STATE_DIM)
    transition[XY, XY] = rotation_matrix
    transition[XY, VELOCITY] = dt * rotation_matrix
    transition[VELOCITY, VELOCITY] = rotation_matrix
    transition[YAW, YAW_RATE] = dt
    return transition


def _process_noise(states: Array, dt: float, rotation_std: float, settings: KalmanSettings) -> Array:
    """(N, 10, 10): Q = G G', where each column of G is the effect on the state of one independent disturbance."""
    effects = np.zeros((len(states), STATE_DIM, 8))

    acceleration = effects[:, :, 0:2]
    acceleration[:, XY] = settings.acceleration_std * (dt**2 / 2) * np.eye(2)
    acceleration[:, VELOCITY] = settings.acceleration_std * dt * np.eye(2)

    yaw_acceleration = effects[:, :, 2]
    yaw_acceleration[:, YAW] = settings.yaw_acceleration_std * dt**2 / 2
    yaw_acceleration[:, YAW_RATE] = settings.yaw_acceleration_std * dt

    # The sensor pitches and rolls, which moves far objects up and down the most.
    tilt = effects[:, :, 3]
    ranges = np.hypot(states[:, X], states[:, Y])
    tilt[:, Z] = (settings.height_drift_std + settings.sensor_tilt_std * ranges) * (REFERENCE_RATE * dt) ** 0.5

    ego_rotation_error = effects[:, :, 4]
    ego_rotation_error[:, X] = -rotation_std * states[:, Y]
    ego_rotation_error[:, Y] = rotation_std * states[:, X]
    ego_rotation_error[:, YAW] = rotation_std

    size_drift = effects[:, :, 5:8]
    size_drift[:, SIZE] = settings.size_drift_std * dt**0.5 * np.eye(3)
    return effects @ _transposed(effects)


def _measurement_matrices(yaws: Array) -> Array:
    """(N, 7, 10): from a state to its measurement vector, for boxes with these (N,) yaws."""
    cos, sin = np.cos(yaws), np.sin(yaws)
    matrices = np.zeros((len(yaws), MEASUREMENT_DIM, STATE_DIM))
    # A face lies as far out as the centre does along the face's normal, plus half of the size.
    matrices[:, FRONT, X], matrices[:, FRONT, Y] = cos, sin
    matrices[:, LEFT, X], matrices[:, LEFT, Y] = -sin, cos
    matrices[:, TOP, Z] = 1
    matrices[:, NEGATIVE_FACES] = -matrices[:, POSITIVE_FACES]
    matrices[:, FACES, SIZE] = np.tile(np.eye(3) / 2, (2, 1))
    matrices[:, YAW, YAW] = 1
    return matrices


def _measurement_variances(margins: Array, yaw_std: Array, settings: KalmanSettings) -> Array:
    """(N, 7): the diagonal of the measurement noise R, from (N, 6) margins and (N,) deviations of yaw."""
    face_std = settings.face_std + settings.face_std_per_margin * np.abs(margins)
    return np.square(np.column_stack([face_std, yaw_std]))


def _occlusion_margins(covariances: Array, innovations: Array, settings: KalmanSettings) -> Array:
    """(N, 6): extra margin for faces that are measured well inside a box of settled size, as if they were guessed."""
    is_size_settled = _diagonals(covariances)[:, SIZE] < settings.settled_size_std**2
    is_face_settled = np.tile(is_size_settled, 2)
    excess_shortfall = (-innovations[:, FACES] - settings.occlusion_shortfall).clip(0)
    return np.where(is_face_settled, settings.occlusion_penalty * excess_shortfall, 0)


def _outlier_factors(innovations: Array, innovation_variances: Array, settings: KalmanSettings) -> Array:
    """(N, 7): what to multiply the measurement noise by. It is 1, except where the innovation is an outlier."""
    limits = settings.outlier_sigmas**2 * innovation_variances
    return np.asarray(np.maximum(np.square(innovations) / limits, 1))


def _transposed(matrices: Array) -> Array:
    return matrices.transpose(0, 2, 1)


def _diagonals(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=1, axis2=2)
