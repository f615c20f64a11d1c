"""Repairing, orienting and decimating the meshes that files hold."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support.parts import (
    CUP_RADIUS,
    PLATE,
    UP,
    analysed,
    arrays,
    as_trimesh,
    block,
    distances_from_axis,
    good_area,
    good_vertices,
    grasp_approaches,
    grasp_positions,
    rod,
    surface_of,
)

from pcn_ros import PcnError
from pcn_ros.suction.surface import Surface


def damaged_plate(damage):
    vertices, faces = arrays(PLATE)
    reversed_faces = faces[:, ::-1]
    rng = np.random.default_rng(0)
    if damage == "cracked":
        # Each face has vertices of its own, slightly displaced, and some are split where their neighbours are not.
        subdivided = trimesh.Trimesh(vertices, faces).subdivide(np.arange(0, len(faces), 3))
        corners = subdivided.triangles.reshape(-1, 3)
        return corners + rng.normal(0, 1e-4, corners.shape), np.arange(len(corners)).reshape(-1, 3)
    damaged_faces = {
        "flipped": reversed_faces,
        "mixed": np.where(rng.random((len(faces), 1)) < 0.5, faces, reversed_faces),
        "two-sided": np.vstack([faces, reversed_faces]),
        "degenerate": np.vstack([faces, faces[:, [0, 1, 1]], [[0, 0, 0]]]),
    }
    return vertices, damaged_faces[damage]


@pytest.mark.parametrize("damage", ["flipped", "mixed", "two-sided", "degenerate", "cracked"])
def test_a_damaged_mesh_gives_the_same_answer_as_a_clean_one(damage):
    clean = analysed(PLATE)
    damaged = analysed(damaged_plate(damage))
    assert good_area(damaged, UP) == pytest.approx(good_area(clean, UP), rel=0.02)
    assert good_area(damaged) == pytest.approx(good_area(clean), rel=0.02)
    assert damaged.centre_of_mass == pytest.approx(as_trimesh(PLATE).center_mass / 1000, abs=1e-5)
    # Each grasp is 2 mm from the plate's middle plane, and points towards it.
    assert (grasp_approaches(damaged)[:, 2] * grasp_positions(damaged)[:, 2] < -1.99).all()
    assert damaged.areas.min() > 0


@pytest.mark.parametrize("tilt", [0, 0.6])
def test_a_cylinder_of_slivers_is_decimated_and_keeps_its_shape_and_its_pinhole(tilt):
    rotation = Rotation.from_rotvec([tilt, tilt, 0])
    pinhole = rod(0.1, 40, (9, 0, 0))
    vertices, faces = arrays(rod(60, 30, sides=6000) - pinhole)
    analysis = analysed((rotation.apply(vertices), faces))

    solid_vertices, solid_faces = analysis.solid
    decimated = trimesh.Trimesh(rotation.inv().apply(1e3 * solid_vertices), solid_faces, process=False)
    assert len(decimated.faces) < len(faces) / 5
    assert decimated.is_watertight
    assert decimated.volume == pytest.approx(np.pi * 30**2 * 30, rel=1e-3)

    assert distances_from_axis(rotation.inv().apply(good_vertices(analysis)), (9, 0)).min() > 4.8
    assert good_area(analysis, rotation.apply(UP)) == pytest.approx(np.pi * (25**2 - 5**2), rel=0.03)
    coarse = analysed(rod(60, 30, sides=300) - pinhole)
    assert good_area(analysis) == pytest.approx(good_area(coarse), rel=0.03)


def test_a_part_that_is_too_large_is_refused_with_the_likely_cause():
    with pytest.raises(PcnError, match=r"60 m long.*limits.*unit is probably wrong"):
        analysed(PLATE.scale((1000, 1000, 1000)))


@pytest.mark.parametrize("shape", [block(5000, 5000, 1), block(60_000, 1, 1)], ids=["area", "length"])
def test_area_and_length_each_have_a_limit(shape):
    with pytest.raises(PcnError, match="unit is probably wrong"):
        surface_of(shape)


def test_separate_triangles_are_welded_into_a_closed_surface():
    corners = as_trimesh(block(20, 20, 20)).triangles.reshape(-1, 3)
    surface = surface_of((corners, np.arange(len(corners)).reshape(-1, 3)))
    assert len(surface.vertices) == 8
    assert (surface.twins >= 0).all()


@pytest.mark.parametrize("inside_out", [False, True])
def test_the_walls_of_a_closed_cavity_face_into_it(inside_out):
    vertices, faces = arrays(block(40, 40, 40) - block(20, 20, 20))
    surface = surface_of((vertices, faces[:, ::-1] if inside_out else faces))
    mesh = trimesh.Trimesh(surface.in_metres(surface.vertices), surface.faces, process=False)
    assert mesh.volume == pytest.approx(40**3 - 20**3)


def test_faces_that_are_folded_over_their_neighbours_still_face_outwards():
    vertices, faces = arrays(block(40, 40, 10).refine(4))
    middle_of_top = np.linalg.norm(vertices - (0, 0, 5), axis=1).argmin()
    vertices[middle_of_top] += (14, 3, 0)  # past its neighbour, which turns some faces over
    surface = surface_of((vertices, faces))
    on_top = (surface.corners[..., 2] > 0.99).all(axis=1)
    assert surface.normals[on_top, 2] == pytest.approx(1)


def test_an_open_box_has_the_centre_of_mass_of_a_shell():
    box = as_trimesh(block(40, 40, 40))
    surface = surface_of((box.vertices, box.faces[box.face_normals[:, 2] < 0.5]))
    # The floor is 20 mm down, and is one of five equal faces.
    assert surface.in_metres(surface.centre_of_mass) == pytest.approx([0, 0, -4])


def test_slivers_are_not_collapsed_in_a_labelled_mesh_or_along_an_open_outline():
    bar = as_trimesh(rod(6, 3000, sides=400))
    assert len(surface_of((bar.vertices, bar.faces)).faces) < len(bar.faces) / 2
    assert len(Surface.of(bar.vertices, bar.faces, CUP_RADIUS, labelled=True).faces) == len(bar.faces)

    tube_faces = bar.faces[np.abs(bar.face_normals[:, 2]) < 0.5]
    assert len(surface_of((bar.vertices, tube_faces)).faces) == len(tube_faces)


def test_extreme_slivers_are_welded_even_where_edges_may_not_collapse():
    vertices, faces = arrays(rod(6, 3000, sides=2000))
    assert len(Surface.of(vertices, faces, CUP_RADIUS, labelled=True).faces) < len(faces) / 2
