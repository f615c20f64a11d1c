"""How the sensor is mounted: transforms between the cloud's frame and the level frame, and the robot's self filter.

The level frame has its origin at the sensor and z up. Segmentation, the networks and the tracker all work in it.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.settings import SensorSettings


class Mount:
    def __init__(self, settings: SensorSettings) -> None:
        self._settings = settings
        self._sensor_in_cloud = np.array(settings.sensor_origin)
        translation = settings.sensor_pose[:3]
        roll, pitch, yaw = settings.sensor_pose[3:]

        # Yaw is left out, so that headings are measured from the cloud's own x axis.
        cloud_to_level = Rotation.from_euler("xy", (roll, pitch))
        self._cloud_to_level = cloud_to_level.as_matrix() if roll or pitch else None  # None: already level
        self._level_to_cloud_quaternion = cloud_to_level.inv().as_quat()
        self._level_to_robot = yaw_matrix(yaw)
        self._sensor_on_robot = self._level_to_robot @ cloud_to_level.apply(self._sensor_in_cloud) + translation

    def points_to_level(self, xyz: Array) -> Array:
        """Transform (3, N) points from the cloud's frame to the level frame."""
        if self._sensor_in_cloud.any():
            xyz = xyz - self._sensor_in_cloud[:, None]
        if self._cloud_to_level is not None:
            xyz = self._cloud_to_level.astype(xyz.dtype) @ xyz
        return xyz

    def vectors_to_cloud(self, vectors: Array) -> Array:
        """Rotate (..., 3) vectors from the level frame to the cloud's."""
        if self._cloud_to_level is None:
            return vectors
        return vectors @ self._cloud_to_level.astype(vectors.dtype)

    def points_to_cloud(self, points: Array) -> Array:
        """Transform (..., 3) points from the level frame to the cloud's."""
        points = self.vectors_to_cloud(points)
        if self._sensor_in_cloud.any():
            points = points + self._sensor_in_cloud
        return points

    def boxes_to_cloud(self, boxes: Array) -> Array:
        """Transform (M, 7) boxes to the cloud's frame. The yaw becomes the heading seen along the cloud's z axis."""
        yaw = boxes[:, 6]
        if self._cloud_to_level is not None:
            headings = np.column_stack([np.cos(yaw), np.sin(yaw), 0 * yaw])
            x, y, _ = self.vectors_to_cloud(headings).T
            yaw = np.arctan2(y, x)
        return np.column_stack([self.points_to_cloud(boxes[:, :3]), boxes[:, 3:6], yaw])

    def orientations_in_cloud(self, yaw: Array) -> Array:
        """(M, 4) quaternions x y z w, in the cloud's frame, of upright objects with (M,) yaws in the level frame."""
        # The quaternion product is written out, because SciPy before 1.15 cannot hold an empty set of rotations.
        x, y, z, w = self._level_to_cloud_quaternion
        return np.outer(np.cos(yaw / 2), (x, y, z, w)) + np.outer(np.sin(yaw / 2), (y, -x, w, -z))

    def is_clear_of_robot(self, xyz: Array) -> Array:
        """An (N,) mask of the (3, N) points, in the level frame, that lie past `min_range` and outside `ego_box`."""
        is_clear = np.ones(xyz.shape[1], bool)
        if self._settings.min_range:
            is_clear &= np.square(xyz).sum(axis=0) >= self._settings.min_range**2
        if any(self._settings.ego_box):
            # Both are relative to the sensor, along the robot's axes.
            corners = np.reshape(self._settings.ego_box, (2, 3)) - self._sensor_on_robot
            rotated = self._level_to_robot.astype(xyz.dtype) @ xyz
            low, high = corners[..., None]
            is_clear &= ((rotated < low) | (rotated > high)).any(axis=0)
        return is_clear
