"""A tree of frames over time, as tf2 keeps one. It serves bags and KITTI folders too, where there is no ROS."""

import threading
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from math import hypot, isfinite

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, inverse_pose, pose_matrix
from pcn_ros.io.pointcloud2 import NANOSECONDS_PER_SECOND
from pcn_ros.io.transforms import Transform

HISTORY_NS = 10 * NANOSECONDS_PER_SECOND
# Odometry often trails a scan a little. Rather than wait for it, its last motion is continued for this long at most.
MAX_EXTRAPOLATION_NS = 150_000_000
# Samples closer together than this are too noisy to extrapolate from. A lone sample holds for this long.
MIN_BASELINE_NS = 20_000_000
QUATERNION_TOLERANCE = 0.01  # of its length


class TransformError(InputError):
    """A transform is missing or late."""


@dataclass
class _Link:
    """From one frame to its parent."""

    parent: str
    is_static: bool
    stamps: list[int] = field(default_factory=list)  # ascending
    samples: list[Transform] = field(default_factory=list)

    def add(self, transform: Transform) -> None:
        has_restarted = bool(self.stamps) and transform.stamp < self.stamps[-1] - HISTORY_NS
        if self.is_static or has_restarted:
            self.stamps.clear()
            self.samples.clear()
        # A sample replaces one with the same stamp, as when a recording loops.
        place = slice(bisect_left(self.stamps, transform.stamp), bisect_left(self.stamps, transform.stamp + 1))
        self.stamps[place] = [transform.stamp]
        self.samples[place] = [transform]
        expired = bisect_left(self.stamps, self.stamps[-1] - HISTORY_NS)
        del self.stamps[:expired], self.samples[:expired]

    def pose_at(self, stamp: int) -> Array:
        """A stamp of 0 means the latest, as in tf2."""
        if self.is_static or stamp == 0:
            return self.samples[-1].as_pose()
        self._check_covers(stamp)
        after = min(max(bisect_left(self.stamps, stamp), 1), len(self.stamps) - 1)
        before = max(after - 1, 0)
        if stamp > self.stamps[-1]:
            before = max(bisect_left(self.stamps, self.stamps[-1] - MIN_BASELINE_NS) - 1, 0)
        return _interpolate(self.samples[before], self.samples[after], stamp)

    def _check_covers(self, stamp: int) -> None:
        reach = MAX_EXTRAPOLATION_NS if len(self.stamps) > 1 else MIN_BASELINE_NS
        name = f"the transform from '{self.parent}' to '{self.samples[0].child}'"
        if stamp > self.stamps[-1] + reach:
            raise TransformError(f"{name} is {(stamp - self.stamps[-1]) / NANOSECONDS_PER_SECOND:.2f} s late")
        if stamp < self.stamps[0] - reach:
            raise TransformError(
                f"{name} begins {(self.stamps[0] - stamp) / NANOSECONDS_PER_SECOND:.2f} s after the scan"
            )


class TransformBuffer:
    """One thread may add transforms while another looks them up. No call waits for a transform."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by the child's name
        self._lock = threading.Lock()

    def has_frame(self, frame: str) -> bool:
        name = _frame_name(frame)
        with self._lock:
            return name in self._links or any(link.parent == name for link in self._links.values())

    def add_all(self, transforms: list[Transform], is_static: bool, report: Callable[[str], None]) -> None:
        """`report` is told of each transform that is left out."""
        for transform in transforms:
            try:
                self._add(transform, is_static)
            except InputError as error:
                report(f"ignored {error}")

    def _add(self, transform: Transform, is_static: bool) -> None:
        parent = _frame_name(transform.parent)
        child = _frame_name(transform.child)
        is_rigid = abs(hypot(*transform.rotation) - 1) < QUATERNION_TOLERANCE and isfinite(sum(transform.translation))
        if not is_rigid:
            raise InputError(
                f"the transform from '{parent}' to '{child}', which is not finite or has no unit quaternion"
            )
        with self._lock:
            link = self._links.get(child)
            if link is None or link.parent != parent or link.is_static != is_static:
                if child in self._lineage(parent):
                    raise InputError(f"the transform from '{parent}' to '{child}', which would close a loop of frames")
                link = self._links[child] = _Link(parent, is_static)
            link.add(transform)

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """The (4, 4) pose of the frame `source` in the frame `target`. Raises TransformError."""
        with self._lock:
            target_lineage = self._lineage(_frame_name(target))
            source_lineage = self._lineage(_frame_name(source))
            ancestor = next((frame for frame in source_lineage if frame in target_lineage), None)
            if ancestor is None:
                raise TransformError(f"TF has no transform between '{target}' and '{source}'")
            target_pose = self._pose_in_ancestor(target_lineage, ancestor, stamp)
            return inverse_pose(target_pose) @ self._pose_in_ancestor(source_lineage, ancestor, stamp)

    def fixed_frames(self, frame: str) -> list[str]:
        """The ancestors that a frame moves in, nearest first: `odom` and then `map`, for `base_link`."""
        with self._lock:
            lineage = self._lineage(_frame_name(frame))
            moving = [index for index, child in enumerate(lineage[:-1]) if not self._links[child].is_static]
        return lineage[moving[0] + 1 :] if moving else []

    def _lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        lineage = [frame]
        while lineage[-1] in self._links:
            lineage.append(self._links[lineage[-1]].parent)
        return lineage

    def _pose_in_ancestor(self, lineage: list[str], ancestor: str, stamp: int) -> Array:
        pose = np.eye(4)
        for child in lineage[: lineage.index(ancestor)]:
            pose = self._links[child].pose_at(stamp) @ pose
        return pose


def _frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash, which tf2 ignores."""
    return frame_id.removeprefix("/")


def _interpolate(before: Transform, after: Transform, stamp: int) -> Array:
    """At constant linear and angular velocity, also past either end."""
    share = (stamp - before.stamp) / max(after.stamp - before.stamp, 1)
    start = Rotation.from_quat(before.rotation)
    turn = (start.inv() * Rotation.from_quat(after.rotation)).as_rotvec()
    rotation = start * Rotation.from_rotvec(share * turn)
    translation = before.translation + share * np.subtract(after.translation, before.translation)
    return pose_matrix(rotation.as_matrix(), translation)
