"""Refining and cutting the mesh along the border of the good area, and round islands."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from support.parts import analysed, block, grasp_positions, rod

from pcn_ros.rays import RayCaster
from pcn_ros.simulate.parts import random_part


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
