import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.common import seen_clutter, seen_object

from pcn_ros import Completer, PcnError
from pcn_ros.geometry import rotate_z
from pcn_ros.simulate import clutter
from pcn_ros.simulate.solids import block, tube


@pytest.mark.parametrize("label", ["car", "van", "truck", "bus", "pedestrian", "cyclist"])
def test_each_class_is_recognised_and_boxed(completer, label):
    points, box = seen_object(label, x=18.0 if label in ("truck", "bus") else 12.0)
    (done,) = completer.complete([points])
    assert (done.completed, done.label) == (True, label)
    assert 0.5 < done.confidence <= 1
    assert np.linalg.norm(done.box[:3] - box[:3]) < 0.15 + 0.05 * box[3]
    assert done.box[3:6] == pytest.approx(box[3:6], abs=0.2, rel=0.15)


def test_the_surface_fills_the_box_and_passes_through_the_measured_points(completer):
    points, box = seen_object()
    (done,) = completer.complete([points])
    local = rotate_z(done.points - done.box[:3], -done.box[6])
    assert local.max(axis=0) == pytest.approx(done.box[3:6] / 2, abs=1e-3)
    assert local.min(axis=0) == pytest.approx(-done.box[3:6] / 2, abs=1e-3)
    assert np.cos(done.box[6] - box[6]) > 0.99
    assert np.linalg.norm(points[:, None] - done.points, axis=2).min(axis=1).mean() < 0.09


def test_clutter_is_declined_and_comes_back_as_it_was(completer):
    rng = np.random.default_rng(1)
    solids = [block((0, 0, 0), (6, 0.3, 1.6)), clutter.hedge(4, rng), tube((0, 0, 0), (0, 0, 4), 0.1)]
    clusters = [seen_clutter(solid.moved((10, 4, 0), 0.8)) for solid in solids]
    clusters.append(rng.uniform((8, -2, -1.75), (12, 0, -1.7), (300, 3)))
    for points, done in zip(clusters, completer.complete(clusters), strict=True):
        assert len(points) > 30
        assert (done.completed, done.label) == (False, "declined")
        assert np.array_equal(done.points, points)
        assert done.box[3:6] == pytest.approx(np.ptp(points, axis=0), abs=1e-5)


@pytest.mark.parametrize("count", [256, 257, 1000, 16384])
def test_any_number_of_distinct_points(count):
    (done,) = Completer(points=count).complete([seen_object()[0]])
    assert done.points.shape == (count, 3)
    assert len(np.unique(done.points, axis=0)) == count


@given(seed=st.integers(0, 2**32), others=st.integers(0, 300))
def test_point_order_and_batch_change_nothing(completer, seed, others):
    rng = np.random.default_rng(seed)
    car = rng.permutation(seen_object()[0])[: rng.integers(60, 900)]
    (alone,) = completer.complete([car])
    (shuffled,) = completer.complete([rng.permutation(car)])
    assert np.array_equal(alone.points, shuffled.points)
    company = [seen_object("pedestrian")[0][: rng.integers(0, 200)] for _ in range(others)]
    place = rng.integers(others + 1)
    batched = completer.complete([*company[:place], car, *company[place:]])[place]
    assert batched.label == alone.label
    assert np.abs(batched.points - alone.points).max() < 1e-4


@pytest.mark.parametrize("yaw", [-2.5, -0.78, 1.0, 2.82])
def test_the_result_turns_with_the_sensor(completer, yaw):
    points, _ = seen_object()
    straight, turned = completer.complete([points, rotate_z(points, yaw)])
    assert np.abs(rotate_z(straight.box[:3], yaw) - turned.box[:3]).max() < 0.1
    assert np.cos(turned.box[6] - straight.box[6] - yaw) > 0.999


def test_missing_returns_are_dropped(completer):
    points, _ = seen_object()
    holes = np.array([[np.nan, 1, 1], [0, 0, 0], [1, np.inf, 1]])
    clean, holed, pair = completer.complete([points, np.vstack([holes, points]), np.vstack([holes, points[:2]])])
    assert np.allclose(clean.points, holed.points, atol=1e-4)
    assert np.array_equal(pair.points, points[:2])


def test_odd_clusters_are_passed_on(completer):
    assert completer.complete([]) == []
    scene = np.random.default_rng(0).uniform(-50, 50, (1_000_000, 3))
    clusters = [np.zeros((0, 3)), np.array([[5.0, 1, 0]]), np.full((500, 3), 4.0), scene]
    for points, done in zip(clusters, completer.complete(clusters), strict=True):
        assert not done.completed
        assert np.array_equal(done.points, points)
        assert np.isfinite(done.box).all()


def test_a_million_points_of_one_car_are_completed(completer):
    points, box = seen_object()
    rng = np.random.default_rng(0)
    (done,) = completer.complete([points[rng.integers(len(points), size=10**6)] + rng.normal(0, 0.002, (10**6, 3))])
    assert done.label == "car"
    assert done.box[:6] == pytest.approx(box[:6], abs=0.3)


@given(
    arrays(
        np.float32, st.tuples(st.integers(0, 60), st.just(3)), elements=st.floats(-9, 9, width=32) | st.floats(width=32)
    )
)
def test_any_numbers_give_finite_results(completer, points):
    (done,) = completer.complete([points])
    assert np.isfinite(done.points).all()
    assert np.isfinite(done.box).all()
    assert 0 <= done.confidence <= 1


@pytest.mark.parametrize("bad", [np.ones((5, 4)), np.ones(3), [["a", "b", "c"]], [[1, 2, 3], [1]], None])
def test_a_bad_cluster_is_named(completer, bad):
    with pytest.raises(PcnError, match="cluster 1"):
        completer.complete([np.ones((4, 3)), bad])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"points": 255}, "points"),
        ({"points": 16385}, "points"),
        ({"device": "tpu"}, "tpu"),
        ({"device": "cuda:99"}, "CUDA GPU"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(PcnError, match=cause):
        Completer(**settings)
