"""KITTI's raw, object, tracking and odometry folders, with the TF frames that kitti2bag gives them."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pcn_ros.cloud import Scan
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.files import reading
from pcn_ros.io.kitti_bin import check_bin_size
from pcn_ros.io.kitti_poses import read_poses
from pcn_ros.io.pointcloud2 import NANOSECONDS_PER_SECOND
from pcn_ros.io.recording import DEFAULT_PERIOD_NS, FIRST_STAMP_NS, SCAN_FRAME, RecordedMessage, Recording, Transforms
from pcn_ros.io.transforms import Transform

MAX_SEARCH_DEPTH = 6  # folders below the one that was named
MAX_LISTED_SEQUENCES = 8
STAMP_LIMIT = 2**31 * NANOSECONDS_PER_SECOND  # a ROS stamp's seconds are an int32


def open_kitti(root: Path) -> Recording:
    """`root` is the folder of scans, or any folder above it that holds only one sequence."""
    scan_paths = find_scans(root)
    for path in scan_paths:
        with reading(path, "scan"):
            check_bin_size(path)
    stamps = _read_stamps(scan_paths)
    sensor_pose, vehicle_poses = read_poses(scan_paths)

    def play() -> Iterator[RecordedMessage]:
        yield _tf_event(stamps[0], "base_link", SCAN_FRAME, sensor_pose, static=True)
        for index, (path, stamp) in enumerate(zip(scan_paths, stamps, strict=True)):
            if vehicle_poses is not None:
                yield _tf_event(stamp, "world", "base_link", vehicle_poses[index], static=False)
            yield RecordedMessage(stamp, Scan(read_cloud(path), stamp, SCAN_FRAME), path.stem)

    return Recording(len(scan_paths), play)


def find_scans(root: Path) -> list[Path]:
    """The .bin files of the only sequence in or below `root`, in order."""
    sequences = _find_sequences(root)
    if not sequences:
        raise InputError(f"{root}: no KITTI scans (.bin files) and no bag in this folder")
    if len(sequences) > 1:
        choices = [str(folder) for folder in sorted(sequences)[:MAX_LISTED_SEQUENCES]]
        if len(sequences) > MAX_LISTED_SEQUENCES:
            choices.append("...")
        raise InputError(f"{root} holds {len(sequences)} sequences; name one of them: {', '.join(choices)}")
    (scan_paths,) = sequences.values()
    # Shorter names first, so that 2.bin comes before 10.bin.
    return sorted(scan_paths, key=lambda path: (len(path.name), path.name))


def _find_sequences(root: Path) -> dict[Path, list[Path]]:
    """Each folder that holds .bin files, with those files. The search does not go below such a folder."""
    sequences = {}
    folders = [root]
    for _ in range(MAX_SEARCH_DEPTH + 1):
        subfolders = []
        for folder in folders:
            with reading(folder, "folder"):
                entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
            scan_paths = [Path(entry) for entry in entries if entry.name.lower().endswith(".bin")]
            if scan_paths:
                sequences[folder] = scan_paths
            else:
                subfolders += [Path(entry) for entry in entries if entry.is_dir()]
        folders = subfolders
    return sequences


def _read_stamps(scan_paths: list[Path]) -> list[int]:
    """Each scan's time in nanoseconds, from timestamps.txt. Without that file, the scans come at 10 Hz."""
    path = scan_paths[0].absolute().parent.parent / "timestamps.txt"
    if not path.exists():
        return [FIRST_STAMP_NS + index * DEFAULT_PERIOD_NS for index in range(len(scan_paths))]
    with reading(path, "list of timestamps"):
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
        dates = [line for line in lines if line]
        if len(dates) != len(scan_paths):
            # Some scans were removed, so use the number in each one's name as its line number.
            scan_numbers = [int(scan_path.stem) for scan_path in scan_paths]
            dates = [lines[number] if number < len(lines) else "" for number in scan_numbers]
        times = np.array(dates, "datetime64[ns]")
        is_missing = np.isnat(times)
        if is_missing.any():
            raise InputError(f"it has no time for {scan_paths[is_missing.argmax()].name}")
        stamps: list[int] = times.astype(np.int64).tolist()
        if min(stamps) < 0 or max(stamps) >= STAMP_LIMIT:
            raise InputError("its times must be dates from 1970 to 2037, such as 2011-09-26 13:04:45.556")
        return stamps


def _tf_event(stamp: int, parent: str, child: str, pose: Array, static: bool) -> RecordedMessage:
    """From the (4, 4) pose of `child` in `parent`."""
    return RecordedMessage(stamp, Transforms([Transform.from_pose(stamp, parent, child, pose)], static))
