"""The learned stage keeps the pieces of a vehicle together, and splits neighbours that touch."""

import numpy as np
import pytest
from support.common import scan_scene
from support.drives import road_user_mesh, simulate_scan

from pcn_ros import PcnError, Segmenter
from pcn_ros.simulate.scene import CLUTTER, Scene
from pcn_ros.simulate.solids import cuboid, cylinder


def pole(x, y):
    return cylinder((x, y, 0), (x, y, 4), 0.15)


def assert_one_cluster_each(scan, min_share=0.97):
    """Check that each road user has a cluster of its own with over `min_share` of its points. Return their IDs."""
    ids = Segmenter().label(scan.points)
    main_ids = []
    for index in range(len(scan.boxes)):
        counts = np.bincount(ids[(scan.instance_ids == index) & (ids >= 0)])
        assert counts.max() / counts.sum() > min_share
        main_ids.append(counts.argmax())
    assert len(set(main_ids)) == len(scan.boxes)
    return main_ids


@pytest.mark.parametrize("pole_y", [-0.3, 0, 0.25])
def test_a_car_cut_by_a_pole_is_one_cluster_and_the_pole_another(pole_y):
    scan = simulate_scan([("car", 14, 0, np.pi / 2)], [pole(5, pole_y)])
    (car_id,) = assert_one_cluster_each(scan)
    assert car_id not in Segmenter().label(scan.points)[scan.instance_ids == CLUTTER]


@pytest.mark.parametrize(("label", "length"), [("car", 4.9), ("car", 5.3), ("van", 6.4)])
def test_a_long_car_or_a_van_cut_by_a_pole_is_one_cluster(label, length):
    vehicle = road_user_mesh(label, 0)
    stretch = np.array([length / vehicle.size[0], 1, 1])
    scene = Scene(np.random.default_rng(0), ideal=True)
    scene.add_shape(0, vehicle, np.array([12.0, 0]), np.pi / 2, stretch)
    scene.add(pole(5, 0))
    assert_one_cluster_each(scan_scene(scene))


def test_without_a_model_touching_things_are_one_cluster_and_no_objectness_is_given():
    scan = simulate_scan([("car", 14, 0, np.pi / 2)], [cuboid((12, 1.5, 0), (16, 2, 1.2))])
    raised = scan.height > 0.4

    def shared_ids(segmenter):
        ids = segmenter.label(scan.points)
        car_id = np.bincount(ids[raised & (scan.instance_ids == 0) & (ids >= 0)]).argmax()
        return (ids[raised & (scan.instance_ids == CLUTTER)] == car_id).mean()

    assert shared_ids(Segmenter(model="none")) > 0.9
    assert shared_ids(Segmenter()) < 0.5
    assert "segmenter_objectness" not in Segmenter(model="none").step(scan.points).dtype.names


def test_objectness_is_high_on_a_car_and_low_on_a_wall():
    scan = simulate_scan([("car", 12, 3, 0.5)], [cuboid((0, -6, 0), (20, -5.7, 2))])
    objectness = Segmenter().step(scan.points, keep_all=True)["segmenter_objectness"]
    raised = scan.height > 0.4
    assert objectness[raised & (scan.instance_ids == 0)].mean() > 0.9
    assert objectness[raised & (scan.instance_ids == CLUTTER)].mean() < 0.05


def test_a_model_for_another_task_is_refused():
    with pytest.raises(PcnError, match="task 'completion', not for segmentation"):
        Segmenter(model="default")


def test_two_people_either_side_of_a_pole_s_shadow_stay_separate():
    people = [("pedestrian", 12, y, 0) for y in (-0.6, 0.6)]
    assert_one_cluster_each(simulate_scan(people, [pole(4, 0)]))


@pytest.mark.parametrize("label", ["car", "van"])
@pytest.mark.parametrize("person_y", [-1.5, 0.2, 1.1])
def test_a_person_30_cm_in_front_of_a_vehicle_is_split_from_it(label, person_y):
    near_side_x = 14 - road_user_mesh(label, 0).size[1] / 2
    person_x = near_side_x - 0.3 - road_user_mesh("pedestrian", 1).size[1] / 2
    scan = simulate_scan([(label, 14, 0, np.pi / 2), ("pedestrian", person_x, person_y, np.pi / 2)])
    assert_one_cluster_each(scan, min_share=0.85)


@pytest.mark.parametrize(("start_x", "y"), [(-7, 4), (2, -5), (8, 6)])
@pytest.mark.parametrize("gap", [0.15, 0.4])
def test_cars_parked_nose_to_tail_are_split(start_x, y, gap):
    bay_lengths = np.array([road_user_mesh("car", index).size[0] for index in range(3)]) + gap
    centres_x = start_x + np.cumsum(bay_lengths) - bay_lengths / 2
    assert_one_cluster_each(simulate_scan([("car", x, y, 0) for x in centres_x]), min_share=0.75)


@pytest.mark.parametrize("label", ["van", "truck", "bus"])
def test_a_long_vehicle_is_not_split(label):
    assert_one_cluster_each(simulate_scan([(label, 8, 7, 0.1)]), min_share=0.9)
