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
)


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
