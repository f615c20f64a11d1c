"""KITTI's raw, object, tracking and odometry folders, with the frames that kitti2bag gives them."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from pcn_ros.cloud import Scan
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.clouds import check_bin_size, read_cloud
from pcn_ros.io.files import reading
from pcn_ros.io.recording import FIRST_STAMP, PERIOD, SCAN_FRAME, Event, Recording, Transforms
from pcn_ros.io.transforms import Transform

MAX_DEPTH = 6
EARTH_RADIUS = 6378137.0
SENSOR_HEIGHT = 1.73


def open_kitti(root: Path) -> Recording:
    """`root` is the folder of scans, or any above it that holds only one sequence."""
    paths = find_scans(root)
    for path in paths:
        with reading(path, "scan"):
            check_bin_size(path)
    stamps, drive = _stamps(paths), paths[0].absolute().parent.parent.parent
    mount, poses = _mount(drive.parent / "calib_imu_to_velo.txt"), _poses(drive / "oxts/data", paths)

    def play() -> Iterator[Event]:
        yield Event(stamps[0], Transforms([_transform(stamps[0], "base_link", SCAN_FRAME, mount)], static=True))
        for i, (path, stamp) in enumerate(zip(paths, stamps, strict=True)):
            if poses:
                yield Event(stamp, Transforms([_transform(stamp, "world", "base_link", poses[i])], static=False))
            yield Event(stamp, Scan(read_cloud(path), stamp, SCAN_FRAME), path.stem)

    return Recording(len(paths), play)


def find_scans(root: Path) -> list[Path]:
    sequences, level = {}, [root]
    for _ in range(MAX_DEPTH + 1):
        below = []
        for folder in level:
            with reading(folder, "folder"):
                entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
            if scans := [Path(entry) for entry in entries if entry.name.lower().endswith(".bin")]:
                # Shorter names first, so that 2.bin comes before 10.bin.
                sequences[folder] = sorted(scans, key=lambda path: (len(path.name), path.name))
            else:
                below += [Path(entry) for entry in entries if entry.is_dir()]
        level = below
    if not sequences:
        raise InputError(f"{root}: no KITTI scans (.bin files) and no bag in this folder")
    if len(sequences) > 1:
        choices = ", ".join(map(str, sorted(sequences)[:8])) + (", ..." if len(sequences) > 8 else "")
        raise InputError(f"{root} holds {len(sequences)} sequences; name one of them: {choices}")
    return next(iter(sequences.values()))


def _stamps(paths: list[Path]) -> list[int]:
    table = paths[0].absolute().parent.parent / "timestamps.txt"
    if not table.exists():
        return [FIRST_STAMP + i * PERIOD for i in range(len(paths))]
    with reading(table, "list of timestamps"):
        lines = [line.strip() for line in table.read_text("utf-8-sig").splitlines()]
        if sum(map(bool, lines)) == len(paths):
            lines = [line for line in lines if line]
        else:
            # Some scans were removed: each one's number is its line.
            lines = [lines[int(path.stem)] if int(path.stem) < len(lines) else "" for path in paths]
        times = np.array(lines, "datetime64[ns]")
        if np.isnat(times).any():
            raise InputError(f"it has no time for {paths[np.isnat(times).argmax()].name}")
        stamps: list[int] = times.astype(np.int64).tolist()
        if not 0 <= min(stamps) <= max(stamps) < 2**31 * 10**9:
            raise InputError("its times must be dates from 1970 to 2037, such as 2011-09-26 13:04:45.556")
        return stamps


def _mount(calibration: Path) -> Array:
    """The scanner's pose on the car. With no calibration, base_link is the road under it."""
    pose = np.eye(4)
    if not calibration.exists():
        pose[2, 3] = SENSOR_HEIGHT
        return pose
    with reading(calibration, "calibration file"):
        lines = (line.partition(":") for line in calibration.read_text("utf-8-sig").splitlines())
        values = {key.strip(): numbers.split() for key, _, numbers in lines}
        pose[:3, :3], pose[:3, 3] = _numbers(values["R"], 9).reshape(3, 3), _numbers(values["T"], 3)
        if not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=0.01) or np.linalg.det(pose) < 0:
            raise InputError("its R is no rotation")
        return np.linalg.inv(pose)


def _poses(folder: Path, scans: list[Path]) -> list[Array]:
    """The car's poses from its GPS and IMU records, east-north-up from the first."""
    paths = [folder / f"{scan.stem}.txt" for scan in scans]
    if not all(path.exists() for path in paths):
        return []
    records = np.zeros((len(paths), 6))
    for record, path in zip(records, paths, strict=True):
        with reading(path, "OXTS record"):
            record[:] = _numbers(path.read_text("utf-8-sig").split()[:6], 6)
    latitude, longitude = np.radians(records[:, :2].T)
    scale = EARTH_RADIUS * np.cos(latitude[0])
    places = np.stack([scale * longitude, scale * np.arcsinh(np.tan(latitude)), records[:, 2]], axis=1)
    poses = np.tile(np.eye(4), (len(paths), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_euler("xyz", records[:, 3:]).as_matrix(), places - places[0]
    return list(poses)


def _numbers(words: list[str], count: int) -> Array:
    numbers = np.array(words, float)
    if len(numbers) != count or not (np.abs(numbers) < 1e9).all():
        raise InputError(f"expected {count} ordinary numbers, not '{' '.join(words)[:100]}'")
    return numbers


def _transform(stamp: int, parent: str, child: str, pose: Array) -> Transform:
    return Transform(stamp, parent, child, tuple(pose[:3, 3]), tuple(Rotation.from_matrix(pose[:3, :3]).as_quat()))
