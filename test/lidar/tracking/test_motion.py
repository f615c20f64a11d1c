"""Odometry, velocity over the ground, and which new tracks are published."""

from dataclasses import replace

import numpy as np
import pytest
from synthetic_scans import SETTINGS, SHAPE_POINTS, car, person, posts, scan_inputs, tracks_at

from pcn_ros.geometry import pose_matrix, to_box, wrap_angle, yaw_matrix
from pcn_ros.lidar.tracking.ego_motion import EgoMotion
from pcn_ros.lidar.tracking.tracker import Tracker


def drive(objects_at, robot_at, period=0.1, scans=20, noise=0.0, with_poses=True):
    """Track `objects_at(t)`, which are in the world, from a robot at x, y and yaw `robot_at(t)`."""
    rng = np.random.default_rng(0)
    tracker = Tracker(0.5, SHAPE_POINTS)
    outputs = []
    for time in period * np.arange(scans):
        x, y, yaw = robot_at(time)
        seen = []
        for thing in objects_at(time):
            place = to_box(thing.box[:3], np.array([x, y, 0, 0, 0, 0, yaw])) + rng.normal(0, noise, 3)
            seen.append(replace(thing, x=place[0], y=place[1], yaw=thing.yaw - yaw))
        pose = pose_matrix(yaw_matrix(yaw), (x, y, 0)) if with_poses else None
        outputs.append(tracker.step(*scan_inputs(seen), round(time * 1e9), "lidar", pose))
    return outputs


def braking_in_a_bend(time):
    return 12 * time - 2 * time**2, 0.5 * time**2, 0.2 * time


def standing(_):
    return 0, 0, 0


def test_a_parked_car_stands_still_and_stays_put_while_the_robot_brakes_in_a_bend():
    outputs = drive(lambda _: [car(25, 6)], braking_in_a_bend, noise=0.04)
    assert np.isnan(outputs[0][1].ground_velocities).all()
    assert not np.any([objects.ground_velocities for _, objects in outputs[5:]])
    assert outputs[-1][1].velocities[0, 0] < -2
    places = []
    for number, (_, objects) in enumerate(outputs):
        x, y, yaw = braking_in_a_bend(0.1 * number)
        places.append(yaw_matrix(yaw) @ objects.boxes[0, :3] + (x, y, 0))
    assert np.abs(np.diff(places[5:], axis=0)).max() < 0.06


@pytest.mark.parametrize(("thing", "speed"), [(car, 9.0), (car, 1.0), (person, 0.6)])
def test_a_moving_object_s_ground_velocity_is_along_the_sensor_s_axes(thing, speed):
    _, objects = drive(lambda time: [thing(15 + speed * time, 4)], braking_in_a_bend)[-1]
    assert objects.ground_velocities[0] == pytest.approx(yaw_matrix(-0.38) @ (speed, 0, 0), abs=0.1)
    assert objects.ages == pytest.approx([1.9])


def test_a_car_that_pulls_away_is_seen_to_move_within_a_second():
    outputs = drive(lambda time: [car(15 + max(time - 2, 0) ** 2, 4)], standing, scans=30)
    assert outputs[19][1].ground_velocities[0, 0] == 0
    assert outputs[29][1].ground_velocities[0, 0] == pytest.approx(1.8, abs=0.4)


def test_with_no_odometry_the_scene_gives_the_ground_velocity_and_with_no_scene_it_is_unknown():
    def cruising(time):
        return 8 * time, 0, 0

    _, among_posts = drive(lambda time: [car(20 + 3 * time), *posts()], cruising, with_poses=False)[-1]
    _, alone = drive(lambda time: [car(20 + 3 * time)], cruising, with_poses=False)[-1]
    assert among_posts.ground_velocities[0] == pytest.approx((3, 0, 0), abs=0.1)
    assert np.isnan(alone.ground_velocities).all()
    assert alone.velocities[0] == pytest.approx((-5, 0, 0), abs=0.1)


@pytest.mark.parametrize(("speed", "yaw"), [(8, 0), (1.5, np.pi)])
def test_a_car_faces_the_way_that_it_goes_unless_it_may_be_reversing(speed, yaw):
    outputs = drive(lambda time: [car(15 + speed * time, 4, yaw=np.pi)], standing)
    assert np.abs(wrap_angle(np.array([objects.boxes[0, 6] for _, objects in outputs[4:]]) - yaw)).max() < 0.01


def test_with_odometry_a_row_of_parked_cars_keeps_its_ids_at_2_hz():
    outputs = drive(lambda _: [car(x, 4) for x in range(10, 50, 5)], lambda time: (11 * time, 0, 0), 0.5, scans=6)
    assert {tuple(labels.track_ids) for labels, _ in outputs} == {tuple(range(8))}


def test_a_jump_of_the_pose_is_not_taken_for_motion():
    scene = [car(20), *posts()]
    tracker = Tracker(0.5, SHAPE_POINTS)
    for number in range(8):
        pose = pose_matrix(np.eye(3), (500 * (number > 4), 0, 0))
        labels, objects = tracker.step(*scan_inputs(scene), number * 100_000_000, "lidar", pose)
    assert labels.track_ids[0] == 0
    assert not objects.ground_velocities.any()


@pytest.mark.parametrize(
    ("changes", "speed", "scans_waited"),
    [({}, 0, 0), ({"objectness": 0.8}, 0, 1), ({"point_count": 12}, 0, 1), ({"objectness": 0.8}, 15, 2)],
)
def test_a_doubtful_newcomer_waits_for_another_look(changes, speed, scans_waited):
    outputs = drive(lambda time: [car(30 + speed * time, **changes)] if time else [], standing, scans=5)
    assert [len(objects.boxes) for _, objects in outputs[1:]] == [0] * scans_waited + [1] * (4 - scans_waited)


def test_a_far_object_that_shows_in_every_other_scan_keeps_its_id():
    outputs = drive(lambda time: [] if round(10 * time) % 2 else [car(60, point_count=11)], braking_in_a_bend)
    assert {track_id for labels, _ in outputs for track_id in labels.track_ids} == {0}


def test_covariances_are_positive_and_shrink_as_a_track_is_seen():
    outputs = drive(lambda _: [car(20, 3, yaw=0.5)], standing)
    (_, first), (_, second), (_, last) = outputs[0], outputs[1], outputs[-1]
    assert np.isnan(first.velocity_covariances).all()
    assert np.linalg.eigvalsh(last.covariances[0]).min() > 0
    assert last.covariances[0, 5, 5] < first.covariances[0, 5, 5]
    assert last.velocity_covariances[0, 0, 0] < second.velocity_covariances[0, 0, 0]


def test_a_new_track_that_coasts_keeps_a_valid_covariance():
    tracks = tracks_at(car(), hits=1)
    for _ in range(3):
        tracks.predict(0.1, EgoMotion(is_known=True), SETTINGS.kalman)
    assert np.linalg.eigvalsh(tracks.covariances[0]).min() > 0
    assert np.sqrt(tracks.covariances[0, 0, 0]) == pytest.approx(
        0.3 * SETTINGS.kalman.initial_forward_speed_std, abs=0.1
    )
    assert tracks.covariances[0, 7, 7] > SETTINGS.kalman.initial_forward_speed_std**2 + 0.5
