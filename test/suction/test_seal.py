"""Whether a cup's lip can follow a surface, on shapes with a known answer."""

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold
from support.parts import (
    METHODS,
    UP,
    analysed,
    as_trimesh,
    block,
    distances_from_axis,
    good_area,
    good_vertices,
    grasp_approaches,
    grasp_positions,
    rod,
    sample_at,
    sheet,
    surface_of,
)

from pcn_ros.settings import CupSettings
from pcn_ros.suction.seal import SealModel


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


SLAB = block(60, 60, 10, (0, 0, -5))  # its top face is at z = 0


def seal_and_cup(shape, tip=(0, 0, 0), axis=UP, **settings):
    surface = surface_of(shape)
    return SealModel(surface, CupSettings(**settings)), sample_at(surface, tip, axis)


def passes_dense_check(shape, **pose_and_settings):
    seal, cup = seal_and_cup(shape, **pose_and_settings)
    return seal.verify(cup)[0]


@pytest.mark.parametrize(("radius", "seals"), [(11, False), (15, True)])
def test_the_dense_check_refuses_a_curve_that_the_lip_cannot_follow(radius, seals):
    assert passes_dense_check(Manifold.sphere(radius, 96), tip=(0, 0, radius)) == seals


def test_a_tilted_cup_is_refused_until_it_is_aligned():
    seal, tilted = seal_and_cup(SLAB, axis=(0.1, 0, 1))
    assert not seal.verify(tilted)[0]
    aligned = seal.align(tilted)
    assert aligned.normals[0] == pytest.approx(UP, abs=1e-3)
    assert seal.verify(aligned)[0]


@pytest.mark.parametrize(("offset", "seals"), [(5, False), (10, True)])
def test_the_dense_check_refuses_a_lip_that_crosses_bumps_with_no_sharp_edge(offset, seals):
    # The balls are separate bodies that stand 0.9 mm above the slab, so the mesh has no edge where they meet it.
    # There is one on each side of the cup, so that they do not tilt it.
    balls = [Manifold.sphere(6, 48).translate((x, 0, -5.1)) for x in (-offset, offset)]
    bodies = trimesh.util.concatenate([as_trimesh(body) for body in (SLAB, *balls)])
    assert passes_dense_check((bodies.vertices, bodies.faces)) == seals


def test_a_ray_that_falls_down_a_crack_in_the_mesh_does_not_refuse_a_grasp():
    assert passes_dense_check(sheet([(-30, 0), (-0.001, 0)], [(0.001, 0), (30, 0)]))


def test_the_dense_check_finds_a_pinhole_between_its_rays():
    assert not passes_dense_check(SLAB - rod(0.02, 30, (2.2, 1.3, 0), sides=6))


@pytest.mark.parametrize(
    "obstacle",
    [Manifold.sphere(12, 48).translate((20, 0, 20)), rod(0.01, 60, sides=6).rotate((90, 0, 0)).translate((7.3, 0, 20))],
    ids=["smooth ball", "wire"],
)
def test_the_dense_check_refuses_an_obstacle_that_only_the_tool_would_hit(obstacle):
    assert passes_dense_check(SLAB + obstacle)
    assert not passes_dense_check(SLAB + obstacle, tool_diameter=0.02)


@pytest.mark.parametrize("x", [-30, 30])
def test_a_sheet_seals_from_whichever_side_is_open(x):
    roof_on_the_left = [(-50, 20), (-10, 20)]
    floor_on_the_right = [(10, -20), (50, -20)]
    seal, cup = seal_and_cup(sheet([(-50, 0), (50, 0)], roof_on_the_left, floor_on_the_right), tip=(x, 0, 0))
    assert seal.score(cup)[0] > 0.5
