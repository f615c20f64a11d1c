import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from support.common import cloud, seen_object
from support.drives import TENTH, row_at, scan_of, shape

from pcn_ros import PcnError, Pipeline, Segmenter
from pcn_ros.cloud import points_of
from pcn_ros.geometry import rotate_z
from pcn_ros.simulate.solids import block
from pcn_ros.simulate.street import demo_drive


def follow(scans, period=TENTH, **options):
    segmenter, pipeline = Segmenter(), Pipeline(**options)
    return [pipeline.step(segmenter.step(points), i * period, "lidar") for i, points in enumerate(scans)]


def generated(result, row):
    rows = result.scan.rows
    return points_of(rows[(rows["generated"] == 1) & (rows["cluster_id"] == result.cluster_ids[row])])


@pytest.fixture(scope="module")
def overtaken():
    """A car that falls back past the sensor at 12 m/s."""
    return [scan_of([("car", 18 - 1.2 * i, 4, 0)], ideal=False, seed=i) for i in range(25)]


@pytest.fixture(scope="module")
def street():
    return list(demo_drive(12))


def test_a_car_keeps_its_id_class_size_and_heading_and_has_its_velocity(overtaken):
    tracked, alone = (follow([scan.points for scan in overtaken], track=track) for track in (True, False))

    def along(results, name):
        return np.array([getattr(r, name)[row_at(r, s.boxes[0])] for r, s in zip(results, overtaken, strict=True)])

    def jitter(results):
        return np.abs(np.diff(along(results, "boxes")[:, 3])).mean()

    assert set(along(tracked, "track_ids")) == {0}
    assert set(along(tracked, "class_ids")) == {1}
    assert jitter(tracked) < jitter(alone) / 3
    assert np.cos(np.diff(along(tracked, "boxes")[:, 6])).min() > 0.99
    assert np.abs(along(tracked, "velocities")[5:] - (-12, 0, 0)).max() < 1.5
    assert set(along(alone, "track_ids")) == {-1}
    assert np.isnan(along(alone, "velocities")).all()


def test_the_first_scan_is_answered_at_once_and_as_without_tracking(street):
    (tracked,), (alone,) = (follow(street[:1], track=track) for track in (True, False))
    assert len(alone.boxes) >= 5
    assert np.allclose(points_of(tracked.scan.rows), points_of(alone.scan.rows), atol=1e-3)
    assert np.allclose(tracked.confidence, alone.confidence, atol=1e-5)


def test_what_earlier_scans_saw_serves_when_most_of_a_car_is_hidden():
    walls = [block((9, -6, 0), (9.2, 1.0, 3)), block((9, 1.6, 0), (9.2, 8, 3))]
    car = [("car", 14, 2, np.pi / 2)]
    scans = [scan_of(car, walls * (i >= 6), seed=i) for i in range(9)]
    box = scans[-1].boxes[0]
    surface = rotate_z(shape("car", 0).outer_surface(2000, np.random.default_rng(0)) * box[3:6], box[6]) + box[:3]
    gaps = {}
    for track in (True, False):
        last = follow([scan.points for scan in scans], track=track)[-1]
        rows = last.scan.rows
        gaps[track] = cKDTree(points_of(rows[rows["x"] > 10])).query(surface)[0].mean()
    assert gaps[True] < min(0.1, 0.7 * gaps[False])


def test_points_of_earlier_scans_are_in_the_surface():
    points, _ = seen_object()
    pipeline = Pipeline()
    first, second = (pipeline.step(points, i * TENTH) for i in range(2))
    real = cKDTree(points)
    assert (real.query(generated(first, 0))[0] < 0.002).sum() < 5
    assert (real.query(generated(second, 0))[0] < 0.002).sum() > 40


@pytest.mark.parametrize(
    ("label", "speed", "apart", "scans"),
    [("car", 25, 2.6, 12), ("car", 6, 2.3, 30), ("pedestrian", 1.5, 0.9, 30), ("pedestrian", 1.2, 0.5, 30)],
)
@pytest.mark.parametrize("across", [False, True])
def test_two_that_pass_each_other_never_mix(label, speed, apart, scans, across):
    """Going across the view, one hides the other. People half a metre apart are cut as one cluster for a while."""

    def users(offset):
        if across:
            return [(label, 12, offset, np.pi / 2), (label, 12 + apart, -offset, -np.pi / 2)]
        return [(label, 20 + offset, apart / 2, 0), (label, 20 - offset, -apart / 2, np.pi)]

    drive = [scan_of(users((i - scans / 2) * speed / 10), seed=i) for i in range(scans)]
    results, ids = follow([scan.points for scan in drive], points=256), [[], []]
    for scan, result in zip(drive, results, strict=True):
        for found, box in zip(ids, scan.boxes, strict=True):
            if (row := row_at(result, box, min(apart / 2, 1))) is not None:
                found.append(result.track_ids[row])
    assert min(map(len, ids)) > scans / 2
    assert [len(set(each)) for each in ids] == [1, 1]
    assert ids[0][0] != ids[1][0]


@pytest.mark.parametrize(
    ("first", "second", "speed", "apart", "distance"),
    [(0.94, 4.08, 1.02, 0.46, 6.86), (1.06, 3.26, 0.75, 0.61, 16.94), (1.15, 3.35, 0.71, 0.67, 18.91)],
)
def test_people_who_brush_past_each_other_never_take_each_other_s_id(first, second, speed, apart, distance):
    ways = np.exp(1j * np.array([first, second]))
    aside = np.array([-1j, 1j]) * (ways[0] - ways[1]) / abs(ways[0] - ways[1]) * apart / 2
    drive = []
    for i in range(36):
        places = distance + aside + ways * speed * (i - 18) / 10
        users = [("pedestrian", p.real, p.imag, yaw) for p, yaw in zip(places, (first, second), strict=True)]
        drive.append(scan_of(users, seed=i))
    results = follow([scan.points for scan in drive], points=256)
    before, after = ([results[i].track_ids[row_at(results[i], box)] for box in drive[i].boxes] for i in (2, -1))
    assert before[0] != after[1]
    assert before[1] != after[0]


@pytest.mark.parametrize("cut_as_one", [range(0), range(15, 24)])
def test_a_parked_car_and_a_person_who_walks_close_along_it_keep_their_ids(cut_as_one):
    near = 12 - shape("car", 0).size[1] / 2 - 0.3 - shape("pedestrian", 1).size[1] / 2
    pipeline, seen = Pipeline(points=256), [[], []]
    for i in range(50):
        scan = scan_of([("car", 12, 0, np.pi / 2), ("pedestrian", near, 0.11 * i - 3.2, np.pi / 2)], seed=i)
        clusters = Segmenter().step(scan.points)
        clusters["cluster_id"] *= i not in cut_as_one
        result = pipeline.step(clusters, i * TENTH)
        for found, box in zip(seen, scan.boxes, strict=True):
            if (row := row_at(result, box, 0.6)) is not None:
                found.append((result.track_ids[row], result.boxes[row, 3]))
    (car_ids, lengths), (person_ids, _) = (np.transpose(each) for each in seen)
    assert len(car_ids) == 50 and len(person_ids) >= 45 - len(cut_as_one)
    assert len(set(car_ids)) == len(set(person_ids)) == 1
    assert np.ptp(lengths) < 0.5


@pytest.mark.parametrize(("label", "class_id"), [("pedestrian", 5), ("cyclist", 6)])
def test_a_newcomer_where_a_car_was_last_seen_is_not_taken_for_it(label, class_id):
    scans = [seen_object()[0]] * 10 + [np.zeros((0, 3))] * 5 + [seen_object(label)[0]] * 15
    pipeline = Pipeline(points=256)
    results = [pipeline.step(points, i * TENTH) for i, points in enumerate(scans)][15:]
    assert {(*each.track_ids, *each.class_ids) for each in results} == {(1, class_id)}
    assert max(each.boxes[0, 3] for each in results) < 2.2


@pytest.mark.parametrize("turn_per_scan", [0, 0.12])
def test_parked_cars_keep_their_ids_at_29_m_per_second_and_in_a_sharp_turn(street, turn_per_scan):
    yaws = turn_per_scan * np.maximum(np.arange(len(street)) - 3, 0)
    results = follow([rotate_z(points, yaw) for points, yaw in zip(street, yaws, strict=True)], points=256)
    places = {}
    for i, (result, yaw) in enumerate(zip(results, yaws, strict=True)):
        near = np.hypot(*result.boxes[:, :2].T) < 25
        for track_id, place in zip(result.track_ids[near], rotate_z(result.boxes[near, :3], -yaw), strict=True):
            places.setdefault(track_id, []).append((place[0] + 32 / 11 * i, place[1]))
    assert sum(len(each) >= 8 for each in places.values()) >= 4
    assert max(np.ptp(each, axis=0).max() for each in places.values()) < 2


@pytest.mark.parametrize(
    ("stamp", "frame", "kept"),
    [(11, "a", True), (10, "a", True), (18, "a", True), (9, "a", False), (600, "a", False), (11, "b", False)],
)
def test_tracks_end_when_time_jumps_or_the_frame_changes_and_ids_are_not_reused(stamp, frame, kept):
    pipeline, (points, _) = Pipeline(points=256), seen_object()
    assert pipeline.step(points, 10 * TENTH, "a").track_ids.tolist() == [0]
    assert pipeline.step(points, stamp * TENTH, frame).track_ids.tolist() == [0 if kept else 1]


def test_a_scan_of_another_place_is_not_fused_with_the_last(street):
    here, elsewhere = follow([street[0], rotate_z(street[-1], 2.0)], points=256)
    assert elsewhere.track_ids.min() > here.track_ids.max()


@pytest.mark.parametrize("tick", [0, 1])
def test_scans_with_no_real_stamps_do_not_lag_and_give_no_velocity(tick):
    pipeline, (points, _) = Pipeline(points=256), seen_object()
    results = [pipeline.step(np.add(points, (0.3 * i, 0, 0)), tick * i) for i in range(8)]
    assert results[-1].boxes[0, 0] - results[0].boxes[0, 0] == pytest.approx(2.1, abs=0.2)
    assert np.isnan([each.velocities for each in results[1:]]).all()


@pytest.mark.parametrize("stamp", [0.1, None, "1", np.nan])
def test_a_stamp_that_is_not_in_nanoseconds_is_refused(stamp):
    with pytest.raises(PcnError, match="nanoseconds"):
        Pipeline(points=256).step(seen_object()[0], stamp)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.integers(-2, 12),
            st.lists(st.tuples(st.sampled_from(["car", "pedestrian"]), *[st.floats(-2, 2)] * 3, st.integers(1, 90))),
        ),
        max_size=7,
    )
)
def test_any_sequence_keeps_every_point_and_draws_each_track_once(steps):
    pipeline, stamp = Pipeline(points=256), 0
    for tenths, things in steps:
        parts = [
            rotate_z(seen_object(label)[0][::every], yaw / 9) + np.array([x, y, 0])
            for label, x, y, yaw, every in things
        ]
        ids = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        rows, stamp = cloud(np.vstack([np.zeros((0, 3)), *parts]), cluster_id=(ids, "i4")), stamp + tenths * TENTH
        result = pipeline.step(rows, stamp)
        assert len(result.scan.rows) == len(rows) + 256 * len(result.boxes)
        assert np.array_equal(points_of(result.scan.rows[: len(rows)]), points_of(rows))
        assert np.isfinite(points_of(result.scan.rows)).all()
        assert len(set(result.track_ids) - {-1}) == len(result.boxes)
        assert np.isfinite(result.velocities).all() or (tenths == 0 and np.isnan(result.velocities).all())
        assert (result.boxes[:, 3:6] > 0).all()
        assert ((result.scan.rows["confidence"] >= 0) & (result.scan.rows["confidence"] <= 1)).all()
