"""A Kalman filter for boxes that measures each face apart: one that the points reach is trusted, a guessed one less.

So a size that is learnt late moves the hidden end of a car, and not the end that the sensor sees. Velocities are
relative to the sensor, in axes that do not turn with it.
"""

import numpy as np

from pcn_ros.geometry import Array, wrap_angle, yaw_matrix

# A state is a box, then its velocity on the ground and its rate of turn.
PLACE, CENTRE, SIZE, YAW, BOX, VELOCITY, TURN_RATE = np.s_[:2], np.s_[:3], np.s_[3:6], 6, np.s_[:7], np.s_[7:9], 9
STATE = 10
# Standard deviations. Of a face: where the points reach it, and for each metre that it lies past them.
SEEN_FACE, GUESSED_FACE = 0.04, 0.45
ACCELERATION, TURN_ACCELERATION, SIZE_DRIFT, WOBBLE = 5.0, 0.5, 0.08, 0.004
# Past this many deviations, a measurement counts for less.
OUTLIER = 2.0
# Where a size is well known, a face seen this far short of it is probably hidden, and counts as that much more guessed.
WELL_KNOWN, SHORT, HIDDEN = 0.15, 0.3, 8.0


def start(boxes: Array, margins: Array, yaw_error: Array) -> tuple[Array, Array]:
    states = np.pad(boxes, ((0, 0), (0, STATE - 7)))
    inverse = np.linalg.inv(_faces(boxes[:, YAW])[:, :, BOX])
    spreads = np.zeros((len(boxes), STATE, STATE))
    spreads[:, BOX, BOX] = inverse * _variances(margins, yaw_error)[:, None] @ inverse.transpose(0, 2, 1)
    spreads[:, TURN_RATE, TURN_RATE] = 0.15**2
    return states, spreads


def predict(states: Array, spreads: Array, seconds: float, turn: float, sway: float) -> tuple[Array, Array]:
    """The scene has turned about the sensor by `turn`, give or take `sway`."""
    step, spin = np.eye(STATE), yaw_matrix(turn)[:2, :2]
    step[PLACE, PLACE], step[PLACE, VELOCITY], step[VELOCITY, VELOCITY] = spin, seconds * spin, spin
    step[YAW, TURN_RATE] = seconds
    states, spreads = states @ step.T, step @ spreads @ step.T
    states[:, YAW] += turn
    distance = np.hypot(*states[:, PLACE].T)
    pushes = np.zeros((len(states), STATE, 8))
    pushes[:, PLACE, :2], pushes[:, VELOCITY, :2] = (ACCELERATION * t * np.eye(2) for t in (seconds**2 / 2, seconds))
    pushes[:, YAW, 2], pushes[:, TURN_RATE, 2] = TURN_ACCELERATION * seconds**2 / 2, TURN_ACCELERATION * seconds
    # The sensor pitches and rolls, which lifts far things most.
    pushes[:, 2, 3] = (0.02 + WOBBLE * distance) * (10 * seconds) ** 0.5
    pushes[:, 0, 4], pushes[:, 1, 4], pushes[:, YAW, 4] = -sway * states[:, 1], sway * states[:, 0], sway
    pushes[:, SIZE, 5:] = SIZE_DRIFT * seconds**0.5 * np.eye(3)
    return states, spreads + pushes @ pushes.transpose(0, 2, 1)


def update(states: Array, spreads: Array, boxes: Array, margins: Array, yaw_error: Array) -> tuple[Array, Array]:
    """`boxes` are squared up to the states. `margins`: from the points to the faces against, then along, x y z."""
    faces, difference = _faces(states[:, YAW]), boxes - states[:, BOX]
    difference[:, YAW] = wrap_angle(difference[:, YAW])
    surprise, shared = faces[:, :, BOX] @ difference[..., None], faces @ spreads
    known = np.tile(np.diagonal(spreads, axis1=1, axis2=2)[:, SIZE] < WELL_KNOWN**2, 2)
    margins = np.abs(margins) + HIDDEN * known * (-surprise[:, :6, 0] - SHORT).clip(0)
    expected, noise = shared @ faces.transpose(0, 2, 1), _variances(margins, yaw_error)
    usual = OUTLIER**2 * (np.diagonal(expected, axis1=1, axis2=2) + noise)
    noise *= np.maximum(np.square(surprise[..., 0]) / usual, 1)
    gain = np.linalg.solve(expected + noise[:, None] * np.eye(7), shared).transpose(0, 2, 1)
    spreads = spreads - gain @ shared
    return states + (gain @ surprise)[..., 0], (spreads + spreads.transpose(0, 2, 1)) / 2


def _faces(yaw: Array) -> Array:
    """(N, 7, STATE): from a state to how far out its six faces lie, and its yaw."""
    rows, cos, sin = np.zeros((len(yaw), 7, STATE)), np.cos(yaw), np.sin(yaw)
    rows[:, 3, 0], rows[:, 3, 1], rows[:, 4, 0], rows[:, 4, 1], rows[:, 5, 2] = cos, sin, -sin, cos, 1
    rows[:, :3] = -rows[:, 3:6]
    rows[:, :6, SIZE], rows[:, 6, YAW] = np.tile(np.eye(3) / 2, (2, 1)), 1
    return rows


def _variances(margins: Array, yaw_error: Array) -> Array:
    return np.square(np.column_stack([SEEN_FACE + GUESSED_FACE * np.abs(margins), yaw_error]))
