"""The seal model and the refinement, on shapes with a known answer."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from scipy.spatial.transform import Rotation
from support.parts import PLATE, analysed, approaches, arrays, as_trimesh, block, good_area, good_corners, rod, tips

from pcn_ros import PcnError
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.parts import random_part
from pcn_ros.suction.lattice import SPACING, lattice
from pcn_ros.suction.surface import Surface

UP = np.array([0, 0, 1])


@pytest.mark.parametrize("cup", [2, 10, 30, 100])
def test_a_plate_is_good_up_to_a_cup_s_radius_from_its_edge(cup):
    part = analysed(block(6 * cup, 4 * cup, cup / 2), cup_diameter=cup / 1000)
    assert good_area(part, UP) == pytest.approx(5 * cup * 3 * cup, rel=0.03)
    assert good_area(part) == pytest.approx(2 * good_area(part, UP), rel=0.01)
    assert (np.abs(good_corners(part)[:, :2]) <= (2.5 * cup, 1.5 * cup)).all()


@pytest.mark.parametrize("hole", [0.1, 1, 4, 15])
def test_no_good_face_or_grasp_covers_a_hole_of_any_size(hole):
    part = analysed(block(50, 50, 3) - rod(hole, 10, (1.3, 0.7, 0)), max_grasps=200)
    assert np.linalg.norm(good_corners(part)[:, :2] - (1.3, 0.7), axis=1).min() > hole / 2 + 4.8
    assert np.linalg.norm(tips(part)[:, :2] - (1.3, 0.7), axis=1).min() > hole / 2 + 5
    assert good_area(part, UP) == pytest.approx(40**2 - np.pi * (hole / 2 + 5) ** 2, rel=0.04)


@pytest.mark.parametrize("mark", [block(0.3, 60, 0.4, (0, 0, 2)), block(8, 60, 0.4, (0, 0, 2))])
@pytest.mark.parametrize("raised", [True, False])
def test_a_low_step_leaks_on_its_own_side_only(mark, raised):
    plate = block(50, 50, 4)
    part = analysed(plate + (mark ^ block(50, 50, 9)) if raised else plate - mark)
    top = good_corners(part)[good_corners(part)[:, 2] > 0]
    assert np.abs(top[:, 0]).min() > mark.bounding_box()[3] + 4.8
    assert good_area(part, -UP) == pytest.approx(40**2, rel=0.03)


@pytest.mark.parametrize("tilt", [0, 0.6])
def test_a_needlessly_fine_round_part_is_thinned_and_keeps_its_shape_and_its_pinhole(tilt):
    turned = Rotation.from_rotvec([tilt, tilt, 0])
    vertices, faces = arrays(rod(60, 30, sides=6000) - rod(0.1, 40, (9, 0, 0)))
    part = analysed((turned.apply(vertices), faces))
    solid, good = turned.inv().apply(1e3 * part.solid[0]), turned.inv().apply(good_corners(part))
    thinned = trimesh.Trimesh(solid, part.solid[1], process=False)
    assert len(thinned.faces) < len(faces) / 5 and thinned.is_watertight
    assert thinned.volume == pytest.approx(np.pi * 30**2 * 30, rel=1e-3)
    assert np.hypot(good[:, 0] - 9, good[:, 1]).min() > 4.8
    assert good_area(part, turned.apply(UP)) == pytest.approx(np.pi * (25**2 - 5**2), rel=0.03)
    assert good_area(part) == pytest.approx(
        good_area(analysed(rod(60, 30, sides=300) - rod(0.1, 40, (9, 0, 0)))), rel=0.03
    )


def test_a_thin_wall_seals_opposite_its_ribs():
    part = analysed(block(50, 50, 0.5) + block(2, 50, 8, (0, 0, 4)))
    assert good_area(part, -UP) == pytest.approx(40**2, rel=0.03)


def test_a_small_hole_with_a_rounded_mouth_leaks():
    ring = trimesh.creation.torus(1.0, 0.5, 48, 48)
    ring = Manifold.hull_points(ring.vertices) - rod(1.0, 5)
    part = analysed(block(40, 40, 1) - rod(2, 5) + ring)
    assert np.linalg.norm(good_corners(part)[:, :2], axis=1).min() > 5.2


# With a lip of 5 mm radius that gives 1 mm, the tightest curve has a radius of (25 + 1) / 2 = 13 mm.
@pytest.mark.parametrize(("radius", "seals"), [(6, False), (12, False), (14, True), (40, True)])
def test_a_cup_seals_on_a_wide_cylinder_or_sphere_and_not_on_a_narrow_one(radius, seals):
    sphere, cylinder = analysed(Manifold.sphere(radius, 96)), analysed(rod(2 * radius, 60))
    assert sphere.good_share == pytest.approx(float(seals), abs=0.01)
    assert bool(sphere.grasps) == seals
    round_side = good_area(cylinder) - good_area(cylinder, UP) - good_area(cylinder, -UP)
    assert round_side == pytest.approx(seals * 2 * np.pi * radius * 50, rel=0.03, abs=1)


def test_a_softer_lip_follows_a_tighter_curve():
    assert analysed(Manifold.sphere(9, 96), compliance=0.2).good_share > 0.99


@pytest.mark.parametrize(("shape", "fits"), [(block(9.8, 9.8, 2), False), (block(11, 11, 2), True), (rod(11, 2), True)])
@pytest.mark.parametrize("method", ["seal", "verified"])
def test_a_face_that_only_just_takes_the_cup_is_found(shape, fits, method):
    part = analysed(shape.rotate((0, 0, 20)) + block(1, 1, 1, (22, 13, 0)), method)
    assert (bool(part.grasps), part.good.any()) == (fits, fits)
    assert ("seals nowhere" in part.cause) != fits


CHANNEL = block(60, 60, 48) - block(50, 70, 40, (10, 0, 0))
WELL = block(60, 60, 30) - rod(24, 40, (0, 0, 10))


def on_floor(part, height):
    return np.isclose(tips(part)[:, 2], height).any()


def test_the_approach_must_be_free_for_the_tool():
    assert not on_floor(analysed(CHANNEL), -20)
    assert on_floor(analysed(CHANNEL, tool_length=0.03), -20)
    assert not on_floor(analysed(CHANNEL, tool_length=0.045), -20)
    assert on_floor(analysed(WELL, tool_diameter=0.02), -10)
    assert not on_floor(analysed(WELL, tool_diameter=0.025), -10)
    assert good_area(analysed(WELL, tool_diameter=0.025), UP) == pytest.approx(50**2 - np.pi * 17**2, rel=0.05)


@pytest.mark.parametrize("method", ["seal", "network"])
def test_a_short_tool_never_grasps_inside_a_closed_part(method):
    part = analysed(block(80, 80, 80) - block(70, 70, 70), method, tool_length=0.02)
    assert np.abs(good_corners(part)).max(axis=1).min() == pytest.approx(40)


@pytest.mark.parametrize("method", ["seal", "verified", "network"])
def test_no_grasp_comes_through_a_wire_or_covers_a_pinhole(method):
    wire = rod(0.05, 60, sides=6).rotate((90, 0, 0)).translate((10.3, 0, 20))
    part = analysed(block(60, 60, 4) - rod(0.05, 9, (0, 0, 0), 6) + wire, method, max_grasps=300)
    from_above = tips(part)[approaches(part)[:, 2] < 0]
    assert len(from_above) > 5
    assert np.abs(from_above[:, 0] - 10.3).min() > 5
    assert np.linalg.norm(tips(part)[:, :2], axis=1).min() > 5


def spoilt(how):
    vertices, faces = arrays(PLATE)
    rng = np.random.default_rng(0)
    if how == "cracked":
        # Each face has vertices of its own, a little off, and one is split with no matching split beside it.
        soup = trimesh.Trimesh(vertices, faces).subdivide(np.arange(0, len(faces), 3))
        corners = soup.triangles.reshape(-1, 3)
        return corners + rng.normal(0, 1e-4, corners.shape), np.arange(len(corners)).reshape(-1, 3)
    return vertices, {
        "flipped": faces[:, ::-1],
        "mixed": np.where(rng.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1]),
        "two-sided": np.vstack([faces, faces[:, ::-1]]),
        "degenerate": np.vstack([faces, faces[:, [0, 1, 1]], [[0, 0, 0]]]),
    }[how]


@pytest.mark.parametrize("how", ["flipped", "mixed", "two-sided", "degenerate", "cracked"])
def test_a_messy_mesh_gives_the_clean_one_s_answer(how):
    clean, messy = analysed(PLATE), analysed(spoilt(how))
    assert good_area(messy, UP) == pytest.approx(good_area(clean, UP), rel=0.02)
    assert good_area(messy) == pytest.approx(good_area(clean), rel=0.02)
    assert messy.centre_of_mass == pytest.approx(as_trimesh(PLATE).center_mass / 1000, abs=1e-5)
    assert (approaches(messy)[:, 2] * tips(messy)[:, 2] < -1.99).all()
    assert messy.areas.min() > 0


def test_a_lone_sheet_is_grasped_from_both_sides_but_a_box_with_no_lid_only_from_outside():
    sheet = analysed((np.array([[0, 0, 0], [40, 0, 0], [40, 40, 0], [0, 40, 0]]), np.array([[0, 1, 2], [0, 2, 3]])))
    assert set(approaches(sheet)[:, 2]) == {-1, 1}
    assert good_area(sheet) == pytest.approx(30**2, rel=0.03)
    box = as_trimesh(block(40, 40, 40))
    part = analysed((box.vertices, box.faces[box.face_normals[:, 2] < 0.5]))
    assert ((approaches(part) * tips(part)).sum(axis=1) < 0).all()


@given(st.integers(0, 10_000))
def test_refining_keeps_the_solid_whole_and_is_fine_where_labels_change(seed):
    _, vertices, faces = random_part(np.random.default_rng(seed))
    part = analysed((1000 * vertices, faces), max_grasps=3)
    before, after = (trimesh.Trimesh(*each, process=False) for each in (part.solid, (part.vertices, part.faces)))
    assert after.area == pytest.approx(before.area, rel=1e-4)
    assert after.is_watertight or not before.is_watertight
    assert np.array_equal(part.good, part.score > 0.5)
    for tip in tips(part) / 1000:
        assert RayCaster(part.vertices, part.faces[part.good]).nearest(tip[None])[0][0] == pytest.approx(tip, abs=6e-5)
    changes = after.face_adjacency_edges[np.diff(part.good[after.face_adjacency], axis=1)[:, 0]]
    assert (np.linalg.norm(np.diff(part.vertices[changes], axis=1), axis=2) <= 0.00251).all()


@given(st.tuples(*[st.floats(0, 360)] * 3), st.sampled_from([0, 50_000]))
def test_the_answer_does_not_depend_on_how_or_where_a_part_lies(angles, away):
    turn = Rotation.from_euler("xyz", angles, degrees=True)
    vertices, faces = arrays(PLATE)
    part = analysed((turn.apply(vertices) + away, faces), max_grasps=4)
    assert good_area(part) == pytest.approx(2 * (50 * 30 - np.pi * 8**2), rel=0.04)
    assert np.abs(approaches(part) @ turn.apply(UP)) == pytest.approx(1)


def test_samples_are_even_however_a_face_is_cut():
    coarse, fine = (lattice(Surface.of(*arrays(each), 5)) for each in (PLATE, PLATE.refine(7)))
    assert len(coarse) == len(fine) == pytest.approx(PLATE.surface_area() / (5 * SPACING) ** 2, rel=0.1)
    assert len(np.unique(np.vstack([coarse.points, fine.points]).round(6) + 0, axis=0)) == len(coarse)


@pytest.mark.parametrize("method", ["seal", "verified", "network"])
@pytest.mark.parametrize("shape", [block(0.01, 0.01, 0.01), block(1, 1, 1), rod(0.5, 300, sides=5)])
def test_a_speck_or_a_wire_has_no_grasp(shape, method):
    part = analysed(shape, method)
    assert part.grasps == []
    assert method == "network" or not part.good.any()


def test_a_part_of_too_many_cups_is_refused_with_the_likely_cause():
    with pytest.raises(PcnError, match=r"60 m long.*limits.*unit is probably wrong"):
        analysed(PLATE.scale((1000, 1000, 1000)))


def test_bodies_that_overlap_unjoined_seal_as_if_joined():
    bodies = [block(80, 60, 10), rod(20, 30, (20, 0, 10)), Manifold.sphere(6, 48).translate((-20, 0, -0.4))]
    loose = trimesh.util.concatenate([as_trimesh(body) for body in bodies])
    part = analysed((loose.vertices, loose.faces), max_grasps=300)
    assert good_area(part) == pytest.approx(good_area(analysed(bodies[0] + bodies[1] + bodies[2])), rel=0.05)
    # The ball's cap stands 0.6 mm proud, with no edge of the mesh round it. No lip may lie across it.
    from_cap = np.linalg.norm(tips(part)[np.abs(tips(part)[:, 2] - 5) < 0.7, :2] - (-20, 0), axis=1)
    assert not ((from_cap > 2.6) & (from_cap < 7.4)).any()


def test_a_cup_seals_in_a_wide_trough():
    part = analysed(block(60, 50, 30) - rod(44, 70).rotate((90, 0, 0)).translate((0, 0, 22)), up=UP, max_tilt=0.3)
    assert tips(part)[0] == pytest.approx([0, 0, 0], abs=0.05)
