import numpy as np
import pytest
from synthetic_scans import SETTINGS, car, clutter, detections_of, person, tracks_at

from pcn_ros.geometry import distance_outside_footprint
from pcn_ros.lidar.tracking.association import NO_OWNER, Association, associate


def owners_and_hits(tracks, *box_clusters):
    is_confirmed = tracks.hits >= SETTINGS.lifecycle.hits_to_confirm
    association = associate(tracks, is_confirmed, detections_of(*box_clusters), SETTINGS.association)
    return association.owners.tolist(), association.is_hit.tolist()


def test_a_matched_detection_is_its_track_s_hit():
    tracks = tracks_at(car(), car(y=5), hits=1)
    assert owners_and_hits(tracks, clutter(y=-9), car(y=5), car()) == ([NO_OWNER, 1, 0], [False, True, True])


def test_a_declined_cluster_is_never_matched():
    assert owners_and_hits(tracks_at(car(), hits=1), car(label="declined")) == ([NO_OWNER], [False])


@pytest.mark.parametrize(("hits", "owner"), [(2, NO_OWNER), (3, 0)])
def test_only_a_confirmed_track_claims_fragments(hits, owner):
    assert owners_and_hits(tracks_at(car(), hits=hits), clutter()) == ([owner], [False])


def test_a_matched_cluster_is_not_claimed_by_a_box_that_it_lies_in():
    tracks = tracks_at(car(), person(x=11), hits=[3, 1])
    assert owners_and_hits(tracks, car(), person(x=11)) == ([0, 1], [True, True])


def test_a_cluster_that_is_too_large_is_not_claimed():
    assert owners_and_hits(tracks_at(car()), clutter(is_too_large=True)) == ([NO_OWNER], [False])


@pytest.mark.parametrize(("length", "owner"), [(3.0, 0), (0.3, NO_OWNER)])
def test_the_centre_of_a_long_fragment_may_lie_a_little_outside_the_box(length, owner):
    assert owners_and_hits(tracks_at(car()), clutter(y=1.2, size=(length, 0.1, 1)))[0] == [owner]


def test_a_cluster_that_is_mostly_outside_the_box_is_not_claimed():
    assert owners_and_hits(tracks_at(car()), clutter(size=(0.3, 0.3, 6)))[0] == [NO_OWNER]


@pytest.mark.parametrize(
    ("host", "box_clusters", "owner"),
    [
        (car(), [person()], NO_OWNER),
        (car(), [person(label="cyclist")], NO_OWNER),
        (car(), [person(objectness=0.6)], 0),
        (car(), [person(), car()], 0),
        (car(label="cyclist"), [person()], 0),
    ],
    ids=["pedestrian", "cyclist", "doubtful", "vehicle matched", "host is no vehicle"],
)
def test_a_missing_vehicle_does_not_claim_a_clear_pedestrian_or_cyclist(host, box_clusters, owner):
    assert owners_and_hits(tracks_at(host), *box_clusters)[0][0] == owner


def test_the_hit_is_the_match_or_else_the_largest_fragment():
    small = car(x=9, size=(1, 0.5, 1), point_count=300)
    large = car(x=11, size=(1, 0.5, 1), point_count=400)
    assert owners_and_hits(tracks_at(car()), small, large, car()) == ([0, 0, 0], [False, False, True])
    assert owners_and_hits(tracks_at(car()), small, large) == ([0, 0], [False, True])


def test_a_track_is_represented_by_its_hit_or_else_by_its_largest_cluster():
    association = Association(owners=np.array([1, 1, NO_OWNER, 0, 0]), is_hit=np.array([1, 0, 0, 0, 0], bool))
    track_indices, cluster_indices = association.representatives(point_counts=np.array([10, 50, 90, 20, 30]))
    assert track_indices.tolist() == [1, 0]
    assert cluster_indices.tolist() == [0, 4]


def test_a_declined_cluster_is_no_hit():
    assert owners_and_hits(tracks_at(car()), car(label="declined")) == ([0], [False])


@pytest.mark.parametrize(("label", "length", "is_hit"), [("van", 1.5, False), ("van", 1.7, True), ("car", 1.5, True)])
def test_a_short_detection_of_another_class_is_no_hit(label, length, is_hit):
    assert owners_and_hits(tracks_at(car()), car(label=label, size=(length, 0.5, 1))) == ([0], [is_hit])


def merged_cluster():
    """Detected as the person at y = 0, with points that reach to y = 1."""
    return person(points=[[9.7, -0.3, -0.8], [10.3, 1.0, 0.8]])


@pytest.mark.parametrize(
    ("other", "other_hits", "is_hit"),
    [
        (person(y=0.7), 3, False),
        (person(y=0.7), 2, True),
        (person(y=1.5), 3, True),
        (person(y=-0.7), 3, True),
        (person(y=0.05, size=(0.9, 0.9, 1.7)), 3, True),
        (car(y=0.7), 3, True),
    ],
    ids=["merged", "tentative", "beyond the points", "before the points", "duplicate", "much larger"],
)
def test_a_cluster_that_also_covers_a_missing_track_is_no_hit(other, other_hits, is_hit):
    tracks = tracks_at(person(), other, hits=[3, other_hits])
    assert owners_and_hits(tracks, merged_cluster()) == ([0], [is_hit])


def test_a_cluster_is_not_merged_with_a_track_that_has_its_own():
    tracks = tracks_at(person(), person(y=0.7))
    assert owners_and_hits(tracks, merged_cluster(), person(y=0.7)) == ([0, 1], [True, True])


def test_outside_is_the_distance_past_the_footprint():
    boxes = np.tile(car(yaw=np.pi / 2).box, (3, 1))
    assert distance_outside_footprint(boxes, np.array([[10, 0, 9], [12, 0, 0], [10, 2.5, 0]])) == pytest.approx(
        [-1, 1, 0.5]
    )
