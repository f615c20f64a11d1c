import numpy as np
import pytest
from synthetic_scans import SETTINGS, car

from pcn_ros.lidar.tracking import kalman
from pcn_ros.lidar.tracking.kalman import FRONT, LENGTH, VELOCITY, XY, YAW, YAW_RATE, Measurements, X, Y, Z


def measured(box_cluster, front_margin=0.0):
    margins = np.zeros((1, 6))
    margins[:, FRONT] = front_margin
    return Measurements(box_cluster.box[None], margins, np.array([0.05]))


def updated(first, second):
    """The state and covariance after two measurements."""
    states, covariances = kalman.update(*kalman.initiate(first, SETTINGS.kalman), second, SETTINGS.kalman)
    return states[0], covariances[0]


def process_variances(box_cluster, rotation_std=0.0):
    states, covariances = kalman.initiate(measured(box_cluster), SETTINGS.kalman)
    _, process_noise = kalman.predict(states, 0 * covariances, 0.1, 0.0, rotation_std, SETTINGS.kalman)
    return process_noise[0].diagonal()


def rear_and_front(state):
    return state[X] - state[LENGTH] / 2, state[X] + state[LENGTH] / 2


def test_prediction_moves_a_box_and_then_rotates_it_with_the_scene():
    states, covariances = kalman.initiate(measured(car()), SETTINGS.kalman)
    states[:, VELOCITY] = 4, 0
    states[:, YAW_RATE] = 0.2
    (state,), _ = kalman.predict(states, covariances, 0.5, np.pi / 2, 0.0, SETTINGS.kalman)
    assert state[XY] == pytest.approx([0, 12])
    assert state[VELOCITY] == pytest.approx([0, 4])
    assert state[YAW] == pytest.approx(np.pi / 2 + 0.1)


def test_process_noise_reaches_every_part_of_the_state():
    assert (process_variances(car()) > 0).all()


def test_the_height_of_a_far_box_drifts_more():
    assert process_variances(car(x=50))[Z] > 4 * process_variances(car(x=5))[Z]


def test_an_uncertain_rotation_spreads_a_box_across_the_line_of_sight():
    added = process_variances(car(x=50), rotation_std=0.01) - process_variances(car(x=50))
    assert added[[X, Y, YAW]] == pytest.approx([0, 0.5**2, 0.01**2])


def test_two_equally_good_measurements_are_averaged_and_halve_the_covariance():
    _, (initial_covariance,) = kalman.initiate(measured(car()), SETTINGS.kalman)
    state, covariance = updated(measured(car()), measured(car(10.04, 0.02, z=0.06, yaw=0.02)))
    assert state[[X, Y, Z, YAW]] == pytest.approx([10.02, 0.01, 0.03, 0.01])
    assert covariance[X, X] == pytest.approx(initial_covariance[X, X] / 2)


def test_the_yaw_innovation_wraps_round():
    state, _ = updated(measured(car(yaw=np.pi - 0.01)), measured(car(yaw=0.01 - np.pi)))
    assert state[YAW] == pytest.approx(np.pi)


@pytest.mark.parametrize("length", [5, 3])
def test_a_better_length_moves_the_guessed_end_and_not_the_seen_end(length):
    whole = car(x=8 + length / 2, size=(length, 2, 1.5))
    state, _ = updated(measured(car(), front_margin=3), measured(whole))
    assert rear_and_front(state) == pytest.approx((8, 8 + length), abs=0.02)


def test_an_outlier_moves_the_state_less_than_its_share():
    state, _ = updated(measured(car()), measured(car(z=1)))
    assert state[Z] < 0.05


def test_a_face_far_inside_a_settled_box_is_taken_to_be_occluded():
    longer, _ = updated(measured(car()), measured(car(x=10.5, size=(5, 2, 1.5))))
    shorter, _ = updated(measured(car()), measured(car(x=9.5, size=(3, 2, 1.5))))
    assert 4 - shorter[LENGTH] < (longer[LENGTH] - 4) / 10
