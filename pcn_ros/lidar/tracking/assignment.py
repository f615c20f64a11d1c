"""Match predicted boxes to detected ones, one to one: global nearest neighbour assignment with gating.

Each track is compared only with its nearest detections, so the work grows linearly with the number of objects.
"""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from pcn_ros.geometry import Array
from pcn_ros.lidar.neighbours import near_pairs
from pcn_ros.lidar.tracking.config import AssociationSettings
from pcn_ros.lidar.tracking.kalman import FOOTPRINT, FRONT, REAR, WIDTH, XY, YAW

# The standard deviation of a detected centre, in every direction, is the sum of these terms.
CENTRE_STD = 0.08  # m
CENTRE_STD_PER_WIDTH = 0.05
CENTRE_STD_PER_WIDTH_ERROR = 0.3
CENTRE_STD_PER_SWING = 0.5
# Along the detection's heading there is a further error, with the sum of these as its standard deviation.
LENGTHWISE_STD_PER_UNSEEN_LENGTH = 0.2
LENGTHWISE_STD_PER_LENGTH_ERROR = 0.4
# A pair whose innovation has a larger standard deviation pays for that, so that a precise track wins a tie (m).
REFERENCE_STD = 0.2


def match(
    track_boxes: Array, track_covariances: Array, boxes: Array, margins: Array, settings: AssociationSettings
) -> tuple[Array, Array]:
    """The (M,) indices of the matched tracks, and the (M,) indices of their detections.

    The tracks have (T, 7) boxes, whose x and y have (T, 2, 2) covariances. The detections have (D, 7) `boxes` and
    (D, 6) `margins`.
    """
    track_indices, detection_indices = near_pairs(track_boxes[:, XY], boxes[:, XY], np.inf, settings.candidates)
    costs = match_costs(
        track_boxes[track_indices],
        track_covariances[track_indices],
        boxes[detection_indices],
        margins[detection_indices],
        settings,
    )
    is_in_gate = costs < settings.gate
    return _solve_assignment(
        track_indices[is_in_gate],
        detection_indices[is_in_gate],
        costs[is_in_gate],
        track_count=len(track_boxes),
        detection_count=len(boxes),
        unmatched_cost=settings.gate,
    )


def match_costs(
    track_boxes: Array, track_covariances: Array, boxes: Array, margins: Array, settings: AssociationSettings
) -> Array:
    """(N,): the cost of N pairs of a track and a detection. The arguments are those of `match`, with N rows each."""
    # Sorted into the short and the long side, since a detection may have length and width swapped.
    track_sides = np.sort(track_boxes[:, FOOTPRINT], axis=1)
    detected_sides = np.sort(boxes[:, FOOTPRINT], axis=1)
    width_errors, length_errors = np.abs(track_sides - detected_sides).T

    # A box with a wrong size or yaw has a wrong centre too.
    elongations = track_sides[:, 1] - track_sides[:, 0]
    swings = np.abs(np.sin(boxes[:, YAW] - track_boxes[:, YAW])) * elongations
    centre_std = (
        CENTRE_STD_PER_SWING * swings
        + CENTRE_STD_PER_WIDTH_ERROR * width_errors
        + CENTRE_STD
        + CENTRE_STD_PER_WIDTH * boxes[:, WIDTH]
    )
    unseen_lengths = margins[:, REAR] + margins[:, FRONT]
    lengthwise_std = LENGTHWISE_STD_PER_UNSEEN_LENGTH * unseen_lengths + LENGTHWISE_STD_PER_LENGTH_ERROR * length_errors
    headings = np.stack([np.cos(boxes[:, YAW]), np.sin(boxes[:, YAW])], axis=1)
    centre_noise = np.square(centre_std)[:, None, None] * np.eye(2)
    lengthwise_noise = np.square(lengthwise_std)[:, None, None] * headings[:, :, None] * headings[:, None]

    innovations = boxes[:, XY] - track_boxes[:, XY]
    innovation_covariances = track_covariances + centre_noise + lengthwise_noise
    squared_mahalanobis = innovations[:, None] @ np.linalg.solve(innovation_covariances, innovations[..., None])
    size_costs = np.square(np.log(track_sides / detected_sides) / settings.log_size_std).sum(axis=1)
    uncertainty_costs = np.log(np.linalg.det(innovation_covariances) / REFERENCE_STD**4).clip(0) / 2
    return np.asarray(squared_mahalanobis[:, 0, 0] + size_costs + uncertainty_costs)


def _solve_assignment(
    track_indices: Array,
    detection_indices: Array,
    costs: Array,
    track_count: int,
    detection_count: int,
    unmatched_cost: float,
) -> tuple[Array, Array]:
    """Of (N,) candidate pairs, the one-to-one choice of least total cost: its tracks, and their detections."""
    # The solver matches every row, so each track gets a dummy column that stands for no match.
    all_tracks = np.arange(track_count)
    rows = np.append(track_indices, all_tracks)
    columns = np.append(detection_indices, detection_count + all_tracks)
    # The solver would take a cost of zero for a missing pair.
    weights = 1 + np.append(costs, np.full(track_count, unmatched_cost))
    cost_matrix = csr_matrix((weights, (rows, columns)), (track_count, detection_count + track_count))

    matched_rows, matched_columns = min_weight_full_bipartite_matching(cost_matrix)
    is_detection = matched_columns < detection_count
    return matched_rows[is_detection], matched_columns[is_detection]
