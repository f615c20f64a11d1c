from dataclasses import replace

import pytest
from synthetic_scans import SETTINGS, clutter, posts, round_wall, scan_inputs

from pcn_ros.lidar.tracking.ego_motion import SceneSignature, estimate_ego_motion, is_scene_change


def signature(box_clusters):
    clusters, _ = scan_inputs(box_clusters)
    return SceneSignature.from_clusters(clusters, SETTINGS.ego_motion)


def motion_between(previous, current, dt=0.1):
    return estimate_ego_motion(signature(previous), signature(current), dt, 0.0, SETTINGS.ego_motion)


@pytest.mark.parametrize(("rotation", "translation"), [(0, 0), (0.013, -3 + 0.2j), (-0.22, -1)])
def test_rotation_and_translation_are_recovered(rotation, translation):
    motion = motion_between(posts(), posts(rotation, translation))
    assert motion.is_known
    assert motion.rotation == pytest.approx(rotation, abs=1e-4)
    assert motion.translation == pytest.approx(translation, abs=1e-3)


@pytest.mark.parametrize("rotation", [-0.3, -0.2, 0.15, 0.3])
def test_a_sudden_turn_is_found_by_trying_other_rotations(rotation):
    motion = motion_between(posts(count=30), posts(rotation, -1, count=30))
    assert motion.rotation == pytest.approx(rotation, abs=1e-4)


def test_a_moving_minority_does_not_change_the_estimate():
    current = posts(translation=1.5)[:4] + posts(translation=-2)[4:]
    assert motion_between(posts(), current).translation == pytest.approx(-2, abs=1e-3)


@pytest.mark.parametrize(("count", "is_known"), [(4, False), (5, True)])
def test_five_landmarks_are_needed(count, is_known):
    assert motion_between(posts(count=count), posts(count=count)).is_known == is_known


@pytest.mark.parametrize(("static_count", "is_known"), [(6, False), (10, True)])
def test_a_share_of_the_landmarks_must_agree(static_count, is_known):
    previous = posts(count=30)
    current = previous[:static_count] + posts(translation=200, count=30)[static_count:]
    assert motion_between(previous, current).is_known == is_known


def test_landmarks_that_each_move_their_own_way_give_no_motion():
    scattered = [replace(post, x=post.x + 0.7 * (i - 6)) for i, post in enumerate(posts())]
    assert not motion_between(posts(), scattered).is_known


@pytest.mark.parametrize(("dt", "is_known"), [(0.1, False), (0.2, True)])
def test_a_motion_above_the_top_speed_is_not_found(dt, is_known):
    assert motion_between(posts(), posts(translation=-9), dt).is_known == is_known


def test_landmarks_that_look_different_are_not_paired():
    assert not motion_between(posts(), [replace(post, size=(3, 1, 0.5)) for post in posts()]).is_known


def test_landmarks_are_the_compact_clusters_with_enough_points_densest_first():
    speck = clutter(x=1, point_count=7)
    wall = clutter(x=2, size=(6, 0.2, 2))
    sparse = clutter(x=3, point_count=8)
    dense = clutter(x=4)
    assert signature([speck, wall, sparse, dense]).landmarks == pytest.approx([4, 3])


@pytest.mark.parametrize(("radius", "arc", "has_changed"), [(21, 6, False), (25, 6, True), (25, 1, False)])
def test_the_scene_has_changed_if_ranges_differ_in_enough_directions(radius, arc, has_changed):
    previous = signature([round_wall(20, arc)])
    current = signature([round_wall(radius, arc)])
    assert is_scene_change(previous, current, SETTINGS.ego_motion) == has_changed
