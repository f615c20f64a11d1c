"""Raw simulated scans through the segmenter and the pipeline, with default settings."""

import numpy as np
import pytest
from support.common import seen_object
from support.drives import object_index_at, road_user_mesh, simulate_scan

from pcn_ros import Completer, Pipeline, Segmenter
from pcn_ros.classes import CLASSES, is_person, is_vehicle
from pcn_ros.cloud import points_of
from pcn_ros.simulate import clutter
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.scene import GROUND, Scene
from pcn_ros.simulate.solids import cuboid, cylinder

FOUR_CARS = [("car", 8, 4, 0.1), ("car", 14, -4, 3.1), ("car", -9, 5, 1.5), ("car", -15, -4, 0.3)]


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(device="cpu")


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(track=False, points=256, device="cpu")


@pytest.fixture
def complete(segmenter, pipeline):
    def run(points):
        clusters, ground = segmenter.split(points)
        return pipeline.step(clusters, ground=ground)

    return run


def assert_exactly_these(result, true_boxes, within=0.8):
    assert len(result.boxes) == len(true_boxes)
    assert None not in [object_index_at(result, box, within) for box in true_boxes]


def test_cars_under_a_low_ceiling_are_found(complete):
    ceiling = cuboid((-35, -20, 2.6), (35, 20, 2.8))
    scan = simulate_scan(FOUR_CARS, [ceiling], Lidar(np.linspace(-22.5, 22.5, 64), 0.35, height=1.5))
    result = complete(scan.points)
    assert_exactly_these(result, scan.boxes)
    assert is_vehicle(result.class_ids).all()


@pytest.mark.parametrize("grade", [0.1, 0.15, -0.08])
def test_a_car_on_a_hill_is_found_and_the_road_is_ground(segmenter, complete, grade):
    scene = Scene(np.random.default_rng(0), ideal=True)
    scene.terrain.add_hill(grade, foot=7)
    scene.add_shape(0, road_user_mesh("car", 0), np.array([16.0, 2]), 0.2, np.ones(3))
    scan = scene.scan(Lidar(np.linspace(-22.5, 22.5, 64), 0.35), np.zeros(2), np.random.default_rng(0))
    is_near_road = (scan.instance_ids == GROUND) & (np.hypot(*scan.points[:, :2].T) < 50)
    assert (segmenter.label(scan.points)[is_near_road] >= 0).mean() < 0.005
    assert_exactly_these(complete(scan.points), scan.boxes)


def test_a_low_16_beam_sensor_finds_the_cars(complete):
    scan = simulate_scan(FOUR_CARS, lidar=Lidar(np.linspace(-15, 15, 16), 0.2, height=0.6))
    assert_exactly_these(complete(scan.points), scan.boxes)


def test_a_car_alongside_that_returns_two_groups_of_points_is_one_car(complete):
    scan = simulate_scan([("car", 0.5, 3, 0)])
    is_lost = (scan.instance_ids == 0) & (np.abs(scan.points[:, 0] - 0.5) < 0.9)
    assert_exactly_these(complete(scan.points[~is_lost]), scan.boxes)


def test_people_against_a_wall_and_in_a_group_are_each_found(complete):
    people = [("pedestrian", 9, 4.55, 0), *(("pedestrian", 10, y, 0) for y in (-1, -1.75, -2.5))]
    scan = simulate_scan(people, [cuboid((2, 5, 0), (20, 5.3, 2.5))])
    result = complete(scan.points)
    assert_exactly_these(result, scan.boxes, within=0.3)
    assert is_person(result.class_ids).all()


def test_posts_and_a_hedge_are_passed_on_and_nothing_is_invented(segmenter, complete):
    posts = [cylinder((x, 4, 0), (x, 4, 1 + 0.03 * x), 0.12) for x in range(4, 30, 3)]
    hedges = [clutter.hedge(14, np.random.default_rng(seed)).moved((x, -6, 0)) for seed, x in enumerate((-20, 2))]
    scan = simulate_scan([], posts + hedges)
    assert len(complete(scan.points).boxes) == 0
    assert (segmenter.label(scan.points)[scan.height > 0.5] >= 0).mean() > 0.9


def test_dual_returns_give_the_same_objects(complete):
    points = simulate_scan(FOUR_CARS).points
    assert complete(np.repeat(points, 2, axis=0)).boxes == pytest.approx(complete(points).boxes, abs=0.1)


def test_a_speck_is_declined_also_when_each_point_comes_twice(completer):
    speck = np.random.default_rng(0).uniform((45, 2.3, -1.1), (45.2, 3.7, -0.9), (6, 3))
    (completion,) = completer.complete([np.repeat(speck, 2, axis=0)])
    assert (completion.completed, completion.confidence) == (False, 1)


def test_another_segmenter_s_clusters_are_judged_in_their_surroundings(pipeline):
    """The same points are most of a car where a wall hides the rest, and less of one where beams pass beside them."""
    scan = simulate_scan([("car", 20, 0, np.pi / 2)], lidar=Lidar(HDL64_ELEVATIONS[::2]))
    is_piece = (scan.instance_ids == 0) & (scan.height > 0.25) & (scan.points[:, 1] < 0.5)
    piece = np.rec.fromarrays([*scan.points[is_piece].T, np.zeros(is_piece.sum(), "i4")], names="x,y,z,label")
    hidden_by = cuboid((10, 0.27, 0), (10.3, 3, 2))
    wall_behind = cuboid((26, -8, 0), (26.3, 8, 4))

    def expected_length_in(solids):
        others = simulate_scan([], solids).points
        x, y, z = others.T
        is_in_shadow = (x > 19) & (np.abs(y / x + 0.04) < 0.066) & (z < -0.3)
        result = pipeline.step(piece, ground=others[~is_in_shadow])
        return result.confidence @ result.boxes[:, 3]

    assert expected_length_in([hidden_by, wall_behind]) > expected_length_in([wall_behind]) + 0.3


@pytest.mark.parametrize("track", [False, True])
def test_min_confidence_declines_the_doubtful_objects_and_keeps_their_points(segmenter, scans, track):
    clusters, ground = segmenter.split(scans[0])
    everything = Pipeline(track=track, points=256).step(clusters, ground=ground)
    limit = float(np.median(everything.confidence))
    sure = Pipeline(track=track, points=256, min_confidence=limit).step(clusters, ground=ground)
    assert set(sure.cluster_ids) == set(everything.cluster_ids[everything.confidence >= limit])
    measured = sure.scan.rows[sure.scan.rows["generated"] == 0]
    assert np.array_equal(points_of(measured), points_of(clusters))
    assert set(measured["cluster_id"][measured["class_id"] != CLASSES.index("declined")]) >= set(sure.cluster_ids)
    assert (measured["confidence"][measured["class_id"] != 0] >= np.float32(limit)).all()


def test_min_confidence_applies_to_the_completer_too(completer):
    points, _ = seen_object(x=30.0)
    (car,) = completer.complete([points])
    (declined,) = Completer(device="cpu", min_confidence=(1 + car.confidence) / 2).complete([points])
    assert (car.completed, declined.completed) == (True, False)
    assert np.array_equal(declined.points, points)
    assert declined.box[3:6] == pytest.approx(np.ptp(points, axis=0))
