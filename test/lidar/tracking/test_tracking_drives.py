"""Tracking through the whole pipeline, with the shipped networks, on simulated drives."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from support.common import cloud, seen_object
from support.drives import SCAN_PERIOD_NS, object_index_at, road_user_mesh, simulate_scan

from pcn_ros import PcnError, Pipeline, Segmenter
from pcn_ros.classes import CLASSES
from pcn_ros.cloud import points_of
from pcn_ros.geometry import rotate_z
from pcn_ros.lidar.objects import UNTRACKED
from pcn_ros.simulate.solids import cuboid
from pcn_ros.simulate.street import demo_drive

# How far the sensor moves between two scans of the `street` fixture (m).
STREET_STEP = 32 / 11


def run_drive(clouds, **options):
    """The pipeline's result for each raw cloud, at 10 Hz."""
    segmenter = Segmenter()
    pipeline = Pipeline(**options)
    return [pipeline.step(segmenter.step(points), i * SCAN_PERIOD_NS, "lidar") for i, points in enumerate(clouds)]


def generated_points(result, index):
    """(P, 3): those of one object."""
    output = result.scan.rows
    return points_of(output[(output["generated"] == 1) & (output["cluster_id"] == result.cluster_ids[index])])


def history(results, scans, road_user, attribute, within=1.0):
    """An attribute of the object at one road user's true box, for each scan in which there is such an object."""
    values = []
    for result, scan in zip(results, scans, strict=True):
        index = object_index_at(result, scan.boxes[road_user], within)
        if index is not None:
            values.append(getattr(result, attribute)[index])
    return np.array(values)


@pytest.fixture(scope="module")
def street():
    return list(demo_drive(12))


def test_a_car_keeps_its_id_class_size_and_heading_and_has_its_velocity():
    # The car falls back past the sensor at 12 m/s.
    scans = [simulate_scan([("car", 18 - 1.2 * i, 4, 0)], ideal=False, seed=i) for i in range(25)]
    tracked = run_drive([scan.points for scan in scans], track=True)
    untracked = run_drive([scan.points for scan in scans], track=False)

    def car_history(results, attribute):
        values = history(results, scans, 0, attribute)
        assert len(values) == len(scans)
        return values

    def length_jitter(results):
        return np.abs(np.diff(car_history(results, "boxes")[:, 3])).mean()

    assert set(car_history(tracked, "track_ids")) == {0}
    assert set(car_history(tracked, "class_ids")) == {CLASSES.index("car")}
    assert length_jitter(tracked) < length_jitter(untracked) / 3
    assert np.cos(np.diff(car_history(tracked, "boxes")[:, 6])).min() > 0.99
    assert np.abs(car_history(tracked, "velocities")[5:] - (-12, 0, 0)).max() < 1.5
    assert set(car_history(untracked, "track_ids")) == {UNTRACKED}
    assert np.isnan(car_history(untracked, "velocities")).all()


def test_the_first_scan_gives_the_same_objects_as_without_tracking(street):
    (tracked,) = run_drive(street[:1], track=True)
    (untracked,) = run_drive(street[:1], track=False)
    assert len(untracked.boxes) >= 5
    assert np.allclose(points_of(tracked.scan.rows), points_of(untracked.scan.rows), atol=1e-3)
    assert np.allclose(tracked.confidence, untracked.confidence, atol=1e-5)


def test_a_car_that_becomes_mostly_hidden_is_still_completed():
    walls = [cuboid((9, -6, 0), (9.2, 1.0, 3)), cuboid((9, 1.6, 0), (9.2, 8, 3))]
    car = ("car", 14, 2, np.pi / 2)
    scans = [simulate_scan([car], walls if i >= 6 else [], seed=i) for i in range(9)]
    box = scans[-1].boxes[0]
    unit_surface = road_user_mesh("car", 0).outer_surface(2000, np.random.default_rng(0))
    true_surface = rotate_z(unit_surface * box[3:6], box[6]) + box[:3]

    def surface_error(track):
        output = run_drive([scan.points for scan in scans], track=track)[-1].scan.rows
        behind_walls = points_of(output[output["x"] > 10])
        distances, _ = cKDTree(behind_walls).query(true_surface)
        return distances.mean()

    assert surface_error(track=True) < min(0.1, 0.7 * surface_error(track=False))


def test_the_generated_surface_holds_points_of_earlier_scans(monkeypatch):
    monkeypatch.setattr("pcn_ros.lidar.pipeline.fit_to_measurements", lambda *_: None)
    points, _ = seen_object()
    pipeline = Pipeline()

    def measured_points_in_surface(stamp):
        distances, _ = cKDTree(points).query(generated_points(pipeline.step(points, stamp), 0))
        return (distances < 0.002).sum()

    assert measured_points_in_surface(0) < 5
    assert measured_points_in_surface(SCAN_PERIOD_NS) > 40


@pytest.mark.parametrize(
    ("label", "speed", "gap", "scan_count"),
    [("car", 25, 2.6, 12), ("car", 6, 2.3, 30), ("pedestrian", 1.5, 0.9, 30), ("pedestrian", 1.2, 0.5, 30)],
)
@pytest.mark.parametrize("across_view", [False, True])
def test_two_road_users_that_pass_each_other_keep_their_ids(label, speed, gap, scan_count, across_view):
    """Across the view, one hides the other. People half a metre apart are segmented as one cluster for a while."""

    def road_users(offset):
        if across_view:
            return [(label, 12, offset, np.pi / 2), (label, 12 + gap, -offset, -np.pi / 2)]
        return [(label, 20 + offset, gap / 2, 0), (label, 20 - offset, -gap / 2, np.pi)]

    scans = [simulate_scan(road_users((i - scan_count / 2) * speed / 10), seed=i) for i in range(scan_count)]
    results = run_drive([scan.points for scan in scans], points=256)
    first_ids, second_ids = (history(results, scans, user, "track_ids", min(gap / 2, 1)) for user in (0, 1))
    assert min(len(first_ids), len(second_ids)) > scan_count / 2
    assert len(set(first_ids)) == len(set(second_ids)) == 1
    assert first_ids[0] != second_ids[0]


@pytest.mark.parametrize(
    ("yaws", "speed", "gap", "distance"),
    [((0.94, 4.08), 1.02, 0.46, 6.86), ((1.06, 3.26), 0.75, 0.61, 16.94), ((1.15, 3.35), 0.71, 0.67, 18.91)],
)
def test_people_who_brush_past_each_other_never_swap_ids(yaws, speed, gap, distance):
    # Positions are x + iy. The two are closest in scan 18.
    headings = np.exp(1j * np.array(yaws))
    relative_heading = headings[0] - headings[1]
    sideways_offsets = np.array([-1j, 1j]) * relative_heading / abs(relative_heading) * gap / 2
    scans = []
    for i in range(36):
        positions = distance + sideways_offsets + headings * speed * (i - 18) / 10
        people = [("pedestrian", xy.real, xy.imag, yaw) for xy, yaw in zip(positions, yaws, strict=True)]
        scans.append(simulate_scan(people, seed=i))
    results = run_drive([scan.points for scan in scans], points=256)

    def ids_in_scan(i):
        return [results[i].track_ids[object_index_at(results[i], box)] for box in scans[i].boxes]

    before, after = ids_in_scan(2), ids_in_scan(-1)
    assert before[0] != after[1]
    assert before[1] != after[0]


@pytest.mark.parametrize("merged_scans", [range(0), range(15, 24)])
def test_a_parked_car_and_a_person_who_walks_close_along_it_keep_their_ids(merged_scans):
    person_x = 12 - road_user_mesh("car", 0).size[1] / 2 - 0.3 - road_user_mesh("pedestrian", 1).size[1] / 2
    scans = [
        simulate_scan([("car", 12, 0, np.pi / 2), ("pedestrian", person_x, 0.11 * i - 3.2, np.pi / 2)], seed=i)
        for i in range(50)
    ]
    pipeline = Pipeline(points=256)
    results = []
    for i, scan in enumerate(scans):
        clusters = Segmenter().step(scan.points)
        if i in merged_scans:
            clusters["cluster_id"] = 0
        results.append(pipeline.step(clusters, i * SCAN_PERIOD_NS))

    car_ids, person_ids = (history(results, scans, user, "track_ids", within=0.6) for user in (0, 1))
    car_lengths = history(results, scans, 0, "boxes", within=0.6)[:, 3]
    assert len(car_ids) == 50
    assert len(person_ids) >= 45 - len(merged_scans)
    assert len(set(car_ids)) == len(set(person_ids)) == 1
    assert np.ptp(car_lengths) < 0.5


@pytest.mark.parametrize("label", ["pedestrian", "cyclist"])
def test_a_newcomer_where_a_car_was_last_seen_gets_its_own_track(label):
    car_points, _ = seen_object()
    newcomer_points, _ = seen_object(label)
    clouds = [car_points] * 10 + [np.zeros((0, 3))] * 5 + [newcomer_points] * 15
    pipeline = Pipeline(points=256)
    results = [pipeline.step(points, i * SCAN_PERIOD_NS) for i, points in enumerate(clouds)]
    for result in results[15:]:
        assert result.track_ids.tolist() == [1]
        assert result.class_ids.tolist() == [CLASSES.index(label)]
        assert result.boxes[0, 3] < 2.2


@pytest.mark.parametrize("rotation_per_scan", [0, 0.12])
def test_parked_cars_keep_their_ids_at_29_m_per_second_and_in_a_sharp_turn(street, rotation_per_scan):
    yaws = rotation_per_scan * np.maximum(np.arange(len(street)) - 3, 0)
    results = run_drive([rotate_z(points, yaw) for points, yaw in zip(street, yaws, strict=True)], points=256)
    street_positions = defaultdict(list)
    for i, (result, yaw) in enumerate(zip(results, yaws, strict=True)):
        is_near = np.hypot(*result.boxes[:, :2].T) < 25
        centres = rotate_z(result.boxes[is_near, :3], -yaw)
        for track_id, (x, y, _) in zip(result.track_ids[is_near], centres, strict=True):
            street_positions[track_id].append((x + STREET_STEP * i, y))
    assert sum(len(positions) >= 8 for positions in street_positions.values()) >= 4
    assert max(np.ptp(positions, axis=0).max() for positions in street_positions.values()) < 2


@pytest.mark.parametrize(
    ("tenths", "frame", "survives"),
    [(11, "a", True), (10, "a", True), (18, "a", True), (9, "a", False), (600, "a", False), (11, "b", False)],
)
def test_tracks_end_when_time_jumps_or_the_frame_changes_and_ids_are_not_reused(tenths, frame, survives):
    points, _ = seen_object()
    pipeline = Pipeline(points=256)
    assert pipeline.step(points, 10 * SCAN_PERIOD_NS, "a").track_ids.tolist() == [0]
    assert pipeline.step(points, tenths * SCAN_PERIOD_NS, frame).track_ids.tolist() == [0 if survives else 1]


def test_a_scan_of_another_place_gets_new_ids(street):
    here, elsewhere = run_drive([street[0], rotate_z(street[-1], 2.0)], points=256)
    assert elsewhere.track_ids.min() > here.track_ids.max()


@pytest.mark.parametrize("period_ns", [0, 1])
def test_scans_with_no_real_stamps_do_not_lag_and_give_no_velocity(period_ns):
    points, _ = seen_object()
    pipeline = Pipeline(points=256)
    results = [pipeline.step(np.add(points, (0.3 * i, 0, 0)), period_ns * i) for i in range(8)]
    assert results[-1].boxes[0, 0] - results[0].boxes[0, 0] == pytest.approx(2.1, abs=0.2)
    assert np.isnan([result.velocities for result in results[1:]]).all()


@pytest.mark.parametrize("stamp", [0.1, None, "1", np.nan])
def test_a_stamp_that_is_not_in_nanoseconds_is_refused(stamp):
    points, _ = seen_object()
    with pytest.raises(PcnError, match="nanoseconds"):
        Pipeline(points=256).step(points, stamp)


OFFSETS = st.floats(-2, 2)
# A label, an offset in x, y and yaw, and the stride by which its points are thinned.
ROAD_USERS = st.tuples(st.sampled_from(["car", "pedestrian"]), OFFSETS, OFFSETS, OFFSETS, st.integers(1, 90))
# The tenths of a second since the previous scan, and the road users.
SCANS = st.tuples(st.integers(-2, 12), st.lists(ROAD_USERS))


def clustered_cloud(road_users):
    clusters = []
    for label, x, y, yaw, stride in road_users:
        points, _ = seen_object(label)
        clusters.append(rotate_z(points[::stride], yaw / 9) + np.array([x, y, 0]))
    cluster_ids = np.repeat(np.arange(len(clusters)), [len(points) for points in clusters])
    return cloud(np.vstack([np.zeros((0, 3)), *clusters]), cluster_id=(cluster_ids, "i4"))


@settings(max_examples=15)
@given(st.lists(SCANS, max_size=7))
def test_any_sequence_keeps_every_point_and_publishes_each_track_once(scans):
    pipeline = Pipeline(points=256)
    stamp = 0
    for tenths, road_users in scans:
        measured = clustered_cloud(road_users)
        stamp += tenths * SCAN_PERIOD_NS
        result = pipeline.step(measured, stamp)
        output = result.scan.rows
        assert len(output) == len(measured) + 256 * len(result.boxes)
        assert np.array_equal(points_of(output[: len(measured)]), points_of(measured))
        assert np.isfinite(points_of(output)).all()
        assert len(set(result.track_ids) - {UNTRACKED}) == len(result.boxes)
        assert np.isfinite(result.velocities).all() or (tenths == 0 and np.isnan(result.velocities).all())
        assert (result.boxes[:, 3:6] > 0).all()
        assert ((output["confidence"] >= 0) & (output["confidence"] <= 1)).all()
