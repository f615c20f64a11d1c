"""Whether a cup's lip can follow a surface, on shapes with a known answer."""

import numpy as np
import pytest
from manifold3d import Manifold
from support.parts import (
    METHODS,
    UP,
    analysed,
    block,
    distances_from_axis,
    good_area,
    good_vertices,
    grasp_approaches,
    grasp_positions,
    rod,
)


@pytest.mark.parametrize("cup", [2, 10, 30, 100])
def test_a_plate_is_good_up_to_one_cup_radius_from_its_edge(cup):
    analysis = analysed(block(6 * cup, 4 * cup, cup / 2), cup_diameter=cup / 1000)
    assert good_area(analysis, UP) == pytest.approx(5 * cup * 3 * cup, rel=0.03)
    assert good_area(analysis) == pytest.approx(2 * good_area(analysis, UP), rel=0.01)
    assert (np.abs(good_vertices(analysis)[:, :2]) <= (2.5 * cup, 1.5 * cup)).all()


# With a lip of 5 mm radius that deflects by 1 mm, the tightest curve has a radius of (25 + 1) / 2 = 13 mm.
@pytest.mark.parametrize(("radius", "seals"), [(6, False), (12, False), (14, True), (40, True)])
def test_a_cup_seals_on_a_wide_cylinder_or_sphere_and_not_on_a_narrow_one(radius, seals):
    sphere = analysed(Manifold.sphere(radius, 96))
    assert sphere.good_share == pytest.approx(1 if seals else 0, abs=0.01)
    assert bool(sphere.grasps) == seals

    cylinder = analysed(rod(2 * radius, 60))
    curved_area = good_area(cylinder) - good_area(cylinder, UP) - good_area(cylinder, -UP)
    expected_area = 2 * np.pi * radius * 50 if seals else 0
    assert curved_area == pytest.approx(expected_area, rel=0.03, abs=1)


def test_a_softer_lip_follows_a_tighter_curve():
    assert analysed(Manifold.sphere(9, 96), compliance=0.2).good_share > 0.99


def test_a_cup_seals_in_a_wide_trough():
    trough = block(60, 50, 30) - rod(44, 70).rotate((90, 0, 0)).translate((0, 0, 22))
    analysis = analysed(trough, up=UP, max_tilt=0.3)
    assert grasp_positions(analysis)[0] == pytest.approx([0, 0, 0], abs=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_no_grasp_comes_through_a_wire_or_covers_a_pinhole(method):
    wire = rod(0.05, 60, sides=6).rotate((90, 0, 0)).translate((10.3, 0, 20))
    pinhole = rod(0.05, 9, sides=6)
    analysis = analysed(block(60, 60, 4) - pinhole + wire, method, max_grasps=300)
    positions = grasp_positions(analysis)
    from_above = positions[grasp_approaches(analysis)[:, 2] < 0]
    assert len(from_above) > 5
    assert np.abs(from_above[:, 0] - 10.3).min() > 5
    assert distances_from_axis(positions).min() > 5
