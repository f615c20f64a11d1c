import numpy as np
import pytest
from synthetic_scans import SETTINGS, car, measurements_of, person

from pcn_ros.lidar.tracking.assignment import match, match_costs


def arguments(tracks, detections, position_std):
    covariances = np.tile(position_std**2 * np.eye(2), (len(tracks), 1, 1))
    measurements = measurements_of(*detections)
    return measurements_of(*tracks).boxes, covariances, measurements.boxes, measurements.margins, SETTINGS.association


def matched_pairs(tracks, detections, position_std=0.1):
    return np.column_stack(match(*arguments(tracks, detections, position_std))).tolist()


def cost(track, detection, position_std=0.1):
    return match_costs(*arguments([track], [detection], position_std))[0]


@pytest.mark.parametrize(("y", "position_std", "pairs"), [(0.7, 0.1, [[0, 0]]), (1, 0.1, []), (1, 0.5, [[0, 0]])])
def test_the_gate_widens_with_the_track_s_covariance(y, position_std, pairs):
    assert matched_pairs([car()], [car(y=y)], position_std) == pairs


def test_the_assignment_has_the_least_total_cost_and_is_not_greedy():
    tracks = [person(y=0), person(y=0.5)]
    detections = [person(y=0.8), person(y=0.3)]
    assert matched_pairs(tracks, detections) == [[0, 1], [1, 0]]


def test_a_detection_is_matched_with_one_track_at_most():
    assert matched_pairs([car(y=0.3), car()], [car()]) == [[1, 0]]


def test_a_detection_of_a_very_different_size_is_not_matched():
    assert matched_pairs([car()], [person()]) == []


def test_a_box_with_length_and_width_swapped_is_matched():
    assert matched_pairs([person(size=(2, 0.6, 1.7))], [person(size=(0.6, 2, 1.7), yaw=np.pi / 2)]) == [[0, 0]]


def test_a_precise_track_costs_less_than_a_vague_one():
    assert cost(car(), car(), position_std=0.1) < cost(car(), car(), position_std=2)


def test_a_wrong_yaw_excuses_a_wrong_centre():
    assert cost(car(), car(y=1, yaw=1.5)) < cost(car(), car(y=1)) / 2


def test_a_wrong_width_excuses_a_wrong_centre():
    assert cost(car(), car(y=1, size=(4, 1.5, 1.5))) < cost(car(), car(y=1))


def test_a_wrong_length_excuses_a_wrong_centre_along_the_heading():
    assert cost(car(), car(x=11, size=(6, 2, 1.5))) < cost(car(), car(x=11)) / 2


def test_unseen_length_excuses_a_wrong_centre_only_along_the_heading():
    ahead = car(x=11, points=[[9, -1, 0], [9, 1, 0]])
    aside = car(y=1, points=[[8, 0, 0], [8, 2, 0]])
    assert cost(car(), ahead) < 5
    assert cost(car(), aside) > 20
