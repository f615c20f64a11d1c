"""Choosing and ranking grasps."""

import numpy as np
import pytest
from manifold3d import Manifold
from scipy.spatial.distance import pdist
from support.parts import (
    METHODS,
    PLATE,
    UP,
    analysed,
    as_trimesh,
    block,
    distances_from_axis,
    good_area,
    grasp_approaches,
    grasp_positions,
)

BAR = block(200, 30, 30)
# On a 10 mm cup this gives 4.71 N. With a safety factor of 2 it lifts 240 g, or half that with a 5 mm lever arm.
VACUUM = 60_000


@pytest.mark.parametrize("method", METHODS)
def test_each_side_of_a_cube_is_first_grasped_at_its_centre(method):
    centre = (100, 0, 0)
    analysis = analysed(block(40, 40, 40, centre), method, max_grasps=6)
    approaches = grasp_approaches(analysis)
    assert len({tuple(approach) for approach in approaches.round(6)}) == 6
    assert grasp_positions(analysis) + 20 * approaches == pytest.approx(np.tile(centre, (6, 1)), abs=0.01)


def test_grasps_on_a_sphere_are_ranked_spaced_apart_and_point_at_its_centre():
    analysis = analysed(Manifold.sphere(30, 48))
    qualities = [grasp.quality for grasp in analysis.grasps]
    assert len(qualities) == 50
    assert qualities == sorted(qualities, reverse=True)
    assert 0 < min(qualities) <= max(qualities) <= 1

    positions = grasp_positions(analysis)
    assert grasp_approaches(analysis) == pytest.approx(-positions / 30, abs=0.02)
    assert pdist(positions).min() >= 10


def test_the_best_grasp_is_over_the_centre_of_mass():
    hammer = block(160, 30, 10) + block(40, 30, 40, (60, 0, -20))
    analysis = analysed(hammer, up=[0, 0, 1])
    x, y, _ = as_trimesh(hammer).center_mass
    assert grasp_positions(analysis)[0] == pytest.approx([x, y, 5], abs=0.01)
    assert analysis.grasps[0].lever < 1e-5 < analysis.grasps[-1].lever


def test_a_grasp_with_a_wider_margin_ranks_higher():
    analysis = analysed(block(60, 14, 40), max_grasps=6)
    assert np.abs(grasp_approaches(analysis)[:2, 1]) == pytest.approx(1)
    assert [1000 * grasp.margin for grasp in analysis.grasps] == pytest.approx([10, 10, 2, 2, 2, 2], abs=0.3)


def test_up_and_max_tilt_limit_the_approach_directions():
    on_its_side = analysed(BAR, up=np.array([0, -2, 0]))
    assert (grasp_approaches(on_its_side) == (0, 1, 0)).all()

    sphere = analysed(Manifold.sphere(40, 64), up=(0, 0, 1), max_tilt=0.6)
    tilts = np.arccos(-grasp_approaches(sphere)[:, 2])
    assert 0.4 < tilts.max() <= 0.6 + 1e-5


def test_a_plate_on_its_edge_has_good_faces_but_no_grasp_within_max_tilt():
    analysis = analysed(PLATE, up=[1, 0, 0])
    assert analysis.good.any()
    assert analysis.grasps == []
    assert "max_tilt" in analysis.cause


def test_the_vacuum_must_carry_twice_the_weight():
    assert analysed(BAR, mass=0.235, vacuum=VACUUM).grasps
    assert "would hold" in analysed(BAR, mass=0.245, vacuum=VACUUM).cause


def test_a_heavy_part_is_grasped_only_near_its_centre_of_mass():
    analysis = analysed(BAR, up=UP, mass=0.12, vacuum=VACUUM)
    assert 0 < len(analysis.grasps) < len(analysed(BAR, up=UP).grasps)
    assert distances_from_axis(grasp_positions(analysis)).max() <= 5.01


def test_a_plate_that_holds_lying_flat_slides_off_when_friction_must_carry_it():
    plate = block(30, 4, 30)
    assert analysed(plate, up=[0, 1, 0], mass=0.12, vacuum=VACUUM).grasps
    assert "would hold" in analysed(plate, up=UP, max_tilt=1.6, mass=0.12, vacuum=VACUUM).cause


def test_a_heavy_cube_is_grasped_only_from_above():
    analysis = analysed(block(30, 30, 30), up=UP, max_tilt=1.6, mass=0.12, vacuum=VACUUM)
    assert (grasp_approaches(analysis)[:, 2] == -1).all()


def test_a_lone_sheet_is_grasped_from_both_sides():
    vertices = np.array([[0, 0, 0], [40, 0, 0], [40, 40, 0], [0, 40, 0]])
    faces = np.array([[0, 1, 2], [0, 2, 3]])
    analysis = analysed((vertices, faces))
    assert set(grasp_approaches(analysis)[:, 2]) == {-1, 1}
    assert good_area(analysis) == pytest.approx(30**2, rel=0.03)


def test_a_box_with_no_lid_is_grasped_only_from_outside():
    box = as_trimesh(block(40, 40, 40))
    analysis = analysed((box.vertices, box.faces[box.face_normals[:, 2] < 0.5]))
    outward_components = (grasp_approaches(analysis) * grasp_positions(analysis)).sum(axis=1)
    assert (outward_components < 0).all()


def test_quality_follows_the_documented_formula():
    diagonal = np.linalg.norm([0.2, 0.03, 0.03])
    for grasp in analysed(BAR, up=UP).grasps:
        expected = (1 - 0.9 * (1 - grasp.margin / 0.01) ** 2) / (1 + 4 * grasp.lever / diagonal)
        assert grasp.quality == pytest.approx(expected)


def test_friction_must_also_carry_the_twist_of_a_grasp_from_the_side():
    # The cup holds 4.8 times this weight. Tipping takes 0.4 and sliding 2, which leaves a twist with a 6 mm arm.
    standing_plate = block(200, 4, 30)
    analysis = analysed(standing_plate, up=UP, max_tilt=1.6, mass=0.05, vacuum=VACUUM)
    assert np.abs(grasp_positions(analysis)[:, 0]).max() <= 6.1
