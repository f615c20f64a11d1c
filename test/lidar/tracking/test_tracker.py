"""The tracker's main loop: when tracks begin and end, and what it publishes."""

import numpy as np
import pytest
from synthetic_scans import SHAPE_POINTS, car, clutter, person, posts, round_wall, scan_inputs

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import SettingsError
from pcn_ros.lidar.objects import UNTRACKED
from pcn_ros.lidar.tracking.config import TrackerSettings
from pcn_ros.lidar.tracking.tracker import Tracker

THRESHOLD = 0.3


class Drive:
    """Feeds one tracker, and keeps its latest `labels` and `objects`."""

    def __init__(self, **settings):
        self.tracker = Tracker(THRESHOLD, SHAPE_POINTS, TrackerSettings.checked(**settings))
        self.stamp = 0

    def scan(self, *box_clusters, dt=0.1, frame="lidar", times=1):
        """Returns each cluster's track ID."""
        for _ in range(times):
            self.stamp += round(dt * 1e9)
            self.labels, self.objects = self.tracker.step(*scan_inputs(box_clusters), self.stamp, frame)
        return self.labels.track_ids.tolist()


@pytest.fixture
def drive():
    return Drive()


def test_each_new_object_begins_a_track_and_is_published_at_once(drive):
    assert drive.scan(car(), clutter(y=9), person(y=5)) == [0, UNTRACKED, 1]
    assert drive.objects.boxes == pytest.approx(np.array([car().box, person(y=5).box]))
    assert drive.scan(car(y=-9), person(y=5), car()) == [2, 1, 0]
    assert drive.tracker.next_id == 3


def test_a_declined_cluster_begins_no_track_even_where_an_object_was(drive):
    drive.scan(car())
    assert drive.scan(clutter()) == [UNTRACKED]
    assert drive.tracker.next_id == 1


@pytest.mark.parametrize(("objectness", "new_tracks"), [(0.29, 0), (0.31, 1)])
def test_a_track_begins_only_above_the_threshold(drive, objectness, new_tracks):
    drive.scan(car(objectness=objectness))
    assert drive.tracker.next_id == new_tracks


@pytest.mark.parametrize(("clutter_y", "new_tracks"), [(0, 0), (1, 1)])
def test_a_doubtful_object_begins_no_track_where_the_previous_scan_had_clutter(drive, clutter_y, new_tracks):
    drive.scan(clutter(y=clutter_y))
    drive.scan(person(objectness=0.5))
    assert drive.tracker.next_id == new_tracks


def test_the_previous_scan_s_clutter_is_looked_up_through_the_ego_motion(drive):
    drive.scan(clutter(x=10), *posts())
    assert drive.scan(person(x=8, objectness=0.5), *posts(translation=-2))[0] == UNTRACKED
    assert drive.labels.confidence[0] == pytest.approx(0.75)


def test_an_object_that_a_track_owns_begins_no_track(drive):
    drive.scan(car(), times=3)
    assert drive.scan(car(), car(x=11, size=(1, 1, 1))) == [0, 0]
    assert len(drive.objects.boxes) == 1


def test_an_object_exactly_at_the_threshold_is_published_whatever_the_weight_of_its_vote():
    cars = [car(y=5 * i, objectness=0.3, point_count=10 + i) for i in range(40)]
    tracker = Tracker(1 - cars[0].probabilities[DECLINED], SHAPE_POINTS)
    _, objects = tracker.step(*scan_inputs(cars), 0, "lidar")
    assert len(objects.boxes) == len(cars)


def test_ids_wrap_round_before_they_overflow(drive):
    drive.tracker.next_id = 2**31 - 1
    assert drive.scan(car(), car(y=9)) == [2**31 - 1, 0]


@pytest.mark.parametrize(
    ("hits", "misses", "survives"), [(1, 1, False), (2, 1, True), (2, 2, False), (3, 13, True), (3, 15, False)]
)
def test_how_long_a_track_coasts_depends_on_its_hits(drive, hits, misses, survives):
    drive.scan(car(), times=hits)
    drive.scan(times=misses)
    assert len(drive.objects.boxes) == 0
    assert (drive.scan(car()) == [0]) == survives


def test_a_tentative_track_reaches_the_next_scan_of_a_slow_sensor(drive):
    assert drive.scan(car(), dt=0.5, times=2) == [0]


def test_tracks_age_even_when_the_stamps_stand_still(drive):
    drive.scan(car(), dt=0, times=3)
    drive.scan(dt=0, times=15)
    assert drive.scan(car(), dt=0) == [1]


def test_fragments_keep_a_track_published_but_do_not_keep_it_alive(drive):
    drive.scan(car(), times=3)
    assert drive.scan(clutter(x=9), clutter(x=11), times=13) == [0, 0]
    assert drive.objects.boxes == pytest.approx(car().box[None])
    assert drive.scan(clutter(x=9), clutter(x=11), times=3) == [UNTRACKED, UNTRACKED]


@pytest.mark.parametrize(
    ("inner", "extra_hits", "survives"),
    [(car(x=11), 0, False), (car(x=11), 1, False), (car(x=11), 2, True), (person(x=11), 0, True), (car(x=13), 0, True)],
    ids=["fewer hits", "as many hits", "more hits", "pedestrian", "outside"],
)
def test_a_coasting_vehicle_inside_an_updated_track_ends_as_a_duplicate(inner, extra_hits, survives):
    # Tentative tracks claim no fragments, so the inner cluster's ID shows whether its own track is alive.
    drive = Drive(lifecycle={"hits_to_confirm": 99})
    for _ in range(extra_hits):
        drive.scan(inner)
    inner_id, _ = drive.scan(inner, car(), times=3)
    drive.scan(car())
    assert (drive.scan(inner, car())[0] == inner_id) == survives


def test_two_coasting_vehicles_do_not_end_each_other(drive):
    drive.scan(car(), car(x=11), times=3)
    drive.scan(times=2)
    assert drive.scan(car(), car(x=11)) == [0, 1]


@pytest.mark.parametrize(
    ("dt", "frame", "survives"),
    [(0, "lidar", True), (1, "lidar", True), (1.1, "lidar", False), (-0.1, "lidar", False), (0.1, "other", False)],
)
def test_all_tracks_end_when_time_jumps_or_the_frame_changes(drive, dt, frame, survives):
    drive.scan(car(), times=3)
    assert drive.scan(car(), dt=dt, frame=frame) == [0 if survives else 1]


def test_reset_ends_all_tracks_and_ids_are_not_reused(drive):
    drive.scan(car(), times=3)
    drive.tracker.reset()
    assert drive.scan(car()) == [1]


@pytest.mark.parametrize(
    ("radius", "landmarks", "survives"),
    [(8, [], True), (5, [], False), (5, posts(), True)],
    ids=["same", "new", "fits"],
)
def test_all_tracks_end_when_the_ranges_change_and_no_ego_motion_fits(drive, radius, landmarks, survives):
    drive.scan(car(), round_wall(8), *landmarks)
    assert (drive.scan(car(), round_wall(radius), *landmarks)[0] == 0) == survives


def test_the_velocity_of_a_moving_car_is_learnt(drive):
    for i in range(8):
        assert drive.scan(car(x=10 + 1.5 * i)) == [0]
    assert drive.objects.velocities[0] == pytest.approx([15, 0, 0], abs=0.1)


def test_a_standing_person_keeps_its_id_when_the_sensor_drives_fast(drive):
    for i in range(3):
        assert drive.scan(person(x=10 - 3 * i), *posts(translation=-3 * i))[0] == 0


def test_a_new_track_has_the_velocity_of_the_static_scene(drive):
    drive.scan(*posts())
    drive.scan(car(), *posts(translation=-2 + 1j))
    assert drive.objects.velocities[0] == pytest.approx([-20, 10, 0], abs=0.01)


def test_a_standing_person_is_followed_through_an_ever_sharper_turn(drive):
    # The later rotations are out of reach of a search that does not start from the previous one.
    for rotation in np.cumsum([0, 0.2, 0.4, 0.6]):
        assert drive.scan(person(10 * np.cos(rotation), 10 * np.sin(rotation)), *posts(rotation))[0] == 0
    x, y = drive.objects.boxes[0, :2]
    assert drive.objects.velocities[0] == pytest.approx([-6 * y, 6 * x, 0], abs=0.1)


@pytest.mark.parametrize("dt", [0, 1e-9])
def test_velocities_are_nan_from_the_second_scan_if_the_stamps_stand_still(drive, dt):
    drive.scan(car())
    assert np.isfinite(drive.objects.velocities).all()
    drive.scan(car(), dt=dt)
    assert np.isnan(drive.objects.velocities).all()


def test_one_reversed_detection_does_not_turn_a_track_but_many_do(drive):
    drive.scan(car())
    drive.scan(car(yaw=np.pi))
    assert np.cos(drive.objects.boxes[0, 6]) == pytest.approx(1)
    drive.scan(car(yaw=np.pi), times=5)
    assert np.cos(drive.objects.boxes[0, 6]) == pytest.approx(-1)


def test_the_label_is_the_track_s_class_and_the_confidence_its_share_of_the_votes(drive):
    drive.scan(car())
    drive.scan(car(label="van"))
    assert CLASSES[drive.labels.class_ids[0]] == "car"
    assert drive.labels.confidence[0] == pytest.approx(0.95 / 1.95)


def test_a_hit_has_a_full_vote_however_little_of_the_object_it_shows(drive):
    drive.scan(car())
    drive.scan(car(label="van", points=np.resize([[8, -1, -0.75], [8, 1, 0.75]], (200, 3))))
    assert drive.labels.confidence[0] == pytest.approx(0.95 / 1.95)


@pytest.mark.parametrize(("size", "is_published"), [((0.4, 0.4, 0.4), True), ((4, 2, 1.5), False)])
def test_only_large_declined_clusters_vote_a_track_out_of_the_output(drive, size, is_published):
    drive.scan(car(), times=3)
    assert drive.scan(clutter(size=size), times=8) == [0 if is_published else UNTRACKED]
    assert len(drive.objects.boxes) == is_published
    assert drive.scan(car(), times=2) == [0]


def test_a_shape_holds_the_points_of_earlier_scans_but_not_of_this_one(drive):
    drive.scan(car(shape_value=0.125))
    assert (drive.objects.shapes == 0.125).all()
    drive.scan(car(shape_value=0.25))
    is_corner = np.isclose(np.abs(drive.objects.shapes[0]), 0.5).all(axis=0)
    assert is_corner.sum() == 8
    assert (drive.objects.shapes[0][:, ~is_corner] == 0.25).all()


def test_the_points_of_fragments_are_not_accumulated(drive):
    drive.scan(car(), times=3)
    drive.scan(clutter(x=11.8), times=2)
    assert drive.objects.shapes[0].any(axis=0).sum() == 8


def test_settings_change_the_tracker():
    drive = Drive(lifecycle={"max_coast_time": 3})
    drive.scan(car(), times=3)
    drive.scan(times=20)
    assert drive.scan(car()) == [0]


def test_a_misspelt_setting_is_refused_with_a_hint():
    with pytest.raises(SettingsError, match="did you mean 'max_coast_time'"):
        TrackerSettings.checked(lifecycle={"max_cost_time": 3})
