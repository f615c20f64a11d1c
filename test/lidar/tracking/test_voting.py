import numpy as np
import pytest
from synthetic_scans import SETTINGS, car, detections_of, tracks_at

from pcn_ros.classes import CLASSES
from pcn_ros.lidar.tracking.kalman import LENGTH, VELOCITY, YAW
from pcn_ros.lidar.tracking.voting import FORWARD, choose_shape, vote_on_class, vote_on_heading

FIRST = np.array([0])


@pytest.fixture
def tracks():
    """One car, with a full vote for its class and for its heading, and a shape of zeros from 200 points."""
    tracks = tracks_at(car())
    tracks.class_votes[0] = car().probabilities
    tracks.heading_votes[0, FORWARD] = 1
    tracks.shape_scores[0] = 200
    return tracks


def heading_votes_until_turned(tracks, quarter_turns, point_count=200):
    detections = detections_of(car(yaw=quarter_turns * np.pi / 2, point_count=point_count))
    for count in range(1, 20):
        vote_on_heading(tracks, FIRST, detections, FIRST, np.array([quarter_turns]), SETTINGS)
        if tracks.states[0, YAW] != 0:
            return count
    return None


def class_votes_until_changed(tracks, box_cluster, visible_share=1.0):
    detections = detections_of(box_cluster)
    for count in range(1, 20):
        vote_on_class(tracks, FIRST, detections, FIRST, np.array([visible_share]), SETTINGS.voting)
        if CLASSES[tracks.class_ids[0]] != "car":
            return count
    return None


def takes_shape(tracks, **changes):
    tracks.shapes[:] = 0
    choose_shape(tracks, FIRST, detections_of(car(shape_value=1, **changes)), FIRST, SETTINGS.voting)
    return tracks.shapes.all()


@pytest.mark.parametrize(("quarter_turns", "votes"), [(0, None), (1, 2), (2, 4), (3, 2)])
def test_a_wrong_axis_is_outvoted_sooner_than_a_reversed_heading(tracks, quarter_turns, votes):
    assert heading_votes_until_turned(tracks, quarter_turns) == votes
    assert tracks.states[0, YAW] == pytest.approx(quarter_turns * np.pi / 2)
    assert tracks.heading_votes[0].argmax() == FORWARD


def test_a_sparse_detection_has_less_of_a_vote_on_the_heading(tracks):
    assert heading_votes_until_turned(tracks, quarter_turns=2, point_count=100) == 7


@pytest.mark.parametrize("quarter_turns", [1, 2])
def test_a_track_that_turns_drops_its_points_and_shape_but_keeps_its_velocity(tracks, quarter_turns):
    tracks.voxel_grids[:] = 0.5
    tracks.states[0, VELOCITY] = 3, 4
    tracks.covariances[0, VELOCITY, VELOCITY] = np.eye(2)
    heading_votes_until_turned(tracks, quarter_turns)
    assert np.isnan(tracks.voxel_grids).all()
    assert takes_shape(tracks, label="van", point_count=10)
    assert tracks.states[0, VELOCITY].tolist() == [3, 4]
    assert np.array_equal(tracks.covariances[0, VELOCITY, VELOCITY], np.eye(2))


@pytest.mark.parametrize(
    ("box_cluster", "visible_share", "votes"),
    [
        (car(label="van"), 1.0, 4),
        (car(label="van", point_count=2000), 1.0, 4),
        (car(label="van", point_count=100), 1.0, 7),
        (car(label="van"), 0.5, 7),
        (car(label="van", is_classified=False), 1.0, None),
        (car(label="declined"), 1.0, None),
    ],
    ids=["full", "dense", "sparse", "half visible", "not classified", "declined"],
)
def test_a_class_gives_way_to_four_times_its_weighted_votes(tracks, box_cluster, visible_share, votes):
    assert class_votes_until_changed(tracks, box_cluster, visible_share) == votes


def test_a_change_of_class_reopens_the_size_and_the_shape(tracks):
    class_votes_until_changed(tracks, car(label="van"))
    assert tracks.covariances[0, LENGTH, LENGTH] > 1
    assert not takes_shape(tracks, label="car")
    assert takes_shape(tracks, label="van", point_count=10)


@pytest.mark.parametrize(
    ("changes", "is_taken"),
    [({"point_count": 100}, True), ({"point_count": 90}, False), ({"label": "van"}, False), ({"yaw": np.pi}, False)],
)
def test_a_track_takes_the_shape_of_a_dense_detection_that_agrees_with_it(tracks, changes, is_taken):
    assert takes_shape(tracks, **changes) == is_taken


def test_a_dense_detection_s_shape_is_kept_for_a_while_but_not_for_ever(tracks):
    assert takes_shape(tracks, point_count=1000)
    taken = [takes_shape(tracks, point_count=300) for _ in range(12)]
    assert taken.index(True) == 9
