import numpy as np
import pytest
from support.common import cloud, seen_object

from pcn_ros import PcnError
from pcn_ros.cloud import points_of
from pcn_ros.lidar.pipeline import Pipeline

CAR, PEDESTRIAN = 1, 5


@pytest.fixture(scope="module")
def street():
    """A car (0), a pedestrian (1) and a speck (2), their points mixed."""
    parts = [seen_object()[0], seen_object("pedestrian", y=-3.0)[0], np.float32([[30, 1, 0], [30, 1, 0.1]])]
    group = np.repeat(np.arange(3), [len(part) for part in parts])
    order = np.random.default_rng(0).permutation(len(group))
    return np.vstack(parts).astype("f4")[order], group[order]


def generated_ids(result):
    rows = result.scan.rows
    return np.unique(rows["cluster_id"][rows["generated"] == 1]).tolist()


def test_every_measured_point_stays_with_all_its_fields(street):
    points, group = street
    count = len(points)
    ids = np.array([70, 3, 9])[group]
    rows = cloud(points, ring=(np.arange(count), "u2"), time=(1e9 + np.arange(count) / 7, "f8"), cluster_id=(ids, "i4"))
    holed = np.concatenate(
        [cloud(np.float32([[np.nan, 0, 0], [0, 0, 0]]), ring=(0, "u2"), time=(0, "f8"), cluster_id=(70, "i4")), rows]
    )
    scan = Pipeline(points=256).step(holed, 5, "lidar").scan
    seen, made = scan.rows[:count], scan.rows[count:]
    assert (scan.stamp, scan.frame) == (5, "lidar")
    for name in rows.dtype.names:
        assert np.array_equal(seen[name], rows[name])
    assert np.array_equal(seen["class_id"], np.array([CAR, PEDESTRIAN, 0])[group])
    assert not seen["generated"].any()
    assert made["generated"].all()
    assert made["cluster_id"].tolist() == [3] * 256 + [70] * 256
    assert made["class_id"].tolist() == [PEDESTRIAN] * 256 + [CAR] * 256
    assert np.array_equal(seen["track_id"], np.array([1, 0, -1])[group])
    assert made["track_id"].tolist() == [0] * 256 + [1] * 256
    assert made["confidence"][-1] == seen["confidence"][group == 0][0] > 0.5


@pytest.mark.parametrize(
    ("field", "kind", "values", "settings"),
    [
        ("label", "u1", [4, 5, 6], {}),
        ("label", ">u4", [4, 4_000_000_000, 4_000_000_001], {}),
        ("intensity", "f4", [0.5, 1.5, np.nan], {"id_field": "intensity"}),
    ],
)
def test_ids_of_other_segmenters_are_kept(street, field, kind, values, settings):
    points, group = street
    result = Pipeline(**settings).step(cloud(points, **{field: (np.array(values)[group], kind)}))
    assert generated_ids(result) == values[:2]
    assert result.scan.rows[field][-1] == values[1]


def test_ids_in_the_bits_of_rgb(street):
    points, group = street
    # As floats these are a denormal and two NaNs.
    bits = np.uint32([1, 0xFFFF0001, 0xFFFF0002])
    result = Pipeline(id_field="rgb").step(cloud(points, rgb=(bits[group].view("f4"), "f4")))
    assert generated_ids(result) == bits[:2].tolist()


def test_ignored_ids_are_passed_on(street):
    points, group = street
    result = Pipeline(ignore_ids=[0]).step(cloud(points, cluster_id=(group, "i4")))
    assert generated_ids(result) == [1]
    assert (result.scan.rows["cluster_id"] == 0).sum() == (group == 0).sum()


def test_an_input_field_with_an_output_name_is_not_lost(street):
    points, group = street
    rows = Pipeline().step(cloud(points, cluster_id=(group, "i4"), confidence=(0.25, "f4"))).scan.rows
    assert (rows["input_confidence"][: len(points)] == 0.25).all()


def test_a_cloud_with_no_ids_is_one_object():
    result = Pipeline().step(cloud(seen_object()[0]))
    assert (result.class_ids.tolist(), result.advice) == ([CAR], "")


@pytest.mark.parametrize("fields", [{}, {"label": (1, "u1")}, {"cluster_id": (0, "i4")}])
def test_a_whole_scene_in_one_group_is_passed_on_with_advice(scans, fields):
    result = Pipeline().step(cloud(scans[0][:, :3], ring=(1, "u1"), **fields))
    assert np.array_equal(points_of(result.scan.rows), scans[0][:, :3])
    assert "id_field" in result.advice
    assert "x, y, z, ring" in result.advice


def test_a_long_wall_among_clusters_draws_no_advice():
    car, wall = seen_object()[0], np.linspace((0, 9, 0), (40, 9, 0), 500)
    ids = np.repeat([0, 1], [len(car), len(wall)])
    assert Pipeline().step(cloud(np.vstack([car, wall]), cluster_id=(ids, "i4"))).advice == ""


def test_sensor_origin_moves_the_result_with_the_cloud():
    points, origin = seen_object()[0].astype(float), np.array([4e5, 5e6, 120])
    here, there = Pipeline().step(cloud(points)), Pipeline(sensor_origin=list(origin)).step(cloud(points + origin))
    assert np.abs(points_of(there.scan.rows) - origin - points_of(here.scan.rows)).max() < 0.01
    assert there.boxes[0, :3] - origin == pytest.approx(here.boxes[0, :3], abs=0.01)


def test_an_empty_cloud_gives_an_empty_one_with_every_field():
    rows = Pipeline().step(cloud(np.zeros((0, 3), "f4"))).scan.rows
    assert len(rows) == 0
    assert rows.dtype.names == ("x", "y", "z", "cluster_id", "track_id", "class_id", "confidence", "generated")


def test_a_missing_id_field_lists_the_fields():
    with pytest.raises(PcnError, match=r"'instance'.*x, y, z"):
        Pipeline(id_field="instance").step(cloud(np.ones((3, 3))))
