"""Where the sensor is: between a cloud's frame and a level one at the sensor, and which points are the robot's own."""

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.settings import SensorSettings


class Mount:
    def __init__(self, settings: SensorSettings) -> None:
        self._settings, self._origin = settings, np.array(settings.sensor_origin)
        *place, roll, pitch, self._yaw = settings.sensor_pose
        # Yaw is left out, so that headings count from the cloud's own x axis.
        level = Rotation.from_euler("xy", (roll, pitch))
        self._tilt, self._untilt = level.as_matrix() if roll or pitch else None, level.inv().as_quat()
        self._on_robot = yaw_matrix(self._yaw) @ level.apply(self._origin) + place

    def levelled(self, xyz: Array) -> Array:
        """(3, N) points of the cloud, about the sensor and with z up."""
        if self._origin.any():
            xyz = xyz - self._origin[:, None]
        return xyz if self._tilt is None else self._tilt.astype(xyz.dtype) @ xyz

    def vectors_to_cloud(self, vectors: Array) -> Array:
        return vectors if self._tilt is None else vectors @ self._tilt.astype(vectors.dtype)

    def points_to_cloud(self, points: Array) -> Array:
        """(..., 3) levelled points."""
        return self.vectors_to_cloud(points) + self._origin if self._origin.any() else self.vectors_to_cloud(points)

    def boxes_to_cloud(self, boxes: Array) -> Array:
        """The yaw becomes that of the box's front, as seen along the cloud's z axis."""
        yaw = boxes[:, 6]
        if self._tilt is not None:
            x, y, _ = self.vectors_to_cloud(np.column_stack([np.cos(yaw), np.sin(yaw), 0 * yaw])).T
            yaw = np.arctan2(y, x)
        return np.column_stack([self.points_to_cloud(boxes[:, :3]), boxes[:, 3:6], yaw])

    def orientations(self, yaw: Array) -> Array:
        """(N, 4) quaternions x y z w, in the cloud's frame, of upright things with these headings."""
        # The product is written out, since SciPy before 1.15 has no empty set of rotations.
        x, y, z, w = self._untilt
        return np.outer(np.cos(yaw / 2), (x, y, z, w)) + np.outer(np.sin(yaw / 2), (y, -x, w, -z))

    def clear_of_robot(self, xyz: Array) -> Array:
        """Which of (3, N) levelled points lie past `min_range` and outside `ego_box`."""
        settings, clear = self._settings, np.ones(xyz.shape[1], bool)
        if settings.min_range:
            clear &= np.square(xyz).sum(axis=0) >= settings.min_range**2
        if any(settings.ego_box):
            low, high = (np.reshape(settings.ego_box, (2, 3)) - self._on_robot)[..., None]
            turned = yaw_matrix(self._yaw).astype(xyz.dtype) @ xyz
            clear &= ((turned < low) | (turned > high)).any(axis=0)
        return clear
