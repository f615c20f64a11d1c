"""Decide which track owns each cluster, and which clusters are hits.

A track owns
1. the detection that it is matched with, one to one (`assignment.py`), and
2. if it is confirmed, the unmatched clusters that lie in its box, declined ones too. They are its fragments, or what
   remains visible when it is mostly hidden.

A hit is a detection that updates its track. A track has one candidate for a hit in each scan: its match, or else the
largest cluster that it owns. The candidate is no hit if it
- was declined,
- is a sliver: much shorter than the track, and of another class, or
- is merged: it also covers another confirmed track of similar size, which owns no cluster in this scan.
"""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, Clusters, distance_outside_footprint, to_box
from pcn_ros.lidar.neighbours import near_pairs
from pcn_ros.lidar.tracking.assignment import match
from pcn_ros.lidar.tracking.config import AssociationSettings
from pcn_ros.lidar.tracking.detections import Detections, face_margins
from pcn_ros.lidar.tracking.kalman import CENTRE, FOOTPRINT, LENGTH, NEGATIVE_FACES, POSITIVE_FACES, SIZE, XY
from pcn_ros.lidar.tracking.tracks import PEDESTRIAN, Tracks

NO_OWNER = -1
# No point of a box is further from its centre than half of the longest vehicle (m).
MAX_HALF_LENGTH = 9.0
# A position is tested against this many of the nearest boxes.
NEAREST_BOXES = 3
# A cluster that shows one side of an object has its centre on a face, or outside it by up to this share of its extent.
CENTRE_SLACK = 0.15
# A point counts as inside a box up to this share of the size from the centre, plus the padding (m).
INSIDE_SIZE_SHARE = 0.7
INSIDE_PADDING = 0.2
# A track whose centre is deeper than this inside another's box is a duplicate of it, and not a neighbour (m).
DUPLICATE_DEPTH = 0.2


@dataclass(frozen=True)
class Association:
    """One row for each cluster."""

    owners: Array  # (C,): the index of its track, or NO_OWNER
    is_hit: Array  # (C,): it updates its track, or begins it. A track has one hit in a scan at most.

    def hits(self) -> tuple[Array, Array]:
        """The (N,) indices of the tracks that have a hit, and the (N,) indices of those clusters."""
        cluster_indices = np.flatnonzero(self.is_hit)
        return self.owners[cluster_indices], cluster_indices

    def representatives(self, point_counts: Array) -> tuple[Array, Array]:
        """The (N,) indices of the tracks that own a cluster, and one cluster of each: its hit, or else its largest."""
        cluster_indices = _one_cluster_per_track(self.owners, point_counts, is_preferred=self.is_hit)
        return self.owners[cluster_indices], cluster_indices

    def with_new_tracks(self, track_indices: Array, cluster_indices: Array) -> "Association":
        """The same, after these (N,) clusters have begun these (N,) tracks."""
        extended = Association(self.owners.copy(), self.is_hit.copy())
        extended.owners[cluster_indices] = track_indices
        extended.is_hit[cluster_indices] = True
        return extended


def associate(
    tracks: Tracks, is_confirmed: Array, detections: Detections, settings: AssociationSettings
) -> Association:
    """Apply the rules at the top of this file to predicted tracks. `is_confirmed` is (T,)."""
    track_boxes = tracks.boxes()
    owners = np.full(len(detections), NO_OWNER)

    matched_tracks, matched_clusters = _match_objects(tracks, track_boxes, detections, settings)
    owners[matched_clusters] = matched_tracks
    is_matched = owners != NO_OWNER

    hosts, fragments = _find_fragments(track_boxes, is_confirmed, detections, is_matched, settings)
    is_claimed = ~_is_newcomer(tracks, hosts, detections, fragments, matched_tracks, settings)
    owners[fragments[is_claimed]] = hosts[is_claimed]

    candidates = _one_cluster_per_track(owners, detections.point_counts, is_preferred=is_matched)
    candidates = candidates[detections.is_object[candidates]]
    candidates = candidates[~_is_sliver(tracks, track_boxes, owners, detections, candidates, settings)]
    candidates = candidates[~_is_merged(track_boxes, is_confirmed, owners, detections, candidates, settings)]

    is_hit = np.zeros(len(detections), bool)
    is_hit[candidates] = True
    return Association(owners, is_hit)


def positions_in_footprints(positions: Array, boxes: Array, slack: Array | float = 0.0) -> tuple[Array, Array]:
    """Pairs of indices: of (N, 3) positions, and of the (B, 7) boxes whose footprints hold them, with (N,) slack."""
    position_indices, box_indices = near_pairs(positions[:, XY], boxes[:, XY], MAX_HALF_LENGTH, NEAREST_BOXES)
    distances = distance_outside_footprint(boxes[box_indices], positions[position_indices])
    is_inside = distances < np.broadcast_to(slack, len(positions))[position_indices]
    return position_indices[is_inside], box_indices[is_inside]


def _match_objects(
    tracks: Tracks, track_boxes: Array, detections: Detections, settings: AssociationSettings
) -> tuple[Array, Array]:
    """The indices of the matched tracks, and of their clusters. Declined clusters take no part."""
    objects = np.flatnonzero(detections.is_object)
    track_indices, object_indices = match(
        track_boxes, tracks.covariances[:, XY, XY], detections.boxes[objects], detections.margins[objects], settings
    )
    return track_indices, objects[object_indices]


def _find_fragments(
    track_boxes: Array, is_confirmed: Array, detections: Detections, is_matched: Array, settings: AssociationSettings
) -> tuple[Array, Array]:
    """Pairs of indices: of confirmed tracks, and of the unmatched clusters that lie mostly inside their boxes."""
    confirmed = np.flatnonzero(is_confirmed)
    unmatched = np.flatnonzero(~is_matched & ~detections.is_too_large)

    # Testing the centres first spares most clusters the test of every point.
    low, high = detections.clusters.bounds
    centres = (low + high)[unmatched] / 2
    slack = CENTRE_SLACK * detections.extents[unmatched]
    centre_indices, box_indices = positions_in_footprints(centres, track_boxes[confirmed], slack)
    hosts = confirmed[box_indices]
    fragments = unmatched[centre_indices]

    is_inside = _share_inside(detections.clusters.take(fragments), track_boxes[hosts]) > settings.min_share_inside
    return hosts[is_inside], fragments[is_inside]


def _share_inside(clusters: Clusters, boxes: Array) -> Array:
    """(N,): the share of each cluster's points that are in or near its own of (N, 7) boxes."""
    local = clusters.in_boxes(boxes)
    limits = INSIDE_PADDING + INSIDE_SIZE_SHARE * boxes[:, SIZE].T
    is_inside = np.asarray((np.abs(local.xyz) < local.per_point(limits)).all(axis=0))
    return np.asarray(local.keep_points(is_inside).counts / local.counts)


def _is_newcomer(
    tracks: Tracks,
    hosts: Array,
    detections: Detections,
    fragments: Array,
    matched_tracks: Array,
    settings: AssociationSettings,
) -> Array:
    """(N,): which fragments are clearly a pedestrian or a cyclist, in the box of a vehicle that has gone missing."""
    is_person = detections.probabilities[fragments, PEDESTRIAN:].sum(axis=1) > settings.newcomer_probability
    is_host_missing = ~np.isin(hosts, matched_tracks)
    return np.asarray(is_person & tracks.is_vehicle[hosts] & is_host_missing)


def _is_sliver(
    tracks: Tracks,
    track_boxes: Array,
    owners: Array,
    detections: Detections,
    candidates: Array,
    settings: AssociationSettings,
) -> Array:
    """(N,): which candidates are too small a part to measure. A sliver of a hidden car may look like a whole person."""
    track_indices = owners[candidates]
    is_short = detections.boxes[candidates, LENGTH] <= settings.min_length_ratio * track_boxes[track_indices, LENGTH]
    is_other_class = detections.class_ids[candidates] != tracks.class_ids[track_indices]
    return np.asarray(is_short & is_other_class)


def _is_merged(
    track_boxes: Array,
    is_confirmed: Array,
    owners: Array,
    detections: Detections,
    candidates: Array,
    settings: AssociationSettings,
) -> Array:
    """(N,): which candidates also cover a missing track. Two objects that pass closely are segmented as one cluster."""
    is_missing = is_confirmed.copy()
    is_missing[owners[owners != NO_OWNER]] = False
    missing_boxes = track_boxes[is_missing]
    owner_boxes = track_boxes[owners[candidates]]

    # From here on there is one row for each pair of a candidate and a missing track near it.
    candidate_indices, missing_indices = near_pairs(
        owner_boxes[:, XY], missing_boxes[:, XY], MAX_HALF_LENGTH, settings.candidates
    )
    owner_boxes = owner_boxes[candidate_indices]
    missing_boxes = missing_boxes[missing_indices]

    # These are in the frame of the owner's box.
    half_sizes = owner_boxes[:, SIZE] / 2
    margins = face_margins(detections.clusters.take(candidates[candidate_indices]), owner_boxes)
    points_low = margins[:, NEGATIVE_FACES] - half_sizes
    points_high = half_sizes - margins[:, POSITIVE_FACES]
    missing_centres = to_box(missing_boxes[:, CENTRE], owner_boxes)
    is_covered = ((missing_centres > points_low) & (missing_centres < points_high))[:, XY].all(axis=1)
    is_neighbour = (np.abs(missing_centres) > half_sizes - DUPLICATE_DEPTH)[:, XY].any(axis=1)

    # A person hardly changes a car's box, and a person's cluster cannot hold a car.
    log_area_ratios = np.log(missing_boxes[:, FOOTPRINT] / owner_boxes[:, FOOTPRINT]).sum(axis=1)
    is_similar_size = np.abs(log_area_ratios) < np.log(settings.max_merged_area_ratio)

    is_merged = np.zeros(len(candidates), bool)
    is_merged[candidate_indices[is_covered & is_neighbour & is_similar_size]] = True
    return is_merged


def _one_cluster_per_track(owners: Array, point_counts: Array, is_preferred: Array) -> Array:
    """The ascending indices of one cluster for each track that owns any: a preferred one, or else its largest."""
    owned = np.flatnonzero(owners != NO_OWNER)
    best_first = owned[np.lexsort((-point_counts[owned], ~is_preferred[owned]))]
    _, first_of_each_track = np.unique(owners[best_first], return_index=True)
    return np.sort(best_first[first_of_each_track])
