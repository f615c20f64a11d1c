"""Join the scans of several LiDARs on one robot into one cloud, so that each object is found and tracked once."""

from collections.abc import Callable

import numpy as np

from pcn_ros.cloud import XYZ, Scan, field_names, points_of, take_points
from pcn_ros.geometry import Array, inverse_pose, is_measured, transform_points
from pcn_ros.io.pointcloud2 import NANOSECONDS_PER_SECOND
from pcn_ros.io.transform_buffer import TransformBuffer, TransformError

# A sensor that has been silent for this long is not waited for.
PATIENCE_NS = 500_000_000


class ScanSynchroniser:
    """Groups scans by their stamps. A set is given out when it is whole, or when a scan of the next set arrives."""

    def __init__(self, sensors: list[str], max_skew: float, report: Callable[[str], None]) -> None:
        self._sensors = sensors
        self._max_skew_ns = round(max_skew * NANOSECONDS_PER_SECOND)
        self._report = report
        self._pending: dict[str, Scan] = {}
        self._last_stamps: dict[str, int] = {}
        self._last_set_stamp: int | None = None
        self._start_stamp = 0

    def add(self, sensor: str, scan: Scan) -> list[list[Scan]]:
        """The sets that this scan ends. Each is in the order of the sensors."""
        has_restarted = scan.stamp < self._last_stamps.get(sensor, scan.stamp)
        if has_restarted or not self._last_stamps:
            self._pending.clear()
            self._last_stamps.clear()
            self._last_set_stamp = None
            self._start_stamp = scan.stamp
        self._last_stamps[sensor] = scan.stamp

        pending_stamps = [other.stamp for other in self._pending.values()]
        is_behind_pending = any(scan.stamp < stamp - self._max_skew_ns for stamp in pending_stamps)
        if is_behind_pending or (self._last_set_stamp is not None and scan.stamp < self._last_set_stamp):
            self._report(f"left out a scan of {sensor} that is older than the others: check the sensors' clocks")
            return []

        sets = []
        if sensor in self._pending or any(scan.stamp > stamp + self._max_skew_ns for stamp in pending_stamps):
            sets.append(self._take_pending())
        self._pending[sensor] = scan
        if not self._awaited(scan.stamp):
            sets.append(self._take_pending())
        return sets

    def _awaited(self, stamp: int) -> list[str]:
        awaited = []
        for sensor in self._sensors:
            if stamp - max(self._last_stamps.get(sensor, 0), self._start_stamp) > PATIENCE_NS:
                self._report(f"{sensor} is silent, so the others are merged without it")
            elif sensor not in self._pending:
                awaited.append(sensor)
        return awaited

    def _take_pending(self) -> list[Scan]:
        scans = [self._pending.pop(sensor) for sensor in self._sensors if sensor in self._pending]
        self._last_set_stamp = scans[0].stamp
        return scans


def merge_scans(
    scans: list[Scan], frame: str, transforms: TransformBuffer, odom_frame: str, report: Callable[[str], None]
) -> Scan:
    """One cloud in `frame`, at the first scan's time, with the fields that all have. A scan with no TF is left out."""
    stamp = scans[0].stamp
    clouds = []
    for scan in scans:
        try:
            clouds.append(_moved(scan.rows, _pose_in(frame, stamp, scan, transforms, odom_frame, report)))
        except TransformError as error:
            report(f"{error}, so that sensor's scans are left out")
    if not clouds:
        return Scan(np.zeros(0, [(axis, "f4") for axis in XYZ]), stamp, frame)
    names = [name for name in field_names(clouds[0]) if all(name in field_names(cloud) for cloud in clouds)]
    dtype = [(name, np.result_type(*(cloud.dtype[name] for cloud in clouds))) for name in names]
    return Scan(np.concatenate([cloud[names].astype(dtype) for cloud in clouds]), stamp, frame, finite=True)


def _pose_in(
    frame: str, stamp: int, scan: Scan, transforms: TransformBuffer, odom_frame: str, report: Callable[[str], None]
) -> Array:
    """The pose of a scan in `frame` as that was at `stamp`. Odometry makes up for the motion in between."""
    fixed_frames = [odom_frame] if odom_frame else transforms.fixed_frames(frame)
    if fixed_frames:
        fixed_frame = fixed_frames[0]
        try:
            scan_pose = transforms.lookup(fixed_frame, scan.frame, scan.stamp)
            return inverse_pose(transforms.lookup(fixed_frame, frame, stamp)) @ scan_pose
        except TransformError as error:
            report(f"{error}, so the robot's motion between the scans is ignored")
    return transforms.lookup(frame, scan.frame, scan.stamp)


def _moved(cloud: Array, pose: Array) -> Array:
    """Missing returns are dropped first, since (0, 0, 0) would move to where it looks like a point."""
    points = points_of(cloud)
    measured = np.flatnonzero(is_measured(points))
    moved = take_points(cloud, measured)
    for axis, values in zip(XYZ, transform_points(pose, points[measured]).T, strict=True):
        moved[axis] = values
    return moved
