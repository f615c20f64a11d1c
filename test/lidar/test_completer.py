import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.common import seen_clutter, seen_object

from pcn_ros import Completer, PcnError
from pcn_ros.geometry import Clusters, rotate_z
from pcn_ros.lidar.completer import BATCH_SIZE
from pcn_ros.simulate import clutter
from pcn_ros.simulate.solids import cuboid, cylinder

NEAR_OR_ANY_FLOAT = st.floats(-9, 9, width=32) | st.floats(width=32)


def estimate(completer, clusters):
    return completer.estimate(clusters, np.zeros(len(clusters)), completer.threshold, np.zeros(len(clusters), bool))


@pytest.mark.parametrize("label", ["car", "van", "truck", "bus", "pedestrian", "cyclist"])
def test_each_class_is_recognised_and_boxed(completer, label):
    points, true_box = seen_object(label, x=18.0 if label in ("truck", "bus") else 12.0)
    (completion,) = completer.complete([points])
    assert completion.completed
    assert completion.label == label
    assert 0.5 < completion.confidence <= 1
    assert np.linalg.norm(completion.box[:3] - true_box[:3]) < 0.15 + 0.07 * true_box[3]
    assert completion.box[3:6] == pytest.approx(true_box[3:6], abs=0.2, rel=0.15)


def test_the_surface_fills_the_box_and_passes_through_the_measured_points(completer):
    points, true_box = seen_object()
    (completion,) = completer.complete([points])
    box = completion.box
    in_box_frame = rotate_z(completion.points - box[:3], -box[6])
    assert in_box_frame.max(axis=0) == pytest.approx(box[3:6] / 2, abs=1e-3)
    assert in_box_frame.min(axis=0) == pytest.approx(-box[3:6] / 2, abs=1e-3)
    assert np.cos(box[6] - true_box[6]) > 0.99
    distances_to_surface = np.linalg.norm(points[:, None] - completion.points, axis=2).min(axis=1)
    assert distances_to_surface.mean() < 0.09


def test_clutter_is_declined_and_comes_back_unchanged(completer):
    rng = np.random.default_rng(1)
    wall = cuboid((0, 0, 0), (6, 0.3, 1.6))
    hedge = clutter.hedge(4, rng)
    pole = cylinder((0, 0, 0), (0, 0, 4), 0.1)
    clusters = [seen_clutter(solid.moved((10, 4, 0), 0.8)) for solid in (wall, hedge, pole)]
    ground_patch = rng.uniform((8, -2, -1.75), (12, 0, -1.7), (300, 3))
    clusters.append(ground_patch)
    for points, completion in zip(clusters, completer.complete(clusters), strict=True):
        assert len(points) > 30
        assert not completion.completed
        assert completion.label == "declined"
        assert np.array_equal(completion.points, points)
        assert completion.box[3:6] == pytest.approx(np.ptp(points, axis=0), abs=1e-5)


def test_rules_decline_sparse_huge_and_distant_clusters_before_the_networks(completer):
    car, _ = seen_object()
    expected = [
        (car[:10], True),
        (car[:9], False),
        (np.linspace((5, 9, 0), (26, 9, 1), 50), True),
        (np.linspace((5, 9, 0), (28, 9, 1), 50), False),
        (np.add(car, (980, 0, 0)), True),
        (np.add(car, (1000, 0, 0)), False),
    ]
    clusters = Clusters.join([points for points, _ in expected])
    estimates = estimate(completer, clusters)
    assert estimates.is_classified.tolist() == [reaches_networks for _, reaches_networks in expected]
    assert np.flatnonzero(estimates.is_too_large).tolist() == [3]
    assert not estimates.class_ids[~estimates.is_classified].any()
    assert (estimates.confidence[~estimates.is_classified] == 1).all()


def test_objects_in_different_batches_keep_their_own_shapes(completer):
    car, _ = seen_object()
    person, _ = seen_object("pedestrian")
    kerb = np.linspace((8, 3, -1.7), (12, 3, -1.7), 12)

    def shapes_of(clusters):
        return estimate(completer, Clusters.join(clusters)).shapes

    in_two_batches = shapes_of([car, *[kerb] * BATCH_SIZE, person])
    np.testing.assert_allclose(in_two_batches, shapes_of([car, person]), atol=1e-3)


@pytest.mark.parametrize("count", [256, 257, 1000, 16384])
def test_the_requested_number_of_distinct_points_is_generated(count):
    (completion,) = Completer(points=count).complete([seen_object()[0]])
    assert completion.points.shape == (count, 3)
    assert len(np.unique(completion.points, axis=0)) == count


@given(seed=st.integers(0, 2**32), other_count=st.integers(0, 300))
def test_point_order_and_other_clusters_do_not_change_a_result(completer, seed, other_count):
    rng = np.random.default_rng(seed)
    car = rng.permutation(seen_object()[0])[: rng.integers(60, 900)]
    (alone,) = completer.complete([car])
    (shuffled,) = completer.complete([rng.permutation(car)])
    assert np.array_equal(alone.points, shuffled.points)

    others = [seen_object("pedestrian")[0][: rng.integers(0, 200)] for _ in range(other_count)]
    index = rng.integers(other_count + 1)
    batched = completer.complete([*others[:index], car, *others[index:]])[index]
    assert batched.label == alone.label
    assert np.abs(batched.points - alone.points).max() < 1e-4


@pytest.mark.parametrize("yaw", [-2.5, -0.78, 1.0, 2.82])
def test_rotating_a_cluster_about_the_sensor_rotates_its_box(completer, yaw):
    points, _ = seen_object()
    original, rotated = completer.complete([points, rotate_z(points, yaw)])
    assert np.abs(rotate_z(original.box[:3], yaw) - rotated.box[:3]).max() < 0.1
    assert np.cos(rotated.box[6] - original.box[6] - yaw) > 0.999


def test_missing_returns_are_dropped(completer):
    points, _ = seen_object()
    missing = np.array([[np.nan, 1, 1], [0, 0, 0], [1, np.inf, 1]])
    clusters = [points, np.vstack([missing, points]), np.vstack([missing, points[:2]])]
    clean, with_missing, declined = completer.complete(clusters)
    assert np.allclose(clean.points, with_missing.points, atol=1e-4)
    assert np.array_equal(declined.points, points[:2])


def test_degenerate_clusters_are_passed_on(completer):
    assert completer.complete([]) == []
    empty = np.zeros((0, 3))
    one_point = np.array([[5.0, 1, 0]])
    repeated_point = np.full((500, 3), 4.0)
    whole_scene = np.random.default_rng(0).uniform(-50, 50, (1_000_000, 3))
    clusters = [empty, one_point, repeated_point, whole_scene]
    for points, completion in zip(clusters, completer.complete(clusters), strict=True):
        assert not completion.completed
        assert np.array_equal(completion.points, points)
        assert np.isfinite(completion.box).all()


def test_a_million_points_of_one_car_are_completed(completer):
    points, true_box = seen_object()
    rng = np.random.default_rng(0)
    dense = points[rng.integers(len(points), size=10**6)] + rng.normal(0, 0.002, (10**6, 3))
    (completion,) = completer.complete([dense])
    assert completion.label == "car"
    assert completion.box[:6] == pytest.approx(true_box[:6], abs=0.3)


@given(arrays(np.float32, st.tuples(st.integers(0, 60), st.just(3)), elements=NEAR_OR_ANY_FLOAT))
def test_any_numbers_give_finite_results(completer, points):
    (completion,) = completer.complete([points])
    assert np.isfinite(completion.points).all()
    assert np.isfinite(completion.box).all()
    assert 0 <= completion.confidence <= 1


@pytest.mark.parametrize("bad_cluster", [np.ones((5, 4)), np.ones(3), [["a", "b", "c"]], [[1, 2, 3], [1]], None])
def test_the_error_names_a_bad_cluster(completer, bad_cluster):
    with pytest.raises(PcnError, match="cluster 1"):
        completer.complete([np.ones((4, 3)), bad_cluster])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"points": 255}, "points"),
        ({"points": 16385}, "points"),
        ({"device": "tpu"}, "tpu"),
        ({"device": "cuda:99"}, "CUDA GPU"),
    ],
)
def test_the_error_names_a_bad_setting(settings, message):
    with pytest.raises(PcnError, match=message):
        Completer(**settings)
