import numpy as np
import pytest
from synthetic_scans import SETTINGS, car, measurements_of, person, tracks_at

from pcn_ros.lidar.tracking.ego_motion import EgoMotion
from pcn_ros.lidar.tracking.kalman import LENGTH, VELOCITY, YAW, X, Y

STANDING_STILL = EgoMotion(is_known=True)


def predicted(tracks, ego_motion=STANDING_STILL, dt=0.1):
    tracks.predict(dt, ego_motion, SETTINGS.kalman)
    return tracks


def speed_std(tracks):
    """(T, 2): in x and y."""
    return np.sqrt(tracks.covariances[:, VELOCITY, VELOCITY].diagonal(axis1=1, axis2=2))


def test_selecting_and_extending_keep_each_track_s_rows_together():
    tracks = tracks_at(car(y=1), car(y=2)).select(np.array([False, True])).extended(tracks_at(person(y=3), hits=1))
    assert tracks.states[:, Y].tolist() == [2, 3]
    assert tracks.hits.tolist() == [3, 1]
    assert tracks.is_vehicle.tolist() == [True, False]


def test_boxes_have_a_wrapped_yaw_and_a_positive_size():
    tracks = tracks_at(car())
    tracks.states[0, [LENGTH, YAW]] = -1, 2 * np.pi + 1
    assert tracks.boxes()[0, [LENGTH, YAW]] == pytest.approx([0.1, 1])


def test_only_a_track_with_one_hit_is_assumed_to_move_with_the_static_scene():
    tracks = predicted(tracks_at(car(), car(), hits=[1, 2]), EgoMotion(np.pi / 2, -2, is_known=True))
    assert tracks.states[:, [X, Y]] == pytest.approx(np.array([[-2, 10], [0, 10]]))


def test_a_new_vehicle_may_be_fast_along_its_heading_and_a_new_pedestrian_is_slow():
    tracks = predicted(tracks_at(car(yaw=np.pi / 2), person(), hits=1))
    assert speed_std(tracks) == pytest.approx(np.array([[2.5, 12], [1.5, 1.5]]), abs=0.1)


def test_unknown_ego_motion_makes_speeds_and_far_positions_less_certain():
    tracks = predicted(tracks_at(person(), car(x=50), hits=[1, 3]), EgoMotion())
    assert (speed_std(tracks)[0] > 6).all()
    assert tracks.covariances[1, Y, Y] > 0.5**2


def test_with_equal_stamps_a_track_stays_put_and_becomes_less_certain():
    tracks = tracks_at(car())
    tracks.states[:, VELOCITY] = 10
    predicted(tracks, dt=0)
    assert tracks.boxes()[0] == pytest.approx(car().box)
    assert tracks.covariances[0, X, X] > 1


def test_an_update_counts_a_hit_and_ends_the_coasting():
    tracks = tracks_at(car(), car(y=5))
    tracks.time_since_update[:] = 0.3
    tracks.update(np.array([1]), measurements_of(car(y=5)), SETTINGS.kalman)
    assert tracks.hits.tolist() == [3, 4]
    assert tracks.time_since_update.tolist() == [0.3, 0]


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_box_gives_the_same_update_whichever_face_is_called_its_front(quarter_turns):
    points = [[8.1, -0.9, -0.7], [9, 0.3, 0.5]]
    straight = car(10.1, 0.1, size=(4.2, 2.1, 1.5), points=points)
    size = (4.2, 2.1, 1.5) if quarter_turns == 2 else (2.1, 4.2, 1.5)
    turned = car(10.1, 0.1, size=size, yaw=quarter_turns * np.pi / 2, points=points)
    tracks = tracks_at(car(), car())
    assert tracks.update(np.arange(2), measurements_of(straight, turned), SETTINGS.kalman).tolist() == [
        0,
        quarter_turns,
    ]
    assert tracks.states[1] == pytest.approx(tracks.states[0], abs=1e-9)
