"""A robot with a tilted LiDAR that drives down a simulated street, far from its map's origin."""

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.cloud import Scan
from pcn_ros.geometry import inverse_pose, pose_matrix, transform_points, yaw_matrix
from pcn_ros.io.recording import RecordedMessage, Transforms
from pcn_ros.io.transforms import Transform
from support.common import cloud
from support.drives import SCAN_PERIOD_NS, simulate_scan

PARKED_CARS = [(14, 4), (20, -4), (-8, 4.5)]  # x and y, from where the robot starts
STEP = 0.8  # m, in each scan
FIRST_STAMP = 50 * SCAN_PERIOD_NS
LIDAR_ON_ROBOT = pose_matrix(Rotation.from_euler("xy", (np.pi, 0.3)).as_matrix(), (1, 0, 1.73))
ODOM_IN_MAP = pose_matrix(yaw_matrix(2.0), (5e5, 5e6, 40))


def robot_in_odom(number):
    return pose_matrix(np.eye(3), (STEP * number - 1, 0, 0))


def scan_in(frame, number):
    """One scan in `lidar`, `base_link`, `odom` or `map`, as float64."""
    level = simulate_scan([("car", x - STEP * number, y, 0) for x, y in PARKED_CARS]).points
    on_robot = level + LIDAR_ON_ROBOT[:3, 3]
    robot_in_frame = {
        "lidar": inverse_pose(LIDAR_ON_ROBOT),
        "base_link": np.eye(4),
        "odom": robot_in_odom(number),
        "map": ODOM_IN_MAP @ robot_in_odom(number),
    }
    points = transform_points(robot_in_frame[frame], on_robot)
    return Scan(cloud(points), FIRST_STAMP + number * SCAN_PERIOD_NS, frame)


def static_transforms():
    return [
        Transform.from_pose(0, "base_link", "lidar", LIDAR_ON_ROBOT),
        Transform.from_pose(0, "map", "odom", ODOM_IN_MAP),
    ]


def odometry(number):
    return Transform.from_pose(FIRST_STAMP + number * SCAN_PERIOD_NS, "odom", "base_link", robot_in_odom(number))


def recorded_drive(frame, scans=5):
    """Each scan's odometry is recorded after it."""
    yield RecordedMessage(FIRST_STAMP, Transforms(static_transforms(), static=True))
    for number in range(scans):
        scan = scan_in(frame, number)
        yield RecordedMessage(scan.stamp + 1, scan)
        yield RecordedMessage(scan.stamp + 2, Transforms([odometry(number)], static=False))
