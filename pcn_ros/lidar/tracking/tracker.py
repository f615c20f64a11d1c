"""Track objects from scan to scan, with or without odometry. The figures below are the defaults of `LifecycleSettings`.

Terms
    A *detection* is a cluster with the class and box that the networks gave it. It is *declined* if its probability of
    being an object is under the *threshold*, which comes with the model. Association decides which track *owns* each
    cluster. A *hit* is an owned detection that updates its track. A declined one is no hit, nor is a small piece of the
    object, nor a cluster that holds two objects. A track that gets no hit in a scan is *coasting*, even if it owns
    clusters. It is *tentative* until it has 3 hits, which need not be consecutive, and *confirmed* from then on.

A track begins (`_spawn`) from each cluster for which all of these hold
    1. It is not declined.
    2. No track owns it.
    3. Its *objectness* reaches the threshold too. That is its probability of being an object, averaged with the
       objectness of the previous scan's cluster within 0.8 m, if there was one, after allowing for the ego motion.
    That cluster is the track's first hit. The track gets a new ID.

A track ends (`_retire`) at the start of a scan, before association, when any of these holds
    1. It has coasted too long: for over 1.5 s. For a tentative track the limit is 0.25 s, or 1.5 times the gap since
       the previous scan if that is longer. Stamps under 1 ms apart count as a gap of 0.1 s.
    2. It has only one hit, got none in the previous scan, and the ego motion is unknown.
    3. It is a duplicate: a car, van, truck or bus that got no hit in the previous scan, with its centre in the
       footprint of another track. That other track got a hit in the previous scan, and has at least as many in all.

All tracks end (`reset`) when the caller asks, and when a scan does not continue the previous one (`_transition_to`)
    1. Its `frame_id` differs.
    2. Its stamp is earlier, or over 1.05 s later.
    3. It shows another place: there is no odometry, no ego motion fits, and the nearest range has changed in over 70%
       of directions.

Being published is a separate matter (`_output`). In each scan, one of a track's clusters adds its class probabilities
to the track's *class votes*. A track, tentative or confirmed, is published in each scan in which it owns a cluster,
unless its votes put its probability of being an object under the threshold. A track that is not published lives on
until one of the rules above ends it.

A new track waits for a second look (`_admit`), unless it is *sure* or the scan is the first of its sequence. It is sure
if that probability reaches 0.97 and its cluster has 20 points. Any two hits fit some velocity, so the second look must
find it slower than 3 m/s over the ground; or else it waits for a third.
"""

from dataclasses import dataclass

import numpy as np

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array, Clusters
from pcn_ros.lidar.neighbours import near_pairs
from pcn_ros.lidar.objects import UNTRACKED, ClusterLabels, Estimates, Objects
from pcn_ros.lidar.tracking import kalman, motion
from pcn_ros.lidar.tracking.accumulation import accumulate, insert_accumulated_points
from pcn_ros.lidar.tracking.association import NO_OWNER, Association, associate, positions_in_footprints
from pcn_ros.lidar.tracking.config import TrackerSettings
from pcn_ros.lidar.tracking.detections import Detections
from pcn_ros.lidar.tracking.ego_motion import EgoMotion, SceneSignature, estimate_ego_motion, is_scene_change
from pcn_ros.lidar.tracking.kalman import CENTRE, LENGTH, VELOCITY
from pcn_ros.lidar.tracking.motion import SceneMotion
from pcn_ros.lidar.tracking.tracks import Tracks
from pcn_ros.lidar.tracking.voting import (
    FORWARD,
    choose_shape,
    face_forwards,
    vote_on_class,
    vote_on_heading,
    vote_weights,
)

NANOSECONDS_PER_SECOND = 1e9
# Stamps that are closer than this count as equal (s).
MIN_SCAN_GAP = 0.001
# However slow the sensor, a tentative track may coast for this many scan periods, so that it reaches the next scan.
MIN_COAST_PERIODS = 1.5
# Track IDs are 32-bit integers, and wrap round here.
ID_LIMIT = 2**31
# Rounding in the votes must not decline a track whose detection was exactly at the threshold.
ROUNDING_TOLERANCE = 1e-6


@dataclass(frozen=True)
class _PreviousScan:
    stamp: int
    frame: str
    pose: Array | None
    scene: SceneSignature
    objectness: Array  # (C,)


@dataclass(frozen=True)
class _Transition:
    """From the previous scan to one that continues it."""

    previous: _PreviousScan
    dt: float  # seconds between the stamps; 0 if they are equal
    period: float  # the same, but the nominal period if they are equal
    ego_motion: EgoMotion


class Tracker:
    """Gives each object a lasting ID, a steady box, class and shape, and a velocity."""

    def __init__(self, threshold: float, points: int, settings: TrackerSettings | None = None) -> None:
        """`threshold` is the least probability of being an object. `points` is the number in each generated shape."""
        self.settings = settings or TrackerSettings()
        self.next_id = 0
        self._threshold = threshold
        self._shape_points = points
        self.reset()

    def reset(self) -> None:
        """End every track. New tracks go on counting from the last ID."""
        self._tracks = Tracks.blank(0, self._shape_points)
        self._previous: _PreviousScan | None = None
        self._scene_motion = SceneMotion()
        self._has_time_advanced = False

    def continue_from(self, other: "Tracker") -> None:
        """Take over the tracks of a tracker that had other settings, or another model."""
        self.next_id = other.next_id
        self._previous = other._previous
        self._scene_motion = other._scene_motion
        self._has_time_advanced = other._has_time_advanced
        self._tracks = other._tracks
        if self._shape_points != other._shape_points:
            # These serve only until each track's next hit gives it a shape.
            kept = np.linspace(0, other._shape_points - 1, self._shape_points).astype(np.intp)
            self._tracks.shapes = self._tracks.shapes[..., kept]
            self._tracks.shape_scores[:] = 0

    def step(
        self, clusters: Clusters, estimates: Estimates, stamp: int, frame: str, pose: Array | None = None
    ) -> tuple[ClusterLabels, Objects]:
        """Track one scan, and return the clusters' labels and the objects to publish.

        `stamp` is in nanoseconds. `pose`, (4, 4), is that of the level frame in a fixed one.
        """
        detections = Detections.from_estimates(clusters, estimates)
        scene = SceneSignature.from_clusters(clusters, self.settings.ego_motion)
        transition = self._transition_to(scene, stamp, frame, pose)
        objectness = self._objectness(detections, scene, transition)

        if transition is None:
            self.reset()
        else:
            self._retire(transition)
            self._predict(transition)
        association = self._associate(detections)
        self._update(detections, association)
        association = self._spawn(detections, association, objectness)
        self._judge_motion(transition)
        self._choose_shapes_and_classes(detections, association)
        self._admit(detections, association)
        labels, objects = self._output(detections, association, objectness)

        self._accumulate(detections, association)
        self._previous = _PreviousScan(stamp, frame, pose, scene, objectness)
        return labels, objects

    def _transition_to(self, scene: SceneSignature, stamp: int, frame: str, pose: Array | None) -> _Transition | None:
        """The time and ego motion since the previous scan. None if this scan does not continue that one."""
        previous = self._previous
        if previous is None or frame != previous.frame:
            return None

        dt = (stamp - previous.stamp) / NANOSECONDS_PER_SECOND
        if dt < 0 or dt > self.settings.lifecycle.max_scan_gap:
            return None
        period = dt
        if dt < MIN_SCAN_GAP:
            dt = 0.0
            period = self.settings.lifecycle.nominal_period

        settings = self.settings.ego_motion
        if pose is not None and previous.pose is not None and dt:
            odometry = EgoMotion.from_poses(previous.pose, pose)
            if abs(odometry.translation) < settings.max_odometry_speed * dt:
                return _Transition(previous, dt, period, odometry)
        ego_motion = estimate_ego_motion(previous.scene, scene, period, self._scene_motion.yaw_rate * dt, settings)
        if not ego_motion.is_known and is_scene_change(previous.scene, scene, settings):
            return None
        return _Transition(previous, dt, period, ego_motion)

    def _objectness(self, detections: Detections, scene: SceneSignature, transition: _Transition | None) -> Array:
        """(C,): each cluster's probability of being an object, smoothed so that clutter does not flicker into one."""
        objectness = 1 - detections.probabilities[:, DECLINED]
        if transition is None:
            return objectness
        previous = transition.previous
        previous_positions = transition.ego_motion.apply(previous.scene.cluster_positions)
        indices, previous_indices = near_pairs(
            _as_xy(scene.cluster_positions), _as_xy(previous_positions), self.settings.lifecycle.objectness_radius, 1
        )
        objectness[indices] = (objectness[indices] + previous.objectness[previous_indices]) / 2
        return objectness

    def _retire(self, transition: _Transition) -> None:
        """Age the tracks, and end those to which one of the three rules applies."""
        period = transition.period
        tracks = self._tracks
        lifecycle = self.settings.lifecycle
        missed_previous_scan = tracks.time_since_update > 0
        tracks.time_since_update += period
        tracks.ages += transition.dt

        tentative_limit = max(lifecycle.max_tentative_coast_time, MIN_COAST_PERIODS * period)
        coast_limits = np.where(self._is_confirmed(), lifecycle.max_coast_time, tentative_limit)
        coasted_too_long = tracks.time_since_update > coast_limits
        # With no idea of its velocity, such a track could be matched with any of its neighbours.
        missed_second_hit = missed_previous_scan & (tracks.hits == 1) & (not transition.ego_motion.is_known)
        is_duplicate = _is_duplicate(tracks, missed_previous_scan)

        ends = coasted_too_long | missed_second_hit | is_duplicate
        self._tracks = tracks.select(~ends)

    def _predict(self, transition: _Transition) -> None:
        """Move the tracks to where they should be in this scan."""
        dt = transition.dt
        ego_motion = transition.ego_motion
        if ego_motion.is_odometry and self._scene_motion.is_known:
            self._tracks.accelerate(ego_motion.static_velocity(dt) - self._scene_motion.velocity)
        self._tracks.predict(dt, ego_motion, self.settings.kalman)
        motion.carry_over(self._tracks, ego_motion)
        if dt > 0:
            self._scene_motion = SceneMotion.of(ego_motion, dt)
            self._has_time_advanced = True

    def _associate(self, detections: Detections) -> Association:
        """Find each cluster's owner, and each track's hit."""
        return associate(self._tracks, self._is_confirmed(), detections, self.settings.association)

    def _update(self, detections: Detections, association: Association) -> None:
        """Correct the box, velocity and heading of each track that has a hit. The others coast."""
        track_indices, cluster_indices = association.hits()
        measurements = detections.measurements(cluster_indices)
        quarter_turns = self._tracks.update(track_indices, measurements, self.settings.kalman)
        vote_on_heading(self._tracks, track_indices, detections, cluster_indices, quarter_turns, self.settings)

    def _spawn(self, detections: Detections, association: Association, objectness: Array) -> Association:
        """Begin a track from each cluster that meets the three conditions. Returns the association with them added."""
        begins = detections.is_object & (association.owners == NO_OWNER) & (objectness >= self._threshold)
        cluster_indices = np.flatnonzero(begins)
        count = len(cluster_indices)
        if count == 0:
            return association

        new = Tracks.blank(count, self._shape_points)
        new.ids[:] = (self.next_id + np.arange(count)) % ID_LIMIT
        new.hits[:] = 1
        new.class_ids[:] = detections.class_ids[cluster_indices]
        new.heading_votes[:, FORWARD] = vote_weights(detections.point_counts[cluster_indices], self.settings.voting)
        new.states, new.covariances = kalman.initiate(detections.measurements(cluster_indices), self.settings.kalman)
        # Until its second hit, the best guess is that it stands still on the ground.
        new.states[:, VELOCITY] = self._scene_motion.velocity.real, self._scene_motion.velocity.imag

        track_indices = len(self._tracks) + np.arange(count)
        self._tracks = self._tracks.extended(new)
        self.next_id += count
        return association.with_new_tracks(track_indices, cluster_indices)

    def _judge_motion(self, transition: _Transition | None) -> None:
        """Decide which tracks stand still, turn those that would drive backwards, and steady the boxes."""
        tracks = self._tracks
        settings = self.settings.motion
        period = transition.period if transition else self.settings.lifecycle.nominal_period
        motion.judge_stillness(tracks, self._scene_motion, period, settings)
        face_forwards(tracks, *motion.goes_backwards(tracks, self._scene_motion, settings))
        motion.settle_boxes(tracks, self._scene_motion, period, settings)

    def _choose_shapes_and_classes(self, detections: Detections, association: Association) -> None:
        """Hits offer their shapes. Then one cluster of each track votes on its class: a hit fully, a piece less."""
        track_indices, cluster_indices = association.hits()
        choose_shape(self._tracks, track_indices, detections, cluster_indices, self.settings.voting)

        track_indices, cluster_indices = association.representatives(detections.point_counts)
        length_shares = detections.extents[cluster_indices] / self._tracks.boxes()[track_indices, LENGTH]
        visible_shares = np.where(association.is_hit[cluster_indices], 1, length_shares.clip(max=1) ** 2)
        vote_on_class(self._tracks, track_indices, detections, cluster_indices, visible_shares, self.settings.voting)

    def _admit(self, detections: Detections, association: Association) -> None:
        """Decide which new tracks have been seen well enough, or often enough, to be published."""
        tracks = self._tracks
        lifecycle = self.settings.lifecycle
        track_indices, cluster_indices = association.hits()
        votes = tracks.class_votes[track_indices]
        is_sure = 1 - votes[:, DECLINED] / votes.sum(axis=1) >= lifecycle.sure_objectness
        is_sure &= detections.point_counts[cluster_indices] >= lifecycle.sure_points
        is_slow = motion.ground_speeds(tracks, self._scene_motion) < lifecycle.max_second_look_speed
        tracks.is_admitted[track_indices[is_sure]] = True
        tracks.is_admitted |= self._is_confirmed() | ((tracks.hits > 1) & is_slow)

    def _output(
        self, detections: Detections, association: Association, objectness: Array
    ) -> tuple[ClusterLabels, Objects]:
        """Every cluster's label, and one object for each track that is published."""
        tracks = self._tracks
        labels = self._label_clusters(association, objectness)
        track_indices, cluster_indices = association.representatives(detections.point_counts)
        is_published = labels.class_ids[cluster_indices] != DECLINED
        published = track_indices[is_published]

        velocities, ground_velocities = motion.velocities(tracks, self._scene_motion, self.settings.motion)
        has_only_equal_stamps = self._previous is not None and not self._has_time_advanced
        if has_only_equal_stamps:
            velocities[:] = np.nan
        velocity_covariances = tracks.velocity_covariances()
        velocity_covariances[(tracks.hits == 1) | has_only_equal_stamps] = np.nan
        shapes = tracks.shapes[published]
        insert_accumulated_points(shapes, tracks.voxel_grids[published])
        return labels, Objects(
            cluster_indices=cluster_indices[is_published],
            boxes=tracks.steady_boxes[published],
            shapes=shapes,
            velocities=velocities[published],
            ground_velocities=ground_velocities[published],
            ages=tracks.ages[published],
            covariances=tracks.pose_covariances()[published],
            velocity_covariances=velocity_covariances[published],
        )

    def _label_clusters(self, association: Association, objectness: Array) -> ClusterLabels:
        """A cluster gets its owner's ID and class, if the owner is likely to be an object. Others are declined."""
        owned = np.flatnonzero(association.owners != NO_OWNER)
        votes = self._tracks.class_votes[association.owners[owned]]
        probabilities = votes / votes.sum(axis=1, keepdims=True)
        is_object = 1 - probabilities[:, DECLINED] >= self._threshold - ROUNDING_TOLERANCE
        if self._previous is not None:
            is_object &= self._tracks.is_admitted[association.owners[owned]]
        labelled = owned[is_object]
        owners = association.owners[labelled]

        track_ids = np.full(len(objectness), UNTRACKED)
        track_ids[labelled] = self._tracks.ids[owners]
        class_ids = np.full(len(objectness), DECLINED)
        class_ids[labelled] = self._tracks.class_ids[owners]
        # The confidence is the probability of the given class, which may be DECLINED.
        confidence = 1 - objectness
        confidence[owned] = probabilities[np.arange(len(owned)), class_ids[owned]]
        return ClusterLabels(track_ids, class_ids, confidence)

    def _accumulate(self, detections: Detections, association: Association) -> None:
        """Store the points of the hits for later scans. This follows the output, which must not repeat them."""
        track_indices, cluster_indices = association.hits()
        boxes = self._tracks.boxes()[track_indices]
        accumulate(self._tracks.voxel_grids, track_indices, detections.clusters.take(cluster_indices), boxes)

    def _is_confirmed(self) -> Array:
        """(T,): which tracks have enough hits."""
        return self._tracks.hits >= self.settings.lifecycle.hits_to_confirm


def _is_duplicate(tracks: Tracks, missed_previous_scan: Array) -> Array:
    """(T,): the coasting vehicles whose centres lie in the footprint of an updated track with at least as many hits."""
    boxes = tracks.boxes()
    coasting = np.flatnonzero(missed_previous_scan & tracks.is_vehicle)
    updated = np.flatnonzero(~missed_previous_scan)
    centre_indices, box_indices = positions_in_footprints(boxes[coasting, CENTRE], boxes[updated])
    inner = coasting[centre_indices]
    outer = updated[box_indices]

    is_duplicate = np.zeros(len(tracks), bool)
    is_duplicate[inner[tracks.hits[inner] <= tracks.hits[outer]]] = True
    return is_duplicate


def _as_xy(positions: Array) -> Array:
    """(N,) complex positions as (N, 2) real ones."""
    return np.column_stack([positions.real, positions.imag])
