"""Refining and cutting the mesh along the border of the good area, and round islands."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from support.parts import PLATE, analysed, block, grasp_positions, rod, surface_of

from pcn_ros import PcnError
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.parts import random_part
from pcn_ros.suction import remesh
from pcn_ros.suction.border import label_faces
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.scoring import SurfaceScores


@pytest.mark.parametrize(("shape", "fits"), [(block(9.8, 9.8, 2), False), (block(11, 11, 2), True), (rod(11, 2), True)])
@pytest.mark.parametrize("method", ["seal", "verified"])
def test_a_face_that_only_just_takes_the_cup_is_found(shape, fits, method):
    # The small cube moves the part's centre, and so the grid of samples, off the middle of the face.
    analysis = analysed(shape.rotate((0, 0, 20)) + block(1, 1, 1, (22, 13, 0)), method)
    assert bool(analysis.grasps) == fits
    assert analysis.good.any() == fits
    assert ("seals nowhere" in analysis.cause) != fits


@given(st.integers(0, 10_000))
def test_refining_keeps_the_solid_whole_and_is_fine_where_labels_change(seed):
    _, vertices, faces = random_part(np.random.default_rng(seed))
    analysis = analysed((1000 * vertices, faces), max_grasps=3)
    original = trimesh.Trimesh(*analysis.solid, process=False)
    refined = trimesh.Trimesh(analysis.vertices, analysis.faces, process=False)
    assert refined.area == pytest.approx(original.area, rel=1e-4)
    assert refined.is_watertight or not original.is_watertight
    assert np.array_equal(analysis.good, analysis.score > 0.5)

    if analysis.grasps:
        tips = grasp_positions(analysis) / 1000
        on_good_faces, _ = RayCaster(analysis.vertices, analysis.faces[analysis.good]).nearest(tips)
        assert on_good_faces == pytest.approx(tips, abs=6e-5)

    first_good, second_good = analysis.good[refined.face_adjacency].T
    start, end = refined.face_adjacency_edges[first_good != second_good].T
    assert (np.linalg.norm(analysis.vertices[end] - analysis.vertices[start], axis=1) <= 0.00251).all()


def test_a_border_that_the_samples_missed_is_followed_and_cut_where_the_score_crosses_the_threshold():
    border_x = 1.3
    surface = surface_of(block(60, 40, 4))
    no_samples = lattice(surface)[:0]

    def ramp(samples):
        return 0.5 + 0.05 * (samples.points[:, 0] - border_x)

    mesh = label_faces(surface, SurfaceScores(no_samples, np.empty(0), no_samples, ramp))
    assert len(mesh.border) > 30
    assert mesh.border.points[:, 0] == pytest.approx(border_x, abs=0.011)
    assert np.array_equal(mesh.good, mesh.vertices[mesh.faces, 0].mean(axis=1) > border_x)


@pytest.mark.parametrize(("plane_ids", "face_count"), [([0, 0], 2), ([0, 1], 4)])
def test_a_long_edge_is_flipped_within_a_plane_and_split_between_planes(plane_ids, face_count):
    rhombus = np.array([[-1, 0, 0], [1, 0, 0], [0, 0.3, 0], [0, -0.3, 0]])
    mesh = remesh.RefinedMesh.of(rhombus, np.array([[0, 1, 2], [1, 0, 3]]))
    remesh.refine(mesh, 1.5, np.array(plane_ids))
    assert len(mesh.faces) == face_count


def test_a_part_that_refines_to_too_many_faces_is_refused(monkeypatch):
    monkeypatch.setattr(remesh, "MAX_REFINED_FACES", 500)
    with pytest.raises(PcnError, match="refines to over 500 faces"):
        analysed(PLATE)
