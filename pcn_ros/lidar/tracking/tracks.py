"""What is believed of each tracked object: its box and motion, its class, its heading, its shape and its points."""

from dataclasses import dataclass

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.geometry import Array, wrap_angle
from pcn_ros.lidar.tracking import accumulation as memory
from pcn_ros.lidar.tracking import kalman as box_filter
from pcn_ros.lidar.tracking.ego_motion import Motion
from pcn_ros.lidar.tracking.kalman import BOX, PLACE, SIZE, STATE, VELOCITY, YAW

# Votes fade by this at each sighting. A class or a heading gives way only to one with this many times its votes;
# a wrong axis spoils the box, so that gives way sooner.
FADE, MAJORITY, AXIS_MAJORITY, AMPLE_POINTS = 0.95, 4.0, 1.3, 200
# A new object's speed over the ground, along and across its heading, as standard deviations in m/s.
SPEEDS, WALKING_SPEED, UNKNOWN_SPEED = (12.0, 2.5), 1.5, 6.0
# Added to the variances of a box when its class changes, in square metres.
DOUBT = 1.0
PEDESTRIAN = CLASSES.index("pedestrian")
# For a box that is some quarter turns from a track: which of its six faces is each of the track's.
FACES_TURNED = np.array([[0, 1, 2, 3, 4, 5], [4, 0, 2, 1, 3, 5], [3, 4, 2, 0, 1, 5], [1, 3, 2, 4, 0, 5]])


@dataclass(frozen=True)
class Sightings:
    boxes: Array
    margins: Array  # from the points to each face
    counts: Array

    def __getitem__(self, rows: Array | slice) -> "Sightings":
        return Sightings(self.boxes[rows], self.margins[rows], self.counts[rows])

    @property
    def yaw_error(self) -> Array:
        """A round footprint, or few points, say little of the heading."""
        round_footprint = self.boxes[:, 3] < 1.5 * self.boxes[:, 4]
        return np.asarray((0.015 + 0.4 / np.sqrt(self.counts)) * np.where(round_footprint, 4, 1))


def no_tracks(points: int) -> Array:
    """The table has one row for each track."""
    layout = [
        ("id", "i4"),
        ("class_id", "i4"),
        ("sightings", "i8"),
        ("unseen", "f8"),  # seconds since the last sighting
        ("state", "f8", STATE),
        ("spread", "f8", (STATE, STATE)),
        ("class_votes", "f8", len(CLASSES)),
        ("heading_votes", "f8", 4),  # for each number of quarter turns from its yaw
        ("best_count", "f8"),  # the points of its best sighting, fading
        ("shape", "f4", (3, points)),
        ("memory", "f4", (memory.CELLS, 3)),
    ]
    return np.zeros(0, layout)


def begin(kind: np.dtype, ids: Array, seen: Sightings, class_ids: Array, drift: complex) -> Array:
    new = np.zeros(len(ids), kind)
    new["id"], new["class_id"], new["sightings"], new["memory"] = ids, class_ids, 1, np.nan
    new["state"], new["spread"] = box_filter.start(seen.boxes, seen.margins, seen.yaw_error)
    new["state"][:, VELOCITY], new["heading_votes"][:, 0] = (drift.real, drift.imag), _weight(seen.counts)
    return new


def predict(tracks: Array, seconds: float, motion: Motion) -> None:
    if not seconds:
        # With no time between scans, there is no telling how far anything has gone.
        tracks["spread"][:, (0, 1, 2, YAW), (0, 1, 2, YAW)] += (1, 1, 0.01, 0.01)
        return
    # What has been seen once is taken to stand still, give or take the speed of its kind.
    new = np.flatnonzero(tracks["sightings"] == 1)
    drift, yaw = motion.shift / seconds * np.exp(-1j * motion.turn), tracks["state"][new, YAW]
    axes = np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]]).transpose(2, 0, 1)
    speeds = np.where(tracks["class_id"][new, None] == PEDESTRIAN, WALKING_SPEED, SPEEDS)
    variances = np.square(speeds) + (0 if motion.known else UNKNOWN_SPEED**2)
    tracks["state"][new, VELOCITY] = drift.real, drift.imag
    tracks["spread"][new, VELOCITY, VELOCITY] = axes * variances[:, None] @ axes.transpose(0, 2, 1)
    sway = 0.001 if motion.known else 0.1 * seconds
    tracks["state"], tracks["spread"] = box_filter.predict(
        tracks["state"], tracks["spread"], seconds, motion.turn, sway
    )


def correct(tracks: Array, rows: Array, seen: Sightings) -> None:
    quarters = np.rint(wrap_angle(seen.boxes[:, 6] - tracks["state"][rows, YAW]) / (np.pi / 2)).astype(np.intp) % 4
    squared, crossed = seen.boxes.copy(), quarters % 2 == 1
    squared[:, 6] -= quarters * (np.pi / 2)
    squared[crossed, 3:5] = seen.boxes[crossed, 4:2:-1]
    margins = np.take_along_axis(seen.margins, FACES_TURNED[quarters], axis=1)
    tracks["state"][rows], tracks["spread"][rows] = box_filter.update(
        tracks["state"][rows], tracks["spread"][rows], squared, margins, seen.yaw_error
    )
    votes = FADE * tracks["heading_votes"][rows] + _weight(seen.counts)[:, None] * np.eye(4)[quarters]
    tracks["heading_votes"][rows], tracks["unseen"][rows] = votes, 0
    tracks["sightings"][rows] += 1
    crossed &= votes[:, 1::2].sum(axis=1) > AXIS_MAJORITY * votes[:, ::2].sum(axis=1)
    for each in np.flatnonzero(crossed | (quarters == 2) & (votes[:, 2] > MAJORITY * votes[:, 0])):
        _turn_round(tracks[rows[each]], quarters[each], seen[each : each + 1])


def vote(tracks: Array, rows: Array, probabilities: Array, counts: Array, shown: Array) -> None:
    """`shown`: how much of its object each cluster is, from 0 to 1."""
    votes = FADE * tracks["class_votes"][rows] + (shown * _weight(counts))[:, None] * probabilities
    tracks["class_votes"][rows] = votes
    outvoted = votes[:, 1:].max(axis=1) > MAJORITY * votes[np.arange(len(rows)), tracks["class_id"][rows]]
    tracks["class_id"][rows[outvoted]] = votes[outvoted, 1:].argmax(axis=1) + 1
    tracks["best_count"][rows[outvoted]] = 1
    # What was guessed of its box followed from the old class.
    tracks["spread"][rows[outvoted], :6, :6] += DOUBT * np.eye(6)


def reshape(tracks: Array, rows: Array, seen: Sightings, class_ids: Array, shapes: Array) -> None:
    """A track takes the shape of a sighting that agrees with it, unless it has had a much better one."""
    best = FADE * tracks["best_count"][rows]
    agrees = (class_ids == tracks["class_id"][rows]) & (np.cos(seen.boxes[:, 6] - tracks["state"][rows, YAW]) > 0.7)
    taken = (agrees & (seen.counts > best / 2)) | (best == 0)
    tracks["shape"][rows[taken]] = shapes[taken]
    tracks["best_count"][rows] = np.maximum(best, taken * seen.counts)


def boxes_of(tracks: Array) -> Array:
    boxes = tracks["state"][:, BOX].copy()
    boxes[:, YAW], boxes[:, SIZE] = wrap_angle(boxes[:, YAW]), boxes[:, SIZE].clip(0.1)
    return boxes


def velocities_of(tracks: Array, turn_rate: float) -> Array:
    """How fast each centre moves in the sensor's frame, in which the scene turns at this rate."""
    states = tracks["state"]
    return np.pad(states[:, VELOCITY] + turn_rate * states[:, PLACE][:, ::-1] * (-1, 1), ((0, 0), (0, 1)))


def _turn_round(track: Array, quarters: int, seen: Sightings) -> None:
    track["heading_votes"], track["memory"] = np.roll(track["heading_votes"], -quarters), np.nan
    track["best_count"] = 0
    if quarters == 2:
        track["state"][YAW] += np.pi
        return
    (state,), (spread,) = box_filter.start(seen.boxes, seen.margins, seen.yaw_error)
    spread[VELOCITY, VELOCITY] = track["spread"][VELOCITY, VELOCITY]
    track["state"][BOX], track["spread"] = state[BOX], spread


def _weight(counts: Array) -> Array:
    return np.minimum(counts / AMPLE_POINTS, 1)
