"""The tracker's state, with one row for each track, and the Kalman filter's steps on it."""

from dataclasses import dataclass, fields

import numpy as np

from pcn_ros.classes import CLASSES
from pcn_ros.geometry import Array, wrap_angle
from pcn_ros.lidar.tracking import kalman
from pcn_ros.lidar.tracking.accumulation import empty_grids
from pcn_ros.lidar.tracking.config import KalmanSettings
from pcn_ros.lidar.tracking.ego_motion import EgoMotion
from pcn_ros.lidar.tracking.kalman import BOX, LENGTH, SIZE, STATE_DIM, VELOCITY, WIDTH, XY, YAW, Measurements, X, Y, Z

# The classes before this one are vehicles. It and those after it are pedestrians and cyclists.
PEDESTRIAN = CLASSES.index("pedestrian")
# The filter may shrink a size to zero or below. A track's box is never smaller than this (m).
MIN_BOX_SIZE = 0.1
# Added to the variances of x, y, z (m^2) and yaw (rad^2) in place of a prediction, when two stamps are equal.
EQUAL_STAMP_VARIANCES = (1, 1, 0.01, 0.01)
# The filter takes objects to be upright and to keep their height. The standard deviations of that, in rad and m/s.
TILT_STD = 0.03
VERTICAL_SPEED_STD = 0.2
# Row k is for a box that is turned by k quarter turns from a track. It lists the box's face at each face of the track.
FACES_AFTER_QUARTER_TURNS = np.array([[0, 1, 2, 3, 4, 5], [4, 0, 2, 1, 3, 5], [3, 4, 2, 0, 1, 5], [1, 3, 2, 4, 0, 5]])


@dataclass
class Tracks:
    """One row for each track. A track's index changes when others end, and its ID does not."""

    ids: Array  # (T,)
    hits: Array  # (T,): how many detections have updated it, counting the one that began it
    time_since_update: Array  # (T,): seconds since its last hit
    is_admitted: Array  # (T,): it has been seen well enough to be published
    ages: Array  # (T,): seconds since it began
    states: Array  # (T, 10): laid out as in `kalman.py`
    covariances: Array  # (T, 10, 10)
    class_ids: Array  # (T,)
    class_votes: Array  # (T, classes)
    heading_votes: Array  # (T, 4): for the headings that are 0, 1, 2 and 3 quarter turns from its yaw
    shapes: Array  # (T, 3, P): the generated surface, in a box of side 1
    shape_scores: Array  # (T,): the point count of the best detection that gave it a shape, decaying; 0 for none
    voxel_grids: Array  # (T, VOXELS, 3): see `accumulation.py`
    # See `motion.py` for these.
    mean_velocities: Array  # (T,) complex: over the ground
    mean_velocity_weights: Array  # (T,)
    is_still: Array  # (T,)
    steady_boxes: Array  # (T, 7): as last published; NaN before that

    @classmethod
    def blank(cls, count: int, shape_points: int) -> "Tracks":
        """Tracks that hold zeros, and no accumulated points."""
        return cls(
            ids=np.zeros(count, np.int32),
            hits=np.zeros(count, np.int64),
            time_since_update=np.zeros(count),
            is_admitted=np.zeros(count, bool),
            ages=np.zeros(count),
            states=np.zeros((count, STATE_DIM)),
            covariances=np.zeros((count, STATE_DIM, STATE_DIM)),
            class_ids=np.zeros(count, np.int32),
            class_votes=np.zeros((count, len(CLASSES))),
            heading_votes=np.zeros((count, 4)),
            shapes=np.zeros((count, 3, shape_points), np.float32),
            shape_scores=np.zeros(count),
            voxel_grids=empty_grids(count),
            mean_velocities=np.zeros(count, complex),
            mean_velocity_weights=np.zeros(count),
            is_still=np.zeros(count, bool),
            steady_boxes=np.full((count, 7), np.nan),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, mask: Array) -> "Tracks":
        """The tracks that a (T,) mask marks."""
        if mask.all():
            return self
        return Tracks(*(getattr(self, field.name)[mask] for field in fields(self)))

    def extended(self, others: "Tracks") -> "Tracks":
        """These tracks, followed by the others."""
        names = [field.name for field in fields(self)]
        return Tracks(*(np.concatenate([getattr(self, name), getattr(others, name)]) for name in names))

    @property
    def is_vehicle(self) -> Array:
        """(T,)"""
        return self.class_ids < PEDESTRIAN

    def boxes(self) -> Array:
        """(T, 7): a copy of each track's box."""
        boxes = self.states[:, BOX].copy()
        boxes[:, YAW] = wrap_angle(boxes[:, YAW])
        boxes[:, SIZE] = boxes[:, SIZE].clip(MIN_BOX_SIZE)
        return boxes

    def pose_covariances(self) -> Array:
        """(T, 6, 6): of each centre, and of rotations about x, y and z."""
        covariances = np.zeros((len(self), 6, 6))
        covariances[:, (3, 4), (3, 4)] = TILT_STD**2
        in_pose = np.ix_(range(len(self)), (0, 1, 2, 5), (0, 1, 2, 5))
        covariances[in_pose] = self.covariances[np.ix_(range(len(self)), (X, Y, Z, YAW), (X, Y, Z, YAW))]
        return covariances

    def velocity_covariances(self) -> Array:
        """(T, 3, 3)"""
        covariances = np.zeros((len(self), 3, 3))
        covariances[:, XY, XY] = self.covariances[:, VELOCITY, VELOCITY]
        covariances[:, Z, Z] = VERTICAL_SPEED_STD**2
        return covariances

    def accelerate(self, change: complex) -> None:
        """Add this to every velocity, because the sensor's own has changed."""
        self.states[:, VELOCITY] += change.real, change.imag

    def predict(self, dt: float, ego_motion: EgoMotion, settings: KalmanSettings) -> None:
        """Move every track on by `dt` seconds."""
        if dt == 0:
            # Without real stamps, there is no telling how far anything has moved.
            pose = (X, Y, Z, YAW)
            self.covariances[:, pose, pose] += EQUAL_STAMP_VARIANCES
            return
        self._set_velocity_priors(dt, ego_motion, settings)
        self.states[:, Z] += ego_motion.rises(self.states[:, XY])
        rotation_std = settings.ego_rotation_std if ego_motion.is_known else settings.unknown_ego_yaw_rate_std * dt
        self.states, self.covariances = kalman.predict(
            self.states, self.covariances, dt, ego_motion.rotation, rotation_std, settings
        )

    def update(self, indices: Array, measurements: Measurements, settings: KalmanSettings) -> Array:
        """Give each of N tracks a hit, and correct it with its measurement.

        The network may mistake a car's rear or side for its front. So each measured box is first described with the
        heading that is nearest its track's. Returns the (N,) quarter turns, 0 to 3, by which the two headings differed.
        """
        states = self.states[indices]
        yaw_differences = wrap_angle(measurements.boxes[:, YAW] - states[:, YAW])
        quarter_turns = np.rint(yaw_differences / (np.pi / 2)).astype(np.intp) % 4
        aligned = _undo_quarter_turns(measurements, quarter_turns)
        self.states[indices], self.covariances[indices] = kalman.update(
            states, self.covariances[indices], aligned, settings
        )
        self.hits[indices] += 1
        self.time_since_update[indices] = 0
        return np.asarray(quarter_turns)

    def _set_velocity_priors(self, dt: float, ego_motion: EgoMotion, settings: KalmanSettings) -> None:
        """Assume that a new track stands still on the ground, give or take the usual speed of its class."""
        # Only before its first prediction, which ties the velocity to the position.
        new = np.flatnonzero((self.hits == 1) & ~self.covariances[:, VELOCITY].any(axis=(1, 2)))
        static_velocity = ego_motion.static_velocity(dt)
        self.states[new, VELOCITY] = static_velocity.real, static_velocity.imag

        is_pedestrian = self.class_ids[new] == PEDESTRIAN
        driving_std = (settings.initial_forward_speed_std, settings.initial_lateral_speed_std)
        variances = np.square(np.where(is_pedestrian[:, None], settings.initial_walking_speed_std, driving_std))
        if not ego_motion.is_known:
            variances += settings.unknown_ego_speed_std**2
        yaws = self.states[new, YAW]
        cos, sin = np.cos(yaws), np.sin(yaws)
        box_axes = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        self.covariances[new, VELOCITY, VELOCITY] = (box_axes * variances[:, None]) @ box_axes.transpose(0, 2, 1)


def _undo_quarter_turns(measurements: Measurements, quarter_turns: Array) -> Measurements:
    """The same boxes in space, each described with a yaw that is less by its (N,) quarter turns."""
    boxes = measurements.boxes.copy()
    boxes[:, YAW] -= quarter_turns * (np.pi / 2)
    is_sideways = quarter_turns % 2 == 1
    boxes[is_sideways, LENGTH] = measurements.boxes[is_sideways, WIDTH]
    boxes[is_sideways, WIDTH] = measurements.boxes[is_sideways, LENGTH]
    margins = np.take_along_axis(measurements.margins, FACES_AFTER_QUARTER_TURNS[quarter_turns], axis=1)
    return Measurements(boxes, margins, measurements.yaw_std)
