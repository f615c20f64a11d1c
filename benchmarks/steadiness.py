"""How steady the tracks of real drives are, within 50 m.

python benchmarks/steadiness.py ../shared/referee [DRIVE ...]
"""

import sys
from collections import Counter, defaultdict
from importlib import import_module
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcn_ros import Pipeline, Segmenter
from pcn_ros.classes import is_vehicle
from pcn_ros.cloud import Scan, points_of
from pcn_ros.geometry import norm, transform_points
from pcn_ros.io.kitti import find_scans, open_kitti
from pcn_ros.io.kitti_cars import TRACKLETS_FILE, read_tracklets
from pcn_ros.io.kitti_poses import drive_folder, read_poses

sys.path.insert(0, sys.argv[1])
referee = import_module("scenes")
RANGE = 50.0  # m
MATCH_RADIUS = 1.5  # m, between the centres of a published and a labelled box
PARKED_SPEED = 0.3  # m/s, from a label's first place to its last
MIN_LABELLED_TIME = 0.5  # s
IMPOSSIBLE_SPEED = 35.0  # m/s


class DriveScan(NamedTuple):
    points: np.ndarray
    stamp: int
    pose: np.ndarray | None
    vehicles: dict  # labelled (7,) boxes, by track


def kitti_drive():
    root = referee.DEFAULT.parents[1] / "kitti/raw"
    paths = find_scans(root)
    sensor, vehicle_poses = read_poses(paths)
    boxes = read_tracklets(drive_folder(paths[0]) / TRACKLETS_FILE)
    scans = [event.content for event in open_kitti(root).play() if isinstance(event.content, Scan)]
    return [
        DriveScan(points_of(scan.rows), scan.stamp, pose @ sensor, boxes[int(path.stem)])
        for path, scan, pose in zip(paths, scans, vehicle_poses, strict=True)
    ]


def check_drive(name):
    drive = []
    for scan in map(referee.read, sorted((referee.DEFAULT / name).glob("*.npz"))):
        is_labelled_vehicle = np.isin(scan["label"], referee.GROUPS["vehicles"][0])
        vehicles = dict(zip(scan["track"][is_labelled_vehicle], scan["box"][is_labelled_vehicle], strict=True))
        drive.append(DriveScan(scan["points"], round(float(scan["stamp"]) * 1e9), scan.get("pose"), vehicles))
    return drive


def parked_tracks(drive):
    sightings = defaultdict(list)
    for scan in drive:
        for track, box in scan.vehicles.items() if scan.pose is not None else ():
            sightings[track].append((scan.stamp / 1e9, transform_points(scan.pose, box[:3].astype(float))))
    parked = set()
    for track, ((first_time, first_place), *_) in sightings.items():
        last_time, last_place = sightings[track][-1]
        duration = last_time - first_time
        if duration >= MIN_LABELLED_TIME and norm((last_place - first_place)[:2]) < PARKED_SPEED * duration:
            parked.add(track)
    return parked


def run(drive, segmented, track=True, with_poses=True):
    pipeline = Pipeline(track=track, points=256)
    return [
        pipeline.step(clusters, scan.stamp, ground=ground, pose=scan.pose if with_poses else None)
        for scan, (clusters, ground) in zip(drive, segmented, strict=True)
    ]


def matches(drive, results):
    """For each labelled vehicle, its (scan number, result, index of the object) in each scan where it is published."""
    found = defaultdict(list)
    for number, (scan, result) in enumerate(zip(drive, results, strict=True)):
        for track, box in scan.vehicles.items():
            distances = np.where(is_vehicle(result.class_ids), norm(result.boxes[:, :2] - box[:2]), np.inf)
            if norm(box[:2]) < RANGE and distances.min(initial=np.inf) < MATCH_RADIUS:
                found[track].append((number, result, distances.argmin()))
    return found


def length_change(found):
    """The mean change of a labelled vehicle's published length, from one scan to the next."""
    changes = [
        abs(later.boxes[later_index, 3] - earlier.boxes[earlier_index, 3])
        for sightings in found.values()
        for (number, earlier, earlier_index), (later_number, later, later_index) in pairwise(sightings)
        if later_number == number + 1
    ]
    return np.mean(changes)


def summarise(drive, results, untracked):
    is_near = [norm(result.boxes[:, :2]) < RANGE for result in results]
    lifetimes = Counter(track_id for result in results for track_id in result.track_ids)
    near_ids = {track_id for result, near in zip(results, is_near, strict=True) for track_id in result.track_ids[near]}
    one_scan_share = np.mean([lifetimes[track_id] == 1 for track_id in near_ids])
    speeds = np.concatenate(
        [np.fmax(norm(r.velocities), norm(r.ground_velocities))[near] for r, near in zip(results, is_near, strict=True)]
    )
    found = matches(drive, results)
    id_switches = sum(
        earlier.track_ids[earlier_index] != later.track_ids[later_index]
        for sightings in found.values()
        for (_, earlier, earlier_index), (_, later, later_index) in pairwise(sightings)
    )
    line = (
        f"{one_scan_share:.0%} of {len(near_ids)} tracks last one scan, {id_switches} ID switches, "
        f"{(speeds > IMPOSSIBLE_SPEED).sum()} speeds over {IMPOSSIBLE_SPEED:g} m/s, length changes by "
        f"{100 * length_change(found):.1f} cm ({length_change(found) / length_change(untracked):.2f} of untracked)"
    )
    parked = [
        norm(result.ground_velocities[index]) for track in parked_tracks(drive) for _, result, index in found[track]
    ]
    if np.isfinite(parked).any():
        line += f"; parked: p90 {np.nanpercentile(parked, 90):.2f} m/s, {np.isnan(parked).mean():.0%} unknown"
        line += f", {np.mean(np.equal(parked, 0)):.0%} still, of {len(parked)}"
    return line


def main():
    segmenter = Segmenter()
    for name in sys.argv[2:] or ("kitti", "argoverse1", "lyft"):
        drive = kitti_drive() if name == "kitti" else check_drive(name)
        segmented = [segmenter.split(scan.points) for scan in drive]
        untracked = matches(drive, run(drive, segmented, track=False))
        print(f"{name}, no poses: {summarise(drive, run(drive, segmented, with_poses=False), untracked)}")
        if drive[0].pose is not None:
            print(f"{name}, poses: {summarise(drive, run(drive, segmented), untracked)}")
            slow, slow_segmented = drive[::5], segmented[::5]
            slow_untracked = matches(slow, run(slow, slow_segmented, track=False))
            print(f"{name}, poses, 2 Hz: {summarise(slow, run(slow, slow_segmented), slow_untracked)}")


if __name__ == "__main__":
    main()
