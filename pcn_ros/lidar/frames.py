"""What TF says of a scan: where its sensor is, how the robot has moved, and the way to the output frame.

The nodes and the command line both ask here. Nothing waits: a missing transform is reported, and done without.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pcn_ros.cloud import Scan
from pcn_ros.geometry import Array
from pcn_ros.io.transform_buffer import TransformBuffer, TransformError
from pcn_ros.lidar.mount import Placement
from pcn_ros.settings import MountFrameSettings

if TYPE_CHECKING:
    from pcn_ros.lidar.output import Result

USUAL_ROBOT_FRAME = "base_link"  # by REP 105


class Frames:
    def __init__(self, transforms: TransformBuffer, report: Callable[[str], None]) -> None:
        """`report` receives each missing or late transform, with what is done in its place."""
        self._transforms = transforms
        self._report = report

    def placement(self, scan: Scan, settings: MountFrameSettings) -> Placement:
        """Raises TransformError if the sensor cannot be found in the cloud, since nothing can then be done with it."""
        sensor_frame = settings.sensor_frame or scan.frame
        robot_frame = settings.robot_frame or USUAL_ROBOT_FRAME
        sensor_in_cloud = None
        if sensor_frame != scan.frame:
            sensor_in_cloud = self._transforms.lookup(scan.frame, sensor_frame, scan.stamp)
        elif scan.frame in self._transforms.fixed_frames(robot_frame):
            if any(settings.sensor_origin):
                return Placement()
            raise TransformError(f"the cloud is in the fixed frame '{scan.frame}': set sensor_frame to the sensor's")

        sensor_on_robot = None
        if not any(settings.sensor_pose) and (settings.robot_frame or self._transforms.has_frame(robot_frame)):
            sensor_on_robot = self._lookup(robot_frame, sensor_frame, scan, "the sensor is taken to be level")
        return Placement(sensor_in_cloud, sensor_on_robot, bool(settings.robot_frame or settings.sensor_frame))

    def pose(self, scan: Scan, settings: MountFrameSettings, odom_frame: str) -> Array | None:
        """The (4, 4) pose of the cloud's frame in the odometry's. An empty `odom_frame` is found in the tree."""
        # Above the robot first, since a sensor may itself move on the robot.
        candidates = [
            *self._transforms.fixed_frames(settings.robot_frame or USUAL_ROBOT_FRAME),
            *self._transforms.fixed_frames(settings.sensor_frame or scan.frame),
        ]
        if not (odom_frame or candidates):
            return None
        return self._lookup(odom_frame or candidates[0], scan.frame, scan, "the robot's motion is taken from the scene")

    def in_output_frame(self, result: "Result", output_frame: str) -> "Result":
        if not output_frame:
            return result
        pose = self._lookup(output_frame, result.frame, result.scan, "the objects stay in the cloud's frame")
        return result if pose is None else result.in_frame(output_frame, pose)

    def _lookup(self, target: str, source: str, scan: Scan, fallback: str) -> Array | None:
        try:
            return self._transforms.lookup(target, source, scan.stamp)
        except TransformError as error:
            self._report(f"{error}, so {fallback}")
            return None
