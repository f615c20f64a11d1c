"""Repairing, orienting and decimating the meshes that files hold."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support.parts import (
    PLATE,
    UP,
    analysed,
    arrays,
    as_trimesh,
    distances_from_axis,
    good_area,
    good_vertices,
    grasp_approaches,
    grasp_positions,
    rod,
)

from pcn_ros import PcnError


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
