"""Holes, steps and seams that no cup may cover."""

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold
from support.parts import (
    UP,
    analysed,
    as_trimesh,
    block,
    distances_from_axis,
    good_area,
    good_vertices,
    grasp_positions,
    rod,
    sample_at,
    sheet,
    surface_of,
)

from pcn_ros.suction.leaks import Leaks


@pytest.mark.parametrize("diameter", [0.1, 1, 4, 15])
def test_no_good_face_or_grasp_covers_a_hole_of_any_size(diameter):
    centre = (1.3, 0.7)
    radius = diameter / 2
    analysis = analysed(block(50, 50, 3) - rod(diameter, 10, (*centre, 0)), max_grasps=200)
    assert distances_from_axis(good_vertices(analysis), centre).min() > radius + 4.8
    assert distances_from_axis(grasp_positions(analysis), centre).min() > radius + 5
    assert good_area(analysis, UP) == pytest.approx(40**2 - np.pi * (radius + 5) ** 2, rel=0.04)


def test_a_small_hole_with_a_rounded_mouth_leaks():
    torus = trimesh.creation.torus(1.0, 0.5, 48, 48)
    mouth = Manifold.hull_points(torus.vertices) - rod(1.0, 5)
    analysis = analysed(block(40, 40, 1) - rod(2, 5) + mouth)
    assert distances_from_axis(good_vertices(analysis)).min() > 5.2


@pytest.mark.parametrize("width", [0.3, 8])
@pytest.mark.parametrize("raised", [True, False])
def test_a_low_step_leaks_on_its_own_side_only(width, raised):
    plate = block(50, 50, 4)
    strip = block(width, 50 if raised else 60, 0.4, (0, 0, 2))
    analysis = analysed(plate + strip if raised else plate - strip)
    vertices = good_vertices(analysis)
    on_top = vertices[vertices[:, 2] > 0]
    assert np.abs(on_top[:, 0]).min() > width / 2 + 4.8
    assert good_area(analysis, -UP) == pytest.approx(40**2, rel=0.03)


def test_a_thin_wall_seals_opposite_its_ribs():
    analysis = analysed(block(50, 50, 0.5) + block(2, 50, 8, (0, 0, 4)))
    assert good_area(analysis, -UP) == pytest.approx(40**2, rel=0.03)


def test_overlapping_bodies_seal_as_their_union_does():
    base = block(80, 60, 10)
    post = rod(20, 30, (20, 0, 10))
    ball = Manifold.sphere(6, 48).translate((-20, 0, -0.4))
    overlapping = trimesh.util.concatenate([as_trimesh(body) for body in (base, post, ball)])
    analysis = analysed((overlapping.vertices, overlapping.faces), max_grasps=300)
    assert good_area(analysis) == pytest.approx(good_area(analysed(base + post + ball)), rel=0.05)

    # The ball stands 0.6 mm above the base, with no edge of the mesh round it. No lip may lie across it.
    positions = grasp_positions(analysis)
    on_base = positions[np.abs(positions[:, 2] - 5) < 0.7]
    from_ball = distances_from_axis(on_base, (-20, 0))
    assert not ((from_ball > 2.6) & (from_ball < 7.4)).any()


def leaks_under_cup(shape, tip=(0, 0, 0)):
    surface = surface_of(shape)
    distances, _ = Leaks(surface).nearest(sample_at(surface, tip))
    return distances[0] < 1


def ridge(degrees):
    drop = 30 * np.tan(np.radians(degrees) / 2)
    return sheet([(-30, -drop), (0, 0), (30, -drop)])


def rounded_ridge(radius):
    """A right angle, rounded in steps of 7.5 degrees, with its top at the origin."""
    angles = np.radians(np.linspace(-45, 45, 13))
    arc = radius * np.column_stack([np.sin(angles), np.cos(angles) - 1])
    return sheet([arc[0] + (-20, -20), *arc, arc[-1] + (20, -20)])


def slit(width):
    return sheet([(-30, 0), (-width / 2, 0)], [(width / 2, 0), (30, 0)])


@pytest.mark.parametrize(
    ("shape", "leaks"),
    [
        pytest.param(sheet([(-30, 0), (0, 0), (0, -0.05), (30, -0.05)]), True, id="wall of 0.05 mm"),
        pytest.param(ridge(40), True, id="crease of 40 degrees"),
        pytest.param(ridge(15), False, id="crease of 15 degrees"),
        pytest.param(rounded_ridge(2), True, id="fillet of 2 mm"),
        pytest.param(rounded_ridge(20), False, id="fillet of 20 mm"),
        pytest.param(slit(0.1), True, id="slit of 0.1 mm"),
        pytest.param(slit(0.004), False, id="crack of 0.004 mm"),
        pytest.param(sheet([(-30, 0), (0, 0), (30, 0)], [(0, 0), (0, -10)]), True, id="seam"),
        pytest.param(sheet([(-30, 0), (-0.1, 0), (0, 0.04), (0.1, 0), (30, 0)]), False, id="bump of 0.04 mm"),
    ],
)
def test_each_kind_of_edge_leaks_only_past_its_limit(shape, leaks):
    assert leaks_under_cup(shape) == leaks


def test_the_edges_of_a_body_buried_in_another_do_not_leak():
    plate = as_trimesh(block(60, 60, 10, (0, 0, -5)))
    buried = as_trimesh(block(4, 4, 4, (0, 0, -2.5)))
    both = trimesh.util.concatenate([plate, buried])
    # The buried body's faces keep the file's winding, so its top faces the cup.
    assert not leaks_under_cup((both.vertices, both.faces))
