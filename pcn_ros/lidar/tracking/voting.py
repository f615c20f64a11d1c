"""Keep a track's heading, class and shape steady, though single detections get them wrong.

Each function changes the tracks in place. It takes (N,) `track_indices`, and the (N,) `cluster_indices` of the
detections that vote, one for each of those tracks.
"""

import numpy as np

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array
from pcn_ros.lidar.tracking import kalman
from pcn_ros.lidar.tracking.config import KalmanSettings, TrackerSettings, VotingSettings
from pcn_ros.lidar.tracking.detections import Detections
from pcn_ros.lidar.tracking.kalman import BOX, VELOCITY, YAW, Measurements
from pcn_ros.lidar.tracking.tracks import Tracks

# The columns of `Tracks.heading_votes`: quarter turns from the track's yaw.
FORWARD, LEFTWARD, BACKWARD, RIGHTWARD = range(4)
FIRST_OBJECT_CLASS = DECLINED + 1
# A detection gives a track its shape only if the cosine between their headings is over this: about 45 degrees.
MIN_HEADING_COSINE = 0.7
# It must also have over this share of the points that the track's best detection had.
MIN_SHAPE_SCORE_RATIO = 0.5
# After a change of class, the next detection that agrees beats this score. One that disagrees would need a score of 0.
OUTDATED_SHAPE_SCORE = 1


def vote_weights(point_counts: Array, settings: VotingSettings) -> Array:
    """(N,): the weight of each cluster's vote, from 0 to 1."""
    return np.minimum(point_counts / settings.full_weight_points, 1)


def vote_on_heading(
    tracks: Tracks,
    track_indices: Array,
    detections: Detections,
    cluster_indices: Array,
    quarter_turns: Array,
    settings: TrackerSettings,
) -> None:
    """Each detection votes for the heading that is its (N,) `quarter_turns` from the track's. Outvoted tracks turn."""
    voting = settings.voting
    votes = voting.decay * tracks.heading_votes[track_indices]
    votes[np.arange(len(votes)), quarter_turns] += vote_weights(detections.point_counts[cluster_indices], voting)
    tracks.heading_votes[track_indices] = votes

    reverses = (quarter_turns == BACKWARD) & (votes[:, BACKWARD] > voting.majority * votes[:, FORWARD])
    if reverses.any():
        tracks.states[track_indices[reverses], YAW] += np.pi

    lengthwise_votes = votes[:, FORWARD] + votes[:, BACKWARD]
    sideways_votes = votes[:, LEFTWARD] + votes[:, RIGHTWARD]
    is_sideways = (quarter_turns == LEFTWARD) | (quarter_turns == RIGHTWARD)
    swaps_axes = is_sideways & (sideways_votes > voting.axis_majority * lengthwise_votes)
    if swaps_axes.any():
        measurements = detections.measurements(cluster_indices[swaps_axes])
        _restart_boxes(tracks, track_indices[swaps_axes], measurements, settings.kalman)

    turns = reverses | swaps_axes
    _follow_turns(tracks, track_indices[turns], quarter_turns[turns])


def face_forwards(tracks: Tracks, is_fast: Array, is_backwards: Array) -> None:
    """Let motion overrule the detections. Of the tracks that (T,) `is_fast` marks, `is_backwards` ones turn round."""
    backwards = np.flatnonzero(is_backwards)
    tracks.states[backwards, YAW] += np.pi
    _follow_turns(tracks, backwards, np.full(len(backwards), BACKWARD))
    # The heading then lasts when the object stops.
    tracks.heading_votes[is_fast, FORWARD] += tracks.heading_votes[is_fast, BACKWARD]
    tracks.heading_votes[is_fast, BACKWARD] = 0


def _follow_turns(tracks: Tracks, indices: Array, quarter_turns: Array) -> None:
    for index, turn in zip(indices, quarter_turns, strict=True):
        tracks.heading_votes[index] = np.roll(tracks.heading_votes[index], -turn)
        # Its points and its shape were stored along the old axes.
        tracks.voxel_grids[index] = np.nan
        tracks.shape_scores[index] = 0


def vote_on_class(
    tracks: Tracks,
    track_indices: Array,
    detections: Detections,
    cluster_indices: Array,
    visible_shares: Array,
    settings: VotingSettings,
) -> None:
    """Each detection votes with its class probabilities. (N,) `visible_shares`: how much of its object it shows.

    Votes for DECLINED are counted, and can keep a track from being published, but never become its class.
    """
    weights = visible_shares * vote_weights(detections.point_counts[cluster_indices], settings)
    weights[~detections.is_classified[cluster_indices]] = 0
    new_votes = weights[:, None] * detections.probabilities[cluster_indices]
    votes = settings.decay * tracks.class_votes[track_indices] + new_votes
    tracks.class_votes[track_indices] = votes

    object_votes = votes[:, FIRST_OBJECT_CLASS:]
    current_class_votes = votes[np.arange(len(votes)), tracks.class_ids[track_indices]]
    is_outvoted = object_votes.max(axis=1) > settings.majority * current_class_votes
    outvoted = track_indices[is_outvoted]
    tracks.class_ids[outvoted] = FIRST_OBJECT_CLASS + object_votes[is_outvoted].argmax(axis=1)
    # The shape, and the guessed part of the centre and size, followed from the old class.
    tracks.shape_scores[outvoted] = OUTDATED_SHAPE_SCORE
    tracks.covariances[outvoted, :YAW, :YAW] += settings.class_change_variance * np.eye(YAW)


def choose_shape(
    tracks: Tracks, track_indices: Array, detections: Detections, cluster_indices: Array, settings: VotingSettings
) -> None:
    """A track takes the shape of a detection with its class and heading, unless it has had a much denser one lately."""
    scores = settings.decay * tracks.shape_scores[track_indices]
    point_counts = detections.point_counts[cluster_indices]
    yaw_differences = detections.boxes[cluster_indices, YAW] - tracks.states[track_indices, YAW]

    has_no_shape = scores == 0
    is_same_class = detections.class_ids[cluster_indices] == tracks.class_ids[track_indices]
    is_same_heading = np.cos(yaw_differences) > MIN_HEADING_COSINE
    is_dense_enough = point_counts > MIN_SHAPE_SCORE_RATIO * scores
    takes_shape = has_no_shape | (is_same_class & is_same_heading & is_dense_enough)

    tracks.shapes[track_indices[takes_shape]] = detections.shapes(cluster_indices[takes_shape])
    tracks.shape_scores[track_indices] = np.where(takes_shape, np.maximum(scores, point_counts), scores)


def _restart_boxes(tracks: Tracks, indices: Array, measurements: Measurements, settings: KalmanSettings) -> None:
    """Start the boxes of these tracks again from their measurements. They keep their velocities."""
    states, covariances = kalman.initiate(measurements, settings)
    covariances[:, VELOCITY, VELOCITY] = tracks.covariances[indices, VELOCITY, VELOCITY]
    tracks.states[indices, BOX] = states[:, BOX]
    tracks.covariances[indices] = covariances
