import numpy as np
import pytest
from support.drives import simulate_scan

from pcn_ros.geometry import to_box
from pcn_ros.io.labelled_scans import BACKGROUND, LabelledScan
from pcn_ros.simulate.solids import cuboid, cylinder
from pcn_ros.training.data.pasting import Collage, cut_clutter, cut_objects
from pcn_ros.training.data.real_scans import with_fewer_beams


def labelled(road_users, solids=()):
    scan = simulate_scan(road_users, solids)
    cars = np.ones(len(road_users), int)
    return LabelledScan(scan.points, np.maximum(scan.instance_ids, BACKGROUND), scan.boxes, cars, cars)


@pytest.mark.parametrize("seed", range(3))
def test_a_pasted_car_stands_on_free_ground_in_its_box_and_casts_a_shadow(seed):
    (cutout,) = cut_objects(labelled([("car", 10, 3, 0.4)]))
    background = labelled([], [cuboid((-20, 7, 0), (20, 7.3, 3))])
    collage = Collage(background, np.random.default_rng(seed))
    collage.paste(cutout)
    scan = collage.scan
    (box,) = scan.boxes
    assert (np.abs(to_box(scan.points[scan.owners == 0], box)) < box[3:6] / 2 + 0.25).all()

    nearest_ground = background.points[np.hypot(*(background.points[:, :2] - box[:2]).T).argmin()]
    assert box[2] - box[5] / 2 == pytest.approx(nearest_ground[2], abs=0.15)

    def beams_through_the_body(points):
        beams = points[:, None] * np.linspace(0.3, 1, 20)[:, None]
        return (np.abs(to_box(beams, box)) < 0.25 * box[3:6]).all(axis=2).any(axis=1).sum()

    assert beams_through_the_body(scan.points[scan.owners != 0]) < 0.1 * beams_through_the_body(background.points)


def test_only_small_things_that_are_no_road_user_are_cut_out_as_clutter():
    scan = labelled([("car", 10, 3, 0.4)], [cylinder((8, -4, 0), (8, -4, 2), 0.2), cuboid((-20, 9, 0), (0, 9.3, 3))])
    (post,) = cut_clutter(scan)
    assert post.box[:2] == pytest.approx([8, -4], abs=0.2)


def test_fewer_beams_keep_a_subset_of_the_points_with_their_owners():
    scan = labelled([("car", 10, 3, 0.4)])
    thinned = with_fewer_beams(scan, np.random.default_rng(0))
    assert 0.05 * len(scan.points) < len(thinned.points) < 0.6 * len(scan.points)
    car = {tuple(point) for point in scan.points[scan.owners == 0]}
    assert car > {tuple(point) for point in thinned.points[thinned.owners == 0]} != set()
