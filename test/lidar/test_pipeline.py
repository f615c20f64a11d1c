"""How the pipeline groups its input and packs its output."""

import numpy as np
import pytest
from support.common import cloud, seen_object

from pcn_ros import PcnError, Pipeline
from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.cloud import points_of

CAR = CLASSES.index("car")
PEDESTRIAN = CLASSES.index("pedestrian")


@pytest.fixture(scope="module")
def street():
    """Shuffled (N, 3) points, and the (N,) group of each: 0 for a car, 1 for a pedestrian and 2 for a speck."""
    car, _ = seen_object()
    pedestrian, _ = seen_object("pedestrian", y=-3.0)
    speck = np.float32([[30, 1, 0], [30, 1, 0.1]])
    points = np.vstack([car, pedestrian, speck]).astype("f4")
    groups = np.repeat([0, 1, 2], [len(car), len(pedestrian), len(speck)])
    order = np.random.default_rng(0).permutation(len(points))
    return points[order], groups[order]


def generated_ids(result):
    output = result.scan.rows
    return np.unique(output["cluster_id"][output["generated"] == 1]).tolist()


def test_every_measured_point_stays_with_all_its_fields(street):
    points, groups = street
    count = len(points)
    ids = np.array([70, 3, 9])[groups]
    ring = np.arange(count)
    valid = cloud(points, ring=(ring, "u2"), time=(1e9 + ring / 7, "f8"), cluster_id=(ids, "i4"))
    missing = cloud(np.float32([[np.nan, 0, 0], [0, 0, 0]]), ring=(0, "u2"), time=(0, "f8"), cluster_id=(70, "i4"))

    scan = Pipeline(points=256).step(np.concatenate([missing, valid]), 5, "lidar").scan
    assert scan.stamp == 5
    assert scan.frame == "lidar"

    measured = scan.rows[:count]
    for name in valid.dtype.names:
        assert np.array_equal(measured[name], valid[name])
    assert np.array_equal(measured["class_id"], np.array([CAR, PEDESTRIAN, DECLINED])[groups])
    assert np.array_equal(measured["track_id"], np.array([1, 0, -1])[groups])
    assert not measured["generated"].any()

    generated = scan.rows[count:]
    assert generated["generated"].all()
    assert generated["cluster_id"].tolist() == [3] * 256 + [70] * 256
    assert generated["class_id"].tolist() == [PEDESTRIAN] * 256 + [CAR] * 256
    assert generated["track_id"].tolist() == [0] * 256 + [1] * 256
    assert generated["confidence"][-1] == measured["confidence"][groups == 0][0] > 0.5


@pytest.mark.parametrize(
    ("field", "dtype", "ids", "settings"),
    [
        ("label", "u1", [4, 5, 6], {}),
        ("label", ">u4", [4, 4_000_000_000, 4_000_000_001], {}),
        ("intensity", "f4", [0.5, 1.5, np.nan], {"id_field": "intensity"}),
    ],
)
def test_ids_of_other_segmenters_are_kept(street, field, dtype, ids, settings):
    points, groups = street
    clusters = cloud(points, **{field: (np.array(ids)[groups], dtype)})
    result = Pipeline(**settings).step(clusters)
    assert generated_ids(result) == ids[:2]
    assert result.scan.rows[field][-1] == ids[1]


def test_ids_are_read_from_the_bits_of_rgb(street):
    points, groups = street
    # As floats these are a denormal and two NaNs.
    bits = np.uint32([1, 0xFFFF0001, 0xFFFF0002])
    result = Pipeline(id_field="rgb").step(cloud(points, rgb=(bits[groups].view("f4"), "f4")))
    assert generated_ids(result) == bits[:2].tolist()


def test_cluster_id_is_preferred_to_label_and_small_ids_are_widened(street):
    points, groups = street
    result = Pipeline(points=256).step(cloud(points, label=(7, "u1"), cluster_id=(groups, "u1")))
    assert result.cluster_ids.tolist() == [0, 1]
    assert result.scan.rows.dtype["cluster_id"] == np.int32


def test_ignored_ids_are_passed_on(street):
    points, groups = street
    result = Pipeline(ignore_ids=[0]).step(cloud(points, cluster_id=(groups, "i4")))
    assert generated_ids(result) == [1]
    assert (result.scan.rows["cluster_id"] == 0).sum() == (groups == 0).sum()


def test_points_with_a_nan_id_are_in_no_cluster():
    result = Pipeline(points=256).step(cloud(seen_object()[0], label=(np.nan, "f4")))
    output = result.scan.rows
    assert (output["track_id"] == -1).all()
    assert (output["class_id"] == DECLINED).all()
    assert (output["confidence"] == 0).all()


def test_an_absurdly_distant_point_is_passed_on_and_does_not_spoil_its_cluster():
    points = np.vstack([np.float32([[1e30, 0, 0]]), seen_object()[0]])
    result = Pipeline(points=256).step(points)
    assert result.class_ids.tolist() == [CAR]
    assert result.scan.rows["x"][0] == points[0, 0]


def test_an_input_field_with_an_output_name_is_not_lost(street):
    points, groups = street
    result = Pipeline().step(cloud(points, cluster_id=(groups, "i4"), confidence=(0.25, "f4")))
    assert (result.scan.rows["input_confidence"][: len(points)] == 0.25).all()


def test_a_cloud_with_no_ids_is_one_object():
    result = Pipeline().step(cloud(seen_object()[0]))
    assert result.class_ids.tolist() == [CAR]
    assert result.advice == ""


def test_one_object_overrides_the_ids():
    car, _ = seen_object()
    one_point_clusters = cloud(car, cluster_id=(np.arange(len(car)), "i4"))
    assert Pipeline(points=256).step(one_point_clusters, one_object=True).class_ids.tolist() == [CAR]


def test_one_untracked_object_gets_the_completer_s_result(completer):
    car, _ = seen_object()
    result = Pipeline(track=False, device="cpu").step(car)
    (expected,) = completer.complete([car])
    assert result.boxes[0] == pytest.approx(expected.box)
    assert result.confidence[0] == pytest.approx(expected.confidence)
    assert result.track_ids.tolist() == [-1]
    assert np.isnan(result.velocities).all()


@pytest.mark.parametrize("fields", [{}, {"label": (1, "u1")}, {"cluster_id": (0, "i4")}])
def test_a_whole_scene_in_one_group_is_passed_on_with_advice(scans, fields):
    points = scans[0][:, :3]
    result = Pipeline().step(cloud(points, ring=(1, "u1"), **fields))
    assert np.array_equal(points_of(result.scan.rows), points)
    assert "id_field" in result.advice
    assert "x, y, z, ring" in result.advice


@pytest.mark.parametrize(("id_field", "gets_advice"), [("cluster_id", False), ("label", True)])
def test_a_long_wall_among_clusters_gets_advice_only_if_the_ids_may_be_class_labels(id_field, gets_advice):
    car, _ = seen_object()
    wall = np.linspace((0, 9, 0), (40, 9, 0), 500)
    ids = np.repeat([0, 1], [len(car), len(wall)])
    result = Pipeline().step(cloud(np.vstack([car, wall]), **{id_field: (ids, "i4")}))
    assert bool(result.advice) == gets_advice


def test_an_empty_cloud_gives_an_empty_one_with_every_field():
    output = Pipeline().step(cloud(np.zeros((0, 3), "f4"))).scan.rows
    assert len(output) == 0
    assert output.dtype.names == ("x", "y", "z", "cluster_id", "track_id", "class_id", "confidence", "generated")


def test_the_error_for_a_missing_id_field_lists_the_fields():
    with pytest.raises(PcnError, match=r"'instance'.*x, y, z"):
        Pipeline(id_field="instance").step(cloud(np.ones((3, 3))))
