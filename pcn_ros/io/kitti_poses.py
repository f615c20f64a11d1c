"""The LiDAR's mounting and the vehicle's poses, from the side files of KITTI's raw, tracking and odometry layouts."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, pose_matrix
from pcn_ros.io.files import reading

EARTH_RADIUS = 6378137.0  # metres
# With no calibration, base_link is the road under the LiDAR.
USUAL_MOUNTING = pose_matrix(np.eye(3), (0, 0, 1.73))


class KittiPoses(NamedTuple):
    sensor: Array  # (4, 4): the LiDAR in base_link, which is the IMU where there is one
    vehicle: Array | None  # (scans, 4, 4): base_link in the world, which begins at the first position


def read_poses(scan_paths: list[Path]) -> KittiPoses:
    folder = scan_paths[0].absolute().parent
    # The tracking layout is velodyne/0005/, beside oxts/0005.txt and calib/0005.txt.
    tracking_oxts = folder.parent.parent / f"oxts/{folder.name}.txt"
    if tracking_oxts.is_file():
        return _read_tracking(scan_paths, tracking_oxts, folder.parent.parent / f"calib/{folder.name}.txt")
    # The odometry layout is sequences/05/velodyne/, with poses/05.txt. SemanticKITTI has sequences/05/poses.txt.
    sequence = folder.parent
    for path in (sequence / "poses.txt", sequence.parent.parent / f"poses/{sequence.name}.txt"):
        if path.is_file() and (sequence / "calib.txt").is_file():
            return _read_odometry(scan_paths, path, sequence / "calib.txt")
    return _read_raw(scan_paths)


def drive_folder(scan_path: Path) -> Path:
    """A raw drive keeps its scans in <drive>/velodyne_points/data."""
    return scan_path.absolute().parent.parent.parent


def _read_raw(scan_paths: list[Path]) -> KittiPoses:
    """It has the vehicle's poses only if every scan has an OXTS record."""
    drive = drive_folder(scan_paths[0])
    calibration_path = drive.parent / "calib_imu_to_velo.txt"
    sensor = USUAL_MOUNTING
    if calibration_path.exists():
        with reading(calibration_path, "calibration file"):
            entries = _read_calibration(calibration_path)
            rotation = _parse_numbers(entries["R"], 9).reshape(3, 3)
            sensor = np.linalg.inv(_rigid(np.column_stack([rotation, _parse_numbers(entries["T"], 3)]), "R"))

    paths = [drive / f"oxts/data/{scan_path.stem}.txt" for scan_path in scan_paths]
    if not all(path.exists() for path in paths):
        return KittiPoses(sensor, None)
    records = []
    for path in paths:
        with reading(path, "OXTS record"):
            records.append(_parse_numbers(path.read_text("utf-8-sig").split()[:6], 6))
    return KittiPoses(sensor, _oxts_poses(np.array(records)))


def _read_tracking(scan_paths: list[Path], oxts_path: Path, calibration_path: Path) -> KittiPoses:
    if not calibration_path.is_file():
        return KittiPoses(USUAL_MOUNTING, None)
    with reading(calibration_path, "calibration file"):
        entries = _read_calibration(calibration_path)
        numbers = entries.get("Tr_imu_to_velo") or entries["Tr_imu_velo"]
        sensor = np.linalg.inv(_rigid(_parse_numbers(numbers, 12), "Tr_imu_velo"))
    with reading(oxts_path, "list of OXTS records"):
        records = [_parse_numbers(words[:6], 6) for words in _lines_of_scans(oxts_path, scan_paths)]
    return KittiPoses(sensor, _oxts_poses(np.array(records)))


def _read_odometry(scan_paths: list[Path], poses_path: Path, calibration_path: Path) -> KittiPoses:
    """Its poses are those of the left camera, in that camera's first frame."""
    with reading(calibration_path, "calibration file"):
        entries = _read_calibration(calibration_path)
        # The calib.txt that comes with the images has no Tr.
        if "Tr" not in entries:
            return KittiPoses(USUAL_MOUNTING, None)
        base_in_camera = _rigid(_parse_numbers(entries["Tr"], 12), "Tr") @ np.linalg.inv(USUAL_MOUNTING)
    with reading(poses_path, "list of poses"):
        cameras = [_rigid(_parse_numbers(words, 12), "pose") for words in _lines_of_scans(poses_path, scan_paths)]
    return KittiPoses(USUAL_MOUNTING, np.linalg.inv(base_in_camera) @ np.array(cameras) @ base_in_camera)


def _read_calibration(path: Path) -> dict[str, list[str]]:
    """The words after each key. The tracking layout leaves out the colon after some keys."""
    lines = [line.replace(":", " ", 1).split() for line in path.read_text("utf-8-sig").splitlines()]
    return {words[0]: words[1:] for words in lines if words}


def _lines_of_scans(path: Path, scan_paths: list[Path]) -> list[list[str]]:
    """The words of each scan's line. If some scans were removed, the number in each one's name is its line's."""
    lines = [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    if len(lines) == len(scan_paths):
        return lines
    for scan_path in scan_paths:
        if int(scan_path.stem) >= len(lines):
            raise InputError(f"it has no line for {scan_path.name}")
    return [lines[int(scan_path.stem)] for scan_path in scan_paths]


def _rigid(numbers: Array, name: str) -> Array:
    """The (4, 4) pose whose first three rows are these 12 numbers."""
    rows = numbers.reshape(3, 4)
    rotation = rows[:, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
        raise InputError(f"its {name} is not a rotation matrix")
    return pose_matrix(rotation, rows[:, 3])


def _oxts_poses(records: Array) -> Array:
    """(scans, 4, 4) east-north-up poses, from (scans, 6) latitude, longitude, altitude, roll, pitch and yaw."""
    # A Mercator projection that is true to scale at the first latitude.
    latitude, longitude = np.radians(records[:, :2].T)
    scale = EARTH_RADIUS * np.cos(latitude[0])
    east = scale * longitude
    north = scale * np.arcsinh(np.tan(latitude))
    positions = np.stack([east, north, records[:, 2]], axis=1)

    poses = np.tile(np.eye(4), (len(records), 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("xyz", records[:, 3:]).as_matrix()
    poses[:, :3, 3] = positions - positions[0]
    return poses


def _parse_numbers(words: list[str], count: int) -> Array:
    numbers = np.array(words, float)
    if len(numbers) != count or not (np.abs(numbers) < 1e9).all():
        raise InputError(f"expected {count} finite numbers below 1e9, not '{' '.join(words)[:100]}'")
    return numbers
