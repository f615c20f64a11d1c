"""How the sensor is mounted: transforms between the cloud's frame and the level frame, and the robot's self filter.

The level frame has its origin at the sensor, the robot's z axis, and the sensor's heading. Segmentation, the networks
and the tracker all work in it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, inverse_pose, pose_matrix, rotate_columns, yaw_matrix
from pcn_ros.settings import SensorSettings

ROTATION_TOLERANCE = 0.01  # of each element of R R', against the identity's
ROUNDING = 1e-12


class Placement(NamedTuple):
    """Where the sensor is during one scan, as (4, 4) poses. Each may be left out."""

    sensor_in_cloud: ArrayLike | None = None  # for a cloud in another frame, such as base_link or map
    sensor_on_robot: ArrayLike | None = None  # the setting `sensor_pose` wins over it
    ego_box_is_on_robot: bool = True  # False: `sensor_on_robot` only levels the scan


class Mount:
    def __init__(self, settings: SensorSettings, placement: Placement | None = None) -> None:
        self._settings = settings
        placement = placement or Placement()
        origin = pose_matrix(np.eye(3), settings.sensor_origin)
        sensor_in_cloud = _pose_or_identity(placement.sensor_in_cloud, "sensor_in_cloud") @ origin
        sensor_on_robot = _sensor_on_robot(settings, placement) @ origin
        is_box_on_robot = placement.ego_box_is_on_robot or any(settings.sensor_pose)
        sensor_in_box_frame = sensor_on_robot if is_box_on_robot else sensor_in_cloud

        # Yaw is left out, so that headings are measured from the sensor's own x axis.
        yaw = np.arctan2(sensor_on_robot[1, 0], sensor_on_robot[0, 0])
        self.level_in_sensor = pose_matrix(sensor_on_robot[:3, :3].T @ yaw_matrix(yaw), np.zeros(3))
        self.level_in_cloud = sensor_in_cloud @ self.level_in_sensor
        self._level_in_box_frame = sensor_in_box_frame @ self.level_in_sensor
        self._origin = self.level_in_cloud[:3, 3]
        cloud_to_level = inverse_pose(self.level_in_cloud)[:3, :3]
        is_level = np.abs(cloud_to_level - np.eye(3)).max() < ROUNDING
        self._cloud_to_level = None if is_level else cloud_to_level

    def points_to_level(self, xyz: Array) -> Array:
        """Transform (3, N) points from the cloud's frame to the level frame."""
        if self._origin.any():
            xyz = xyz - self._origin[:, None]
        if self._cloud_to_level is not None:
            xyz = rotate_columns(self._cloud_to_level, xyz)
        return xyz

    def points_to_cloud(self, points: Array) -> Array:
        """Transform (..., 3) points from the level frame to the cloud's."""
        if self._cloud_to_level is not None:
            points = rotate_columns(self._cloud_to_level.T, np.ascontiguousarray(points.T)).T
        if self._origin.any():
            points = points + self._origin
        return points

    def is_clear_of_robot(self, xyz: Array) -> Array:
        """An (N,) mask of the (3, N) points, in the level frame, that lie past `min_range` and outside `ego_box`."""
        is_clear = np.ones(xyz.shape[1], bool)
        if self._settings.min_range:
            is_clear &= np.square(xyz).sum(axis=0) >= self._settings.min_range**2
        if any(self._settings.ego_box):
            # Both are relative to the sensor, along the box's axes.
            corners = np.reshape(self._settings.ego_box, (2, 3)) - self._level_in_box_frame[:3, 3]
            rotated = rotate_columns(self._level_in_box_frame[:3, :3], xyz)
            low, high = corners[..., None]
            is_clear &= ((rotated < low) | (rotated > high)).any(axis=0)
        return is_clear


def as_pose(pose: ArrayLike, name: str) -> Array:
    """Check a user's pose and return it as a (4, 4) array. `name` names it in an error."""
    try:
        matrix = np.array(pose, float)
    except (ValueError, TypeError):
        raise InputError(f"{name} must be a 4 x 4 matrix of numbers, not {type(pose).__name__}") from None
    if matrix.shape != (4, 4):
        raise InputError(f"{name} must be a 4 x 4 matrix, not one of shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} is not finite")
    rotation = matrix[:3, :3]
    is_rotation = np.abs(rotation @ rotation.T - np.eye(3)).max() < ROTATION_TOLERANCE and np.linalg.det(rotation) > 0
    if not is_rotation or np.abs(matrix[3] - (0, 0, 0, 1)).max() > ROTATION_TOLERANCE:
        raise InputError(f"{name} is not a rigid pose: a rotation, a translation in the last column, then 0 0 0 1")
    # Far from the origin, a rotation that was rounded to float32 would move a position by metres.
    return pose_matrix(Rotation.from_matrix(rotation).as_matrix(), matrix[:3, 3])


def _pose_or_identity(pose: ArrayLike | None, name: str) -> Array:
    return np.eye(4) if pose is None else as_pose(pose, name)


def _sensor_on_robot(settings: SensorSettings, placement: Placement) -> Array:
    if any(settings.sensor_pose):
        return pose_matrix(Rotation.from_euler("xyz", settings.sensor_pose[3:]).as_matrix(), settings.sensor_pose[:3])
    return _pose_or_identity(placement.sensor_on_robot, "sensor_on_robot")
